#include "lib/file/output.h"

#include "lib/os/file.h"
#include "lib/os/os.h"
#include "protocol/base/span.h"

#include <stdlib.h>

#define ZLIB_CONST
#include <zlib.h>

enum {
  STANDARD_OUTPUT = 1,
  GZIP_WINDOW_BITS = MAX_WBITS + 16,
  /* A piece this large is not worth copying into the buffer. */
  DIRECT_WRITE_SIZE = DS__OUTPUT_BUFFER_SIZE / 4
};

struct ds__output_sink {
  ds_bytes_cb write;
  void *user;
  uv_file file;
  bool owns_file;
  uint64_t written;
  char *path;
  char *temporary;  /* Renamed to `path` at the commit. */
  bool remove_path; /* We made it, and it has nothing in it yet. */
  bool growing;
  bool compressed;
  z_stream zlib;
};

static void emit(ds_output *output, const void *data, size_t size) {
  ds__output_sink *sink = output->sink;
  if (output->failure.status != DS_OK || size == 0)
    return;
  if (sink->write) {
    if (sink->write(sink->user, data, size) != DS_CONTINUE)
      ds__error_set(&output->failure, DS_ERROR_CANCELLED, "the output's callback ended it");
    return;
  }
  int result = ds__os_write_file(sink->file, data, size);
  if (result < 0)
    ds__os_error_set(&output->failure, result, "write to", sink->path);
  else
    sink->remove_path = false;
  sink->written += size;
}

static void deflate_piece(ds_output *output, const uint8_t *data, size_t size, int flush) {
  z_stream *zlib = &output->sink->zlib;
  uint8_t packed[16 * 1024];
  zlib->next_in = data;
  zlib->avail_in = (uInt)size;
  do {
    zlib->next_out = packed;
    zlib->avail_out = sizeof packed;
    deflate(zlib, flush);
    emit(output, packed, sizeof packed - zlib->avail_out);
  } while (zlib->avail_out == 0);
}

static void pass_on(ds_output *output, const uint8_t *data, size_t size) {
  if (!output->sink->compressed) {
    emit(output, data, size);
    return;
  }
  while (size > 0 && output->failure.status == DS_OK) {
    size_t piece = size < DS__OUTPUT_BUFFER_SIZE ? size : DS__OUTPUT_BUFFER_SIZE;
    deflate_piece(output, data, piece, Z_NO_FLUSH);
    data += piece;
    size -= piece;
  }
}

void ds__output_spill(ds_output *output) {
  pass_on(output, (const uint8_t *)output->buffer, output->used);
  output->used = 0;
}

void ds_output_write(ds_output *output, const void *data, size_t size) {
  if (size >= DIRECT_WRITE_SIZE) {
    ds__output_spill(output);
    pass_on(output, data, size);
  } else if (size != 0) {
    memcpy(ds__output_room(output, size), data, size);
    output->used += size;
  }
}

void ds_output_escaped(ds_output *output, const char *text) {
  size_t room = sizeof output->buffer - output->used;
  size_t size = ds_text_escape(text, output->buffer + output->used, room);
  if (size < room) {
    output->used += size;
    return;
  }
  char *escaped = malloc(size + 1);
  if (escaped)
    ds_output_write(output, escaped, ds_text_escape(text, escaped, size + 1));
  else if (output->failure.status == DS_OK)
    (void)ds__no_memory(&output->failure);
  free(escaped);
}

ds_status ds_output_status(const ds_output *output) {
  return output->failure.status;
}

bool ds__output_is_plain_file(const ds_output *output) {
  return output->sink->temporary && !output->sink->compressed;
}

bool ds__output_has_grown(const ds_output *output) {
  return output->sink->growing && !output->sink->remove_path;
}

static ds_status drain(ds_output *output, int flush, ds_error *error) {
  ds__output_spill(output);
  if (output->sink->compressed)
    deflate_piece(output, NULL, 0, flush);
  return ds__error_copy(error, &output->failure);
}

ds_status ds_output_flush(ds_output *output, ds_error *error) {
  return drain(output, Z_SYNC_FLUSH, error);
}

ds_status ds__output_flush_before(ds_output *output, const char *ending, ds_error *error) {
  const ds__output_sink *sink = output->sink;
  ds_status status = ds_output_flush(output, error);
  if (status != DS_OK || !sink->growing || sink->compressed)
    return status;
  /* A write at an offset leaves the position alone. If it fails, so will the next real one. */
  uv_fs_t request;
  uv_buf_t text = uv_buf_init(output->buffer, (unsigned)strlen(ending));
  memcpy(text.base, ending, text.len);
  uv_fs_write(NULL, &request, sink->file, &text, 1, (int64_t)sink->written, NULL);
  uv_fs_req_cleanup(&request);
  return DS_OK;
}

