#include "lib/file/directory.h"

#include "lib/os/file.h"
#include "lib/os/os.h"

#include <stdlib.h>
#include <string.h>

static int make_one(const char *path) {
  uv_stat_t info;
  if (ds__file_stat(path, &info) == 0)
    return 0;
  uv_fs_t request;
  int result = uv_fs_mkdir(NULL, &request, path, 0700, NULL);
  uv_fs_req_cleanup(&request);
  return result == UV_EEXIST ? 0 : result;
}

ds_status ds__directory_make(const char *path, ds_error *error) {
  char *part = calloc(strlen(path) + 1, 1);
  int result = part ? 0 : UV_ENOMEM;
  for (size_t i = 0; result == 0 && path[i] != '\0'; i++) {
    part[i] = path[i];
    if (path[i + 1] == '\0' || *ds__os_base_name(part) == '\0')
      result = make_one(part);
  }
  free(part);
  return result == 0 ? DS_OK : ds__os_fail(error, result, "make the directory", path);
}

ds_status ds__directory_check(const char *path, ds_error *error) {
  char *inside = ds__format("%s/", path);
  char *probe = NULL;
  int result = inside ? ds__file_temporary_name(inside, &probe) : UV_ENOMEM;
  if (result == 0)
    result = ds__file_open(probe, UV_FS_O_WRONLY | UV_FS_O_CREAT | UV_FS_O_EXCL);
  if (result >= 0) {
    ds__file_close(result);
    ds__file_remove(probe);
  }
  free(inside);
  free(probe);
  return result >= 0 ? DS_OK : ds__os_fail(error, result, "write in", path);
}

ds_status ds__directory_list(const char *path, void (*found)(void *user, const char *name),
                             void *user, ds_error *error) {
  uv_fs_t request;
  int result = uv_fs_scandir(NULL, &request, path, 0, NULL);
  for (uv_dirent_t entry; result >= 0 && uv_fs_scandir_next(&request, &entry) == 0;)
    found(user, entry.name);
  uv_fs_req_cleanup(&request);
  return result >= 0 ? DS_OK : ds__os_fail(error, result, "list", path);
}
