#include "protocol/nettrace/writer.h"

#include "protocol/base/unicode.h"
#include "protocol/nettrace/calendar.h"
#include "protocol/nettrace/frame.h"
#include "protocol/nettrace/kinds.h"

#include <stdlib.h>
#include <string.h>

/* Ticks are nanoseconds, from a start that leaves room for events before it. */
#define START_TICKS UINT64_C(1000000000000)

enum {
  BLOCK_SIZE = 100 * 1024,
  POINT_INTERVAL = 4 * 1024 * 1024,
  MANY_THREADS = 2048
};

/* Moves a block's contents to the output. */
static void emit(ds__writer *writer, ds__block_type type, ds__buffer *content) {
  writer->failed |= content->failed;
  ds__put_frame(&writer->out, &writer->offset, 4, type, content->size);
  ds__put(&writer->out, content->data, content->size);
  ds__buffer_clear(content);
}

void ds__writer_begin(ds__writer *writer, const ds_trace_info *trace) {
  ds__buffer *content = &writer->scratch;
  writer->pointer_size = trace->pointer_size;
  writer->latest_ticks = START_TICKS;
  ds__put_date(content, (uint64_t)(trace->start_time / 100) + DS__UNIX_EPOCH);
  ds__put_u64(content, START_TICKS);
  ds__put_u64(content, DS__NANOSECONDS);
  ds__put_u32(content, trace->pointer_size);
  ds__put_u32(content, trace->pid);
  ds__put_u32(content, trace->processors);
  ds__put_u32(content, trace->sampling_period);
  emit(writer, DS__BLOCK_TRACE, content);
}

static void put_block_header(ds__buffer *content) {
  ds__put_u16(content, DS__EVENT_BLOCK_HEADER_SIZE);
  ds__put_u16(content, DS__COMPRESSED_HEADERS);
  ds__put_u64(content, 0); /* The range of times, filled in when the block is full. */
  ds__put_u64(content, 0);
}

static void emit_events(ds__writer *writer, ds__block_type type, ds__buffer *content) {
  if (content->size < DS__EVENT_BLOCK_HEADER_SIZE)
    return;
  ds__buffer_patch(content, 4, writer->earliest_ticks, 8);
  ds__buffer_patch(content, 12, writer->latest_ticks, 8);
  emit(writer, type, content);
}

static void emit_blocks(ds__writer *writer) {
  emit_events(writer, DS__BLOCK_METADATA, &writer->metadata);
  if (writer->stacks.size != 0) {
    ds__buffer_patch(&writer->stacks, 4, writer->known_stacks.count - writer->stacks_written, 4);
    writer->stacks_written = writer->known_stacks.count;
    emit(writer, DS__BLOCK_STACKS, &writer->stacks);
  }
  emit_events(writer, DS__BLOCK_EVENTS, &writer->events);
  writer->failed |= writer->metadata.failed || writer->stacks.failed || writer->events.failed;
}

static void put_terminated_utf16(ds__buffer *buffer, const char *text) {
  ds__put_utf16(buffer, text, strlen(text));
  ds__put_u16(buffer, 0);
}

/* The kind's metadata as version 4 has it. */
static const ds__buffer *record_of(ds__writer *writer, const ds_event_kind *kind) {
  const ds__kind *full = (const ds__kind *)kind;
  if (!full->version_6)
    return &full->record;
  ds__buffer *record = &writer->scratch;
  ds__buffer_clear(record);
  put_terminated_utf16(record, kind->provider);
  ds__put_u32(record, kind->id);
  put_terminated_utf16(record, kind->name);
  ds__put_u64(record, kind->keywords);
  ds__put_u32(record, kind->version);
  ds__put_u32(record, kind->level);
  ds__put_u32(record, 0);
  writer->failed |= record->failed;
  return record;
}

static bool is_record(const ds__writer *writer, uint64_t id, const ds__buffer *record) {
  size_t size = 0;
  const void *known = id != 0 ? ds__intern_get(&writer->records, (uint32_t)id - 1, &size) : NULL;
  return known && size == record->size && memcmp(known, record->data, size) == 0;
}

