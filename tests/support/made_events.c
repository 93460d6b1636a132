#include "tests/support/made_events.h"

#include "protocol/base/unicode.h"
#include "protocol/base/varint.h"

#include <dsclient/providers.h>

enum {
  METADATA_BLOCK = 3,
  STACK_BLOCK = 5,
  BLOCK_SIZE = 60 * 1000,
  SAMPLER_THREAD = 99
};

static void put_string(ds__buffer *buffer, const char *string) {
  ds__put_utf16(buffer, string, strlen(string));
  ds__put_u16(buffer, 0);
}

void begin_made_trace(made_trace *trace) {
  *trace = (made_trace){.builder = {4, 8, 1000 * MILLISECOND}};
  begin_trace(&trace->builder);
}

/* Like the runtime's own records, it has neither a name nor fields. */
static void describe(made_trace *trace, ds_known_event event, const char *provider) {
  ds__buffer record = {0};
  ds__buffer content = {0};
  ds__put_u32(&record, event);
  put_string(&record, provider);
  ds__put_u32(&record, event % DS_RUNTIME_EVENTS);
  put_hex(&record, "0000 0000000000000000");
  ds__put_u32(&record, event == DS_EVENT_EXCEPTION_START);
  put_hex(&record, "04000000 00000000");
  put_hex(&content, "1400 0100 0000000000000000 0000000000000000 80 00");
  ds__put_varint(&content, record.size);
  ds__put(&content, record.data, record.size);
  ds__buffer_free(&record);
  add_block(&trace->builder, METADATA_BLOCK, &content);
}

/* Frees `payload`. */
static void make_event(made_trace *trace, ds_known_event event, uint32_t thread, uint32_t stack,
                       ds__buffer *payload) {
  static const char *const providers[] = {DS_RUNTIME_PROVIDER, DS_RUNTIME_PROVIDER "Rundown",
                                          DS_SAMPLE_PROVIDER};
  size_t provider = event / DS_RUNTIME_EVENTS - 1;
  bool *described = &trace->described[provider][event % DS_RUNTIME_EVENTS];
  if (!*described)
    describe(trace, event, providers[provider]);
  *described = true;
  add_event(&trace->builder, (built_event){event, ++trace->sequence, thread, SAMPLER_THREAD, stack,
                                           0, true, trace->time, payload->data, payload->size});
  if (trace->builder.events.size > BLOCK_SIZE)
    end_events(&trace->builder);
  ds__buffer_free(payload);
}

uint32_t make_stack(made_trace *trace, const uint64_t *addresses, uint32_t depth) {
  ds__buffer content = {0};
  ds__put_u32(&content, ++trace->stack_count);
  ds__put_u32(&content, 1);
  ds__put_u32(&content, depth * 8);
  for (uint32_t i = 0; i < depth; i++)
    ds__put_u64(&content, addresses[i]);
  add_block(&trace->builder, STACK_BLOCK, &content);
  return trace->stack_count;
}

void make_method(made_trace *trace, ds_known_event event, uint64_t module, uint64_t start,
                 uint32_t size, const char *name) {
  ds__buffer payload = {0};
  ds__put_u64(&payload, start);
  ds__put_u64(&payload, module);
  ds__put_u64(&payload, start);
  ds__put_u32(&payload, size);
  put_hex(&payload, "00000000 00000000");
  if (name) {
    put_string(&payload, strchr(name, '.') ? "" : "T");
    put_string(&payload, name);
    put_string(&payload, "void  ()");
  }
  make_event(trace, event, 1, 0, &payload);
}

void make_module(made_trace *trace, ds_known_event event, uint64_t module, const char *path) {
  ds__buffer payload = {0};
  ds__put_u64(&payload, module);
  put_hex(&payload, "0000000000000000 00000000 00000000");
  put_string(&payload, path);
  put_string(&payload, "");
  make_event(trace, event, 1, 0, &payload);
}

void make_sample(made_trace *trace, uint32_t thread, uint32_t stack, bool in_managed_code) {
  ds__buffer payload = {0};
  ds__put_u32(&payload, in_managed_code ? 2 : 1);
  make_event(trace, DS_EVENT_SAMPLE, thread, stack, &payload);
}

void make_exception(made_trace *trace, uint32_t stack, const char *type) {
  ds__buffer payload = {0};
  put_string(&payload, type);
  put_hex(&payload, "0000 0000000000000000 00000000 0000 0000");
  make_event(trace, DS_EVENT_EXCEPTION_START, 1, stack, &payload);
}

void pass_on_made_trace(made_trace *trace, FILE *file, bool last) {
  ds__buffer *bytes = &trace->builder.bytes;
  add_sequence_point(&trace->builder, NULL, 0, 0);
  trace->stack_count = 0;
  if (last)
    end_trace(&trace->builder);
  /* What stays behind keeps the blocks aligned. */
  size_t size = last ? bytes->size : bytes->size / 4 * 4;
  assert_int_equal(fwrite(bytes->data, 1, size, file), size);
  memmove(bytes->data, bytes->data + size, bytes->size -= size);
  if (last) {
    ds__buffer_free(bytes);
    assert_int_equal(fclose(file), 0);
  }
}

const char *save_made_trace(made_trace *trace, const char *name) {
  end_trace(&trace->builder);
  write_file(scratch(name), trace->builder.bytes.data, trace->builder.bytes.size);
  ds__buffer_free(&trace->builder.bytes);
  ds__buffer_free(&trace->builder.events);
  return scratch(name);
}
