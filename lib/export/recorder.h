/* The flight recorder: the latest events of a stream, in bounded memory. It keeps them as a queue
 * of small whole traces, so that forgetting the oldest takes no work and leaves no stack or
 * metadata behind. Zero it, then set the first two members. */
#ifndef DS_EXPORT_RECORDER_H
#define DS_EXPORT_RECORDER_H

#include "lib/export/catalog.h"
#include "protocol/nettrace/writer.h"

typedef struct ds__segment ds__segment;

typedef struct ds__recorder {
  int64_t keep; /* Nanoseconds back from the latest event. */
  uint64_t max_bytes;

  ds_trace_info trace;
  ds__segment *oldest;
  ds__segment *newest;
  uint64_t bytes;    /* In those. */
  ds__writer writer; /* Of the next segment, which has begun if its offset is not 0. */
  int64_t begun;
  int64_t latest;
  bool held;
  int64_t held_from;
} ds__recorder;

/* `lost` counts the events that were dropped since the last call. */
ds_status ds__recorder_add(ds__recorder *recorder, const ds_event *event, uint64_t lost,
                           ds_error *error);

/* Forgets nothing more until the next save. Meanwhile the recorder may grow to twice `max_bytes`,
 * and past that counts new events as lost. */
void ds__recorder_hold(ds__recorder *recorder);

/* Writes what it has to `path`, with names from the catalog, and goes on recording.
 * Errors: DS_ERROR_NOT_FOUND if it has had no event; those of ds_output_commit(). */
ds_status ds__recorder_save(ds__recorder *recorder, ds__catalog *catalog, const char *path,
                            ds_error *error);

void ds__recorder_free(ds__recorder *recorder);

#endif
