/* The runtime's own events for a trace_builder, with payloads built by hand. */
#ifndef DS_TEST_RUNTIME_EVENTS_H
#define DS_TEST_RUNTIME_EVENTS_H

#include "tests/support/trace_builder.h"

#include <dsclient/known_events.h>

typedef struct runtime_trace {
  trace_builder builder;
  uint32_t thread; /* That of the next event, from 1. */
  uint64_t time;   /* The same, in milliseconds. */
  uint32_t sequence;
} runtime_trace;

/* Describes the collector's events. */
runtime_trace begin_runtime_trace(uint32_t pointer_size);

/* This frees `payload`. */
void add_runtime_event(runtime_trace *trace, ds_known_event event, ds__buffer *payload);

/* An event of `count` 32-bit fields and the runtime's instance id. */
void add_plain_event(runtime_trace *trace, ds_known_event event, const uint32_t *fields,
                     size_t count);

#define PLAIN_EVENT(trace, event, ...)                                                             \
  add_plain_event(trace, event, (uint32_t[]){__VA_ARGS__}, DS__COUNT(((uint32_t[]){__VA_ARGS__})))

/* Writes the trace to a scratch file, frees it, and returns the path. */
const char *save_runtime_trace(runtime_trace *trace, const char *name);

#endif
