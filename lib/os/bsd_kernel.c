/* The calls in which macOS, FreeBSD and NetBSD differ from Linux and from each other. */
#include "lib/os/bsd.h"
#include "lib/os/unix.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/proc.h>
#include <sys/sysctl.h>
#include <sys/un.h>
#include <unistd.h>

#if defined(__APPLE__)
typedef struct kinfo_proc kernel_process;
#define PROCESS_NAME(which, pid) CTL_KERN, KERN_PROC, (which), (pid)
#define STRINGS_NAME(pid, environment) CTL_KERN, KERN_PROCARGS2, (pid)
#define EVERY_PROCESS KERN_PROC_ALL
#elif defined(__FreeBSD__)
#include <sys/ucred.h>
#include <sys/user.h>
typedef struct kinfo_proc kernel_process;
#define PROCESS_NAME(which, pid) CTL_KERN, KERN_PROC, (which), (pid)
#define STRINGS_NAME(pid, environment)                                                             \
  CTL_KERN, KERN_PROC, (environment) ? KERN_PROC_ENV : KERN_PROC_ARGS, (pid)
#define EVERY_PROCESS KERN_PROC_PROC
#elif defined(__NetBSD__)
typedef struct kinfo_proc2 kernel_process;
#define PROCESS_NAME(which, pid)                                                                   \
  CTL_KERN, KERN_PROC2, (which), (pid), (int)sizeof(kernel_process), INT32_MAX
#define STRINGS_NAME(pid, environment)                                                             \
  CTL_KERN, KERN_PROC_ARGS, (pid), (environment) ? KERN_PROC_ENV : KERN_PROC_ARGV
#define EVERY_PROCESS KERN_PROC_ALL
#else
#error "lib/os has nothing for this system"
#endif

/* False for a process that has ended and is waiting to be reaped. */
static bool convert(const kernel_process *given, ds__bsd_process *process) {
#if defined(__APPLE__)
  *process = (ds__bsd_process){(uint32_t)given->kp_proc.p_pid, given->kp_eproc.e_ucred.cr_uid,
                               (uint64_t)given->kp_proc.p_starttime.tv_sec};
  return given->kp_proc.p_stat != SZOMB;
#elif defined(__FreeBSD__)
  *process =
      (ds__bsd_process){(uint32_t)given->ki_pid, given->ki_uid, (uint64_t)given->ki_start.tv_sec};
  return given->ki_stat != SZOMB;
#else
  *process = (ds__bsd_process){(uint32_t)given->p_pid, given->p_uid, given->p_ustart_sec};
  return given->p_realstat != SZOMB;
#endif
}

/* The value may grow between asking for its size and reading it, hence the margin and the loop. */
static int read_value(int *name, unsigned length, ds__buffer *value) {
  for (;;) {
    size_t size;
    if (sysctl(name, length, NULL, &size, NULL, 0) != 0)
      return -errno;
    size += size / 8 + DS__BSD_PATH_SIZE;
    if (!ds__buffer_reserve(value, size))
      return UV_ENOMEM;
    if (sysctl(name, length, value->data, &size, NULL, 0) == 0) {
      value->size = size;
      return 0;
    }
    if (errno != ENOMEM)
      return -errno;
  }
}

int ds__bsd_read_process(uint32_t pid, ds__bsd_process *process) {
  int name[] = {PROCESS_NAME(KERN_PROC_PID, (int)pid)};
  kernel_process given;
  size_t size = sizeof given;
  if (sysctl(name, DS__COUNT(name), &given, &size, NULL, 0) != 0)
    return -errno;
  return size == sizeof given && convert(&given, process) ? 0 : UV_ESRCH;
}

int ds__bsd_read_processes(ds__buffer *table) {
  int name[] = {PROCESS_NAME(EVERY_PROCESS, 0)};
  ds__buffer value = {0};
  int result = read_value(name, DS__COUNT(name), &value);
  const kernel_process *all = (const void *)value.data;
  for (size_t i = 0; i < value.size / sizeof *all; i++) {
    ds__bsd_process process;
    if (convert(&all[i], &process))
      ds__put(table, &process, sizeof process);
  }
  ds__buffer_free(&value);
  return table->failed ? UV_ENOMEM : result;
}

static int read_strings(uint32_t pid, bool environment, ds__buffer *strings) {
  int name[] = {STRINGS_NAME((int)pid, environment)};
  int result = read_value(name, DS__COUNT(name), strings);
#ifdef __APPLE__
  ds__bsd_select_strings(strings, environment);
#endif
  if (!ds__buffer_text(strings))
    return UV_ENOMEM;
  /* The first is macOS's word for another user's process. */
  return result == UV_EINVAL || result == UV_EACCES ? UV_EPERM : result;
}

int ds__os_arguments(uint32_t pid, ds__buffer *arguments) {
  return read_strings(pid, false, arguments);
}

int ds__bsd_read_environment(uint32_t pid, ds__buffer *environment) {
  return read_strings(pid, true, environment);
}

void ds__bsd_user_directory(char directory[DS__BSD_PATH_SIZE]) {
  directory[0] = '\0';
#ifdef __APPLE__
  confstr(_CS_DARWIN_USER_TEMP_DIR, directory, DS__BSD_PATH_SIZE);
#endif
}

bool ds__unix_is_unread(int fd) {
  (void)fd;
  return false;
}

uint32_t ds__unix_peer_pid(int fd) {
#if defined(__APPLE__)
  pid_t pid;
  bool known = getsockopt(fd, SOL_LOCAL, LOCAL_PEERPID, &pid, &(socklen_t){sizeof pid}) == 0;
  return known ? (uint32_t)pid : 0;
#elif defined(__FreeBSD__)
  struct xucred peer;
  bool known = getsockopt(fd, SOL_LOCAL, LOCAL_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0;
  return known && peer.cr_version == XUCRED_VERSION ? (uint32_t)peer.cr_pid : 0;
#else
  struct unpcbid peer;
  bool known = getsockopt(fd, SOL_LOCAL, LOCAL_PEEREID, &peer, &(socklen_t){sizeof peer}) == 0;
  return known ? (uint32_t)peer.unp_pid : 0;
#endif
}

/* macOS can set none of this as it makes the socket. */
static int prepare_socket(int fd) {
  if (fd < 0)
    return -errno;
  if (fcntl(fd, F_SETFD, FD_CLOEXEC) != 0 || fcntl(fd, F_SETFL, O_NONBLOCK) != 0) {
    int result = -errno;
    close(fd);
    return result;
  }
  /* This fails if the peer has already left; sends also carry MSG_NOSIGNAL. */
  setsockopt(fd, SOL_SOCKET, SO_NOSIGPIPE, &(int){1}, sizeof(int));
  return fd;
}

int ds__unix_socket(int family) {
#ifdef __APPLE__
  return prepare_socket(socket(family, SOCK_STREAM, 0));
#else
  return prepare_socket(socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
#endif
}

int ds__unix_accept(int fd) {
#ifdef __APPLE__
  return prepare_socket(accept(fd, NULL, NULL));
#else
  return prepare_socket(accept4(fd, NULL, NULL, SOCK_CLOEXEC));
#endif
}

/* No runtime can listen on such a path, and there is no other root to make one longer. */
int ds__unix_connect_long(int fd, const char *path) {
  (void)fd;
  (void)path;
  return UV_ENAMETOOLONG;
}

void ds__unix_close_from(int first) {
#ifdef __APPLE__
  for (int fd = getdtablesize() - 1; fd >= first; fd--)
    close(fd);
#else
  closefrom(first);
#endif
}
