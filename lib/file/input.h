/* Reads a file or standard input from start to end, undoing gzip if it starts as gzip does. */
#ifndef DS_FILE_INPUT_H
#define DS_FILE_INPUT_H

#include "protocol/base/error.h"

typedef struct ds__input ds__input;

/* "-" is standard input. Errors: DS_ERROR_IO, DS_ERROR_PERMISSION. */
ds_status ds__input_open(const char *path, ds__input **input, ds_error *error);

/* Waits for at least one byte; `*size` is 0 at the end and after a failure.
 * Errors: DS_ERROR_IO; and for gzip, after all the bytes that could be had, DS_ERROR_TRUNCATED and
 * DS_ERROR_DAMAGED. */
ds_status ds__input_read(ds__input *input, void *data, size_t capacity, size_t *size,
                         ds_error *error);

/* The size of a regular file as it is stored, or 0. */
uint64_t ds__input_size(const ds__input *input);

/* The path, or "standard input", for messages. */
const char *ds__input_name(const ds__input *input);

/* Accepts NULL. */
void ds__input_close(ds__input *input);

#endif
