/* speedscope's format, with a "sampled" profile for each thread. Its "evented" kind takes tens of
 * times the room when stacks vary. */
#include "lib/export/profile_formats.h"

#include "protocol/base/number.h"

#include <stdlib.h>

enum {
  MILLISECOND_DECIMALS = 6
};

/* A frame's number with a comma after it, ready to copy. */
typedef struct numeral {
  char text[15];
  uint8_t size;
} numeral;

static void write_frames(const ds_profile *profile, ds_output *output, numeral *numerals) {
  ds_json_begin_object(output, "shared");
  ds_json_begin_array(output, "frames");
  for (uint32_t label = 0; label < profile->stacks.labels.count; label++) {
    ds_json_begin_object(output, NULL);
    ds_json_string(output, "name", ds__stacks_label_text(&profile->stacks, label));
    ds_json_end_object(output);
    char digits[DS__NUMBER_SIZE];
    size_t size = ds__format_uint(label, digits);
    digits[size++] = ',';
    memcpy(numerals[label].text, digits, size);
    numerals[label].size = (uint8_t)size;
  }
  ds_json_end_array(output);
  ds_json_end_object(output);
}

static void write_stack(ds_profile *profile, uint32_t stack, const numeral *numerals,
                        ds_output *output) {
  ds_json_begin_array(output, NULL);
  for (uint32_t i = 0, depth = ds__profile_path(profile, stack); i < depth; i++) {
    const numeral *number = &numerals[profile->stacks.path[i]];
    memcpy(ds__output_room(output, sizeof *number), number, sizeof *number);
    output->used += number->size;
  }
  output->used--; /* The last comma. */
  ds_json_end_array(output);
}

static void write_thread(ds_profile *profile, const ds__thread_line *thread,
                         const numeral *numerals, ds_output *output) {
  const ds__time_span *end = thread->spans + thread->count;
  uint64_t time = 0;
  ds_json_begin_object(output, NULL);
  ds_json_string(output, "type", "sampled");
  ds_json_string(output, "name", ds__title_of_thread(thread).text);
  ds_json_string(output, "unit", "milliseconds");
  ds_json_begin_array(output, "samples");
  for (const ds__time_span *span = thread->spans; span < end; span++)
    if (span->stack != DS__IDLE_STACK)
      write_stack(profile, span->stack, numerals, output);
  ds_json_end_array(output);
  ds_json_begin_array(output, "weights");
  for (const ds__time_span *span = thread->spans; span < end; span++)
    if (span->stack != DS__IDLE_STACK) {
      ds_json_fixed(output, NULL, (int64_t)span->time, MILLISECOND_DECIMALS);
      time += span->time;
    }
  ds_json_end_array(output);
  ds_json_uint(output, "startValue", 0);
  ds_json_fixed(output, "endValue", (int64_t)time, MILLISECOND_DECIMALS);
  ds_json_end_object(output);
}

ds_status ds__write_speedscope(ds_profile *profile, ds_output *output, ds_error *error) {
  numeral *numerals = calloc(profile->stacks.labels.count, sizeof *numerals);
  if (!numerals)
    return ds__no_memory(error);
  ds_json_begin_object(output, NULL);
  ds_json_string(output, "$schema", "https://www.speedscope.app/file-format-schema.json");
  ds_json_string(output, "exporter", "dsclient " DS_VERSION);
  ds_json_string(output, "name", ds__profile_title(profile));
  ds_json_uint(output, "activeProfileIndex", 0);
  write_frames(profile, output, numerals);
  ds_json_begin_array(output, "profiles");
  for (size_t i = 0; i < profile->timeline.thread_count; i++) {
    const ds__thread_line *thread = &profile->timeline.threads[i];
    /* speedscope refuses a file with no profile at all. */
    if (profile->view == DS_VIEW_WALL || thread->running_time != 0 || i == 0)
      write_thread(profile, thread, numerals, output);
  }
  ds_json_end_array(output);
  ds_json_end_object(output);
  free(numerals);
  return DS_OK;
}
