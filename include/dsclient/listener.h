/* A port that runtimes dial, as DOTNET_DiagnosticPorts tells them to (see ports.h). Needs .NET 5.
 *
 * Each runtime that arrives gives a ds_client, on which every operation works. By default a runtime
 * waits at start-up until it is resumed: start sessions and set variables, hooks or a profiler,
 * then call ds_resume(). One that is still waiting when its client or the listener is freed is
 * resumed.
 *
 * The listener is served whenever its loop turns, which any blocking call on it or on one of its
 * clients makes it do. */
#ifndef DSCLIENT_LISTENER_H
#define DSCLIENT_LISTENER_H

#include "client.h"

DS_BEGIN_DECLS

typedef struct ds_listener ds_listener;

/* Made by the library, and valid until `on_gone` returns or the listener is freed. */
typedef struct ds_arrival {
  const char *cookie; /* A GUID that names this run of the runtime. */
  uint64_t pid;       /* As the process sees itself; see also ds_client_pid(). */
  void *data;         /* The caller's to set. */
} ds_arrival;

/* `client` is the callee's: free it with ds_client_free(), at any time. */
typedef void (*ds_arrived_cb)(void *user, ds_client *client, ds_arrival *arrival);
typedef void (*ds_gone_cb)(void *user, ds_arrival *arrival);

typedef struct ds_listener_options {
  uint32_t size;
  uint32_t timeout_ms; /* For accepting, and for its clients' operations. The default is 30 s. */
  ds_loop *loop;       /* Its clients' too. NULL for a loop of its own. */

  /* The socket's permission bits; the default is 0600. A runtime needs write permission. On
   * Windows, any bit but the owner's lets every local user in. */
  uint32_t mode;
  bool leave_suspended; /* Resume nothing but by ds_resume(). */

  /* Once for each runtime. Without it, arrivals wait for ds_listener_accept(). */
  ds_arrived_cb on_arrived;
  /* Once for each arrival that was handed out, when the runtime has ended and the operations on its
   * client have completed. A runtime that is busy or frozen is not gone. */
  ds_gone_cb on_gone;
  void *user;
} ds_listener_options;

/* Listens on the path of a socket, the name of a pipe, or a TCP address: HOST:PORT or [IPV6]:PORT,
 * with or without "tcp://". No HOST means loopback, "*" every interface, and port 0 any free one.
 * TCP has no authentication, and looking up a host's name blocks.
 *
 * A socket that nobody listens on is replaced, and anything else at the path is left alone. It
 * takes 4,096 runtimes at a time. Free `*listener` with ds_listener_free(). Errors:
 * DS_ERROR_CONFLICT if the address is taken, DS_ERROR_PERMISSION, DS_ERROR_NOT_FOUND,
 * DS_ERROR_LIMIT if the path is too long for a runtime to dial, DS_ERROR_IO. */
DS_API ds_status ds_listener_open(const char *address, const ds_listener_options *options,
                                  ds_listener **listener, ds_error *error);

/* Waits for the next runtime that has not been handed out. Free `*client` with ds_client_free().
 * Errors: DS_ERROR_STATE if the listener has an `on_arrived`. */
DS_API ds_status ds_listener_accept(ds_listener *listener, ds_client **client, const ds_call *call,
                                    ds_error *error);

/* Does nothing but keep the loop turning, and succeeds once it is stopped (see loop.h). It has no
 * deadline unless `call` gives one. The listener outlives it, so that sessions can end cleanly. */
DS_API ds_status ds_listener_run(ds_listener *listener, const ds_call *call, ds_error *error);

/* The address, with the port that a TCP listener got. Lives as long as the listener. */
DS_API const char *ds_listener_address(const ds_listener *listener);

/* The listener's loop. Lent: do not free it. */
DS_API ds_loop *ds_listener_loop(const ds_listener *listener);

/* Cancels the listener's operations, resumes its runtimes and removes its socket. The stop of a
 * session that a runtime has yet to take goes to its default port. That takes at most 2 s, for
 * which it turns the loop if a blocking call could; otherwise it ends as the loop turns. Neither
 * callback runs again. Its clients still need freeing, and their operations give
 * DS_ERROR_UNREACHABLE. */
DS_API void ds_listener_free(ds_listener *listener);

DS_END_DECLS

#endif
