/* Folded stacks, as flamegraph.pl and its kin read them. */
#include "lib/export/profile_formats.h"

#include "protocol/base/number.h"

#include <stdlib.h>

typedef struct folder {
  ds_output *output;
  ds__buffer names; /* Each label's name as it may appear in a line, with a separator after it. */
  size_t *offsets;
} folder;

static void add_name(folder *self, uint32_t label, const char *name) {
  size_t size = ds_text_escape(name, NULL, 0) + 1;
  char *room = (char *)ds__buffer_reserve(&self->names, size);
  if (!room)
    return;
  ds_text_escape(name, room, size);
  for (char *separator = room; (separator = strchr(separator, ';'));)
    *separator = ':';
  room[size - 1] = ';';
  self->names.size += size;
  self->offsets[label + 1] = self->names.size;
}

static void write_line(void *user, const uint32_t *labels, uint32_t depth, uint64_t time,
                       uint64_t samples) {
  (void)samples;
  const folder *self = user;
  ds_output *output = self->output;
  for (uint32_t i = 0; i < depth; i++) {
    const size_t *bounds = &self->offsets[labels[i]];
    ds_output_write(output, self->names.data + bounds[0], bounds[1] - bounds[0] - (i == depth - 1));
  }
  ds__output_byte(output, ' ');
  output->used += ds__format_uint((time + 500) / 1000, ds__output_room(output, DS__NUMBER_SIZE));
  ds__output_byte(output, '\n');
}

ds_status ds__write_folded(ds_profile *profile, ds_output *output, ds_error *error) {
  uint32_t labels = profile->stacks.labels.count;
  folder self = {output, .offsets = calloc((size_t)labels + 1, sizeof *self.offsets)};
  for (uint32_t label = 0; self.offsets && label < labels; label++)
    add_name(&self, label, ds__stacks_label_text(&profile->stacks, label));
  ds_status status = self.offsets && !self.names.failed
                         ? ds__profile_each_path(profile, write_line, &self, error)
                         : ds__no_memory(error);
  ds__buffer_free(&self.names);
  free(self.offsets);
  return status;
}
