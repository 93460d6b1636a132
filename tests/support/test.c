#include "tests/support/test.h"

#include "lib/os/file.h"
#include "protocol/base/map.h"

ds_error last_error;

static char *scratch_directory;

/* Reachable to the end, so that leak checkers see only the library's leaks. */
static char **kept;
static size_t kept_count;

static char *keep(char *memory) {
  static size_t capacity;
  kept = ds__grow(kept, &capacity, kept_count + 1, sizeof *kept);
  if (!kept || !memory)
    abort();
  return kept[kept_count++] = memory;
}

uint64_t random_below(uint64_t *seed, uint64_t limit) {
  return ds__mix(*seed += 0x9E3779B97F4A7C15) % limit;
}

char *text(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
  va_end(arguments);
  char *result = keep(malloc(size));
  va_start(arguments, format);
  vsnprintf(result, size, format, arguments);
  va_end(arguments);
  return result;
}

static void remove_tree(const char *path) {
  uv_fs_t request;
  uv_dirent_t entry;
  if (ds__file_remove(path) == 0)
    return;
  if (uv_fs_scandir(NULL, &request, path, 0, NULL) >= 0)
    while (uv_fs_scandir_next(&request, &entry) == 0)
      remove_tree(text("%s/%s", path, entry.name));
  uv_fs_req_cleanup(&request);
  uv_fs_rmdir(NULL, &request, path, NULL);
  uv_fs_req_cleanup(&request);
}

static void remove_scratch(void) {
  remove_tree(scratch_directory);
}

char *scratch(const char *name) {
  if (!scratch_directory) {
    char base[1024];
    size_t size = sizeof base;
    uv_fs_t request;
    if (uv_os_tmpdir(base, &size) != 0 ||
        uv_fs_mkdtemp(NULL, &request, text("%s/ds-XXXXXX", base), NULL) != 0)
      abort();
    scratch_directory = text("%s", request.path);
    uv_fs_req_cleanup(&request);
    atexit(remove_scratch);
  }
  return text("%s/%s", scratch_directory, name);
}

char *read_file(const char *path, size_t *size) {
  uv_file file = ds__file_open(path, UV_FS_O_RDONLY);
  if (file < 0)
    fail_msg("cannot open %s: %s", path, uv_strerror(file));
  ds__buffer contents = {0};
  int64_t got;
  while ((got = ds__file_read(file, ds__buffer_reserve(&contents, 4096), 4096, -1)) > 0)
    contents.size += (size_t)got;
  ds__file_close(file);
  if (size)
    *size = contents.size;
  return keep(ds__buffer_text(&contents));
}

void write_file(const char *path, const void *data, size_t size) {
  FILE *file = fopen(path, "wb");
  assert_non_null(file);
  assert_int_equal(fwrite(data, 1, size, file), size);
  assert_int_equal(fclose(file), 0);
}

bool file_exists(const char *path) {
  uv_stat_t info;
  return ds__file_stat(path, &info) == 0;
}

ds_flow collect_bytes(void *user, const uint8_t *data, size_t size) {
  ds__put(user, data, size);
  return DS_CONTINUE;
}

ds_flow discard_bytes(void *user, const uint8_t *data, size_t size) {
  (void)user;
  (void)data;
  (void)size;
  return DS_CONTINUE;
}
