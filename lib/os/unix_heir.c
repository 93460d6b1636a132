/* The process that takes over a launch's port.
 *
 * A variable that makes runtimes wait for us is inherited by all that the command starts, and
 * cannot be taken back from a shell or from .NET 5. So someone must answer for as long as any of
 * them lives, even if we are killed. It also keeps the address from being taken by another user.
 *
 * This runs after fork() in what may be a threaded program: async-signal-safe calls only. */
#include "lib/os/unix.h"

#include "protocol/ipc/advertise.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* The heir's only descriptors at first. */
enum {
  PORT,
  LIFELINE,
  SUMMONS,
  KEPT
};

enum {
  MAX_WATCHED = 1000,
  RECENT_COOKIES = 256,
  PATIENCE_MS = 1000,
  /* Above those that shell scripts use for themselves. */
  LOWEST_LIFELINE = 64
};

typedef struct estate {
  const ds__buffer *request;
  struct pollfd watched[MAX_WATCHED];
  nfds_t count;
  uint8_t resumed[RECENT_COOKIES][DS__GUID_SIZE];
  size_t next_cookie;
} estate;

static bool is_new(estate *self, const uint8_t cookie[DS__GUID_SIZE]) {
  for (size_t i = 0; i < RECENT_COOKIES; i++)
    if (memcmp(self->resumed[i], cookie, DS__GUID_SIZE) == 0)
      return false;
  memcpy(self->resumed[self->next_cookie++ % RECENT_COOKIES], cookie, DS__GUID_SIZE);
  return true;
}

static void await_input(int fd) {
  poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, PATIENCE_MS);
}

/* Resumes a runtime on its first connection, and parks its next. */
static void greet(estate *self) {
  int fd = ds__unix_accept(PORT);
  if (fd < 0) {
    poll(NULL, 0, 10);
    return;
  }
  uint8_t bytes[DS__ADVERTISE_SIZE];
  ds__advertise identity;
  await_input(fd);
  bool greeted = read(fd, bytes, sizeof bytes) == sizeof bytes &&
                 ds__advertise_read(bytes, sizeof bytes, &identity);
  if (greeted && is_new(self, identity.cookie))
    send(fd, self->request->data, self->request->size, MSG_NOSIGNAL);
  if (greeted && self->count < MAX_WATCHED) {
    self->watched[self->count++] = (struct pollfd){.fd = fd, .events = POLLIN};
  } else {
    poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 100);
    close(fd);
  }
}

/* Whether the pipe's writers are all gone. Blocks until there is something to read. */
static bool has_ended(int pipe) {
  char ignored[256];
  ssize_t got = read(pipe, ignored, sizeof ignored);
  return got == 0 || (got < 0 && errno != EINTR);
}

static void serve(const ds__buffer *request) {
  estate self = {.request = request,
                 .watched = {{.fd = PORT, .events = POLLIN}, {.fd = LIFELINE, .events = POLLIN}},
                 .count = 2};
  while (poll(self.watched, self.count, -1) >= 0 || errno == EINTR) {
    if (self.watched[LIFELINE].revents && has_ended(LIFELINE))
      return;
    for (nfds_t i = self.count; i-- > 2;)
      if (self.watched[i].revents) {
        close(self.watched[i].fd);
        self.watched[i] = self.watched[--self.count];
      }
    if (self.watched[PORT].revents)
      greet(&self);
  }
}

/* Holds on to nothing of its parent's: no pipe that a shell waits on, directory or terminal. */
static bool detach(int kept[KEPT]) {
  for (int i = 0; i < KEPT; i++)
    kept[i] = fcntl(kept[i], F_DUPFD, KEPT);
  for (int i = 0; i < KEPT; i++)
    if (dup2(kept[i], i) < 0)
      return false;
  ds__unix_close_from(KEPT);
  for (int number = 1; number < NSIG; number++)
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
  return setsid() >= 0 && chdir("/") == 0;
}

/* Forks twice, so that the heir is nobody's child to wait for. */
static void become_heir(int kept[KEPT], const ds__unix_file *file, const ds__buffer *request) {
  pid_t heir = detach(kept) ? fork() : -1;
  if (heir != 0)
    _exit(heir < 0);
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, NULL);
  while (!has_ended(SUMMONS))
    continue;
  serve(request);
  ds__unix_remove_own(file);
  _exit(0);
}

static int fork_heir(int kept[KEPT], const ds__unix_file *file, const ds__buffer *request) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pid_t child = fork();
  if (child == 0)
    become_heir(kept, file, request);
  int result = child < 0 ? -errno : 0;
  int status = 0;
  if (child > 0 && waitpid(child, &status, 0) == child && status != 0)
    result = UV_EAGAIN;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return result;
}

int ds__unix_start_heir(int port, const ds__unix_file *file, const ds__buffer *request,
                        ds__unix_heir *heir, int *lifeline) {
  int summons[2] = {-1, -1};
  int life[2] = {-1, -1};
  int result = uv_pipe(summons, 0, 0);
  if (result == 0)
    result = uv_pipe(life, 0, 0);
  if (result == 0)
    result = fork_heir((int[]){port, life[0], summons[0]}, file, request);
  int high = result == 0 ? fcntl(life[1], F_DUPFD_CLOEXEC, LOWEST_LIFELINE) : -1;
  if (result == 0) {
    *heir = (ds__unix_heir){.summons = summons[1], .lifeline = life[0]};
    *lifeline = high >= 0 ? high : life[1];
  }
  int spare[] = {summons[0], result == 0 && high < 0 ? -1 : life[1], result ? summons[1] : -1,
                 result ? life[0] : -1};
  for (size_t i = 0; i < DS__COUNT(spare); i++)
    if (spare[i] >= 0)
      close(spare[i]);
  return result;
}
