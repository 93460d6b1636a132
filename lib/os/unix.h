/* Between the files for every Unix and those for one kind of it. */
#ifndef DS_OS_UNIX_H
#define DS_OS_UNIX_H

#include "lib/os/os.h"

#include <sys/socket.h>

/* A non-blocking, close-on-exec stream socket, or an error. */
int ds__unix_socket(int family);

/* connect() for a path that does not fit sun_path. */
int ds__unix_connect_long(int fd, const char *path);

uint32_t ds__unix_peer_pid(int fd);

/* connect() for a path that fits. */
int ds__unix_connect(int fd, const char *path);

/* Takes over a socket, closing it on failure. */
int ds__conn_adopt(uv_loop_t *loop, int fd, ds__conn **conn);

#endif
