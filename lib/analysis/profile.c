#include "lib/analysis/profile.h"

#include "lib/analysis/analyze.h"
#include "lib/analysis/waiting.h"

#include <stdlib.h>
#include <string.h>

enum {
  SAMPLE_IN_MANAGED_CODE = 2
};

ds_status ds_profile_new(ds_profile_view view, ds_profile **profile, ds_error *error) {
  if (!profile)
    return ds__fail(error, DS_ERROR_ARGUMENT, "there is no place for the profile");
  *profile = NULL;
  if ((unsigned)view > DS_VIEW_RUNNING)
    return ds__fail(error, DS_ERROR_ARGUMENT, "%d is not a ds_profile_view", (int)view);
  *profile = calloc(1, sizeof **profile);
  if (!*profile)
    return ds__no_memory(error);
  (*profile)->view = view;
  return DS_OK;
}

ds_flow ds_profile_add(void *user, const ds_event *event) {
  ds_profile *profile = user;
  ds_names *names = &profile->stacks.names;
  if (profile->finished)
    return DS_STOP;
  if (event->kind->known == DS_EVENT_RUNDOWN_RUNTIME)
    profile->runtime_major = ds_value_uint(ds_event_field(event, "VMMajorVersion"));
  if (event->kind->known != DS_EVENT_SAMPLE)
    return ds_names_add(names, event);
  if (profile->timeline.thread_count == 0) {
    profile->trace = *event->trace;
    ds__stacks_add(&profile->stacks, &(ds_stack){0}); /* The first is DS__NATIVE_STACK. */
  }
  ds__sample sample = {event->thread, event->time,
                       event->stack->depth != 0 ? event->stack->addresses[0] : 0,
                       ds__stacks_add(&profile->stacks, event->stack),
                       event->payload_size != 0 && event->payload[0] == SAMPLE_IN_MANAGED_CODE};
  names->failed = names->failed || !ds__timeline_add(&profile->timeline, &sample);
  return names->failed ? DS_ABORT : DS_CONTINUE;
}

uint32_t ds__profile_path(ds_profile *profile, uint32_t stack) {
  uint32_t *path = profile->stacks.path;
  uint32_t depth = ds__stacks_labels(&profile->stacks, stack, path);
  if (depth != 0 && depth != DS__RUNTIME_MAX_FRAMES)
    return depth;
  memmove(path + 1, path, depth * sizeof *path);
  path[0] = depth != 0 ? profile->truncated_label : profile->native_label;
  return depth + 1;
}

static int compare_threads(const void *left, const void *right) {
  const ds__thread_line *a = left;
  const ds__thread_line *b = right;
  if (a->running_time != b->running_time)
    return a->running_time > b->running_time ? -1 : 1;
  return (a->id > b->id) - (a->id < b->id);
}

/* Leaves out the spans that are not in the view, and adds up the others by stack. */
static void apply_view(ds_profile *profile, const uint8_t *activities, uint64_t *stack_times) {
  ds__timeline *timeline = &profile->timeline;
  for (ds__thread_line *thread = timeline->threads;
       thread < timeline->threads + timeline->thread_count; thread++)
    for (ds__time_span *span = thread->spans; span < thread->spans + thread->count; span++) {
      uint32_t leaf = ds__stacks_leaf(&profile->stacks, span->stack);
      ds__activity activity = leaf != DS__NO_ID ? (ds__activity)activities[leaf] : DS__MAY_WAIT;
      bool running = activity == DS__WORKS || (activity == DS__MAY_WAIT && !span->parked);
      if (running)
        thread->running_time += span->time;
      if (running || profile->view == DS_VIEW_WALL)
        stack_times[span->stack] += span->time;
      else
        span->stack = DS__IDLE_STACK;
    }
  qsort(timeline->threads, timeline->thread_count, sizeof *timeline->threads, compare_threads);
}

/* `counted_in` has the last stack, plus 1, in which each label was met. */
static void add_up_methods(ds_profile *profile, const uint64_t *stack_times,
                           ds_method_time *methods, uint32_t *counted_in) {
  const uint32_t *path = profile->stacks.path;
  for (uint32_t stack = 0; stack < profile->stacks.table.count; stack++) {
    uint64_t time = stack_times[stack];
    uint32_t depth = ds__profile_path(profile, stack);
    profile->time += time;
    methods[path[depth - 1]].exclusive += time;
    for (uint32_t i = 0; i < depth; i++) {
      methods[path[i]].inclusive += counted_in[path[i]] != stack + 1 ? time : 0;
      counted_in[path[i]] = stack + 1;
    }
  }
}

