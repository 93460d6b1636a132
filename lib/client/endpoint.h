/* An address of either kind, local or TCP: looking it up, and listening on it. */
#ifndef DS_CLIENT_ENDPOINT_H
#define DS_CLIENT_ENDPOINT_H

#include "lib/client/client.h"

bool ds__is_tcp(const char *address);

/* Blocks if the host is a name other than localhost. `address` is a TCP one. */
ds_status ds__tcp_resolve(uv_loop_t *loop, const char *address, struct sockaddr_storage *resolved,
                          ds_error *error);

/* Listens. `mode` 0 means owner-only. `*actual`, for free(), has the port that TCP was given. */
ds_status ds__listen(uv_loop_t *loop, const char *address, uint32_t mode, ds__accept_cb accepted,
                     void *user, ds__acceptor **acceptor, char **actual, ds_error *error);

/* ds_client_open_address() for TCP. */
ds_status ds__client_open_tcp(const char *address, const ds_client_options *options,
                              ds_client **client, ds_error *error);

#endif
