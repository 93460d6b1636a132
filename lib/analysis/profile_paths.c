/* A profile without its threads and its order: each named stack once, with its totals. */
#include "lib/analysis/profile.h"

#include <stdlib.h>
#include <string.h>

typedef struct total {
  const uint8_t *labels; /* As varints, so stacks that start alike sort together. */
  uint32_t size;
  uint32_t stack;
  uint64_t time;
  uint64_t samples;
} total;

static int compare_labels(const void *left, const void *right) {
  const total *a = left;
  const total *b = right;
  int order = memcmp(a->labels, b->labels, a->size < b->size ? a->size : b->size);
  return order != 0 ? order : (a->size > b->size) - (a->size < b->size);
}

static void add_up(const ds__timeline *timeline, total *totals) {
  for (size_t i = 0; i < timeline->thread_count; i++) {
    const ds__thread_line *thread = &timeline->threads[i];
    for (const ds__time_span *span = thread->spans; span < thread->spans + thread->count; span++)
      if (span->stack != DS__IDLE_STACK) {
        totals[span->stack].time += span->time;
        totals[span->stack].samples += span->samples;
      }
  }
}

/* Drops the stacks that the view leaves out and sorts the rest, whose number it returns. */
static size_t sort(ds_profile *profile, total *totals, ds__buffer *labels) {
  size_t count = 0;
  for (uint32_t stack = 0; stack < profile->stacks.table.count; stack++) {
    if (totals[stack].time == 0)
      continue;
    size_t start = labels->size;
    for (uint32_t i = 0, depth = ds__profile_path(profile, stack); i < depth; i++)
      ds__put_varint(labels, profile->stacks.path[i]);
    totals[count++] = (total){NULL, (uint32_t)(labels->size - start), stack, totals[stack].time,
                              totals[stack].samples};
  }
  if (labels->failed)
    return 0;
  for (size_t i = 0; i < count; i++)
    totals[i].labels = i == 0 ? labels->data : totals[i - 1].labels + totals[i - 1].size;
  qsort(totals, count, sizeof *totals, compare_labels);
  return count;
}

uint32_t ds__path_shared(const uint32_t *a, uint32_t a_depth, const uint32_t *b, uint32_t b_depth) {
  uint32_t shared = 0;
  while (shared < a_depth && shared < b_depth && a[shared] == b[shared])
    shared++;
  return shared;
}

ds_status ds__profile_each_path(ds_profile *profile, ds__path_cb visit, void *user,
                                ds_error *error) {
  total *totals = calloc(profile->stacks.table.count, sizeof *totals);
  if (!totals)
    return ds__no_memory(error);
  ds__buffer labels = {0};
  add_up(&profile->timeline, totals);
  size_t count = sort(profile, totals, &labels);
  for (size_t i = 0; i < count;) {
    total sum = totals[i];
    for (i++; i < count && compare_labels(&sum, &totals[i]) == 0; i++) {
      sum.time += totals[i].time;
      sum.samples += totals[i].samples;
    }
    visit(user, profile->stacks.path, ds__profile_path(profile, sum.stack), sum.time, sum.samples);
  }
  ds_status status = labels.failed ? ds__no_memory(error) : DS_OK;
  ds__buffer_free(&labels);
  free(totals);
  return status;
}
