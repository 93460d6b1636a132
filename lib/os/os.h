/* All that differs between platforms. Functions that return int give 0 or a negative libuv code. */
#ifndef DS_OS_H
#define DS_OS_H

#include "protocol/base/buffer.h"

#include <uv.h>

/* Connections: a Unix socket, a named pipe or TCP. One read and one write may be pending at a time.
 * No callback runs before the call that asked for it returns, nor after the close. */

typedef struct ds__conn ds__conn;

/* `result` is the count read, 0 for a finished write, UV_EOF, or another error. */
typedef void (*ds__conn_cb)(void *user, int64_t result);

enum {
  DS__WRITE_PENDING = 1
};

/* Connects to a local address without waiting. UV_EAGAIN means busy: try again shortly. */
int ds__conn_dial(uv_loop_t *loop, const char *address, ds__conn **conn);

/* Begins a TCP connection, with Nagle's delay off. If this returns 0, `done` gets 0 or the reason
 * for failure, and the connection needs closing either way. */
int ds__conn_dial_tcp(uv_loop_t *loop, const struct sockaddr *address, ds__conn **conn,
                      ds__conn_cb done, void *user);

/* Reads once, at least a byte, into memory that stays valid until the callback or the close. */
void ds__conn_read(ds__conn *conn, void *data, size_t capacity, ds__conn_cb done, void *user);

/* Withdraws the pending read, losing no data. */
void ds__conn_cancel_read(ds__conn *conn);

/* Writes everything, in one piece if the system allows, and never raises SIGPIPE. `done` runs only
 * after DS__WRITE_PENDING, and `data` must stay valid until then or until the close. With no
 * `done`, only as much is written as the system takes at once. */
int ds__conn_write(ds__conn *conn, const void *data, size_t size, ds__conn_cb done, void *user);

/* The process at the other end as we see it, or 0 if that cannot be known. */
uint32_t ds__conn_peer_pid(const ds__conn *conn);

/* Whether a local peer is known not to have read all that was written. Only Linux can tell. */
bool ds__conn_is_unread(const ds__conn *conn);

/* Accepts NULL. The memory goes when the loop next turns. */
void ds__conn_close(ds__conn *conn);

/* The most bytes in a local address that a runtime can dial. */
#if defined(_WIN32)
#define DS__LONGEST_ADDRESS 246
#elif defined(__linux__)
#define DS__LONGEST_ADDRESS 107
#else
#define DS__LONGEST_ADDRESS 103
#endif

/* Listening. An acceptor rides out a failed accept, such as for want of descriptors. */

typedef struct ds__acceptor ds__acceptor;

/* Takes over the connection. May close the acceptor. */
typedef void (*ds__accept_cb)(void *user, ds__conn *conn);

/* Listens on a local address that has the permission bits `mode` from its first instant; where
 * there are no such bits, any but the owner's let every local user in. A socket that nobody listens
 * on is replaced. UV_EADDRINUSE if somebody does, and UV_EEXIST if something else is there. */
int ds__acceptor_open(uv_loop_t *loop, const char *address, uint32_t mode, ds__accept_cb accepted,
                      void *user, ds__acceptor **acceptor);

/* Listens on TCP, and writes back the address with the port that it got. */
int ds__acceptor_open_tcp(uv_loop_t *loop, struct sockaddr_storage *address, ds__accept_cb accepted,
                          void *user, ds__acceptor **acceptor);

/* Removes the socket file if it is still ours. Accepts NULL. The memory goes when the loop next
 * turns. */
void ds__acceptor_close(ds__acceptor *acceptor);

/* The local address for a name, in the place where runtimes have their default ports and in the
 * form that DOTNET_DiagnosticPorts takes; for free(). */
int ds__os_port_address(const char *name, char **address);

/* The address at which tools look for this process if it is a router; for free(). */
int ds__os_router_address(char **address);

/* Leaves a process behind that, once `acceptor` is closed or we have died, answers each runtime
 * that advertises there with `request`, until no process has `*lifeline` open. The caller passes
 * that descriptor on to a child and closes it. UV_ENOTSUP where this cannot be done. */
int ds__acceptor_bequeath(ds__acceptor *acceptor, const ds__buffer *request, uv_file *lifeline);

/* A command that we start. */

typedef struct ds__child ds__child;

/* `code` is 128 and the signal's number if one ended it. */
typedef void (*ds__exit_cb)(void *user, int32_t code);

