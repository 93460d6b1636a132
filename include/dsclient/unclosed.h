/* What was opened and never closed: GC handles, and any EventSource's operations that have a Start
 * and a Stop event. Memory follows what is open at once.
 *
 * A Stop closes the latest Start of its operation that has the same activity id, or else the latest
 * on its thread. Events have activity ids only if the session has DS_ACTIVITY_PROVIDER, which
 * operations that end on another thread therefore need. The provider profile "open" includes it. */
#ifndef DSCLIENT_UNCLOSED_H
#define DSCLIENT_UNCLOSED_H

#include "groups.h"
#include "providers.h"

DS_BEGIN_DECLS

typedef struct ds_unclosed ds_unclosed;

/* Two moments, in nanoseconds into the trace. The defaults are its start and its end. */
typedef struct ds_unclosed_options {
  uint32_t size;
  int64_t from;  /* Opened at or after this, */
  int64_t until; /* and still open at this. */
} ds_unclosed_options;

/* Analyses a whole trace; `path` and `info` are as for ds_trace_read(). Errors: those of it and of
 * ds_unclosed_finish(). Free `*unclosed` with ds_unclosed_free(). */
DS_API ds_status ds_unclosed_read(const char *path, const ds_unclosed_options *options,
                                  ds_unclosed **unclosed, ds_trace_info *info, ds_error *error);

/* The same in steps. Free `*unclosed` with ds_unclosed_free(). */
DS_API ds_status ds_unclosed_new(const ds_unclosed_options *options, ds_unclosed **unclosed,
                                 ds_error *error);

/* A ds_event_cb whose `user` is the ds_unclosed, which takes all the events of one decoder or
 * session in time order. Gives DS_ABORT after a failure, which the finish then reports. */
DS_API ds_flow ds_unclosed_add(void *user, const ds_event *event);

/* Ends the analysis. Errors: DS_ERROR_LIMIT if over 16 million were open at once; DS_ERROR_STATE if
 * it is repeated. */
DS_API ds_status ds_unclosed_finish(ds_unclosed *unclosed, ds_error *error);

/* What is still open, by name, such as "Shop/Order" or "GC handle (pinned)", and by the opener's
 * stack. A group's `time` is how long its members have been open, in all. Never NULL. */
DS_API const ds_groups *ds_unclosed_groups(const ds_unclosed *unclosed);

/* How many Stop events had neither an activity id nor a Start on their thread. Many are a sign that
 * operations moved between threads, and are wrongly counted as open. Cannot fail. */
DS_API uint64_t ds_unclosed_stray_stops(const ds_unclosed *unclosed);

DS_API void ds_unclosed_free(ds_unclosed *unclosed);

DS_END_DECLS

#endif
