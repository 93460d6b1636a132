/* Whole traces, made with the builder. */
#include "tests/support/trace_builder.h"

enum {
  THREADS = 5,
  STACKS = 4,
  ACTIVITIES = 3,
  LONGEST_BATCH = 60
};

/* Kind n has n 32-bit fields. */
static const uint8_t payloads[] = "abcdefghijklmnopqrstuvwxyz";

typedef struct generator {
  trace_builder builder;
  random_trace trace;
  uint64_t seed;
  uint64_t ticks;
  uint32_t sequences[THREADS];
  uint32_t first_address;
} generator;

static uint32_t below(generator *self, uint32_t limit) {
  return (uint32_t)random_below(&self->seed, limit);
}

/* Mostly like the event before, as in a real trace. */
static built_event next_event(generator *self, built_event event) {
  self->ticks += 1 + below(self, below(self, 8) ? 200 : 100000);
  event.ticks = self->ticks;
  if (event.kind == 0 || below(self, 3) == 0) {
    event.capture_thread = 1 + below(self, THREADS);
    event.thread = below(self, 4) ? event.capture_thread : 1 + below(self, THREADS);
    event.kind = 1 + below(self, 3);
    event.stack = below(self, STACKS + 1);
    event.activity = (uint8_t)below(self, ACTIVITIES + 1);
  }
  uint32_t *sequence = &self->sequences[event.capture_thread - 1];
  uint32_t lost = *sequence != 0 && below(self, 20) == 0 ? below(self, 1000) : 0;
  self->trace.lost += lost;
  event.sequence = *sequence += lost + 1;
  event.payload = payloads + below(self, 10);
  event.payload_size = 4 * event.kind;
  return event;
}

/* Each thread's events go together, and the threads in the order of their first events. */
static void add_batch(generator *self, size_t count) {
  built_event batch[LONGEST_BATCH];
  bool written[THREADS + 1] = {false};
  for (size_t i = 0; i < count; i++)
    batch[i] = next_event(self, i > 0 ? batch[i - 1] : (built_event){0});
  for (size_t first = 0; first < count; first++) {
    uint32_t thread = batch[first].capture_thread;
    for (size_t i = first; i < count && !written[thread]; i++) {
      if (batch[i].capture_thread != thread)
        continue;
      batch[i].sorted = i == first;
      add_event(&self->builder, batch[i]);
      self->trace.first_addresses[self->trace.count] = self->first_address + batch[i].stack;
      self->trace.events[self->trace.count++] = batch[i];
      if (below(self, 15) == 0)
        end_events(&self->builder);
    }
    written[thread] = true;
  }
}

/* What a sequence point forgets. Stack ids come back with other addresses. */
static void begin_region(generator *self, bool with_kinds) {
  if (with_kinds) {
    add_kind(&self->builder, 1, "Random", "One", "A:10");
    add_kind(&self->builder, 2, "Random", "TwoStart", "A:10 B:9");
    add_kind(&self->builder, 3, "Random", "Three", "A:10 Inner:1{ B:9 C:13 }");
  }
  self->first_address += 1000;
  for (uint32_t id = 1; id <= STACKS; id++)
    add_stack(&self->builder, id, self->first_address + id, id);
  add_labels(&self->builder, ACTIVITIES);
}

static void end_region(generator *self, uint32_t flags) {
  uint32_t *sequence = &self->sequences[below(self, THREADS)];
  uint32_t lost = *sequence != 0 ? below(self, 3) : 0;
  *sequence += lost;
  self->trace.lost += lost;
  add_sequence_point(&self->builder, self->sequences, THREADS, flags);
}

random_trace make_random_trace(trace_builder builder, uint64_t seed, size_t count) {
  generator self = {.builder = builder, .seed = seed};
  self.trace.events = calloc(count, sizeof *self.trace.events);
  self.trace.first_addresses = calloc(count, sizeof *self.trace.first_addresses);
  assert_true(self.trace.events && self.trace.first_addresses);
  begin_trace(&self.builder);
  add_threads(&self.builder, THREADS);
  begin_region(&self, true);
  while (self.trace.count < count) {
    size_t size = 1 + below(&self, LONGEST_BATCH);
    add_batch(&self, size < count - self.trace.count ? size : count - self.trace.count);
    if (below(&self, 3) == 0) {
      bool forget_kinds = below(&self, 2);
      end_region(&self, forget_kinds ? 2 : 0);
      begin_region(&self, forget_kinds);
    }
  }
  end_trace(&self.builder);
  self.trace.bytes = self.builder.bytes;
  return self.trace;
}

void free_random_trace(random_trace *trace) {
  ds__buffer_free(&trace->bytes);
  free(trace->events);
  free(trace->first_addresses);
}

ds__buffer make_version_6_sampler(void) {
  static const char *const kinds[][3] = {
      {"Varints", "Signed:20 Unsigned:21 Last:6", "d704 ffffffffffffffffff01 07"},
      {"Narrow", "Yes:26 No:26 Letter:23", "01 00 41"},
      {"Arrays", "Fixed:22*2:7 Text:19:23 Pairs:19:1{ K:6 V:18 }",
       "0100feff 0300c3a961 0100 05 6200 0000"},
      {"Distant", "Relative:24:9 Absolute:25:8", "04000800 10000200 01000000ffffffff 0900"},
  };
  trace_builder builder = {.version = 6, .pointer_size = 8, .frequency = 1000000};
  ds__buffer content = {0};
  begin_trace(&builder);
  add_threads(&builder, 2);
  put_hex(&content, "0102030405");
  add_block(&builder, 77, &content); /* From a later minor version. */
  put_hex(&content, "01000000 01000000 0702 0902 0a05 080100000000000000"
                    "03 0102030405060708090a0b0c0d0e0f10 82 11111111111111111111111111111111");
  add_block(&builder, 8, &content);
  for (uint32_t i = 1; i <= DS__COUNT(kinds); i++)
    add_kind(&builder, i, "Sampler", kinds[i - 1][0], kinds[i - 1][1]);
  for (uint32_t i = 1; i <= DS__COUNT(kinds); i++) {
    put_hex(&content, kinds[i - 1][2]);
    add_event(&builder, (built_event){.kind = i,
                                      .sequence = i,
                                      .thread = 2,
                                      .capture_thread = 1,
                                      .activity = i == 2,
                                      .sorted = i == 1,
                                      .ticks = i,
                                      .payload = content.data,
                                      .payload_size = content.size});
    ds__buffer_free(&content);
  }
  end_events(&builder);
  put_hex(&content, "01 09"); /* Thread 1 got to 9, so five were lost. */
  add_block(&builder, 7, &content);
  end_trace(&builder);
  return builder.bytes;
}
