#include "tests/support/runtime_events.h"

#include <dsclient/providers.h>

runtime_trace begin_runtime_trace(uint32_t pointer_size) {
  static const uint32_t ids[] = {1, 2, 3, 4, 8, 9, 10, 15, 16, 17, 18, 19, 38};
  runtime_trace trace = {.builder = {4, pointer_size, 1000}, .thread = 1};
  begin_trace(&trace.builder);
  for (size_t i = 0; i < DS__COUNT(ids); i++)
    add_kind(&trace.builder, ids[i], DS_RUNTIME_PROVIDER, "", "");
  return trace;
}

void add_runtime_event(runtime_trace *trace, ds_known_event event, ds__buffer *payload) {
  add_event(&trace->builder, (built_event){.kind = (uint32_t)(event - DS_RUNTIME_EVENTS),
                                           .sequence = ++trace->sequence,
                                           .thread = trace->thread,
                                           .capture_thread = 1,
                                           .ticks = trace->time,
                                           .payload = payload->data,
                                           .payload_size = payload->size});
  end_events(&trace->builder);
  ds__buffer_free(payload);
}

void add_plain_event(runtime_trace *trace, ds_known_event event, const uint32_t *fields,
                     size_t count) {
  ds__buffer payload = {0};
  for (size_t i = 0; i < count; i++)
    ds__put_u32(&payload, fields[i]);
  ds__put_u16(&payload, 0);
  add_runtime_event(trace, event, &payload);
}

const char *save_runtime_trace(runtime_trace *trace, const char *name) {
  const char *path = scratch(name);
  end_trace(&trace->builder);
  write_file(path, trace->builder.bytes.data, trace->builder.bytes.size);
  ds__buffer_free(&trace->builder.bytes);
  ds__buffer_free(&trace->builder.events);
  return path;
}
