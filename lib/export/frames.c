#include <dsclient/json.h>
#include <dsclient/names.h>

#include "lib/file/output.h"

void ds_output_frames(ds_output *output, const ds_frames *frames) {
  for (uint32_t i = 0; i < frames->depth; i++) {
    ds__output_literal(output, "    ");
    ds_output_text(output, frames->names[i]);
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
