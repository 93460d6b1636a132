/* Merges runs by time, and calls back with their events. */
#include "protocol/nettrace/decoder.h"

#include <stdlib.h>

enum {
  READ_AHEAD = 2048
};

static DS__ALWAYS_INLINE void take_next(ds_decoder *decoder, ds__run *run, unsigned flags) {
  ds_event *event = &run->lent.event;
  ds__cursor rest = ds__cursor_over(run->rest + 1, run->rest_size - 1);
  ds__event_header header = {.ticks = run->ticks, .payload_size = event->payload_size};
  ds__take_compressed_event(&rest, flags, false, &header);
  if (flags & DS__HAS_KIND) {
    run->lent.kind = ds__table_find(&decoder->kinds_by_id, header.kind_id);
    event->kind = &run->lent.kind->kind;
  }
  if (flags & DS__HAS_THREAD)
    event->thread = header.thread;
  if (flags & DS__HAS_STACK)
    event->stack = ds__find_stack(decoder, header.stack_id);
  if (flags & DS__HAS_ACTIVITY)
    event->activity_id = header.activity_id;
  if (flags & DS__HAS_RELATED_ACTIVITY)
    event->related_activity_id = header.related_activity_id;
  if (flags & DS__HAS_SIZE)
    event->payload_size = header.payload_size;
  event->payload = header.payload;
  run->ticks = header.ticks;
  run->rest = rest.at;
  run->rest_size = rest.left;
}

/* Puts the run's next event in place of its first. False if it has none. */
static DS__ALWAYS_INLINE bool advance(ds_decoder *decoder, ds__run *run) {
  if (run->rest_size == 0)
    return false;
  /* A run that has waited is out of the cache, and each event's place depends on the one before. */
  if (run->rest_size > READ_AHEAD)
    DS__PREFETCH(run->rest + READ_AHEAD);
  unsigned flags = run->rest[0];
  if (flags == DS__SAME_AS_BEFORE)
    take_next(decoder, run, DS__SAME_AS_BEFORE);
  else if (DS__LIKELY((flags & ~(unsigned)DS__ANOTHER_SORT) == 0))
    take_next(decoder, run, flags & DS__ANOTHER_SORT);
  else
    take_next(decoder, run, flags & ~(unsigned)DS__HAS_CAPTURE_THREAD);
  return true;
}

static DS__ALWAYS_INLINE ds_flow deliver(ds_decoder *decoder, ds__run *run) {
  run->lent.event.time = ds__clock_time(&decoder->clock, run->ticks);
  decoder->values.event = NULL;
  ds_flow flow = decoder->options.on_event(decoder->options.user, &run->lent.event);
  return decoder->values.failed ? DS_ABORT : flow;
}

static ds_status cancel(ds_decoder *decoder, ds_flow flow) {
  if (decoder->values.failed)
    return ds__no_memory(&decoder->failure);
  decoder->stopped = flow == DS_STOP;
  return ds__fail(&decoder->failure, DS_ERROR_CANCELLED, "the event callback ended the reading");
}

static bool precedes(const ds__run *run, const ds__run *other) {
  return run->ticks != other->ticks ? (int64_t)run->ticks < (int64_t)other->ticks
                                    : run->ordinal < other->ordinal;
}

static void push(ds__order *order, ds__run *run) {
  size_t at = order->count++;
  for (; at > 0 && precedes(run, order->heap[(at - 1) / 2]); at = (at - 1) / 2)
    order->heap[at] = order->heap[(at - 1) / 2];
  order->heap[at] = run;
}

/* Puts `run` in place of the heap's top, and returns that. */
static DS__ALWAYS_INLINE ds__run *replace_top(ds__order *order, ds__run *run) {
  ds__run **heap = order->heap;
  ds__run *top = heap[0];
  size_t at = 0;
  for (size_t child = 1; child < order->count; at = child, child = 2 * at + 1) {
    child += child + 1 < order->count && precedes(heap[child + 1], heap[child]);
    if (!precedes(heap[child], run))
      break;
    heap[at] = heap[child];
  }
  heap[at] = run;
  return top;
}

static ds__run *pop(ds__order *order) {
  order->count--;
  return replace_top(order, order->heap[order->count]);
}

static void retire(ds_decoder *decoder, ds__run *run) {
  ds__chunk_drop(&decoder->chunks, run->chunk);
  run->next_spare = decoder->order.spares;
  decoder->order.spares = run;
}

/* Delivers from `run`, and from the others as their turns come, until one of them ends or none has
 * an event up to `limit`. */
static ds_flow merge(ds_decoder *decoder, ds__run *run, int64_t limit) {
  ds__order *order = &decoder->order;
  while ((int64_t)run->ticks <= limit) {
    ds_flow flow = deliver(decoder, run);
    if (flow != DS_CONTINUE || !advance(decoder, run)) {
      retire(decoder, run);
      return flow;
    }
    if (order->count > 0 && precedes(order->heap[0], run))
      run = replace_top(order, run);
  }
  push(order, run);
  return DS_CONTINUE;
}

ds_status ds__order_release(ds_decoder *decoder, int64_t ticks) {
  ds__order *order = &decoder->order;
  while (order->count > 0 && (int64_t)order->heap[0]->ticks <= ticks) {
    ds_flow flow = merge(decoder, pop(order), ticks);
    if (flow != DS_CONTINUE)
      return cancel(decoder, flow);
  }
  return DS_OK;
}

static ds_status deliver_whole(ds_decoder *decoder, ds__run *run) {
  do {
    ds_flow flow = deliver(decoder, run);
    if (flow != DS_CONTINUE)
      return cancel(decoder, flow);
  } while (advance(decoder, run));
  return DS_OK;
}

ds_status ds__order_add(ds_decoder *decoder, ds__run *run) {
  if (decoder->options.file_order)
    return deliver_whole(decoder, run);

  ds__order *order = &decoder->order;
  ds__run **heap = ds__grow(order->heap, &order->capacity, order->count + 1, sizeof(ds__run *));
  if (!heap)
    return ds__no_memory(&decoder->failure);
  order->heap = heap;
  ds__run *held = order->spares ? order->spares : malloc(sizeof *held);
  if (!held)
    return ds__no_memory(&decoder->failure);
  order->spares = order->spares ? held->next_spare : NULL;
  *held = *run;
  held->ordinal = order->next_ordinal++;
  held->chunk = decoder->chunk;
  held->chunk->users++;
  push(order, held);
  bool full = decoder->chunks.bytes_in_use + order->count * sizeof *held > DS__MAX_HELD_SIZE;
  return full ? ds__order_release(decoder, INT64_MAX) : DS_OK;
}

void ds__order_free(ds_decoder *decoder) {
  ds__order *order = &decoder->order;
  while (order->count > 0)
    retire(decoder, order->heap[--order->count]);
  while (order->spares) {
    ds__run *run = order->spares;
    order->spares = run->next_spare;
    free(run);
  }
  free(order->heap);
}
