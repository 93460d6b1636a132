/* Listening sockets on any Unix. */
#include "lib/os/unix.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
  ACCEPTS_A_TURN = 32,
  RETRY_MS = 100
};

struct ds__acceptor {
  uv_poll_t poll;
  uv_timer_t retry;
  unsigned open_handles;
  int fd; /* -1 once closed. */
  bool is_tcp;
  ds__accept_cb accepted;
  void *user;
  ds__unix_file file;
  ds__unix_heir heir;
};

static void on_ready(uv_poll_t *poll, int status, int events);

static void on_retry(uv_timer_t *timer) {
  ds__acceptor *acceptor = timer->data;
  uv_poll_start(&acceptor->poll, UV_READABLE, on_ready);
}

static void on_ready(uv_poll_t *poll, int status, int events) {
  (void)events;
  ds__acceptor *acceptor = poll->data;
  for (int i = 0; i < ACCEPTS_A_TURN && acceptor->fd >= 0; i++) {
    int fd = status < 0 ? status : ds__unix_accept(acceptor->fd);
    if (fd == UV_EAGAIN)
      return;
    if (fd < 0) {
      uv_poll_stop(poll);
      uv_timer_start(&acceptor->retry, on_retry, RETRY_MS, 0);
      return;
    }
    if (acceptor->is_tcp)
      ds__unix_tune_tcp(fd);
    ds__conn *conn;
    if (ds__conn_adopt(poll->loop, fd, &conn) == 0)
      acceptor->accepted(acceptor->user, conn);
  }
}

/* Takes over a bound socket, and `file` unless that is NULL. */
static int start(uv_loop_t *loop, int fd, const ds__unix_file *file, ds__accept_cb accepted,
                 void *user, ds__acceptor **acceptor) {
  ds__acceptor *made = calloc(1, sizeof *made);
  int result = !made                        ? UV_ENOMEM
               : listen(fd, SOMAXCONN) != 0 ? -errno
                                            : uv_poll_init(loop, &made->poll, fd);
  if (result != 0) {
    if (file)
      ds__unix_remove_own(file);
    free(made);
    close(fd);
    return result;
  }
  uv_timer_init(loop, &made->retry);
  made->poll.data = made->retry.data = made;
  made->open_handles = 2;
  made->fd = fd;
  made->is_tcp = !file;
  made->accepted = accepted;
  made->user = user;
  made->file = file ? *file : (ds__unix_file){0};
  made->heir = (ds__unix_heir){-1, -1};
  uv_poll_start(&made->poll, UV_READABLE, on_ready);
  *acceptor = made;
  return 0;
}

static int remove_stale(const char *path) {
  struct stat info;
  if (lstat(path, &info) != 0)
    return -errno;
  if (!S_ISSOCK(info.st_mode))
    return UV_EEXIST;
  int probe = ds__unix_socket(AF_UNIX);
  if (probe < 0)
    return probe;
  int result = ds__unix_connect(probe, path);
  close(probe);
  if (result != UV_ECONNREFUSED)
    return result == UV_EACCES ? result : UV_EADDRINUSE;
  return unlink(path) == 0 ? 0 : -errno;
}

static int bind_path(int fd, const struct sockaddr_un *name) {
  return bind(fd, (const struct sockaddr *)name, sizeof *name) == 0 ? 0 : -errno;
}

/* On Linux the file is born with no more than the socket's mode. Elsewhere it is enough that nobody
 * can connect before listen(). */
static int bind_with_mode(int fd, mode_t mode, ds__unix_file *file) {
  const char *path = file->name.sun_path;
  fchmod(fd, mode);
  int result = bind_path(fd, &file->name);
  if (result == UV_EADDRINUSE && (result = remove_stale(path)) == 0)
    result = bind_path(fd, &file->name);
  if (result != 0)
    return result;
  struct stat info;
  /* Whoever shares the directory may have put a link there by now. */
  if (lstat(path, &info) != 0 ||
      ((info.st_mode & 0777) != mode && fchmodat(AT_FDCWD, path, mode, AT_SYMLINK_NOFOLLOW) != 0)) {
    result = -errno;
    unlink(path);
    return result;
  }
  file->device = info.st_dev;
  file->inode = info.st_ino;
  return 0;
}

