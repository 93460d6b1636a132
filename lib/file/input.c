#include "lib/file/input.h"

#include "lib/os/file.h"
#include "lib/os/os.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum {
  GZIP_WINDOW_BITS = 15 + 16,
  STANDARD_INPUT = 0
};

struct ds__input {
  uv_file file;
  bool owns_file;
  bool gzip;
  int state;     /* What inflate() last said. */
  z_stream zlib; /* Its input is the bytes read ahead, gzip or not. */
  uint64_t offset;
  uint8_t ahead[64 * 1024];
  char name[];
};

static ds_status read_file(ds__input *input, void *data, size_t capacity, size_t *size,
                           ds_error *error) {
  int64_t result = ds__os_read_file(input->file, data, capacity);
  *size = result < 0 ? 0 : (size_t)result;
  input->offset += *size;
  return result < 0 ? ds__os_fail(error, (int)result, "read", input->name) : DS_OK;
}

static ds_status detect_gzip(ds__input *input, ds_error *error) {
  static const uint8_t magic[] = {0x1F, 0x8B};
  size_t have = 0;
  for (size_t size = 1; have < sizeof magic && size != 0; have += size) {
    ds_status status = read_file(input, input->ahead + have, sizeof magic - have, &size, error);
    if (status != DS_OK)
      return status;
  }
  input->zlib.next_in = input->ahead;
  input->zlib.avail_in = (uInt)have;
  if (memcmp(input->ahead, magic, sizeof magic) != 0)
    return DS_OK;
  input->gzip = inflateInit2(&input->zlib, GZIP_WINDOW_BITS) == Z_OK;
  return input->gzip ? DS_OK : ds__no_memory(error);
}

ds_status ds__input_open(const char *path, ds__input **input, ds_error *error) {
  *input = NULL;
  if (!path || path[0] == '\0')
    return ds__fail(error, DS_ERROR_ARGUMENT, "the name of the input is empty");
  bool is_file = strcmp(path, "-") != 0;
  const char *name = is_file ? path : "standard input";
  ds__input *self = calloc(1, sizeof *self + strlen(name) + 1);
  if (!self)
    return ds__no_memory(error);
  memcpy(self->name, name, strlen(name) + 1);
  self->file = is_file ? ds__file_open(path, UV_FS_O_RDONLY | UV_FS_O_SEQUENTIAL) : STANDARD_INPUT;
  self->owns_file = is_file && self->file >= 0;
  ds_status status =
      self->file < 0 ? ds__os_fail(error, self->file, "open", path) : detect_gzip(self, error);
  if (status == DS_OK)
    *input = self;
  else
    ds__input_close(self);
  return status;
}

/* Reads more for zlib if it has used all, and fails if there is none though it needs more. */
static ds_status refill(ds__input *input, ds_error *error) {
  if (input->state == Z_MEM_ERROR)
    return ds__no_memory(error);
  if (input->state != Z_OK && input->state != Z_STREAM_END && input->state != Z_BUF_ERROR)
    return ds__fail(error, DS_ERROR_DAMAGED,
                    "%.700s: the gzip data is damaged before byte %" PRIu64, input->name,
                    input->offset - input->zlib.avail_in);
  if (input->zlib.avail_in != 0 || input->state == Z_OK)
    return DS_OK;
  size_t size;
  ds_status status = read_file(input, input->ahead, sizeof input->ahead, &size, error);
  input->zlib.next_in = input->ahead;
  input->zlib.avail_in = (uInt)size;
  if (status != DS_OK || size != 0 || input->state == Z_STREAM_END)
    return status;
  return ds__fail(error, DS_ERROR_TRUNCATED, "%.700s: the gzip data is cut short at byte %" PRIu64,
                  input->name, input->offset);
}

static ds_status read_gzip(ds__input *input, void *data, uInt capacity, size_t *size,
                           ds_error *error) {
  z_stream *zlib = &input->zlib;
  while (*size == 0) {
    ds_status status = refill(input, error);
    if (status != DS_OK || (input->state == Z_STREAM_END && zlib->avail_in == 0))
      return status;
    /* Tools that write whole blocks pad the last with zeros. Anything else is another member. */
    if (input->state == Z_STREAM_END && zlib->next_in[0] == 0) {
      zlib->next_in++;
      zlib->avail_in--;
      continue;
    }
    if (input->state == Z_STREAM_END)
      inflateReset(zlib);
    zlib->next_out = data;
    zlib->avail_out = capacity;
    input->state = inflate(zlib, Z_NO_FLUSH);
    *size = capacity - zlib->avail_out;
  }
  return DS_OK;
}

ds_status ds__input_read(ds__input *input, void *data, size_t capacity, size_t *size,
                         ds_error *error) {
  z_stream *zlib = &input->zlib;
  *size = 0;
  if (input->gzip)
    return read_gzip(input, data, capacity < UINT_MAX ? (uInt)capacity : UINT_MAX, size, error);
  if (zlib->avail_in == 0)
    return read_file(input, data, capacity, size, error);
  *size = zlib->avail_in < capacity ? zlib->avail_in : capacity;
  memcpy(data, zlib->next_in, *size);
  zlib->next_in += *size;
  zlib->avail_in -= (uInt)*size;
  return DS_OK;
}

uint64_t ds__input_size(const ds__input *input) {
  uv_stat_t info;
  return ds__file_fstat(input->file, &info) == 0 && ds__file_is_regular(&info) ? info.st_size : 0;
}

const char *ds__input_name(const ds__input *input) {
  return input->name;
}

void ds__input_close(ds__input *input) {
  if (!input)
    return;
  if (input->gzip)
    inflateEnd(&input->zlib);
  if (input->owns_file)
    ds__file_close(input->file);
  free(input);
}
