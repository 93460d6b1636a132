/* The inside of a ds_output, so that writers of small pieces need no call for each. */
#ifndef DS_FILE_OUTPUT_H
#define DS_FILE_OUTPUT_H

#include <dsclient/output.h>

#include <string.h>

enum {
  DS__OUTPUT_BUFFER_SIZE = 64 * 1024
};

typedef struct ds__output_sink ds__output_sink;

struct ds_output {
  ds__output_sink *sink;
  size_t used;
  uint32_t json_depth;
  bool json_needs_comma;
  ds_error failure;
  char buffer[DS__OUTPUT_BUFFER_SIZE];
};

/* Whether the bytes end up in a regular file as they are, so that renaming one would do as well. */
bool ds__output_is_plain_file(const ds_output *output);

/* Whether freeing the output uncommitted would leave what it has written under its name. */
bool ds__output_has_grown(const ds_output *output);

/* Flushes, and puts `ending` after what a growing plain file has, so that it is whole if nothing
 * follows. Later writes go over it, and must come to at least its length. */
ds_status ds__output_flush_before(ds_output *output, const char *ending, ds_error *error);

/* Empties the buffer into the sink. */
void ds__output_spill(ds_output *output);

/* Room for `size` bytes, at most the buffer's. The caller adds what it wrote to `used`. */
static inline char *ds__output_room(ds_output *output, size_t size) {
  if (size > sizeof output->buffer - output->used)
    ds__output_spill(output);
  return output->buffer + output->used;
}

static inline void ds__output_byte(ds_output *output, char byte) {
  *ds__output_room(output, 1) = byte;
  output->used++;
}

/* Appends trusted text as it is. */
static inline void ds__output_literal(ds_output *output, const char *text) {
  ds_output_write(output, text, strlen(text));
}

#endif
