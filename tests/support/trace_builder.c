#include "tests/support/trace_builder.h"

#include "protocol/base/unicode.h"
#include "protocol/base/varint.h"

typedef enum syntax {
  BASE_LIST,
  TAGGED_LIST,
  VERSION_6_LIST
} syntax;

void put_hex(ds__buffer *buffer, const char *digits) {
  for (; *(digits += strspn(digits, " ")) != '\0'; digits += 2)
    ds__put_u8(buffer, (uint8_t)strtoul((char[]){digits[0], digits[1], '\0'}, NULL, 16));
}

static void put_string(ds__buffer *buffer, bool version_6, const char *string, size_t size) {
  if (version_6) {
    ds__put_varint(buffer, size);
    ds__put(buffer, string, size);
  } else {
    ds__put_utf16(buffer, string, size);
    ds__put_u16(buffer, 0);
  }
}

static void put_repeated(ds__buffer *buffer, uint8_t byte, size_t count) {
  while (count-- > 0)
    ds__put_u8(buffer, byte);
}

void add_block(trace_builder *builder, unsigned type, ds__buffer *content) {
  static const char *const names[] = {"",        "Trace",     "EventBlock", "MetadataBlock",
                                      "SPBlock", "StackBlock"};
  ds__buffer *out = &builder->bytes;
  if (builder->version == 6) {
    ds__put_u32(out, (uint32_t)content->size | type << 24);
  } else {
    put_hex(out, type == 1 ? "050501 04000000 04000000" : "050501 02000000 02000000");
    ds__put_u32(out, (uint32_t)strlen(names[type]));
    ds__put_text(out, names[type]);
    ds__put_u8(out, 6);
    if (type != 1) {
      ds__put_u32(out, (uint32_t)content->size);
      put_repeated(out, 0, (0 - out->size) % 4);
    }
  }
  ds__put(out, content->data, content->size);
  put_repeated(out, 6, builder->version != 6);
  ds__buffer_free(content);
}

void begin_trace(trace_builder *builder) {
  ds__buffer content = {0};
  ds__put_text(&builder->bytes, "Nettrace");
  put_hex(&builder->bytes, builder->version == 6 ? "00000000 06000000 07000000" : "14000000");
  ds__put_text(&builder->bytes, builder->version == 6 ? "" : "!FastSerialization.1");
  put_hex(&content, "e807 0200 0400 1d00 1700 3b00 3a00 7b00");
  ds__put_u64(&content, BUILT_START_TICKS);
  ds__put_u64(&content, builder->frequency);
  ds__put_u32(&content, builder->pointer_size);
  if (builder->version == 6) {
    ds__put_u32(&content, 4);
    ds__put_text(&content, "\4Host\3web\11ProcessId\0044242\23HardwareThreadCount\0018"
                           "\27ExpectedCPUSamplingRate\0071000000");
  } else {
    ds__put_u32(&content, BUILT_PID);
    ds__put_u32(&content, 8);
    ds__put_u32(&content, 1000000);
  }
  add_block(builder, 1, &content);
}

static void put_fields(ds__buffer *out, syntax list, const char **source);

static void put_type(ds__buffer *out, syntax list, const char **source) {
  char *end;
  unsigned long code = strtoul(*source + 1, &end, 10);
  unsigned long count = *end == '*' ? strtoul(end + 1, &end, 10) : 0;
  *source = end;
  ds__put_u8(out, (uint8_t)code);
  put_repeated(out, 0, list == VERSION_6_LIST ? 0 : 3);
  if (**source == '{') {
    ++*source;
    put_fields(out, list, source);
    ++*source;
  } else if (**source == ':') {
    put_type(out, list, source);
  }
  if (code == 22)
    ds__put_u16(out, (uint16_t)count);
}

