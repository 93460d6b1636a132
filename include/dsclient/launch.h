/* Starting a command whose runtime waits for us before it runs any managed code. Needs .NET 5. */
#ifndef DSCLIENT_LAUNCH_H
#define DSCLIENT_LAUNCH_H

#include "listener.h"

DS_BEGIN_DECLS

typedef struct ds_launch ds_launch;

typedef struct ds_launch_options {
  uint32_t size;
  uint32_t timeout_ms; /* For accepting, and for its clients' operations. The default is 30 s. */
  ds_loop *loop;       /* Its clients' too. NULL for a loop of its own. */

  bool output_to_stderr; /* Its standard output goes to our standard error. */
  /* It gets a session of its own, so a terminal's Ctrl+C does not reach it. It keeps its streams,
   * but has no /dev/tty, and on Windows no console. */
  bool own_session;

  /* Gets each runtime after the first, suspended, as a listener's `on_arrived` does. Without it
   * they just run. */
  ds_arrived_cb on_child;
  void *user;
} ds_launch_options;

/* Starts `arguments`, which end in NULL, looking for the program in PATH. It gets our standard
 * streams, directory and environment, with a private port added to DOTNET_DiagnosticPorts. It
 * ignores SIGHUP, SIGINT and SIGQUIT if we do, and no other signal. Free `*launch` with
 * ds_launch_free().
 *
 * On Unix this is the one call that touches the whole process: libuv handles SIGCHLD while the
 * command runs, and a forked copy of the caller sleeps until the command and all its descendants
 * have ended, to resume those that start once the launch is freed or the caller has died.
 * Errors: DS_ERROR_NOT_FOUND, DS_ERROR_PERMISSION, DS_ERROR_IO. */
DS_API ds_status ds_launch_start(const char *const *arguments, const ds_launch_options *options,
                                 ds_launch **launch, ds_error *error);

/* Waits for the first runtime, which is the command's or a descendant's. It stays suspended until
 * ds_resume(), or until `*client` is freed with ds_client_free().
 * Errors: DS_ERROR_NOT_DOTNET if the command ends without one; DS_ERROR_STATE the second time. */
DS_API ds_status ds_launch_accept(ds_launch *launch, ds_client **client, const ds_call *call,
                                  ds_error *error);

/* Waits for the command to end, with no deadline unless `call` gives one. `*exit_code` is 128 and
 * the signal's number if one ended it. A first runtime that no accept is waiting for is resumed. */
DS_API ds_status ds_launch_wait(ds_launch *launch, int32_t *exit_code, const ds_call *call,
                                ds_error *error);

/* Sends the command a signal, unless it has ended. On Windows, SIGINT and SIGTERM terminate it.
 * Errors: DS_ERROR_PERMISSION, DS_ERROR_IO. */
DS_API ds_status ds_launch_signal(ds_launch *launch, int32_t number, ds_error *error);

/* The command's pid. */
DS_API uint32_t ds_launch_pid(const ds_launch *launch);

/* Like ds_listener_free(). A command that has not ended runs on, and is the caller's to reap. On
 * Windows it is ended when the calling process exits. */
DS_API void ds_launch_free(ds_launch *launch);

DS_END_DECLS

#endif
