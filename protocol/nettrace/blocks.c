/* Reads the blocks that define what events refer to. */
#include "protocol/nettrace/calendar.h"
#include "protocol/nettrace/decoder.h"

#include <string.h>

enum {
  FORGET_THREADS = 1,
  FORGET_KINDS = 2
};

enum {
  LABEL_ACTIVITY = 1,
  LABEL_RELATED_ACTIVITY = 2,
  LABEL_TRACE_ID = 3,
  LABEL_SPAN_ID = 4,
  LABEL_TEXT = 5,
  LABEL_NUMBER = 6,
  LABEL_OPCODE = 7,
  LABEL_KEYWORDS = 8,
  LABEL_LEVEL = 9,
  LABEL_VERSION = 10,
  LAST_LABEL = 0x80
};

static const uint64_t no_addresses[1];
const ds_stack ds__no_stack = {.addresses = no_addresses};

int64_t ds__clock_divide(const ds__clock *clock, uint64_t ticks) {
  bool early = (int64_t)(ticks - clock->start) < 0;
  uint64_t span = early ? clock->start - ticks : ticks - clock->start;
  double fraction = (double)(span % clock->frequency) / (double)clock->frequency;
  uint64_t time =
      span / clock->frequency * DS__NANOSECONDS + (uint64_t)(fraction * DS__NANOSECONDS);
  return (int64_t)(early ? 0 - time : time);
}

static void read_trace_properties(ds_trace_info *info, ds__cursor *cursor) {
  for (uint32_t left = ds__take_u32(cursor); left > 0 && !cursor->failed; left--) {
    ds__span key = ds__take_string(cursor);
    uint64_t number;
    if (!ds__parse_uint(ds__take_string(cursor), 10, &number))
      continue;
    if (ds__span_is(key, "ProcessId"))
      info->pid = (uint32_t)number;
    else if (ds__span_is(key, "HardwareThreadCount"))
      info->processors = (uint32_t)number;
    else if (ds__span_is(key, "ExpectedCPUSamplingRate"))
      info->sampling_period = (uint32_t)number;
  }
}

static ds_status read_trace(ds_decoder *decoder, uint32_t version, ds__cursor *cursor) {
  ds_trace_info info = decoder->info;
  const uint8_t *date = ds__take(cursor, DS__DATE_SIZE);
  uint64_t start = ds__take_u64(cursor);
  uint64_t frequency = ds__take_u64(cursor);
  info.pointer_size = ds__take_u32(cursor);
  if (version == 6) {
    read_trace_properties(&info, cursor);
  } else {
    info.pid = ds__take_u32(cursor);
    info.processors = ds__take_u32(cursor);
    info.sampling_period = ds__take_u32(cursor);
  }
  if (cursor->failed || frequency == 0 || (info.pointer_size != 4 && info.pointer_size != 8))
    return DS_ERROR_DAMAGED;
  info.format_version = version;
  info.start_time = (int64_t)((ds__date_read(date) - DS__UNIX_EPOCH) * 100);
  decoder->info = info;
  decoder->clock = (ds__clock){start, frequency,
                               DS__NANOSECONDS % frequency == 0 ? DS__NANOSECONDS / frequency : 0};
  decoder->kinds.values = &decoder->values;
  decoder->kinds.pointer_size = info.pointer_size;
  decoder->kinds.version_6 = version == 6;
  return DS_OK;
}

/* Held events look their rows up as they go out, so they must go before an id changes its meaning.
 */
static ds_status define(ds_decoder *decoder, ds__table *table, uint32_t id, void *row) {
  const void *old = ds__table_find(table, id);
  ds_status status = old && old != row ? ds__order_release(decoder, INT64_MAX) : DS_OK;
  return status == DS_OK ? ds__table_put(table, id, row, &decoder->failure) : status;
}

