/* libuv's blocking file calls, without their request structs. Results are libuv's. */
#ifndef DS_OS_FILE_H
#define DS_OS_FILE_H

#include "protocol/base/error.h"

#include <uv.h>

/* A new file gets mode 0600. */
uv_file ds__file_open(const char *path, int flags);
int ds__file_close(uv_file file);

/* `offset` -1 reads from the current position. */
int64_t ds__file_read(uv_file file, void *data, size_t capacity, int64_t offset);

int ds__file_stat(const char *path, uv_stat_t *info);
int ds__file_fstat(uv_file file, uv_stat_t *info);
int ds__file_rename(const char *from, const char *to);
int ds__file_remove(const char *path);

bool ds__file_is_regular(const uv_stat_t *info);

/* The name to replace when writing `path`: where its links lead. For free(); NULL without memory.
 */
char *ds__file_destination(const char *path);

/* A name that nobody can guess, in the directory of `path`. For free(). */
int ds__file_temporary_name(const char *path, char **name);

/* Fails with "cannot ACTION SUBJECT: the system's words", and the status that suits `code`. */
void ds__os_error_set(ds_error *error, int code, const char *action, const char *subject);

static inline ds_status ds__os_status(int code) {
  if (code == UV_EACCES || code == UV_EPERM)
    return DS_ERROR_PERMISSION;
  return code == UV_ENOMEM ? DS_ERROR_MEMORY : DS_ERROR_IO;
}

static inline ds_status ds__os_fail(ds_error *error, int code, const char *action,
                                    const char *subject) {
  ds__os_error_set(error, code, action, subject);
  return ds__os_status(code);
}

#endif
