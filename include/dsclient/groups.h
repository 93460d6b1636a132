/* Who did it: what happened in a trace, grouped by name and call stack. Memory follows the number
 * of distinct groups, not the length of the trace.
 *
 *   ds_groups *groups;
 *   ds_groups_read("app.nettrace", DS_GROUP_EXCEPTIONS, &groups, NULL, &error);
 *   for (size_t i = 0; i < ds_groups_count(groups); i++)
 *     show(ds_groups_at(groups, i));
 *   ds_groups_free(groups); */
#ifndef DSCLIENT_GROUPS_H
#define DSCLIENT_GROUPS_H

#include "names.h"

DS_BEGIN_DECLS

/* What is counted. A provider profile of the name in quotes records what each needs. */
typedef enum ds_group_topic {
  DS_GROUP_THREADS = 1,     /* "threads": threads started. */
  DS_GROUP_EXCEPTIONS = 2,  /* "exceptions": throws, by type. */
  DS_GROUP_ALLOCATIONS = 3, /* "alloc": a sample for each 100 kB or so, by type, with `bytes`. */
  DS_GROUP_CONTENTION = 4,  /* "contention": waits for a lock, with their `time`. */
  DS_GROUP_LOADS = 5 /* "loads": assemblies by name, with the `time` to find and load them. */
} ds_group_topic;

/* Lent by its ds_groups. Later versions may add fields at the end. */
typedef struct ds_group {
  const char *name;
  uint64_t count;
  uint64_t bytes;  /* In all; 0 if the topic has none. */
  uint64_t time;   /* The same, in nanoseconds. */
  ds_frames stack; /* Without the frames that only wrote the event. May be empty. */
} ds_group;

typedef struct ds_groups ds_groups;

/* Groups a whole trace; `path` and `info` are as for ds_trace_read(), and so are the errors. After
 * DS_ERROR_TRUNCATED or DS_ERROR_DAMAGED, `*groups` has what came before the fault. Free it with
 * ds_groups_free(). */
DS_API ds_status ds_groups_read(const char *path, ds_group_topic topic, ds_groups **groups,
                                ds_trace_info *info, ds_error *error);

/* The same in steps, for a session or a decoder. Free `*groups` with ds_groups_free(). */
DS_API ds_status ds_groups_new(ds_group_topic topic, ds_groups **groups, ds_error *error);

/* A ds_event_cb whose `user` is the ds_groups, which takes all the events of one decoder or session
 * in time order. Gives DS_ABORT when out of memory. */
DS_API ds_flow ds_groups_add(void *user, const ds_event *event);

/* Ends the counting, names the stacks, and sorts the groups: most bytes first, then most counted,
 * then most time. Errors: DS_ERROR_STATE if it is repeated. */
DS_API ds_status ds_groups_finish(ds_groups *groups, ds_error *error);

/* There are none before the finish, or in NULL. An index past the end gives NULL. */
DS_API size_t ds_groups_count(const ds_groups *groups);
DS_API const ds_group *ds_groups_at(const ds_groups *groups, size_t index);

DS_API void ds_groups_free(ds_groups *groups);

DS_END_DECLS

#endif
