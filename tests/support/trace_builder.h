/* Builds nettrace streams piece by piece from the specification, sharing no code with the library's
 * reader or writer, for what no runtime here can be made to write. */
#ifndef DS_TEST_TRACE_BUILDER_H
#define DS_TEST_TRACE_BUILDER_H

#include "tests/support/test.h"

enum {
  BUILT_PID = 4242,
  BUILT_START_TICKS = 5000,
  BUILT_THREAD_BASE = 100 /* Thread n has this OS id plus n. */
};

/* 2024-02-29T23:59:58.123Z */
#define BUILT_START_TIME INT64_C(1709251198123000000)

typedef struct built_event {
  uint32_t kind;
  uint32_t sequence;
  uint32_t thread; /* From 1. */
  uint32_t capture_thread;
  uint32_t stack;
  uint8_t activity; /* Every byte of the activity id; in version 6, the label list. */
  bool sorted;
  uint64_t ticks; /* Since the start. */
  const void *payload;
  size_t payload_size;
} built_event;

/* Set the first four, and zero the rest. */
typedef struct trace_builder {
  uint32_t version; /* 4 or 6. */
  uint32_t pointer_size;
  uint64_t frequency;
  bool uncompressed;

  ds__buffer bytes;
  ds__buffer events; /* Waiting for end_events(). */
  built_event last;
} trace_builder;

void begin_trace(trace_builder *builder);

/* A block by its number in version 6. This frees `content`. */
void add_block(trace_builder *builder, unsigned type, ds__buffer *content);

/* `fields` is such as "Count:9 Inner:1{ Flag:3 } List:19:18 Four:22*4:6", by the format's type
 * codes. The event's id is the kind's. */
void add_kind(trace_builder *builder, uint32_t id, const char *provider, const char *name,
              const char *fields);

/* The addresses are `first`, `first` + 1 and so on. */
void add_stack(trace_builder *builder, uint32_t id, uint32_t first, uint32_t depth);

/* These two write nothing before version 6. The labels are for activities 1 to `count`. */
void add_threads(trace_builder *builder, uint32_t count);
void add_labels(trace_builder *builder, uint8_t count);

void add_event(trace_builder *builder, built_event event);
void end_events(trace_builder *builder);

/* `sequences` has a number for each of threads 1 to `count`. `flags` are version 6's. */
void add_sequence_point(trace_builder *builder, const uint32_t *sequences, uint32_t count,
                        uint32_t flags);

void end_trace(trace_builder *builder);

/* Appends the bytes of text such as "01 00ff". */
void put_hex(ds__buffer *buffer, const char *digits);

/* A trace as a runtime would batch it, of several threads, with stacks, activities and loss. */
typedef struct random_trace {
  ds__buffer bytes;
  built_event *events;       /* In file order. */
  uint32_t *first_addresses; /* Of each one's stack, whose depth is its id. */
  size_t count;
  uint64_t lost;
} random_trace;

random_trace make_random_trace(trace_builder builder, uint64_t seed, size_t count);
void free_random_trace(random_trace *trace);

/* One event for each of version 6's types of field, with labels and a thread that is removed. */
ds__buffer make_version_6_sampler(void);

#endif
