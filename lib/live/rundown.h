/* The names of a running process's methods, which the runtime gives only as a session ends. */
#ifndef DS_LIVE_RUNDOWN_H
#define DS_LIVE_RUNDOWN_H

#include <dsclient/session.h>

/* Runs a session of `providers` and `options` whose rundown has methods and modules and as little
 * else as the runtime allows. Otherwise it is ds_trace(). */
ds_status ds__trace_for_names(ds_client *client, const char *providers,
                              const ds_session_options *options, ds_session_stats *stats,
                              const ds_call *call, ds_error *error);

/* Starts and stops a session that records nothing, and hands its rundown to `on_event`. Other
 * sessions are not disturbed. */
ds_status ds__rundown(ds_client *client, ds_event_cb on_event, void *user, const ds_call *call,
                      ds_error *error);

#endif
