/* Chromium's trace event format: a frame begins when it appears in a thread's stack, and ends when
 * it goes. */
#include "lib/export/profile_formats.h"

#include <stdlib.h>

enum {
  MICROSECOND_DECIMALS = 3
};

typedef struct track {
  ds_profile *profile;
  ds_output *output;
  const ds__thread_line *thread;
  uint64_t time;
  uint32_t *open; /* The labels of the frames that have begun. */
  uint32_t depth;
} track;

static void begin_event(const track *self, const char *phase, const char *name) {
  ds_json_begin_object(self->output, NULL);
  ds_json_string(self->output, "name", name);
  ds_json_string(self->output, "ph", phase);
  ds_json_uint(self->output, "pid", self->profile->trace.pid);
  ds_json_uint(self->output, "tid", self->thread->id);
}

static void write_edge(const track *self, const char *phase, uint32_t label) {
  begin_event(self, phase, ds__stacks_label_text(&self->profile->stacks, label));
  ds_json_string(self->output, "cat", "sample");
  ds_json_fixed(self->output, "ts", (int64_t)self->time, MICROSECOND_DECIMALS);
  ds_json_end_object(self->output);
}

static void move_to(track *self, uint32_t stack) {
  const uint32_t *path = self->profile->stacks.path;
  uint32_t depth = stack != DS__IDLE_STACK ? ds__profile_path(self->profile, stack) : 0;
  uint32_t shared = ds__path_shared(self->open, self->depth, path, depth);
  while (self->depth > shared)
    write_edge(self, "E", self->open[--self->depth]);
  for (; self->depth < depth; self->depth++) {
    self->open[self->depth] = path[self->depth];
    write_edge(self, "B", path[self->depth]);
  }
}

static void write_thread(track *self) {
  const ds__thread_line *thread = self->thread;
  begin_event(self, "M", "thread_name");
  ds_json_begin_object(self->output, "args");
  ds_json_string(self->output, "name", ds__title_of_thread(thread).text);
  ds_json_end_object(self->output);
  ds_json_end_object(self->output);
  self->time = (uint64_t)thread->start;
  for (size_t i = 0; i < thread->count && ds_output_status(self->output) == DS_OK; i++) {
    move_to(self, thread->spans[i].stack);
    self->time += thread->spans[i].time;
  }
  move_to(self, DS__IDLE_STACK);
}

ds_status ds__write_chromium(ds_profile *profile, ds_output *output, ds_error *error) {
  track self = {profile, output, .open = calloc(ds__profile_max_depth(profile), sizeof *self.open)};
  if (!self.open)
    return ds__no_memory(error);
  ds_json_begin_object(output, NULL);
  ds_json_string(output, "displayTimeUnit", "ms");
  ds_json_begin_object(output, "otherData");
  ds_json_string(output, "name", ds__profile_title(profile));
  ds_json_string(output, "exporter", "dsclient " DS_VERSION);
  ds_json_end_object(output);
  ds_json_begin_array(output, "traceEvents");
  for (size_t i = 0; i < profile->timeline.thread_count; i++) {
    self.thread = &profile->timeline.threads[i];
    write_thread(&self);
  }
  ds_json_end_array(output);
  ds_json_end_object(output);
  free(self.open);
  return DS_OK;
}
