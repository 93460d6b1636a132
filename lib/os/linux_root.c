/* Files as another process sees them. Paths are walked one part at a time from /proc/PID/root,
 * because the kernel would follow an absolute link there from our root instead of that one. */
#include "lib/os/linux.h"

#include "protocol/base/number.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
  MAX_LINKS = 40
};

typedef struct path_walk {
  int root;
  int fd;
  struct stat info;
  const ds__proc_identity *identity; /* If not NULL, the walk has only its rights. */
  char resolved[PATH_MAX];
  char pending[PATH_MAX];
} path_walk;

static bool in_group(const ds__proc_identity *identity, gid_t group) {
  uint64_t number;
  for (ds__span rest = identity->groups; ds__parse_uint(ds__proc_word(&rest), 10, &number);)
    if (number == group)
      return true;
  return identity->gid == group;
}

/* `rights` are given as for others: S_IROTH and so on. */
static bool permits(const ds__proc_identity *identity, const struct stat *info, mode_t rights) {
  if (!identity || identity->uid == 0)
    return true;
  int shift = info->st_uid == identity->uid ? 6 : in_group(identity, info->st_gid) ? 3 : 0;
  return (info->st_mode >> shift & rights) == rights;
}

static int move_to(path_walk *walk, int fd) {
  if (fd < 0)
    return -errno;
  if (walk->fd >= 0)
    close(walk->fd);
  walk->fd = fd;
  return fstat(fd, &walk->info) == 0 ? 0 : -errno;
}

/* Starts again from the root, along `base`/`middle`/`rest`. */
static int restart(path_walk *walk, const char *base, const char *middle, const char *rest) {
  char joined[PATH_MAX];
  if (snprintf(joined, sizeof joined, "%s/%s/%s", base, middle, rest) >= (int)sizeof joined)
    return UV_ENAMETOOLONG;
  memcpy(walk->pending, joined, sizeof joined);
  walk->resolved[0] = '\0';
  return move_to(walk, fcntl(walk->root, F_DUPFD_CLOEXEC, 0));
}

/* Walks what is pending. Returns 1 if a link or a ".." has made it start again. */
static int walk_pending(path_walk *walk) {
  char *rest = walk->pending;
  for (const char *part; (part = strsep(&rest, "/"));) {
    if (part[0] == '\0' || strcmp(part, ".") == 0)
      continue;
    char link[PATH_MAX] = "";
    if (strcmp(part, "..") == 0) {
      char *last = strrchr(walk->resolved, '/');
      *(last ? last : walk->resolved) = '\0';
    } else {
      int result = permits(walk->identity, &walk->info, S_IXOTH)
                       ? move_to(walk, openat(walk->fd, part, O_PATH | O_NOFOLLOW | O_CLOEXEC))
                       : UV_EACCES;
      if (result < 0)
        return result;
      if (!S_ISLNK(walk->info.st_mode)) {
        size_t size = strlen(walk->resolved);
        snprintf(walk->resolved + size, sizeof walk->resolved - size, "/%s", part);
        continue;
      }
      if (readlinkat(walk->fd, "", link, sizeof link - 1) < 0)
        return -errno;
    }
    int result = restart(walk, link[0] == '/' ? "" : walk->resolved, link, rest ? rest : "");
    return result < 0 ? result : 1;
  }
  return 0;
}

/* On success the caller closes `walk->fd`, which is an O_PATH descriptor. */
static int walk_to(path_walk *walk, uint32_t pid, const ds__proc_identity *identity,
                   const char *path) {
  *walk = (path_walk){.fd = -1, .identity = identity};
  walk->root = open(ds__proc_path_of(pid, "root").text, O_PATH | O_DIRECTORY | O_CLOEXEC);
  if (walk->root < 0)
    return errno == ENOENT ? UV_ESRCH : UV_EPERM;
  int result = restart(walk, "", path, "");
  if (result == 0)
    for (int links = 0; (result = walk_pending(walk)) == 1 && links < MAX_LINKS;)
      links++;
  close(walk->root);
  if (result != 0 && walk->fd >= 0)
    close(walk->fd);
  return result == 1 ? UV_ELOOP : result;
}

/* The same with the process's own rights, which must include `rights` on the file. */
static int walk_as(path_walk *walk, uint32_t pid, const char *path, mode_t rights) {
  ds__buffer status = {0};
  ds__proc_identity identity;
  int result = ds__proc_read_identity(pid, &status, &identity);
  if (result == 0)
    result = walk_to(walk, pid, &identity, path);
  if (result == 0 && !permits(&identity, &walk->info, rights)) {
    close(walk->fd);
    result = UV_EACCES;
  }
  walk->identity = NULL;
  ds__buffer_free(&status);
  return result;
}

