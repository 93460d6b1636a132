/* The socket calls that are particular to Linux. */
#include "lib/os/linux.h"
#include "lib/os/unix.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

int ds__unix_socket(int family) {
  int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  return fd < 0 ? -errno : fd;
}

int ds__unix_connect_long(int fd, const char *path) {
  int file = open(path, O_PATH | O_CLOEXEC);
  if (file < 0)
    return -errno;
  int result = ds__unix_connect(fd, ds__proc_fd_path(file).text);
  close(file);
  return result;
}

uint32_t ds__unix_peer_pid(int fd) {
  struct ucred peer;
  socklen_t size = sizeof peer;
  return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 ? (uint32_t)peer.pid : 0;
}
