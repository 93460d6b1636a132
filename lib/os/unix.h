/* Between the files for every Unix and those for one kind of it. */
#ifndef DS_OS_UNIX_H
#define DS_OS_UNIX_H

#include "lib/os/os.h"

#include <sys/socket.h>
#include <sys/un.h>

/* A non-blocking, close-on-exec stream socket, or an error. */
int ds__unix_socket(int family);

/* The same for the next connection of a listening socket. */
int ds__unix_accept(int fd);

/* Closes this descriptor and all above it. Async-signal-safe, as ds__unix_accept() is. */
void ds__unix_close_from(int first);

/* connect() for a path that does not fit sun_path. */
int ds__unix_connect_long(int fd, const char *path);

uint32_t ds__unix_peer_pid(int fd);
bool ds__unix_is_unread(int fd);

/* connect() for a path that fits. */
int ds__unix_connect(int fd, const char *path);

/* Takes over a socket, closing it on failure. */
int ds__conn_adopt(uv_loop_t *loop, int fd, ds__conn **conn);

socklen_t ds__unix_address_size(const struct sockaddr *address);

/* Sends small writes at once, and lets a peer that has vanished be noticed. */
void ds__unix_tune_tcp(int fd);

/* A socket file that we have made. */
typedef struct ds__unix_file {
  struct sockaddr_un name;
  dev_t device;
  ino_t inode;
} ds__unix_file;

/* Leaves it if another has taken its place. Async-signal-safe. */
void ds__unix_remove_own(const ds__unix_file *file);

typedef struct ds__unix_heir {
  int summons;  /* Closing it has the heir take over. */
  int lifeline; /* The end to read from. */
} ds__unix_heir;

/* ds__acceptor_bequeath(), for the listening socket `port`. */
int ds__unix_start_heir(int port, const ds__unix_file *file, const ds__buffer *request,
                        ds__unix_heir *heir, int *lifeline);

#endif