static ds_status read_kind(ds_decoder *decoder, ds__cursor record) {
  bool version_6 = decoder->kinds.version_6;
  uint32_t id = version_6 ? (uint32_t)ds__take_varint(&record) : ds__take_u32(&record);
  if (record.failed)
    return DS_ERROR_DAMAGED;
  ds__kind *kind;
  ds_status status =
      ds__kinds_add(&decoder->kinds, record.at, record.left, NULL, &kind, &decoder->failure);
  decoder->info.has_rundown = decoder->kinds.has_rundown;
  return status == DS_OK ? define(decoder, &decoder->kinds_by_id, id, kind) : status;
}

/* Before version 6, each record is the payload of an event. */
static ds_status read_metadata(ds_decoder *decoder, ds__cursor *cursor) {
  bool version_6 = decoder->kinds.version_6;
  bool compressed = !version_6 && ds__take_event_block_header(cursor);
  if (version_6)
    ds__take(cursor, ds__take_u16(cursor));
  ds__event_header header = ds__first_event_header();
  ds_status status = DS_OK;
  while (cursor->left > 0 && status == DS_OK) {
    if (version_6) {
      header.payload_size = ds__take_u16(cursor);
      header.payload = ds__take(cursor, header.payload_size);
    } else {
      ds__take_event(cursor, compressed, false, &header);
    }
    status = cursor->failed
                 ? DS_ERROR_DAMAGED
                 : read_kind(decoder, ds__cursor_over(header.payload, header.payload_size));
  }
  return status;
}

static ds_status add_stack(ds_decoder *decoder, uint32_t id, ds__cursor bytes) {
  size_t depth = bytes.left / decoder->info.pointer_size;
  uint64_t *addresses = ds__table_allocate(&decoder->stacks, depth * sizeof *addresses);
  ds_stack *stack = addresses ? ds__table_allocate(&decoder->stacks, sizeof *stack) : NULL;
  if (!stack)
    return ds__no_memory(&decoder->failure);
  if (decoder->info.pointer_size == 4)
    for (size_t i = 0; i < depth; i++)
      addresses[i] = ds__load_u32(bytes.at + 4 * i);
  else
    for (size_t i = 0; i < depth; i++)
      addresses[i] = ds__load_u64(bytes.at + 8 * i);
  *stack = ds__no_stack;
  if (depth != 0)
    *stack = (ds_stack){addresses, (uint32_t)depth, ++decoder->last_stack_index,
                        ++decoder->last_stack_id};
  return define(decoder, &decoder->stacks, id, stack);
}

static ds_status read_stacks(ds_decoder *decoder, ds__cursor *cursor) {
  uint32_t id = ds__take_u32(cursor);
  ds_status status = DS_OK;
  for (uint32_t left = ds__take_u32(cursor); left > 0 && status == DS_OK; left--, id++) {
    ds__cursor bytes = ds__take_part(cursor, ds__take_u32(cursor));
    if (bytes.failed || bytes.left & (decoder->info.pointer_size - 1))
      return DS_ERROR_DAMAGED;
    if (decoder->options.on_event)
      status = add_stack(decoder, id, bytes);
  }
  return status;
}

static void take_guid(ds__cursor *cursor, uint8_t guid[DS__GUID_SIZE]) {
  const uint8_t *bytes = ds__take(cursor, DS__GUID_SIZE);
  memcpy(guid, bytes ? bytes : ds__no_guid, DS__GUID_SIZE);
}