static void put_fields(ds__buffer *out, syntax list, const char **source) {
  size_t width = list == VERSION_6_LIST ? 2 : 4;
  size_t count_at = out->size;
  put_repeated(out, 0, width);
  for (uint32_t count = 1; *(*source += strspn(*source, " ")) != '\0' && **source != '}'; count++) {
    const char *name = *source;
    size_t name_size = strcspn(name, ":");
    size_t start = out->size;
    *source += name_size;
    if (list != BASE_LIST) {
      put_repeated(out, 0, width);
      put_string(out, list == VERSION_6_LIST, name, name_size);
    }
    put_type(out, list, source);
    if (list == BASE_LIST)
      put_string(out, false, name, name_size);
    else
      ds__buffer_patch(out, start, out->size - start - (list == VERSION_6_LIST ? 2 : 0), width);
    ds__buffer_patch(out, count_at, count, width);
  }
}

static void put_version_4_description(ds__buffer *record, const char *fields) {
  put_hex(record, "f000000000000000 01000000 04000000"); /* Keywords, version and level. */
  if (!strstr(fields, ":19")) {
    put_fields(record, BASE_LIST, &fields);
    return;
  }
  put_hex(record, "00000000 00000000 02");
  size_t start = record->size;
  put_fields(record, TAGGED_LIST, &fields);
  ds__buffer_patch(record, start - 5, record->size - start, 4);
}

void add_kind(trace_builder *builder, uint32_t id, const char *provider, const char *name,
              const char *fields) {
  bool version_6 = builder->version == 6;
  ds__buffer record = {0};
  ds__buffer content = {0};
  for (int i = 0; i < 2; i++) {
    const char *string = i == 0 ? provider : name;
    if (version_6)
      ds__put_varint(&record, id);
    else
      ds__put_u32(&record, id);
    put_string(&record, version_6, string, strlen(string));
  }
  if (version_6) {
    put_fields(&record, VERSION_6_LIST, &fields);
    put_hex(&record, "1000 03f000000000000000 050178 0901 0804");
    ds__put_u16(&content, 0);
    ds__put_u16(&content, (uint16_t)record.size);
  } else {
    put_version_4_description(&record, fields);
    put_hex(&content, "1400 0100 0000000000000000 0000000000000000 80 00");
    ds__put_varint(&content, record.size);
  }
  ds__put(&content, record.data, record.size);
  ds__buffer_free(&record);
  add_block(builder, 3, &content);
}

void add_stack(trace_builder *builder, uint32_t id, uint32_t first, uint32_t depth) {
  ds__buffer content = {0};
  ds__put_u32(&content, id);
  ds__put_u32(&content, 1);
  ds__put_u32(&content, depth * builder->pointer_size);
  for (uint32_t i = 0; i < depth; i++) {
    ds__put_u32(&content, first + i);
    put_repeated(&content, 0, builder->pointer_size - 4);
  }
  add_block(builder, 5, &content);
}

void add_threads(trace_builder *builder, uint32_t count) {
  ds__buffer content = {0};
  if (builder->version != 6)
    return;
  for (uint32_t thread = 1; thread <= count; thread++) {
    size_t start = content.size;
    ds__put_u16(&content, 0);
    ds__put_varint(&content, thread);
    put_hex(&content, "01 0174  04 016b 0176  02 9221  03"); /* A name, a pair and the pid. */
    ds__put_varint(&content, BUILT_THREAD_BASE + thread);
    ds__buffer_patch(&content, start, content.size - start - 2, 2);
  }
  add_block(builder, 6, &content);
}

void add_labels(trace_builder *builder, uint8_t count) {
  ds__buffer content = {0};
  if (builder->version != 6)
    return;
  ds__put_u32(&content, 1);
  ds__put_u32(&content, count);
  for (uint8_t activity = 1; activity <= count; activity++) {
    put_hex(&content, "04 0102030405060708  05 016b 0176  06 016e 03  81");
    put_repeated(&content, activity, 16);
  }
  add_block(builder, 8, &content);
}