ds_status ds_output_commit(ds_output *output, ds_error *error) {
  ds__output_sink *sink = output->sink;
  if (drain(output, Z_FINISH, error) != DS_OK)
    return output->failure.status;
  /* Network file systems report a full disk only at the close. */
  int result = sink->owns_file ? ds__file_close(sink->file) : 0;
  sink->owns_file = false;
  sink->file = -1;
  if (result == 0 && sink->temporary)
    result = ds__file_rename(sink->temporary, sink->path);
  if (result < 0)
    return ds__os_fail(error, result, "write to", sink->path);
  free(sink->temporary);
  sink->temporary = NULL;
  sink->remove_path = false;
  return DS_OK;
}

void ds_output_free(ds_output *output) {
  if (!output)
    return;
  ds__output_sink *sink = output->sink;
  if (sink->owns_file)
    ds__file_close(sink->file);
  if (sink->temporary || sink->remove_path)
    ds__file_remove(sink->temporary ? sink->temporary : sink->path);
  if (sink->compressed)
    deflateEnd(&sink->zlib);
  free(sink->temporary);
  free(sink->path);
  free(sink);
  free(output);
}

static ds_output *create(bool gzip) {
  ds_output *output = malloc(sizeof *output);
  ds__output_sink *sink = calloc(1, sizeof *sink);
  /* The fastest level: a recording has to keep up with its target. */
  if (!output || !sink ||
      (gzip && deflateInit2(&sink->zlib, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, 8,
                            Z_DEFAULT_STRATEGY) != Z_OK)) {
    free(output);
    free(sink);
    return NULL;
  }
  memset(output, 0, offsetof(ds_output, buffer));
  output->sink = sink;
  sink->compressed = gzip;
  return output;
}

static int use_standard_output(ds__output_sink *sink) {
  sink->file = STANDARD_OUTPUT;
  sink->path = ds__copy_text("standard output");
  return sink->path ? 0 : UV_ENOMEM;
}

static int open_file(ds__output_sink *sink, const char *path, bool growing) {
  uv_stat_t info;
  int found = ds__file_stat(path, &info);
  /* The last is libuv's answer for a Windows device, such as NUL. */
  if (found != 0 && found != UV_ENOENT && found != UV_EINVAL)
    return found;
  /* Such as /dev/stdout, when that is a log which must not be replaced. */
  uv_stat_t standard;
  if (found == 0 && ds__file_is_regular(&info) && ds__file_fstat(STANDARD_OUTPUT, &standard) == 0 &&
      standard.st_dev == info.st_dev && standard.st_ino == info.st_ino)
    return use_standard_output(sink);
  bool replacing = found == 0 && ds__file_is_regular(&info);
  sink->path = replacing ? ds__file_destination(path) : ds__copy_text(path);
  if (!sink->path)
    return UV_ENOMEM;

  if (found != UV_ENOENT && !replacing) {
    sink->file = ds__file_open(path, UV_FS_O_WRONLY | UV_FS_O_NOCTTY);
  } else if (growing && !replacing) {
    sink->file = ds__os_create_file(path);
    sink->growing = sink->remove_path = sink->file >= 0;
  } else {
    int result = ds__file_temporary_name(sink->path, &sink->temporary);
    sink->file = result < 0 ? result : ds__os_create_file(sink->temporary);
  }
  sink->owns_file = sink->file >= 0;
  return sink->owns_file ? 0 : sink->file;
}

ds_status ds_output_open(const char *path, const ds_output_options *options, ds_output **output,
                         ds_error *error) {
  *output = NULL;
  ds_output_options settings;
  if (ds__options_read(&settings, sizeof settings, options, error) != DS_OK)
    return DS_ERROR_ARGUMENT;
  if (!path || *ds__os_base_name(path) == '\0')
    return ds__fail(error, DS_ERROR_ARGUMENT, "the output \"%s\" has no file name",
                    path ? path : "");
  ds__span name = ds__span_of(path);
  ds_output *made = create(settings.gzip || ds__span_strip_suffix(&name, ".gz"));
  if (!made)
    return ds__no_memory(error);

  int result = strcmp(path, "-") == 0 ? use_standard_output(made->sink)
                                      : open_file(made->sink, path, settings.growing);
  if (result < 0) {
    ds_output_free(made);
    return ds__os_fail(error, result, "create", path);
  }
  *output = made;
  return DS_OK;
}

ds_status ds_output_new(ds_bytes_cb write, void *user, const ds_output_options *options,
                        ds_output **output, ds_error *error) {
  *output = NULL;
  ds_output_options settings;
  if (ds__options_read(&settings, sizeof settings, options, error) != DS_OK)
    return DS_ERROR_ARGUMENT;
  if (!write)
    return ds__fail(error, DS_ERROR_ARGUMENT, "an output needs a callback to write to");
  *output = create(settings.gzip);
  if (!*output)
    return ds__no_memory(error);
  (*output)->sink->write = write;
  (*output)->sink->user = user;
  return DS_OK;
}
