/* Processes and their files on macOS and the BSDs, where all see the same pids and paths. */
#include "lib/os/bsd.h"

#include "lib/os/common.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

int ds__os_start_time(uint32_t pid, uint64_t *start_time) {
  ds__bsd_process process = {0};
  int result = ds__bsd_read_process(pid, &process);
  *start_time = process.start_seconds;
  return result;
}

uint32_t ds__os_inner_pid(uint32_t pid) {
  return pid;
}

int ds__os_router_address(char **address) {
  ds__bsd_process self;
  char path[DS__BSD_LONGEST_SOCKET_PATH + 1];
  int result = ds__bsd_read_process((uint32_t)getpid(), &self);
  if (result != 0)
    return result;
  ds__bsd_port_path(getenv("TMPDIR"), &self, true, path); /* NOLINT(concurrency-mt-unsafe) */
  *address = ds__copy_text(path);
  return *address ? 0 : UV_ENOMEM;
}

int ds__os_read_memory(uint32_t pid, ds__os_memory *memory) {
  (void)pid;
  (void)memory;
  return UV_ENOTSUP;
}

void ds__os_describe_owner(uint32_t pid, char *text, size_t capacity) {
  ds__bsd_process process;
  struct passwd entry;
  struct passwd *found = NULL;
  char room[4096];
  if (ds__bsd_read_process(pid, &process) != 0)
    snprintf(text, capacity, "another user");
  else if (getpwuid_r(process.uid, &entry, room, sizeof room, &found) == 0 && found)
    snprintf(text, capacity, "%s (uid %" PRIu32 ")", found->pw_name, process.uid);
  else
    snprintf(text, capacity, "uid %" PRIu32, process.uid);
}

/* There is no telling from outside where the runtime, and so createdump, is. */
ds_status ds__os_check_dumpable(uint32_t pid, ds_error *error) {
  (void)pid;
  (void)error;
  return DS_OK;
}

bool ds__os_shares_directory(uint32_t pid, const char *directory) {
  (void)directory;
  ds__bsd_process process;
  return ds__bsd_read_process(pid, &process) != 0 || process.uid == geteuid() || process.uid == 0;
}

int ds__os_temp_directory(uint32_t pid, char **directory) {
  ds__buffer environment = {0};
  int result = ds__bsd_read_environment(pid, &environment);
  *directory = result == UV_ENOMEM ? NULL : ds__copy_text(ds__os_temp_in(&environment));
  ds__buffer_free(&environment);
  return *directory ? 0 : UV_ENOMEM;
}

static int check_readable(int fd, uint32_t uid) {
  struct stat info;
  if (fstat(fd, &info) != 0)
    return -errno;
  if (!S_ISREG(info.st_mode))
    return S_ISDIR(info.st_mode) ? UV_EISDIR : UV_EINVAL;
  if (uid == 0 || uid == geteuid() || uid == info.st_uid || (info.st_mode & S_IROTH))
    return 0;
  /* Its groups are not known. */
  return info.st_mode & S_IRGRP ? UV_EPERM : UV_EACCES;
}

int ds__os_open_as(uint32_t pid, const char *path, uv_file *file) {
  ds__bsd_process process;
  int result = ds__bsd_read_process(pid, &process);
  if (result != 0)
    return result;
  int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
  if (fd < 0)
    return -errno;
  result = check_readable(fd, process.uid);
  if (result == 0)
    *file = fd;
  else
    close(fd);
  return result;
}

int ds__os_remove_as(uint32_t pid, const char *path) {
  (void)pid;
  return unlink(path) == 0 ? 0 : -errno;
}
