/* What operations that are built on a session share with it. */
#ifndef DS_CLIENT_SESSION_H
#define DS_CLIENT_SESSION_H

#include "protocol/ipc/requests.h"

#include <dsclient/session.h>

/* The providers that a session with these options would have. Free `*set` whatever the result. */
ds_status ds__session_providers(const ds_session_options *options, ds_providers **set,
                                ds_error *error);

/* `user` is that of the session's options. */
typedef bool (*ds__stop_guard)(void *user, uint64_t elapsed_ms);

/* Has a session from ds_trace() put off its StopTracing while `may_stop` is false. That is asked
 * again as data comes, once a second, and when the target has shown that it is awake. If a deadline
 * passes first, the stream is just closed. NULL lifts the guard. */
void ds__session_guard_stop(ds_op *op, ds__stop_guard may_stop);

/* `*rundown_may_grow` says that the keywords are the profiles' choice, so the usual ones would do.
 */
ds__ipc_tracing ds__session_tracing(const ds_session_options *options, const ds_providers *set,
                                    bool *rundown_may_grow);

#endif
