/* Clients that reach their runtime by dialling over TCP. */
#include "lib/client/endpoint.h"

#include "lib/os/file.h"

#include <stdlib.h>

typedef struct tcp_link {
  struct sockaddr_storage address;
  ds__conn *conn;
  bool answered;
  int result;
} tcp_link;

static void forget_attempt(tcp_link *link) {
  ds__conn_close(link->conn);
  link->conn = NULL;
  link->answered = false;
}

static void on_dialled(void *user, int64_t result) {
  ds_client *client = user;
  tcp_link *link = client->link;
  link->answered = true;
  link->result = (int)result;
  ds__client_pump(client);
  /* If the request has been withdrawn, an idle connection would stall the runtime's server. */
  if (link->answered)
    forget_attempt(link);
}

static ds_status dial(ds_client *client, ds__conn **conn, ds_error *error) {
  tcp_link *link = client->link;
  int result = 0;
  if (!link->conn) {
    result = ds__conn_dial_tcp(client->loop->uv, (struct sockaddr *)&link->address, &link->conn,
                               on_dialled, client);
  } else if (link->answered) {
    result = link->result;
    if (result == 0) {
      *conn = link->conn;
      link->conn = NULL;
    }
    forget_attempt(link);
  }
  if (result == 0)
    return DS_OK;
  ds__os_error_set(error, result, "connect to", client->process.address);
  if (error->status == DS_ERROR_IO && result != UV_EMFILE && result != UV_ENFILE)
    error->status = DS_ERROR_UNREACHABLE;
  return error->status;
}

static void release(ds_client *client) {
  if (client->link)
    forget_attempt(client->link);
  free(client->link);
}

static const ds__transport dialling_tcp = {dial, release};

ds_status ds__client_open_tcp(const char *address, const ds_client_options *options,
                              ds_client **client, ds_error *error) {
  ds_status status = ds__client_new(&dialling_tcp, address, options, client, error);
  if (status != DS_OK)
    return status;
  tcp_link *link = calloc(1, sizeof *link);
  (*client)->link = link;
  (*client)->process.is_router = true;
  status = link ? ds__tcp_resolve((*client)->loop->uv, address, &link->address, error)
                : ds__no_memory(error);
  if (status != DS_OK) {
    ds_client_free(*client);
    *client = NULL;
  }
  return status;
}
