#include "lib/analysis/timeline.h"

#include <stdlib.h>

enum {
  USUAL_SPANS = 500 * 1000,
  MILLISECOND = 1000 * 1000,
  FIRST_WINDOW = 4 * MILLISECOND,
  /* A thread is parked after this many samples at one address, unless more than one in
   * STRAY_TAGS of them says that it was in managed code. */
  PARKED_SAMPLES = 8,
  STRAY_TAGS = 8,
  /* A thread with no managed frame is not sampled. One that has missed more rounds than this was
   * not doing what its last sample shows. */
  ROUNDS_OF_DOUBT = 3
};

/* Where in its thread the latest span of a stack is, and in which window. */
typedef struct latest_span {
  size_t place;
  uint64_t window;
} latest_span;

static bool alike(ds__time_span a, ds__time_span b) {
  return a.stack == b.stack && a.parked == b.parked;
}

static void join(ds__time_span *span, ds__time_span other) {
  span->time += other.time;
  span->samples += other.samples;
}

/* `window` numbers the windows of all threads, so that `latest` needs no clearing. */
static void draw_together(ds__thread_line *thread, uint64_t width, latest_span *latest,
                          uint64_t *window) {
  size_t kept = 0;
  uint64_t time = 0;
  uint64_t window_end = 0;
  for (size_t i = 0; i < thread->count; i++) {
    ds__time_span span = thread->spans[i];
    if (time >= window_end) {
      ++*window;
      window_end = time - time % width + width;
    }
    time += span.time;
    latest_span *same = &latest[(size_t)span.stack * 2 + span.parked];
    if (same->window == *window) {
      join(&thread->spans[same->place], span);
    } else {
      *same = (latest_span){kept, *window};
      thread->spans[kept++] = span;
    }
  }
  thread->count = kept;
}

/* The span of a stack that is new cannot be saved, so those do not count. */
static size_t span_limit(const ds__timeline *timeline) {
  return USUAL_SPANS + timeline->stack_count + timeline->extra_spans;
}

/* Widens the window until a quarter of the room is free, or each thread has but one window. */
static bool make_room(ds__timeline *timeline) {
  latest_span *latest = calloc(timeline->stack_count, 2 * sizeof *latest);
  if (!latest)
    return false;
  size_t enough = span_limit(timeline) / 4 * 3;
  if (timeline->window == 0)
    timeline->window = FIRST_WINDOW;
  for (uint64_t windows = 0;; timeline->window *= 4) {
    uint64_t before = windows;
    timeline->span_count = 0;
    for (size_t i = 0; i < timeline->thread_count; i++) {
      draw_together(&timeline->threads[i], timeline->window, latest, &windows);
      timeline->span_count += timeline->threads[i].count;
    }
    if (timeline->span_count <= enough || windows - before <= timeline->thread_count ||
        timeline->window > INT64_MAX / 4)
      break;
  }
  free(latest);
  if (timeline->span_count > enough)
    timeline->extra_spans += (timeline->span_count - enough) / 3 * 4;
  return true;
}

static bool append(ds__timeline *timeline, ds__thread_line *thread, ds__time_span span) {
  if (thread->count != 0 && alike(thread->spans[thread->count - 1], span)) {
    join(&thread->spans[thread->count - 1], span);
    return true;
  }
  if (thread->count == thread->capacity) {
    ds__time_span *spans =
        ds__grow(thread->spans, &thread->capacity, thread->count + 1, sizeof *spans);
    if (!spans)
      return false;
    thread->spans = spans;
  }
  thread->spans[thread->count++] = span;
  return ++timeline->span_count <= span_limit(timeline) || make_room(timeline);
}

static bool end_stay(ds__timeline *timeline, ds__thread_line *thread) {
  ds__stay stay = thread->stay;
  bool parked = stay.samples >= PARKED_SAMPLES && stay.in_managed_code <= stay.samples / STRAY_TAGS;
  thread->stay = (ds__stay){0};
  return stay.samples == 0 ||
         append(timeline, thread,
                (ds__time_span){stay.time, stay.stack, stay.samples & INT32_MAX, parked});
}

static ds__thread_line *find_thread(ds__timeline *timeline, const ds__sample *sample) {
  const uint64_t *known = ds__map_find(&timeline->thread_by_id, sample->thread);
  if (known)
    return &timeline->threads[*known];
  ds__thread_line *threads = ds__grow(timeline->threads, &timeline->thread_capacity,
                                      timeline->thread_count + 1, sizeof *threads);
  if (!threads)
    return NULL;
  timeline->threads = threads;
  uint64_t *place = ds__map_put(&timeline->thread_by_id, sample->thread);
  if (!place)
    return NULL;
  *place = timeline->thread_count++;
  threads[*place] = (ds__thread_line){.id = sample->thread, .start = sample->time};
  return &threads[*place];
}

static uint64_t time_between(int64_t earlier, int64_t later) {
  return later > earlier ? (uint64_t)later - (uint64_t)earlier : 0;
}

/* What a sample weighs when no next one tells. */
static uint64_t likely_weight(const ds__timeline *timeline, const ds__thread_line *thread) {
  uint64_t period = thread->last_period != 0 ? thread->last_period : timeline->period;
  return period != 0 ? period : MILLISECOND;
}

/* Weighs the thread's last sample, now that the next has come. */
static bool weigh_last(ds__timeline *timeline, ds__thread_line *thread, int64_t now) {
  uint64_t gap = time_between(thread->last_time, now);
  if (thread->last_round == timeline->round) {
    timeline->period = timeline->round != 0 ? time_between(timeline->round_start, now) : gap;
    timeline->round_start = now;
    timeline->round++;
  }
  uint64_t weight = likely_weight(timeline, thread);
  if (timeline->round - thread->last_round <= ROUNDS_OF_DOUBT || weight >= gap) {
    thread->stay.time += gap;
    return true;
  }
  thread->stay.time += weight;
  return end_stay(timeline, thread) &&
         append(timeline, thread, (ds__time_span){gap - weight, DS__NATIVE_STACK, 0, true});
}

bool ds__timeline_add(ds__timeline *timeline, const ds__sample *sample) {
  ds__thread_line *thread = find_thread(timeline, sample);
  if (!thread)
    return false;
  if (sample->stack >= timeline->stack_count)
    timeline->stack_count = sample->stack + 1;
  ds__stay *stay = &thread->stay;
  if (stay->samples != 0 && !weigh_last(timeline, thread, sample->time))
    return false;
  if ((stay->stack != sample->stack || stay->address != sample->address) &&
      !end_stay(timeline, thread))
    return false;
  *stay = (ds__stay){sample->address, stay->time, sample->stack, stay->samples + 1,
                     stay->in_managed_code + sample->in_managed_code};
  thread->last_time = sample->time;
  thread->last_round = timeline->round;
  thread->last_period = timeline->period;
  return true;
}

bool ds__timeline_end(ds__timeline *timeline) {
  for (size_t i = 0; i < timeline->thread_count; i++) {
    ds__thread_line *thread = &timeline->threads[i];
    thread->stay.time += likely_weight(timeline, thread);
    if (!end_stay(timeline, thread))
      return false;
  }
  return true;
}

void ds__timeline_free(ds__timeline *timeline) {
  for (size_t i = 0; i < timeline->thread_count; i++)
    free(timeline->threads[i].spans);
  free(timeline->threads);
  ds__map_free(&timeline->thread_by_id);
}
