/* A session whose stacks can be named while it runs. */
#ifndef DSCLIENT_NAMED_TRACE_H
#define DSCLIENT_NAMED_TRACE_H

#include "names.h"
#include "session.h"

DS_BEGIN_DECLS

/* Runs ds_trace(), and keeps `names` up to date so that `on_event` can name stacks. `names` must
 * outlive the operation. The runtime's loader and JIT events are switched on, and up to two more
 * sessions run beside it; `on_event` gets only the events asked for, but `path` and `on_bytes` all.
 * Precompiled code that first runs during the session is named a moment after it is seen.
 * Errors: those of ds_trace(). */
DS_API ds_status ds_trace_with_names(ds_client *client, ds_names *names,
                                     const ds_session_options *options, ds_session_stats *stats,
                                     const ds_call *call, ds_error *error);

DS_END_DECLS

#endif