static bool is_same(const struct stat *info, const char *path) {
  struct stat other;
  return stat(path, &other) == 0 && other.st_dev == info->st_dev && other.st_ino == info->st_ino;
}

int ds__proc_our_path(uint32_t pid, const char *path, char ours[PATH_MAX]) {
  path_walk walk;
  int result = walk_to(&walk, pid, NULL, path);
  if (result != 0 && result != UV_EPERM)
    return result;
  if (result == 0)
    close(walk.fd);
  int size =
      result == UV_EPERM || is_same(&walk.info, path)
          ? snprintf(ours, PATH_MAX, "%s", path)
          : snprintf(ours, PATH_MAX, "%s%s", ds__proc_path_of(pid, "root").text, walk.resolved);
  return size < PATH_MAX ? 0 : UV_ENAMETOOLONG;
}

bool ds__os_shares_directory(uint32_t pid, const char *directory) {
  path_walk walk;
  struct statvfs mount;
  int result = walk_as(&walk, pid, directory, S_IWOTH | S_IXOTH);
  /* If its root is closed to us, nothing could be brought out of it, so this is the only chance. */
  if (result != 0)
    return result == UV_EPERM;
  bool shared = is_same(&walk.info, directory) && fstatvfs(walk.fd, &mount) == 0 &&
                !(mount.f_flag & ST_RDONLY);
  close(walk.fd);
  return shared;
}

int ds__os_temp_directory(uint32_t pid, char **directory) {
  ds__buffer environment = {0};
  int result = ds__proc_read(pid, "environ", &environment);
  *directory = result == UV_ENOMEM ? NULL : ds__copy_text(ds__os_temp_in(&environment));
  ds__buffer_free(&environment);
  return *directory ? 0 : UV_ENOMEM;
}

int ds__os_open_as(uint32_t pid, const char *path, uv_file *file) {
  path_walk walk;
  int result = walk_as(&walk, pid, path, S_IROTH);
  if (result != 0)
    return result;
  /* Checked before it is really opened, as opening a device or a pipe has effects. */
  if (!S_ISREG(walk.info.st_mode))
    result = S_ISDIR(walk.info.st_mode) ? UV_EISDIR : UV_EINVAL;
  else if ((*file = open(ds__proc_fd_path(walk.fd).text, O_RDONLY | O_CLOEXEC)) < 0)
    result = -errno;
  close(walk.fd);
  return result;
}

int ds__os_remove_as(uint32_t pid, const char *path) {
  char directory[PATH_MAX];
  const char *name = ds__os_base_name(path);
  snprintf(directory, sizeof directory, "%.*s", (int)(name - path), path);
  path_walk walk;
  int result = walk_to(&walk, pid, NULL, directory);
  if (result != 0)
    return result;
  result = unlinkat(walk.fd, name, 0) == 0 ? 0 : -errno;
  close(walk.fd);
  return result;
}

/* Writes where the process has createdump, going by its runtime. False if that cannot be told. */
static bool expected_createdump(uint32_t pid, char path[PATH_MAX]) {
  ds__buffer maps = {0};
  const char *all = ds__proc_read(pid, "maps", &maps) == 0 ? ds__buffer_text(&maps) : "";
  const char *name = strstr(all, "/libcoreclr.so\n");
  const char *deleted = strstr(all, "/libcoreclr.so (deleted)\n");
  const char *line = name = name ? name : deleted;
  while (line && line > all && line[-1] != '\n')
    line--;
  const char *start = line ? strchr(line, '/') : NULL;
  if (start)
    snprintf(path, PATH_MAX, "%.*s/createdump", (int)(name - start), start);
  ds__buffer_free(&maps);
  if (!start)
    return false;

  /* Under chroot, the maps name files from our root and not from the process's. */
  char root[PATH_MAX] = "";
  ssize_t size = readlink(ds__proc_path_of(pid, "root").text, root, sizeof root - 1);
  if (size > 1 && strncmp(path, root, (size_t)size) == 0 && path[size] == '/')
    memmove(path, path + size, strlen(path + size) + 1);
  return true;
}

ds_status ds__os_check_dumpable(uint32_t pid, ds_error *error) {
  char path[PATH_MAX];
  path_walk walk;
  if (!expected_createdump(pid, path))
    return DS_OK;
  int result = walk_as(&walk, pid, path, S_IXOTH);
  if (result == 0)
    close(walk.fd);
  if (result == UV_ENOENT || result == UV_EACCES || (result == 0 && !(walk.info.st_mode & 0111)))
    return ds__fail(error, DS_ERROR_UNSAFE,
                    "the target's %.600s is %s, and asking for a dump would cost it its diagnostic "
                    "port; put that program back and make it executable",
                    path, result == UV_ENOENT ? "missing" : "not executable");
  return DS_OK;
}