typedef struct ds__command {
  char **arguments; /* Neither list is written to, and both end in NULL. */
  char **environment;
  uv_file lifeline; /* Passed on under the same number, unless it is negative. */
  bool output_to_stderr;
  bool own_session;
  ds__exit_cb on_exit;
  void *user;
} ds__command;

/* Looks for the program in PATH. The child keeps the loop alive until it ends or is closed. */
int ds__child_start(uv_loop_t *loop, const ds__command *command, ds__child **child);

uint32_t ds__child_pid(const ds__child *child);

/* UV_ESRCH once it has ended. */
int ds__child_signal(ds__child *child, int number);

/* Leaves the command running. Accepts NULL. The memory goes when the loop next turns. */
void ds__child_close(ds__child *child);

/* Processes. */

typedef struct ds__os_process {
  uint32_t pid;
  uint32_t inner_pid;  /* As the process sees itself. */
  uint64_t start_time; /* Tells it from a later process with the same pid. */
  bool is_router;      /* The port leads on to a runtime elsewhere. */
  char *address;       /* Its default diagnostic port, as we can dial it; for free(). */
} ds__os_process;

/* Finds a process's default port without connecting, or says why there is none. */
ds_status ds__os_find_port(uint32_t pid, ds__os_process *process, ds_error *error);

/* Calls `found`, which takes over the address, for each process that has a default port. Ends at
 * the first status other than DS_OK. `wanted`, unless it is NULL, is asked once about each of those
 * processes and perhaps about others, before anything costly, and can have one passed over. */
ds_status ds__os_list_ports(bool (*wanted)(void *user, uint32_t pid),
                            ds_status (*found)(void *user, ds__os_process *process), void *user,
                            ds_error *error);

/* UV_ESRCH if the process has ended, even if its parent has not reaped it. */
int ds__os_start_time(uint32_t pid, uint64_t *start_time);

/* The pid as the process itself sees it: the same, unless it is in a container. */
uint32_t ds__os_inner_pid(uint32_t pid);

/* Fills an empty buffer with the process's arguments, each with its terminator. */
int ds__os_arguments(uint32_t pid, ds__buffer *arguments);

typedef struct ds__os_memory {
  uint64_t used; /* Resident bytes that no file backs: a bound on the managed heap. */
  uint64_t room; /* What it may still take before a limit, or the machine, runs out. */
} ds__os_memory;

/* UV_ENOTSUP where this cannot be known. */
int ds__os_read_memory(uint32_t pid, ds__os_memory *memory);

typedef void (*ds__thread_name_cb)(void *user, uint64_t thread, const char *name);

/* Calls `found` for each thread of the process that has a name, with its id as the process sees it.
 */
int ds__os_name_threads(uint32_t pid, ds__thread_name_cb found, void *user);

/* Names the account that the process runs as, for a message. */
void ds__os_describe_owner(uint32_t pid, char *text, size_t capacity);

/* Fails with DS_ERROR_UNSAFE if asking the process for a dump is known to harm it. */
ds_status ds__os_check_dumpable(uint32_t pid, ds_error *error);

/* Files as another process sees them. No link leads out of that process's root. */

/* Whether a file that `pid` creates in our `directory` would be allowed, and appear there. */
bool ds__os_shares_directory(uint32_t pid, const char *directory);

/* The process's directory for temporary files, in its own terms; for free(). */
int ds__os_temp_directory(uint32_t pid, char **directory);

/* Opens a regular file for reading. UV_EACCES if the process itself could not read it. */
int ds__os_open_as(uint32_t pid, const char *path, uv_file *file);

/* Removes a name, even that of a link. */
int ds__os_remove_as(uint32_t pid, const char *path);

/* Our own files. */

/* Makes a file that only our user can open, and opens it for writing. UV_EEXIST if the name is
 * taken. */
uv_file ds__os_create_file(const char *path);

/* Reads from the current position, and gives the count or an error. Waits for a byte or the end,
 * whatever the descriptor's mode and through any signal. */
int64_t ds__os_read_file(uv_file file, void *data, size_t capacity);

/* Writes everything, waiting if need be, and raises no signal. */
int ds__os_write_file(uv_file file, const void *data, size_t size);

/* Joins a relative path to the current directory; for free(). */
int ds__os_absolute_path(const char *path, char **absolute);

/* Where the last part of `path` starts. */
const char *ds__os_base_name(const char *path);

/* Appends a path as a runtime's dump command must get it to take it literally. */
void ds__os_put_dump_path(ds__buffer *buffer, const char *path);

#endif
