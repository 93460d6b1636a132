/* pprof's profile.proto. Each label is one function, one location and one string. */
#include "lib/export/profile_formats.h"

/* Field numbers. */
enum {
  PROFILE_SAMPLE_TYPE = 1,
  PROFILE_SAMPLE = 2,
  PROFILE_MAPPING = 3,
  PROFILE_LOCATION = 4,
  PROFILE_FUNCTION = 5,
  PROFILE_STRING = 6,
  PROFILE_TIME = 9,
  PROFILE_DURATION = 10,
  PROFILE_PERIOD_TYPE = 11,
  PROFILE_PERIOD = 12,
  VALUE_TYPE = 1,
  VALUE_UNIT = 2,
  SAMPLE_LOCATIONS = 1,
  SAMPLE_VALUES = 2,
  ANY_ID = 1,
  MAPPING_HAS_FUNCTIONS = 7,
  LOCATION_MAPPING = 2,
  LOCATION_LINE = 4,
  LINE_FUNCTION = 1,
  FUNCTION_NAME = 2
};

/* The string table starts with these. */
enum {
  TEXT_NONE,
  TEXT_SAMPLES,
  TEXT_COUNT,
  TEXT_VIEW,
  TEXT_NANOSECONDS,
  FIRST_LABEL_TEXT
};

enum {
  THE_MAPPING = 1
};

/* A message at each depth of nesting. */
typedef struct encoder {
  ds_output *output;
  ds__buffer top;
  ds__buffer outer;
  ds__buffer inner;
} encoder;

static void put_number(ds__buffer *message, unsigned field, uint64_t value) {
  ds__put_varint(message, field << 3);
  ds__put_varint(message, value);
}

/* Moves `content` into a field of `message`. */
static void put_nested(ds__buffer *message, unsigned field, ds__buffer *content) {
  ds__put_varint(message, field << 3 | 2);
  ds__put_varint(message, content->size);
  ds__put(message, content->data, content->size);
  message->failed |= content->failed;
  content->size = 0;
}

static void emit(encoder *self, unsigned field) {
  put_nested(&self->top, field, &self->outer);
  ds_output_write(self->output, self->top.data, self->top.size);
  self->top.size = 0;
}

static void emit_value_type(encoder *self, unsigned field, unsigned type, unsigned unit) {
  put_number(&self->outer, VALUE_TYPE, type);
  put_number(&self->outer, VALUE_UNIT, unit);
  emit(self, field);
}

/* Escaped, as pprof prints names to a terminal as they are. */
static void emit_string(encoder *self, const char *text) {
  size_t size = ds_text_escape(text, NULL, 0) + 1;
  char *room = (char *)ds__buffer_reserve(&self->outer, size);
  if (room)
    self->outer.size += ds_text_escape(text, room, size);
  emit(self, PROFILE_STRING);
}

static void emit_label(encoder *self, uint32_t label, const char *name) {
  uint64_t id = (uint64_t)label + 1;
  emit_string(self, name);
  put_number(&self->outer, ANY_ID, id);
  put_number(&self->outer, FUNCTION_NAME, (uint64_t)label + FIRST_LABEL_TEXT);
  emit(self, PROFILE_FUNCTION);
  put_number(&self->outer, ANY_ID, id);
  put_number(&self->outer, LOCATION_MAPPING, THE_MAPPING);
  put_number(&self->inner, LINE_FUNCTION, id);
  put_nested(&self->outer, LOCATION_LINE, &self->inner);
  emit(self, PROFILE_LOCATION);
}

static void emit_sample(void *user, const uint32_t *labels, uint32_t depth, uint64_t time,
                        uint64_t samples) {
  encoder *self = user;
  while (depth > 0)
    ds__put_varint(&self->inner, (uint64_t)labels[--depth] + 1);
  put_nested(&self->outer, SAMPLE_LOCATIONS, &self->inner);
  ds__put_varint(&self->inner, samples);
  ds__put_varint(&self->inner, time);
  put_nested(&self->outer, SAMPLE_VALUES, &self->inner);
  emit(self, PROFILE_SAMPLE);
}

static void emit_header(encoder *self, const ds_profile *profile) {
  const ds__timeline *timeline = &profile->timeline;
  const char *const texts[FIRST_LABEL_TEXT] = {
      "", "samples", "count", profile->view == DS_VIEW_WALL ? "wall" : "cpu", "nanoseconds"};
  put_number(&self->top, PROFILE_TIME, (uint64_t)profile->trace.start_time);
  put_number(&self->top, PROFILE_DURATION, (uint64_t)timeline->round_start + timeline->period);
  put_number(&self->top, PROFILE_PERIOD, profile->trace.sampling_period);
  emit_value_type(self, PROFILE_SAMPLE_TYPE, TEXT_SAMPLES, TEXT_COUNT);
  emit_value_type(self, PROFILE_SAMPLE_TYPE, TEXT_VIEW, TEXT_NANOSECONDS);
  emit_value_type(self, PROFILE_PERIOD_TYPE, TEXT_VIEW, TEXT_NANOSECONDS);
  /* Without this, pprof looks for a binary to take names from. */
  put_number(&self->outer, ANY_ID, THE_MAPPING);
  put_number(&self->outer, MAPPING_HAS_FUNCTIONS, true);
  emit(self, PROFILE_MAPPING);
  for (size_t i = 0; i < FIRST_LABEL_TEXT; i++)
    emit_string(self, texts[i]);
}

ds_status ds__write_pprof(ds_profile *profile, ds_output *output, ds_error *error) {
  encoder self = {output};
  emit_header(&self, profile);
  for (uint32_t label = 0; label < profile->stacks.labels.count; label++)
    emit_label(&self, label, ds__stacks_label_text(&profile->stacks, label));
  ds_status status = ds__profile_each_path(profile, emit_sample, &self, error);
  if (self.top.failed)
    status = ds__no_memory(error);
  ds__buffer_free(&self.top);
  ds__buffer_free(&self.outer);
  ds__buffer_free(&self.inner);
  return status;
}
