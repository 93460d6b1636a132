/* Reading /proc, for the Linux files. */
#ifndef DS_OS_LINUX_H
#define DS_OS_LINUX_H

#include "lib/os/common.h"
#include "protocol/base/span.h"

#include <limits.h>

typedef struct ds__proc_path {
  char text[64];
} ds__proc_path;

/* /proc/PID/ENTRY, and the name of one of our own descriptors. */
ds__proc_path ds__proc_path_of(uint32_t pid, const char *entry);
ds__proc_path ds__proc_fd_path(int fd);

/* Replace `contents` with a file, or with /proc/PID/ENTRY, terminated. */
int ds__read_text(const char *path, ds__buffer *contents);
int ds__proc_read(uint32_t pid, const char *entry, ds__buffer *contents);

/* Takes the next word, skipping blanks. */
ds__span ds__proc_word(ds__span *line);

typedef struct ds__proc_stat {
  uint64_t start_time;
  uint64_t threads;
} ds__proc_stat;

/* UV_ESRCH if the process has ended. */
int ds__proc_read_stat(uint32_t pid, ds__proc_stat *stat);

typedef struct ds__proc_identity {
  uint32_t leader; /* Differs from the pid if that is a thread's. */
  uint32_t inner_pid;
  uint32_t uid;
  uint32_t gid;
  ds__span groups; /* Points into `status`. */
} ds__proc_identity;

int ds__proc_read_identity(uint32_t pid, ds__buffer *status, ds__proc_identity *identity);

/* Our name for a file that the process calls `path`, which is absolute. If its root is closed to
 * us, that is the same name. */
int ds__proc_our_path(uint32_t pid, const char *path, char ours[PATH_MAX]);

/* The bytes left under the tightest memory limit of the groups in `membership`, which is as in
 * /proc/PID/cgroup, or UINT64_MAX. `root` is where the hierarchies are mounted. */
uint64_t ds__cgroup_room(const char *root, ds__span membership);

/* Says why a process has no port. */
ds_status ds__proc_explain(uint32_t pid, ds_error *error);

#endif
