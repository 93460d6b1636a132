/* Our own files and paths on any Unix. */
#include "lib/os/os.h"

#include "lib/os/file.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

uv_file ds__os_create_file(const char *path) {
  return ds__file_open(path, UV_FS_O_WRONLY | UV_FS_O_CREAT | UV_FS_O_EXCL);
}

int64_t ds__os_read_file(uv_file file, void *data, size_t capacity) {
  int64_t result;
  while ((result = ds__file_read(file, data, capacity, -1)) == UV_EINTR || result == UV_EAGAIN)
    if (result == UV_EAGAIN)
      poll(&(struct pollfd){.fd = file, .events = POLLIN}, 1, -1);
  return result;
}

enum {
  /* For larger writes Linux takes large blocks of memory, which a virtual machine has often handed
   * back to its host. Fetching them again doubles the cost of a recording. */
  LARGEST_WRITE = 48 * 1024
};

static int write_all(int file, const uint8_t *data, size_t size) {
  while (size > 0) {
    ssize_t written = write(file, data, size < LARGEST_WRITE ? size : LARGEST_WRITE);
    if (written >= 0) {
      data += written;
      size -= (size_t)written;
    } else if (errno == EAGAIN) {
      poll(&(struct pollfd){.fd = file, .events = POLLOUT}, 1, -1);
    } else if (errno != EINTR) {
      return -errno;
    }
  }
  return 0;
}

/* Takes a signal that our own write raised, unless the host blocks it and so expects to see it. */
static void swallow(int number, const sigset_t *host_mask) {
  sigset_t signals;
  if (sigismember(host_mask, number) || sigpending(&signals) != 0 || !sigismember(&signals, number))
    return;
  sigemptyset(&signals);
  sigaddset(&signals, number);
  sigwait(&signals, &number);
}

int ds__os_write_file(uv_file file, const void *data, size_t size) {
  sigset_t blocked;
  sigset_t host_mask;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGPIPE);
  sigaddset(&blocked, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &blocked, &host_mask);
  int result = write_all(file, data, size);
  if (result == UV_EPIPE || result == UV_EFBIG)
    swallow(result == UV_EPIPE ? SIGPIPE : SIGXFSZ, &host_mask);
  pthread_sigmask(SIG_SETMASK, &host_mask, NULL);
  return result;
}

int ds__os_absolute_path(const char *path, char **absolute) {
  if (path[0] == '/') {
    *absolute = ds__copy_text(path);
  } else {
    char *directory = getcwd(NULL, 0);
    if (!directory)
      return -errno;
    while (strncmp(path, "./", 2) == 0)
      path += 2;
    *absolute = ds__format("%s/%s", directory[1] ? directory : "", path);
    free(directory);
  }
  return *absolute ? 0 : UV_ENOMEM;
}

const char *ds__os_base_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}