static void read_label(ds__cursor *cursor, unsigned label, ds__labels *labels) {
  ds__overrides *overrides = &labels->overrides;
  overrides->any |= label >= LABEL_OPCODE;
  switch (label) {
  case LABEL_ACTIVITY:
    take_guid(cursor, labels->activity_id);
    break;
  case LABEL_RELATED_ACTIVITY:
    take_guid(cursor, labels->related_activity_id);
    break;
  case LABEL_TRACE_ID:
  case LABEL_SPAN_ID:
    ds__take(cursor, label == LABEL_TRACE_ID ? 16 : 8);
    break;
  case LABEL_TEXT:
    ds__take_string(cursor);
    ds__take_string(cursor);
    break;
  case LABEL_NUMBER:
    ds__take_string(cursor);
    ds__take_varint(cursor);
    break;
  case LABEL_OPCODE:
    overrides->opcode = ds__take_u8(cursor);
    overrides->has_opcode = true;
    break;
  case LABEL_KEYWORDS:
    overrides->keywords = ds__take_u64(cursor);
    overrides->has_keywords = true;
    break;
  case LABEL_LEVEL:
    overrides->level = ds__take_u8(cursor);
    overrides->has_level = true;
    break;
  case LABEL_VERSION:
    overrides->version = ds__take_u8(cursor);
    overrides->has_version = true;
    break;
  default:
    cursor->failed = true;
  }
}

static ds_status read_labels(ds_decoder *decoder, ds__cursor *cursor) {
  uint32_t id = ds__take_u32(cursor);
  ds_status status = DS_OK;
  for (uint32_t left = ds__take_u32(cursor); left > 0 && status == DS_OK; left--, id++) {
    ds__labels *labels = ds__table_allocate(&decoder->labels, sizeof *labels);
    if (!labels)
      return ds__no_memory(&decoder->failure);
    memset(labels, 0, sizeof *labels);
    for (unsigned label = 0; !(label & LAST_LABEL) && !cursor->failed;) {
      label = ds__take_u8(cursor);
      read_label(cursor, label & (LAST_LABEL - 1), labels);
    }
    status = cursor->failed ? DS_ERROR_DAMAGED
                            : ds__table_put(&decoder->labels, id, labels, &decoder->failure);
  }
  return status;
}

static ds_status read_sequence_point(ds_decoder *decoder, ds__cursor *cursor) {
  bool version_6 = decoder->kinds.version_6;
  ds__take_u64(cursor);
  uint32_t flags = version_6 ? ds__take_u32(cursor) : 0;
  ds_status status = ds__order_release(decoder, INT64_MAX);
  if (status != DS_OK)
    return status;
  ds__table_clear(&decoder->stacks);
  ds__table_clear(&decoder->labels);
  decoder->last_stack_index = 0;
  if (flags & FORGET_KINDS)
    ds__table_clear(&decoder->kinds_by_id);
  if (flags & FORGET_THREADS)
    ds__threads_forget(&decoder->threads);
  return ds__threads_read_point(&decoder->threads, cursor, version_6,
                                !version_6 || flags & FORGET_THREADS, &decoder->failure);
}

static ds_status read_by_type(ds_decoder *decoder, const ds__frame *frame, ds__cursor *content) {
  switch (frame->type) {
  case DS__BLOCK_TRACE:
    return read_trace(decoder, frame->version, content);
  case DS__BLOCK_METADATA:
    return read_metadata(decoder, content);
  case DS__BLOCK_STACKS:
    return read_stacks(decoder, content);
  case DS__BLOCK_SEQUENCE_POINT:
    return read_sequence_point(decoder, content);
  case DS__BLOCK_THREADS:
    return ds__threads_define(&decoder->threads, content, &decoder->failure);
  case DS__BLOCK_THREAD_REMOVAL:
    return ds__threads_remove(&decoder->threads, content, &decoder->failure);
  case DS__BLOCK_LABELS:
    return read_labels(decoder, content);
  case DS__BLOCK_END:
    decoder->info.complete = true;
    return ds__order_release(decoder, INT64_MAX);
  default:
    return DS_OK;
  }
}

ds_status ds__read_block(ds_decoder *decoder, const ds__frame *frame, ds__cursor *content) {
  ds_status status = read_by_type(decoder, frame, content);
  decoder->info.lost = decoder->threads.lost;
  return status == DS_OK && content->failed ? DS_ERROR_DAMAGED : status;
}
