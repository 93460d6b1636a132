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

/* Free `*counts` with ds_event_counts_free(). */
DS_API ds_status ds_event_counts_new(ds_event_counts **counts, ds_error *error);

/* A ds_event_cb whose `user` is the ds_event_counts, which serves one decoder or session. Events
 * may come in any order. Gives DS_ABORT when out of memory. */
DS_API ds_flow ds_event_counts_add(void *user, const ds_event *event);

/* Ends the counting, and sorts the rows by provider and id. */
DS_API ds_status ds_event_counts_finish(ds_event_counts *counts, ds_error *error);

/* A row, or NULL past the last or before ds_event_counts_finish(). */
DS_API const ds_event_count *ds_event_counts_at(const ds_event_counts *counts, size_t index);

DS_API void ds_event_counts_free(ds_event_counts *counts);

DS_END_DECLS

#endif
