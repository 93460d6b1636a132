/* The inside of a decoder. decoder.c cuts the stream into blocks, blocks.c reads those that define
 * things, scan.c checks event blocks and cuts them into runs, and order.c delivers the runs. */
#ifndef DS_NETTRACE_DECODER_H
#define DS_NETTRACE_DECODER_H

#include "protocol/nettrace/chunk.h"
#include "protocol/nettrace/format.h"
#include "protocol/nettrace/frame.h"
#include "protocol/nettrace/table.h"
#include "protocol/nettrace/threads.h"
#include "protocol/nettrace/values.h"

enum {
  /* Runtimes let a reader catch up every 10 MB. Past this, held events go out as they stand. */
  DS__MAX_HELD_SIZE = 64 * 1024 * 1024
};

/* Consecutive events of one block and one capture thread, and so in time order. They have been
 * checked, and wait as they came: only the first is decoded, and each next one replaces it. */
typedef struct ds__run {
  ds__event lent;
  uint64_t ticks;
  const uint8_t *rest;
  size_t rest_size;
  uint64_t ordinal; /* Runs that start at the same time go in file order. */
  ds__chunk *chunk;
  struct ds__run *next_spare;
} ds__run;

/* The runs that are held back, in a heap by the time of their first event. */
typedef struct ds__order {
  ds__run **heap;
  size_t count;
  size_t capacity;
  ds__run *spares;
  uint64_t next_ordinal;
} ds__order;

typedef struct ds__labels {
  uint8_t activity_id[DS__GUID_SIZE];
  uint8_t related_activity_id[DS__GUID_SIZE];
  ds__overrides overrides;
  const ds__kind *last_base; /* The overrides were last applied to this, and gave that. */
  ds__kind *last_result;
} ds__labels;

typedef struct ds__clock {
  uint64_t start;
  uint64_t frequency;
  uint64_t tick_length; /* In nanoseconds, or 0 if that is not a whole number. */
} ds__clock;

/* Sees each block that was accepted; of a cut or damaged event block, the part that was. */
typedef void (*ds__block_cb)(void *user, const ds__frame *frame, const uint8_t *content,
                             size_t size);

struct ds_decoder {
  ds_decoder_options options;
  ds__block_cb on_block;
  ds_trace_info info;
  ds_error failure;
  bool stopped; /* By a callback's DS_STOP, not DS_ABORT. */
  bool busy;    /* Inside a call, so that a callback's call can be refused. */

  /* Bytes that do not make a whole block yet, at `start` in the chunk and `offset` in the stream.
   */
  ds__chunks chunks;
  ds__chunk *chunk;
  size_t start;
  size_t pending;
  size_t wanted; /* The size of that block with its frame, or 0 if the frame is not whole. */
  uint64_t offset;

  ds__clock clock;
  ds__kinds kinds;
  ds__table kinds_by_id;
  ds__table stacks;
  uint32_t last_stack_index;
  uint64_t last_stack_id;
  ds__table labels;
  ds__threads threads;
  ds__values values;
  ds__order order;
};

/* Feeding without a copy: read at most `*capacity` bytes into the room, then commit what was read.
 * The two give what ds_decoder_feed() gives. */
ds_status ds__decoder_room(ds_decoder *decoder, uint8_t **room, size_t *capacity, ds_error *error);
ds_status ds__decoder_commit(ds_decoder *decoder, size_t size, ds_error *error);

/* The functions below put their message in `decoder->failure`, but leave that of DS_ERROR_DAMAGED
 * to the caller. */

/* blocks.c */
ds_status ds__read_block(ds_decoder *decoder, const ds__frame *frame, ds__cursor *content);

/* scan.c. Sets `*accepted` to how much of the block came before any damage. */
ds_status ds__scan_events(ds_decoder *decoder, ds__cursor block, size_t *accepted);

/* order.c. Delivers the run at once in file order, or else holds a copy of it. */
ds_status ds__order_add(ds_decoder *decoder, ds__run *run);

/* Delivers the held events up to a time, or all with INT64_MAX. */
ds_status ds__order_release(ds_decoder *decoder, int64_t ticks);
void ds__order_free(ds_decoder *decoder);

static inline bool ds__holds_events(const ds_decoder *decoder) {
  return decoder->options.on_event && !decoder->options.file_order;
}

int64_t ds__clock_divide(const ds__clock *clock, uint64_t ticks);

static inline int64_t ds__clock_time(const ds__clock *clock, uint64_t ticks) {
  return clock->tick_length != 0 ? (int64_t)((ticks - clock->start) * clock->tick_length)
                                 : ds__clock_divide(clock, ticks);
}

extern const ds_stack ds__no_stack;

/* An id that was never defined means no stack. */
static inline const ds_stack *ds__find_stack(ds_decoder *decoder, uint32_t id) {
  const ds_stack *stack = ds__table_find(&decoder->stacks, id);
  return stack ? stack : &ds__no_stack;
}

#endif