static uint64_t thread_number(const trace_builder *builder, uint32_t thread) {
  return builder->version == 6 ? thread : BUILT_THREAD_BASE + thread;
}

static void put_compressed_header(trace_builder *builder, const built_event *event) {
  ds__buffer *out = &builder->events;
  const built_event *last = &builder->last;
  bool moved =
      event->capture_thread != last->capture_thread || event->sequence != last->sequence + 1;
  int flags = (event->kind != last->kind) | moved << 1 | (event->thread != last->thread) << 2 |
              (event->stack != last->stack) << 3 | (event->activity != last->activity) << 4 |
              event->sorted << 6 | (event->payload_size != last->payload_size) << 7;
  ds__put_u8(out, (uint8_t)flags);
  if (flags & 1)
    ds__put_varint(out, event->kind);
  if (flags & 2) {
    ds__put_varint(out, event->sequence - last->sequence - 1);
    ds__put_varint(out, thread_number(builder, event->capture_thread));
    ds__put_varint(out, 3);
  }
  if (flags & 4)
    ds__put_varint(out, thread_number(builder, event->thread));
  if (flags & 8)
    ds__put_varint(out, event->stack);
  ds__put_varint(out, event->ticks - last->ticks);
  if (flags & 16)
    put_repeated(out, event->activity, builder->version == 6 ? 1 : 16);
  if (flags & 128)
    ds__put_varint(out, event->payload_size);
}

static void put_plain_header(trace_builder *builder, const built_event *event) {
  ds__buffer *out = &builder->events;
  ds__put_u32(out, (builder->version == 6 ? 48 : 76) + (uint32_t)event->payload_size);
  ds__put_u32(out, event->kind | (uint32_t)!event->sorted << 31);
  ds__put_u32(out, event->sequence);
  ds__put_u64(out, thread_number(builder, event->thread));
  ds__put_u64(out, thread_number(builder, event->capture_thread));
  ds__put_u32(out, 3);
  ds__put_u32(out, event->stack);
  ds__put_u64(out, event->ticks);
  put_repeated(out, event->activity, builder->version == 6 ? 1 : 16);
  put_repeated(out, 0, builder->version == 6 ? 3 : 16);
  ds__put_u32(out, (uint32_t)event->payload_size);
}

void add_event(trace_builder *builder, built_event event) {
  ds__buffer *out = &builder->events;
  if (out->size == 0) {
    put_hex(out, builder->uncompressed ? "1800 0000" : "1800 0100");
    put_hex(out, "0000000000000000 ffffffffffffff7f 00000000"); /* Times, and room to grow. */
    builder->last = (built_event){0};
  }
  event.ticks += BUILT_START_TICKS;
  (builder->uncompressed ? put_plain_header : put_compressed_header)(builder, &event);
  ds__put(out, event.payload, event.payload_size);
  if (builder->uncompressed && builder->version != 6)
    put_repeated(out, 0, (0 - out->size) % 4);
  builder->last = event;
}

void end_events(trace_builder *builder) {
  if (builder->events.size != 0)
    add_block(builder, 2, &builder->events);
}

void add_sequence_point(trace_builder *builder, const uint32_t *sequences, uint32_t count,
                        uint32_t flags) {
  ds__buffer content = {0};
  end_events(builder);
  ds__put_u64(&content, builder->last.ticks);
  if (builder->version == 6)
    ds__put_u32(&content, flags);
  ds__put_u32(&content, count);
  for (uint32_t i = 0; i < count; i++) {
    if (builder->version == 6) {
      ds__put_varint(&content, i + 1);
      ds__put_varint(&content, sequences[i]);
    } else {
      ds__put_u64(&content, thread_number(builder, i + 1));
      ds__put_u32(&content, sequences[i]);
    }
  }
  add_block(builder, 4, &content);
}

void end_trace(trace_builder *builder) {
  end_events(builder);
  put_hex(&builder->bytes, builder->version == 6 ? "00000000" : "01");
  assert_false(builder->bytes.failed);
}
