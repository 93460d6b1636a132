/* The inside of a ds_profile, for the formats that write a finished one. */
#ifndef DS_ANALYSIS_PROFILE_H
#define DS_ANALYSIS_PROFILE_H

#include "lib/analysis/stacks.h"
#include "lib/analysis/timeline.h"

#include <dsclient/profile.h>

struct ds_profile {
  ds_profile_view view;
  ds__stacks stacks;
  ds__timeline timeline; /* Once finished, the busiest thread is first. */
  ds_trace_info trace;
  uint64_t runtime_major; /* 0 if the trace does not say. */

  bool finished;
  bool ready; /* The finish succeeded. */
  uint64_t time;
  uint32_t truncated_label;
  uint32_t native_label;
  ds_method_time *top[2]; /* By ds_method_order. */
  size_t method_count;
};

/* Puts a stack's labels, root first and at least one, in `profile->stacks.path`, and returns their
 * number. That is at most ds__profile_max_depth(). */
uint32_t ds__profile_path(ds_profile *profile, uint32_t stack);

static inline size_t ds__profile_max_depth(const ds_profile *profile) {
  return (size_t)profile->stacks.max_depth + 1;
}

/* Takes a stack with its totals over all threads. */
typedef void (*ds__path_cb)(void *user, const uint32_t *labels, uint32_t depth, uint64_t time,
                            uint64_t samples);

/* Visits each distinct named stack once, keeping together those that start alike. */
ds_status ds__profile_each_path(ds_profile *profile, ds__path_cb visit, void *user,
                                ds_error *error);

/* How many labels two paths have in common at their root. */
uint32_t ds__path_shared(const uint32_t *a, uint32_t a_depth, const uint32_t *b, uint32_t b_depth);

#endif
