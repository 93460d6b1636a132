/* Counts a trace's events by provider and id. */
#ifndef DSCLIENT_EVENT_COUNTS_H
#define DSCLIENT_EVENT_COUNTS_H

#include "events.h"

DS_BEGIN_DECLS

typedef struct ds_event_counts ds_event_counts;

typedef struct ds_event_count {
  const char *provider;
  const char *name; /* Of the first event with this id. */
  uint32_t id;
  uint64_t count;
  uint64_t payload_bytes;
} ds_event_count;

/* Counts a whole trace; `path` and `info` are as for ds_trace_read(), and so are the errors. Free
 * `*counts` with ds_event_counts_free(). */
DS_API ds_status ds_event_counts_read(const char *path, ds_event_counts **counts,
                                      ds_trace_info *info, ds_error *error);

/* The same in steps. Free `*counts` with ds_event_counts_free(). */
DS_API ds_status ds_event_counts_new(ds_event_counts **counts, ds_error *error);

/* A ds_event_cb whose `user` is the ds_event_counts, which serves one decoder or session. Events
 * may come in any order. Gives DS_ABORT when out of memory. */
DS_API ds_flow ds_event_counts_add(void *user, const ds_event *event);

/* Ends the counting, and sorts the rows by provider and id. */
DS_API ds_status ds_event_counts_finish(ds_event_counts *counts, ds_error *error);

/* The rows. There are none before the finish. */
DS_API size_t ds_event_counts_count(const ds_event_counts *counts);
DS_API const ds_event_count *ds_event_counts_at(const ds_event_counts *counts, size_t index);

DS_API void ds_event_counts_free(ds_event_counts *counts);

DS_END_DECLS

#endif
