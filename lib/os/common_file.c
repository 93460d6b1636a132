#include "lib/os/file.h"

#include "lib/os/os.h"

#include <dsclient/output.h>

#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>

static int finish(uv_fs_t *request, int result) {
  uv_fs_req_cleanup(request);
  return result;
}

uv_file ds__file_open(const char *path, int flags) {
  uv_fs_t request;
  return finish(&request, uv_fs_open(NULL, &request, path, flags, 0600, NULL));
}

int ds__file_close(uv_file file) {
  uv_fs_t request;
  return finish(&request, uv_fs_close(NULL, &request, file, NULL));
}

int64_t ds__file_read(uv_file file, void *data, size_t capacity, int64_t offset) {
  uv_fs_t request;
  uv_buf_t room = uv_buf_init(data, capacity < INT_MAX ? (unsigned)capacity : INT_MAX);
  return finish(&request, uv_fs_read(NULL, &request, file, &room, 1, offset, NULL));
}

static int finish_stat(uv_fs_t *request, int result, uv_stat_t *info) {
  *info = result == 0 ? request->statbuf : (uv_stat_t){0};
  return finish(request, result);
}

int ds__file_stat(const char *path, uv_stat_t *info) {
  uv_fs_t request;
  return finish_stat(&request, uv_fs_stat(NULL, &request, path, NULL), info);
}

int ds__file_fstat(uv_file file, uv_stat_t *info) {
  uv_fs_t request;
  return finish_stat(&request, uv_fs_fstat(NULL, &request, file, NULL), info);
}

int ds__file_rename(const char *from, const char *to) {
  uv_fs_t request;
  return finish(&request, uv_fs_rename(NULL, &request, from, to, NULL));
}

int ds__file_remove(const char *path) {
  uv_fs_t request;
  return finish(&request, uv_fs_unlink(NULL, &request, path, NULL));
}

bool ds__file_is_regular(const uv_stat_t *info) {
  return (info->st_mode & S_IFMT) == S_IFREG;
}

char *ds__file_destination(const char *path) {
  uv_fs_t request;
  /* realpath() also reads links that the system would not follow, such as a stranger's in /tmp. */
  bool resolved =
      uv_fs_realpath(NULL, &request, path, NULL) == 0 && ds_same_file(path, request.ptr);
  char *destination = ds__copy_text(resolved ? request.ptr : path);
  uv_fs_req_cleanup(&request);
  return destination;
}

int ds__file_temporary_name(const char *path, char **name) {
  uint64_t random;
  int result = uv_random(NULL, NULL, &random, sizeof random, 0, NULL);
  if (result < 0)
    return result;
  *name =
      ds__format("%.*s.dsclient-%016" PRIx64, (int)(ds__os_base_name(path) - path), path, random);
  return *name ? 0 : UV_ENOMEM;
}

bool ds_same_file(const char *path, const char *other) {
  uv_stat_t first;
  uv_stat_t second;
  return ds__file_stat(path, &first) == 0 && ds__file_stat(other, &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

void ds__os_error_set(ds_error *error, int code, const char *action, const char *subject) {
  char words[128];
  ds__error_set(error, ds__os_status(code), "cannot %s %.700s: %s", action, subject,
                uv_strerror_r(code, words, sizeof words));
  if (error)
    error->os_error = code;
}
