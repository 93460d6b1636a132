/* Each thread's sequence number, from which loss is counted, and version 6's table of threads. All
 * zeros is an empty set. */
#ifndef DS_NETTRACE_THREADS_H
#define DS_NETTRACE_THREADS_H

#include "protocol/base/cursor.h"
#include "protocol/base/error.h"
#include "protocol/base/map.h"

enum {
  DS__MAX_THREADS = 1024 * 1024
};

typedef struct ds__threads {
  ds__map sequences; /* The last number of each capture thread. */
  ds__map os_ids;    /* By index. */
  ds__map pids;      /* By index. */
  uint64_t lost;
} ds__threads;

/* Each of these may give DS_ERROR_LIMIT; and DS_ERROR_DAMAGED, without touching `error`. */

/* Takes note of a thread's events numbered `first` to `last`. */
ds_status ds__threads_count(ds__threads *threads, uint64_t thread, uint32_t first, uint32_t last,
                            ds_error *error);

/* Reads a sequence point's list. If it is `exhaustive`, threads that it leaves out have ended. */
ds_status ds__threads_read_point(ds__threads *threads, ds__cursor *cursor, bool version_6,
                                 bool exhaustive, ds_error *error);

/* These read version 6's blocks. */
ds_status ds__threads_define(ds__threads *threads, ds__cursor *cursor, ds_error *error);
ds_status ds__threads_remove(ds__threads *threads, ds__cursor *cursor, ds_error *error);

/* Empties version 6's table. */
void ds__threads_forget(ds__threads *threads);
void ds__threads_free(ds__threads *threads);

#endif