/* Ids count from 1. These two give 0 when out of memory. */
static uint32_t kind_id(ds__writer *writer, const ds_event_kind *kind) {
  const ds__buffer *record = record_of(writer, kind);
  uint64_t *guess = writer->failed ? NULL : ds__map_put(&writer->record_by_kind, kind->index);
  if (!guess || is_record(writer, *guess, record))
    return guess ? (uint32_t)*guess : 0;
  uint32_t known = writer->records.count;
  uint32_t id = ds__intern_add(&writer->records, record->data, record->size) + 1;
  *guess = id;
  if (id <= known)
    return id;
  if (writer->metadata.size == 0)
    put_block_header(&writer->metadata);
  ds__put_u8(&writer->metadata, DS__IS_SORTED | DS__HAS_SIZE);
  ds__put_varint(&writer->metadata, 0);
  ds__put_varint(&writer->metadata, sizeof id + record->size);
  ds__put_u32(&writer->metadata, id);
  ds__put(&writer->metadata, record->data, record->size);
  return id;
}

static uint32_t stack_id(ds__writer *writer, const ds_stack *stack) {
  uint32_t known = writer->known_stacks.count;
  size_t size = stack->depth * sizeof stack->addresses[0];
  uint32_t id = ds__intern_add(&writer->known_stacks, stack->addresses, size) + 1;
  if (id <= known)
    return id;
  if (writer->stacks.size == 0) {
    ds__put_u32(&writer->stacks, id);
    ds__put_u32(&writer->stacks, 0); /* The count, filled in when the block is full. */
  }
  ds__put_u32(&writer->stacks, stack->depth * writer->pointer_size);
  for (uint32_t i = 0; i < stack->depth; i++) {
    if (writer->pointer_size == 4)
      ds__put_u32(&writer->stacks, (uint32_t)stack->addresses[i]);
    else
      ds__put_u64(&writer->stacks, stack->addresses[i]);
  }
  return id;
}

/* TraceEvent takes only a sorted event to be a change of thread. */
static unsigned changes(const ds__writer *writer, const ds__event_header *next) {
  const ds__event_header *last = &writer->last;
  bool moved = next->capture_thread != last->capture_thread || next->processor != last->processor ||
               next->sequence != last->sequence + 1;
  bool activity = memcmp(next->activity_id, writer->activity_id, DS__GUID_SIZE) != 0;
  bool related = memcmp(next->related_activity_id, writer->related_activity_id, DS__GUID_SIZE) != 0;
  return (next->kind_id != last->kind_id ? DS__HAS_KIND : 0U) |
         (moved ? DS__HAS_CAPTURE_THREAD | DS__IS_SORTED : 0U) |
         (next->thread != last->thread ? DS__HAS_THREAD : 0U) |
         (next->stack_id != last->stack_id ? DS__HAS_STACK : 0U) |
         (activity ? DS__HAS_ACTIVITY : 0U) | (related ? DS__HAS_RELATED_ACTIVITY : 0U) |
         (next->payload_size != last->payload_size ? DS__HAS_SIZE : 0U);
}

static void put_event(ds__writer *writer, const ds__event_header *next) {
  ds__buffer *out = &writer->events;
  unsigned flags = changes(writer, next);
  ds__put_u8(out, (uint8_t)flags);
  if (flags & DS__HAS_KIND)
    ds__put_varint(out, next->kind_id);
  if (flags & DS__HAS_CAPTURE_THREAD) {
    ds__put_varint(out, next->sequence - writer->last.sequence - 1);
    ds__put_varint(out, next->capture_thread);
    ds__put_varint(out, next->processor);
  }
  if (flags & DS__HAS_THREAD)
    ds__put_varint(out, next->thread);
  if (flags & DS__HAS_STACK)
    ds__put_varint(out, next->stack_id);
  ds__put_varint(out, next->ticks - writer->last.ticks);
  if (flags & DS__HAS_ACTIVITY)
    ds__put(out, memcpy(writer->activity_id, next->activity_id, DS__GUID_SIZE), DS__GUID_SIZE);
  if (flags & DS__HAS_RELATED_ACTIVITY)
    ds__put(out, memcpy(writer->related_activity_id, next->related_activity_id, DS__GUID_SIZE),
            DS__GUID_SIZE);
  if (flags & DS__HAS_SIZE)
    ds__put_varint(out, next->payload_size);
  ds__put(out, next->payload, next->payload_size);
  writer->last = *next;
}

static void begin_events(ds__writer *writer, uint64_t ticks) {
  put_block_header(&writer->events);
  writer->last = ds__first_event_header();
  memset(writer->activity_id, 0, DS__GUID_SIZE);
  memset(writer->related_activity_id, 0, DS__GUID_SIZE);
  writer->earliest_ticks = ticks;
}

