/* The socket calls that are particular to Linux. */
#include "lib/os/linux.h"
#include "lib/os/unix.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
  MOST_DESCRIPTORS = 1 << 20
};

int ds__unix_socket(int family) {
  int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  return fd < 0 ? -errno : fd;
}

int ds__unix_accept(int fd) {
  int accepted = accept4(fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
  return accepted < 0 ? -errno : accepted;
}

void ds__unix_close_from(int first) {
#ifdef SYS_close_range
  if (syscall(SYS_close_range, first, ~0U, 0) == 0)
    return;
#endif
  struct rlimit limit = {0};
  getrlimit(RLIMIT_NOFILE, &limit);
  for (rlim_t fd = (rlim_t)first; fd < limit.rlim_cur && fd < MOST_DESCRIPTORS; fd++)
    close((int)fd);
}

uint32_t ds__os_inner_pid(uint32_t pid) {
  ds__buffer status = {0};
  ds__proc_identity identity;
  bool known = ds__proc_read_identity(pid, &status, &identity) == 0;
  ds__buffer_free(&status);
  return known ? identity.inner_pid : pid;
}

int ds__os_router_address(char **address) {
  uint32_t pid = (uint32_t)getpid();
  uint64_t start_time;
  char name[80];
  int result = ds__os_start_time(pid, &start_time);
  snprintf(name, sizeof name, "dotnet-diagnostic-dsrouter-%" PRIu32 "-%" PRIu64 "-socket", pid,
           start_time);
  return result == 0 ? ds__os_port_address(name, address) : result;
}

int ds__unix_connect_long(int fd, const char *path) {
  int file = open(path, O_PATH | O_CLOEXEC);
  if (file < 0)
    return -errno;
  int result = ds__unix_connect(fd, ds__proc_fd_path(file).text);
  close(file);
  return result;
}

bool ds__unix_is_unread(int fd) {
  int unread = 0;
  return ioctl(fd, TIOCOUTQ, &unread) == 0 && unread > 0;
}

uint32_t ds__unix_peer_pid(int fd) {
  struct ucred peer;
  socklen_t size = sizeof peer;
  return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 ? (uint32_t)peer.pid : 0;
}
