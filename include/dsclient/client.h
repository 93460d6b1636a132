/* A handle on one runtime. It holds no connection between operations, and sends its requests one at
 * a time, in order. It picks the version of each command by itself.
 *
 * Besides those in loop.h, any operation on a client may give:
 *   DS_ERROR_NO_PROCESS    the target has ended
 *   DS_ERROR_PERMISSION    the port belongs to another user
 *   DS_ERROR_UNREACHABLE   the port is missing or nobody listens on it
 *   DS_ERROR_WRONG_PEER    another process answers there; it was sent nothing
 *   DS_ERROR_DISCONNECTED  the target hung up before it had answered
 *   DS_ERROR_PROTOCOL      the answer makes no sense
 *   DS_ERROR_OLD_RUNTIME   the message names the version that is needed
 *   DS_ERROR_REFUSED       the runtime said no; see `hresult`
 *   DS_ERROR_LIMIT         the request is over 65,535 bytes, or the answer over 64 MiB
 */
#ifndef DSCLIENT_CLIENT_H
#define DSCLIENT_CLIENT_H

#include "process.h"

DS_BEGIN_DECLS

typedef struct ds_client ds_client;

typedef struct ds_client_options {
  uint32_t size;
  uint32_t timeout_ms; /* For each operation. The default is 30 s, and 10 min for a dump. */
  ds_loop *loop;       /* NULL for a loop of its own. */
} ds_client_options;

/* Finds the port of a process, without connecting or waiting. Free `*client` with ds_client_free().
 * Errors: DS_ERROR_NO_PROCESS, DS_ERROR_NOT_DOTNET, DS_ERROR_DIAGNOSTICS_OFF, DS_ERROR_PERMISSION,
 * DS_ERROR_UNREACHABLE, DS_ERROR_IO. */
DS_API ds_status ds_client_open_pid(uint32_t pid, const ds_client_options *options,
                                    ds_client **client, ds_error *error);

/* The same for the one .NET process whose `name` or `app` (see process.h) is `name`, in any letter
 * case. Also gives DS_ERROR_AMBIGUOUS. */
DS_API ds_status ds_client_open_name(const char *name, const ds_client_options *options,
                                     ds_client **client, ds_error *error);

/* Takes the address on which a runtime or a router listens, as ds_listener_open() does. Its process
 * need not be visible. Nothing is checked until the first operation. Free `*client` with
 * ds_client_free(). */
DS_API ds_status ds_client_open_address(const char *address, const ds_client_options *options,
                                        ds_client **client, ds_error *error);

/* The target's pid as seen from here, or 0 while that is not known. */
DS_API uint32_t ds_client_pid(const ds_client *client);

/* Describes that process, looking at no other. `*process` is lent until the next such call, or
 * until the client is freed. Errors: DS_ERROR_NO_PROCESS if it has ended or its pid is not known.
 */
DS_API ds_status ds_client_process(ds_client *client, const ds_process **process, ds_error *error);

/* The address of the target's port. Lives as long as the client. */
DS_API const char *ds_client_address(const ds_client *client);

/* The client's loop, for ds_loop_run() and ds_loop_interrupt(). Lent: do not free it. */
DS_API ds_loop *ds_client_loop(const ds_client *client);

/* Cancels the client's operations, whose `done` callbacks still run, and frees it. */
DS_API void ds_client_free(ds_client *client);

DS_END_DECLS

#endif