void ds__writer_event(ds__writer *writer, const ds_event *event) {
  ds__event_header next = {.ticks = START_TICKS + (uint64_t)event->time,
                           .thread = event->thread,
                           .capture_thread = event->capture_thread,
                           .activity_id = event->activity_id,
                           .related_activity_id = event->related_activity_id,
                           .payload = event->payload,
                           .payload_size = event->payload_size,
                           .kind_id = kind_id(writer, event->kind),
                           .processor = event->processor,
                           .stack_id = event->stack->depth ? stack_id(writer, event->stack) : 0};
  uint64_t *sequence = ds__map_put(&writer->sequences, event->capture_thread);
  writer->failed |= !sequence || !next.kind_id || (event->stack->depth && !next.stack_id);
  if (writer->failed || !sequence)
    return;
  next.sequence = (uint32_t)++ * sequence;
  if (writer->events.size == 0)
    begin_events(writer, next.ticks);
  writer->earliest_ticks =
      next.ticks < writer->earliest_ticks ? next.ticks : writer->earliest_ticks;
  writer->latest_ticks = next.ticks > writer->latest_ticks ? next.ticks : writer->latest_ticks;
  writer->last_thread = next.capture_thread;
  put_event(writer, &next);

  if (ds__writer_size(writer) - writer->point_offset >= POINT_INTERVAL)
    ds__writer_flush(writer);
  else if (ds__writer_size(writer) - writer->offset >= BLOCK_SIZE)
    emit_blocks(writer);
}

void ds__writer_lose(ds__writer *writer, uint64_t count) {
  writer->lost += count;
}

uint64_t ds__writer_size(const ds__writer *writer) {
  return writer->offset + writer->metadata.size + writer->stacks.size + writer->events.size;
}

/* Loss is a thread that has got further than its events show. */
static void charge_loss(ds__writer *writer) {
  uint64_t count = writer->lost < INT32_MAX ? writer->lost : INT32_MAX;
  uint64_t *sequence = ds__map_put(&writer->sequences, writer->last_thread);
  writer->failed |= !sequence;
  if (sequence)
    *sequence += count;
  writer->lost -= count;
}

static int compare_threads(const void *left, const void *right) {
  uint64_t a = ds__load_u64(left);
  uint64_t b = ds__load_u64(right);
  return (a > b) - (a < b);
}

static void emit_sequence_point(ds__writer *writer) {
  const size_t header_size = 12;
  const size_t row_size = 12;
  ds__buffer *content = &writer->scratch;
  ds__buffer_clear(content);
  ds__put_u64(content, writer->latest_ticks);
  ds__put_u32(content, 0);
  size_t count = 0;
  ds__map_slot thread;
  for (size_t position = 0; ds__map_next(&writer->sequences, &position, &thread); count++) {
    ds__put_u64(content, thread.key);
    ds__put_u32(content, (uint32_t)thread.value);
  }
  ds__buffer_patch(content, 8, count, 4);
  if (!content->failed)
    qsort(content->data + header_size, count, row_size, compare_threads);
  emit(writer, DS__BLOCK_SEQUENCE_POINT, content);
}

void ds__writer_flush(ds__writer *writer) {
  emit_blocks(writer);
  do {
    if (writer->lost != 0)
      charge_loss(writer);
    emit_sequence_point(writer);
  } while (writer->lost != 0);
  writer->point_offset = writer->offset;
  ds__intern_free(&writer->known_stacks);
  writer->stacks_written = 0;

  /* Threads that have ended must not pile up. Readers take a count that starts again for a new
   * thread, but a sequence point could not charge loss to one, so the last thread stays. */
  const uint64_t *last = ds__map_find(&writer->sequences, writer->last_thread);
  if (writer->sequences.count > MANY_THREADS && last) {
    uint64_t sequence = *last;
    ds__map_free(&writer->sequences);
    uint64_t *kept = ds__map_put(&writer->sequences, writer->last_thread);
    writer->failed |= !kept;
    if (kept)
      *kept = sequence;
  }
}

ds_status ds__writer_end(ds__writer *writer, ds_error *error) {
  ds__writer_flush(writer);
  ds__put_frame(&writer->out, &writer->offset, 4, DS__BLOCK_END, 0);
  return writer->failed || writer->out.failed ? ds__no_memory(error) : DS_OK;
}

void ds__writer_free(ds__writer *writer) {
  ds__buffer_free(&writer->out);
  ds__buffer_free(&writer->metadata);
  ds__buffer_free(&writer->stacks);
  ds__buffer_free(&writer->events);
  ds__buffer_free(&writer->scratch);
  ds__intern_free(&writer->records);
  ds__intern_free(&writer->known_stacks);
  ds__map_free(&writer->record_by_kind);
  ds__map_free(&writer->sequences);
  *writer = (ds__writer){0};
}