static int compare_inclusive(const void *left, const void *right) {
  const ds_method_time *a = left;
  const ds_method_time *b = right;
  if (a->inclusive != b->inclusive)
    return a->inclusive > b->inclusive ? -1 : 1;
  return strcmp(a->name, b->name);
}

static int compare_exclusive(const void *left, const void *right) {
  const ds_method_time *a = left;
  const ds_method_time *b = right;
  if (a->exclusive != b->exclusive)
    return a->exclusive > b->exclusive ? -1 : 1;
  return compare_inclusive(left, right);
}

/* Takes `top[0]`, which is by label, to the two orders. */
static void rank_methods(ds_profile *profile) {
  ds_method_time *methods = profile->top[DS_BY_EXCLUSIVE];
  size_t count = 0;
  for (uint32_t label = 0; label < profile->stacks.labels.count; label++) {
    methods[label].name = ds__stacks_label_text(&profile->stacks, label);
    if (methods[label].inclusive != 0 && label != profile->truncated_label)
      methods[count++] = methods[label];
  }
  memcpy(profile->top[DS_BY_INCLUSIVE], methods, count * sizeof *methods);
  qsort(profile->top[DS_BY_EXCLUSIVE], count, sizeof *methods, compare_exclusive);
  qsort(profile->top[DS_BY_INCLUSIVE], count, sizeof *methods, compare_inclusive);
  profile->method_count = count;
}

static bool add_up(ds_profile *profile) {
  uint32_t labels = profile->stacks.labels.count;
  uint64_t *stack_times = calloc(profile->stacks.table.count, sizeof *stack_times);
  uint32_t *counted_in = calloc(labels, sizeof *counted_in);
  uint8_t *activities = malloc(labels);
  profile->top[0] = calloc(labels, sizeof *profile->top[0]);
  profile->top[1] = calloc(labels, sizeof *profile->top[1]);
  bool possible = stack_times && counted_in && activities && profile->top[0] && profile->top[1];
  if (possible) {
    for (uint32_t label = 0; label < labels; label++)
      activities[label] = (uint8_t)ds__activity_of(ds__stacks_label_text(&profile->stacks, label),
                                                   profile->runtime_major);
    apply_view(profile, activities, stack_times);
    add_up_methods(profile, stack_times, profile->top[0], counted_in);
    rank_methods(profile);
  }
  free(stack_times);
  free(counted_in);
  free(activities);
  return possible;
}

static bool add_label(ds_profile *profile, const char *text, uint32_t *label) {
  *label = ds__intern_add(&profile->stacks.labels, text, strlen(text));
  return *label != DS__NO_ID;
}

ds_status ds_profile_finish(ds_profile *profile, ds_error *error) {
  if (profile->finished)
    return ds__fail(error, DS_ERROR_STATE, "the profile is finished already");
  profile->finished = true;
  if (ds__stacks_name(&profile->stacks, error) != DS_OK)
    return DS_ERROR_MEMORY;
  if (profile->timeline.thread_count == 0)
    return ds__fail(error, DS_ERROR_NOT_FOUND,
                    "the trace has no samples; record with the profile dotnet-sampled-thread-time, "
                    "which is the default");
  profile->ready = ds__timeline_end(&profile->timeline) &&
                   add_label(profile, "[truncated]", &profile->truncated_label) &&
                   add_label(profile, "[native code]", &profile->native_label) && add_up(profile);
  return profile->ready ? DS_OK : ds__no_memory(error);
}

static ds_status finish(void *profile, ds_error *error) {
  return ds_profile_finish(profile, error);
}

ds_status ds_profile_read(const char *path, ds_profile_view view, ds_profile **profile,
                          ds_trace_info *info, ds_error *error) {
  ds_status status = ds_profile_new(view, profile, error);
  if (status != DS_OK)
    return status;
  status = ds__analyze(path, ds_profile_add, finish, *profile, info, error);
  if (!ds__has_result(status) || !(*profile)->ready) {
    ds_profile_free(*profile);
    *profile = NULL;
  }
  return status;
}

uint64_t ds_profile_time(const ds_profile *profile) {
  return profile->time;
}

size_t ds_profile_method_count(const ds_profile *profile) {
  return profile->method_count;
}

const ds_method_time *ds_profile_method_at(const ds_profile *profile, ds_method_order order,
                                           size_t index) {
  return index < profile->method_count ? &profile->top[order == DS_BY_INCLUSIVE][index] : NULL;
}

void ds_profile_free(ds_profile *profile) {
  if (!profile)
    return;
  ds__stacks_free(&profile->stacks);
  ds__timeline_free(&profile->timeline);
  free(profile->top[0]);
  free(profile->top[1]);
  free(profile);
}
