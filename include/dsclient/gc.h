/* What the garbage collector did: a row for each collection, and totals by generation. It needs the
 * runtime provider's keyword 0x1, which the default profiles have. */
#ifndef DSCLIENT_GC_H
#define DSCLIENT_GC_H

#include "events.h"

DS_BEGIN_DECLS

typedef struct ds_gc_stats ds_gc_stats;

/* The library makes these two structs, and later versions may add members at their ends. Times are
 * in nanoseconds and sizes in bytes. */

typedef struct ds_gc_collection {
  uint32_t index;      /* The runtime's own count. */
  uint32_t generation; /* The oldest that it collected, from 0 to 2. */
  const char *reason;  /* Such as "AllocSmall" or "Induced", as PerfView names it. Static. */
  const char *kind;    /* "blocking", "background", or "foreground" during a background one. */
  bool induced;        /* The program asked for it. */
  int64_t time;        /* Since the start of the trace. */
  int64_t duration;
  int64_t pause; /* How long the program stood still; for a background one, all its pauses. */
  uint64_t heap_before;
  uint64_t heap_after;
  uint64_t promoted;
  uint64_t allocated; /* Since the collection that ended before it. */
  /* Without allocation events (level 5), the first collection has 0 there, and those around a
   * background one an estimate. */
  bool allocated_is_rough;
} ds_gc_collection;

typedef struct ds_gc_totals {
  uint64_t count;
  uint64_t induced;
  int64_t total_pause;
  int64_t mean_pause;
  int64_t max_pause;
  uint64_t allocated;
  uint64_t promoted;
  uint64_t peak_heap;
  bool allocated_is_rough; /* That of any of them is. */
} ds_gc_totals;

enum {
  DS_GC_ALL_GENERATIONS = 3
};

/* Analyses a whole trace; `path` and `info` are as for ds_trace_read(), and so are the errors. Free
 * `*stats` with ds_gc_stats_free(). */
DS_API ds_status ds_gc_stats_read(const char *path, ds_gc_stats **stats, ds_trace_info *info,
                                  ds_error *error);

/* The same in steps. Free `*stats` with ds_gc_stats_free(). */
DS_API ds_status ds_gc_stats_new(ds_gc_stats **stats, ds_error *error);

/* A ds_event_cb whose `user` is the ds_gc_stats. Events must come in order of time, and those of
 * any process but the first to collect are ignored. Gives DS_ABORT when out of memory. */
DS_API ds_flow ds_gc_stats_add(void *user, const ds_event *event);

/* Ends the analysis. A collection whose start or end is not among the events is left out. */
DS_API ds_status ds_gc_stats_finish(ds_gc_stats *stats, ds_error *error);

/* The collections, in order of starting. There are none before the finish. */
DS_API size_t ds_gc_stats_count(const ds_gc_stats *stats);
DS_API const ds_gc_collection *ds_gc_stats_at(const ds_gc_stats *stats, size_t index);

/* The totals of a generation from 0 to 2, or of DS_GC_ALL_GENERATIONS; NULL for any other. They are
 * zeros before ds_gc_stats_finish(). */
DS_API const ds_gc_totals *ds_gc_stats_totals(const ds_gc_stats *stats, uint32_t generation);

DS_API void ds_gc_stats_free(ds_gc_stats *stats);

DS_END_DECLS

#endif
