/* Starting a command on any Unix. Not with uv_spawn(), which gives the command every signal's
 * default action, and so undoes `nohup`. */
#include "lib/os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __APPLE__
#include <crt_externs.h>
#define environ (*_NSGetEnviron())
#elif !defined(__linux__)
extern char **environ;
#endif

struct ds__child {
  uv_signal_t ended;
  pid_t pid;
  bool reaped;
  ds__exit_cb on_exit;
  void *user;
};

static void on_some_child_ended(uv_signal_t *handle, int number) {
  (void)number;
  ds__child *child = handle->data;
  int status;
  if (waitpid(child->pid, &status, WNOHANG) != child->pid)
    return;
  child->reaped = true;
  uv_signal_stop(handle);
  child->on_exit(child->user, WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}

/* These three are ignored for a whole job, by `nohup` or a shell. The others, such as SIGPIPE, a
 * program ignores for its own sake. */
static void reset_signals(void) {
  for (int number = 1; number < NSIG; number++) {
    struct sigaction action;
    bool of_the_job = number == SIGHUP || number == SIGINT || number == SIGQUIT;
    if (!of_the_job || sigaction(number, NULL, &action) != 0 || action.sa_handler != SIG_IGN)
      sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
  }
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, NULL);
}

/* This runs after fork() in what may be a threaded program. It returns only on failure. */
static void execute(const ds__command *command) {
  if (command->own_session)
    setsid();
  if (command->output_to_stderr)
    dup2(STDERR_FILENO, STDOUT_FILENO);
  /* An event loop may have made the standard streams non-blocking, which few programs expect. */
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
    if (fcntl(fd, F_SETFD, 0) == 0)
      fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) & ~O_NONBLOCK);
  if (command->lifeline >= 0)
    fcntl(command->lifeline, F_SETFD, 0);
  reset_signals();
  environ = command->environment;
  execvp(command->arguments[0], command->arguments);
}

/* The pipe closes unwritten if the command starts, and else brings the cause. */
static int fork_command(const ds__command *command, pid_t *pid) {
  int report[2];
  int result = uv_pipe(report, 0, 0);
  if (result != 0)
    return result;
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  *pid = fork();
  if (*pid == 0) {
    execute(command);
    _exit(write(report[1], &(int){-errno}, sizeof(int)) < 0 ? 126 : 127);
  }
  result = *pid < 0 ? -errno : 0;
  close(report[1]);
  if (*pid > 0 && read(report[0], &result, sizeof result) > 0)
    waitpid(*pid, NULL, 0);
  close(report[0]);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return result;
}

int ds__child_start(uv_loop_t *loop, const ds__command *command, ds__child **child) {
  ds__child *made = calloc(1, sizeof *made);
  int result = made ? uv_signal_init(loop, &made->ended) : UV_ENOMEM;
  if (result != 0) {
    free(made);
    return result;
  }
  made->ended.data = made;
  made->on_exit = command->on_exit;
  made->user = command->user;
  result = uv_signal_start(&made->ended, on_some_child_ended, SIGCHLD);
  if (result == 0)
    result = fork_command(command, &made->pid);
  if (result == 0)
    *child = made;
  else
    ds__child_close(made);
  return result;
}

uint32_t ds__child_pid(const ds__child *child) {
  return (uint32_t)child->pid;
}

int ds__child_signal(ds__child *child, int number) {
  return child->reaped ? UV_ESRCH : uv_kill(child->pid, number);
}

static void free_child(uv_handle_t *handle) {
  free(handle->data);
}

void ds__child_close(ds__child *child) {
  if (child)
    uv_close((uv_handle_t *)&child->ended, free_child);
}
