/* Writes decoded events as a version 4 trace that stands alone: each event's metadata, stack,
 * threads, time and activity ids go with it. Any choice of events may be written, from any number
 * of decoders of one trace, as the writer numbers them afresh and records only the loss that it is
 * told of. Kinds from a version 6 trace lose their list of fields.
 *
 * All zeros is a writer that is ready to begin. It appends to `out`, which the caller may send on
 * and empty (`out.size = 0`) at any time. */
#ifndef DS_NETTRACE_WRITER_H
#define DS_NETTRACE_WRITER_H

#include "protocol/base/intern.h"
#include "protocol/nettrace/format.h"

#include <dsclient/events.h>

typedef struct ds__writer {
  ds__buffer out;
  uint64_t offset; /* Bytes that have gone into `out`. */
  bool failed;     /* An allocation did. */
  uint32_t pointer_size;
  uint64_t lost; /* Not recorded yet. */

  /* The contents of the next three blocks. */
  ds__buffer metadata;
  ds__buffer stacks;
  ds__buffer events;

  ds__event_header last; /* In the block of events. Its activity ids are the two below. */
  uint8_t activity_id[DS__GUID_SIZE];
  uint8_t related_activity_id[DS__GUID_SIZE];
  uint64_t earliest_ticks; /* In that block. */
  uint64_t latest_ticks;
  uint64_t last_thread;

  ds__intern records;
  ds__map record_by_kind; /* A guess, by the kind's index. */
  ds__buffer scratch;
  ds__intern known_stacks; /* Since the last sequence point. */
  uint32_t stacks_written;
  ds__map sequences;
  uint64_t point_offset;
} ds__writer;

/* Writes the header, with the start time, pid, pointer size and so on of `trace`. */
void ds__writer_begin(ds__writer *writer, const ds_trace_info *trace);

/* Adds an event; give them in time order. It may be a changed copy of one that a decoder lent, or
 * made up, so long as `kind` is that of a decoder that still exists. */
void ds__writer_event(ds__writer *writer, const ds_event *event);

/* Records that `count` events were lost. To keep a trace's loss, pass what trace->lost grew by. */
void ds__writer_lose(ds__writer *writer, uint64_t count);

/* About the size that the trace would have if it ended now. */
uint64_t ds__writer_size(const ds__writer *writer);

/* Puts all that was added into `out`, and a sequence point after it. */
void ds__writer_flush(ds__writer *writer);

/* Flushes and writes the end mark. The result covers all the calls since the beginning. */
ds_status ds__writer_end(ds__writer *writer, ds_error *error);

/* Leaves the writer all zeros. To keep `out`, move it away first. */
void ds__writer_free(ds__writer *writer);

#endif
