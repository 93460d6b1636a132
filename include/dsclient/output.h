/* A buffered destination for bytes: a file, standard output or a callback. Everything that the
 * library writes goes through one.
 *
 * Writes do not fail one by one. The first failure is kept, later writes are ignored, and
 * ds_output_flush() and ds_output_commit() report it. Writes block, and never raise SIGPIPE. */
#ifndef DSCLIENT_OUTPUT_H
#define DSCLIENT_OUTPUT_H

#include "base.h"

DS_BEGIN_DECLS

typedef struct ds_output ds_output;

typedef struct ds_output_options {
  uint32_t size;
  bool gzip;    /* Compress whatever the name. A name that ends in ".gz" always is. */
  bool growing; /* For recordings: a new file has its name from the first byte on. */
} ds_output_options;

/* Opens `path` for writing; "-" is standard output. A file gets mode 0600 and takes the place of an
 * existing one only at ds_output_commit(). Devices and pipes are written directly.
 * Free `*output` with ds_output_free(). Errors: DS_ERROR_IO, DS_ERROR_PERMISSION. */
DS_API ds_status ds_output_open(const char *path, const ds_output_options *options,
                                ds_output **output, ds_error *error);

/* Makes an output that hands its bytes to `write`. Any answer but DS_CONTINUE fails the output with
 * DS_ERROR_CANCELLED. Free `*output` with ds_output_free(). */
DS_API ds_status ds_output_new(ds_bytes_cb write, void *user, const ds_output_options *options,
                               ds_output **output, ds_error *error);

/* Appends bytes as they are. */
DS_API void ds_output_write(ds_output *output, const void *data, size_t size);

/* Appends `text` as ds_text_escape() would give it. */
DS_API void ds_output_escaped(ds_output *output, const char *text);

/* The first failure so far, or DS_OK, without flushing. Cheap enough to ask after each record. */
DS_API ds_status ds_output_status(const ds_output *output);

/* Passes on what is buffered. Errors: DS_ERROR_IO, DS_ERROR_CANCELLED. */
DS_API ds_status ds_output_flush(ds_output *output, ds_error *error);

/* Ends the output and puts the file in its place. Only ds_output_free() may follow.
 * Errors: DS_ERROR_IO, DS_ERROR_PERMISSION, DS_ERROR_CANCELLED. */
DS_API ds_status ds_output_commit(ds_output *output, ds_error *error);

/* Frees the output. A file that was not committed is removed, except a growing one that holds data
 * and replaces nothing. */
DS_API void ds_output_free(ds_output *output);

/* Whether both paths name one existing file, so that an input is never taken as the output.
 * Cannot fail; any thread. */
DS_API bool ds_same_file(const char *path, const char *other);

DS_END_DECLS

#endif
