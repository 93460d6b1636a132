/* What each thread did, in order, in bounded memory. Past a number of spans, those of one thread
 * that have the same stack and lie in one window of time are drawn together, and the window widens
 * as needed. Totals stay exact. All zeros is an empty timeline. */
#ifndef DS_ANALYSIS_TIMELINE_H
#define DS_ANALYSIS_TIMELINE_H

#include "protocol/base/intern.h"

/* The empty stack, which a thread has while it is not sampled. */
#define DS__NATIVE_STACK 0

/* In place of the stack of a span that a view leaves out. */
#define DS__IDLE_STACK DS__NO_ID

typedef struct ds__time_span {
  uint64_t time;
  uint32_t stack;
  unsigned samples : 31;
  unsigned parked : 1; /* It stayed at one address, outside managed code. */
} ds__time_span;

/* Samples of one thread, one after another, at one address of one stack. */
typedef struct ds__stay {
  uint64_t address;
  uint64_t time;
  uint32_t stack;
  uint32_t samples;
  uint32_t in_managed_code;
} ds__stay;

typedef struct ds__thread_line {
  uint64_t id;
  int64_t start; /* Spans follow each other from here without a gap. */
  ds__time_span *spans;
  size_t count;
  size_t capacity;
  uint64_t running_time; /* For the timeline's owner to fill in. */

  ds__stay stay;
  int64_t last_time;
  uint64_t last_round;
  uint64_t last_period;
} ds__thread_line;

typedef struct ds__timeline {
  ds__thread_line *threads;
  size_t thread_count;
  size_t thread_capacity;
  ds__map thread_by_id;

  uint64_t round; /* The sampler visits each thread once in a round. */
  int64_t round_start;
  uint64_t period; /* How long the latest round took. */

  uint32_t stack_count;
  size_t span_count;
  size_t extra_spans; /* Allowed beyond the usual, as there are so many distinct ones. */
  uint64_t window;
} ds__timeline;

typedef struct ds__sample {
  uint64_t thread;
  int64_t time;
  uint64_t address; /* Of the leaf. */
  uint32_t stack;
  bool in_managed_code;
} ds__sample;

/* These two return false when out of memory. */
bool ds__timeline_add(ds__timeline *timeline, const ds__sample *sample);

/* Gives each thread's last sample its weight. */
bool ds__timeline_end(ds__timeline *timeline);

void ds__timeline_free(ds__timeline *timeline);

#endif
