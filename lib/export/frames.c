#include <dsclient/json.h>
#include <dsclient/stack_report.h>

#include "lib/file/output.h"

#include <inttypes.h>
#include <stdio.h>

void ds_output_frames(ds_output *output, const ds_frames *frames) {
  for (uint32_t i = 0; i < frames->depth; i++) {
    ds__output_literal(output, "    ");
    ds_output_escaped(output, frames->names[i]);
    ds__output_byte(output, '\n');
  }
  if (frames->truncated)
    ds__output_literal(output, "    [truncated: the runtime keeps 100 frames]\n");
}

void ds_json_frames(ds_output *output, const ds_frames *frames) {
  ds_json_begin_array(output, "stack");
  for (uint32_t i = 0; i < frames->depth; i++)
    ds_json_string(output, NULL, frames->names[i]);
  ds_json_end_array(output);
  ds_json_bool(output, "truncated", frames->truncated);
}

void ds_output_stack_report(ds_output *output, const ds_stack_report *report) {
  const ds_thread_stack *thread;
  for (size_t i = 0; (thread = ds_stack_report_at(report, i)); i++) {
    char heading[64];
    snprintf(heading, sizeof heading, "%sThread (0x%" PRIX64 "): %" PRIu64 "%s", i > 0 ? "\n" : "",
             thread->thread, thread->thread, thread->name ? " " : "");
    ds__output_literal(output, heading);
    ds_output_escaped(output, thread->name ? thread->name : "");
    ds__output_byte(output, '\n');
    ds_output_frames(output, &thread->stack);
  }
}