int ds__acceptor_open(uv_loop_t *loop, const char *address, uint32_t mode, ds__accept_cb accepted,
                      void *user, ds__acceptor **acceptor) {
  ds__unix_file file = {.name.sun_family = AF_UNIX};
  size_t size = strlen(address) + 1;
  if (size > sizeof file.name.sun_path)
    return UV_ENAMETOOLONG;
  memcpy(file.name.sun_path, address, size);
  int fd = ds__unix_socket(AF_UNIX);
  if (fd < 0)
    return fd;
  int result = bind_with_mode(fd, (mode_t)mode, &file);
  if (result == 0)
    return start(loop, fd, &file, accepted, user, acceptor);
  close(fd);
  return result;
}

int ds__acceptor_open_tcp(uv_loop_t *loop, struct sockaddr_storage *address, ds__accept_cb accepted,
                          void *user, ds__acceptor **acceptor) {
  int fd = ds__unix_socket(address->ss_family);
  if (fd < 0)
    return fd;
  struct sockaddr *name = (struct sockaddr *)address;
  socklen_t size = ds__unix_address_size(name);
  setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
  if (bind(fd, name, size) == 0 && getsockname(fd, name, &size) == 0)
    return start(loop, fd, NULL, accepted, user, acceptor);
  int result = -errno;
  close(fd);
  return result;
}

void ds__unix_remove_own(const ds__unix_file *file) {
  struct stat info;
  if (lstat(file->name.sun_path, &info) == 0 && info.st_dev == file->device &&
      info.st_ino == file->inode)
    unlink(file->name.sun_path);
}

int ds__acceptor_bequeath(ds__acceptor *acceptor, const ds__buffer *request, uv_file *lifeline) {
  return ds__unix_start_heir(acceptor->fd, &acceptor->file, request, &acceptor->heir, lifeline);
}

/* Returns whether the heir has anyone left to serve. */
static bool call_heir(const ds__unix_heir *heir) {
  if (heir->summons < 0)
    return false;
  struct pollfd lifeline = {.fd = heir->lifeline, .events = POLLIN};
  bool needed = poll(&lifeline, 1, 0) != 1 || !(lifeline.revents & POLLHUP);
  close(heir->lifeline);
  close(heir->summons);
  return needed;
}

static void on_closed(uv_handle_t *handle) {
  ds__acceptor *acceptor = handle->data;
  if (--acceptor->open_handles == 0)
    free(acceptor);
}

void ds__acceptor_close(ds__acceptor *acceptor) {
  if (!acceptor)
    return;
  uv_close((uv_handle_t *)&acceptor->poll, on_closed);
  uv_close((uv_handle_t *)&acceptor->retry, on_closed);
  if (!acceptor->is_tcp && !call_heir(&acceptor->heir))
    ds__unix_remove_own(&acceptor->file);
  close(acceptor->fd);
  acceptor->fd = -1;
}

int ds__os_port_address(const char *name, char **address) {
  const char *directory = getenv("TMPDIR"); /* NOLINT(concurrency-mt-unsafe) */
  /* One that a runtime could not be told, or not dial, is no use. */
  if (!directory || directory[0] != '/' || strpbrk(directory, ",;") ||
      strlen(directory) + 1 + strlen(name) > DS__LONGEST_ADDRESS)
    directory = "/tmp";
  bool has_slash = directory[strlen(directory) - 1] == '/';
  *address = ds__format("%s%s%s", directory, has_slash ? "" : "/", name);
  return *address ? 0 : UV_ENOMEM;
}
