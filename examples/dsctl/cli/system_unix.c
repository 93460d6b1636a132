/* Standard streams and signals on any Unix. */
#include "cli/system.h"

#include "cli/print.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

/* timeout(1) and sudo deliver one signal twice, to the process and to its group. */
#define SAME_SIGNAL_NS (50 * UINT64_C(1000000))

static ds_loop *volatile interruptible;
static volatile sig_atomic_t signalled;
static volatile sig_atomic_t user_signalled;
static volatile sig_atomic_t held_back; /* The first interrupt, if the child has not had it. */
static volatile pid_t forward_to;
static volatile sig_atomic_t child_apart;

void prepare_process(int *argc, char ***argv) {
  (void)argc;
  (void)argv;
  /* A closed standard stream would be taken by the next file or socket, and get our printing. The
   * root directory stands in for /dev/null, which a bare container lacks. */
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
    if (fcntl(fd, F_GETFD) < 0 && open("/", O_RDONLY) != fd)
      _exit(EXIT_FAILED);
}

bool is_terminal(FILE *stream) {
  return isatty(fileno(stream));
}

static void leave_at_once(int number) {
  (void)number;
  uv_tty_reset_mode();
  _exit(EXIT_FAILED);
}

static void do_nothing(int number) {
  (void)number;
}

static void catch_signal(int number, void (*handler)(int)) {
  struct sigaction action = {.sa_handler = handler};
  sigfillset(&action.sa_mask);
  sigaction(number, &action, NULL);
}

static void catch_with_sender(int number, void (*handler)(int, siginfo_t *, void *)) {
  struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO};
  sigfillset(&action.sa_mask);
  sigaction(number, &action, NULL);
}

static bool is_ignored(int number) {
  struct sigaction action;
  return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

/* A hang-up may go to the session's leader alone. */
static bool is_for_us_alone(int number, const siginfo_t *sender) {
  return child_apart || number == SIGHUP || sender->si_code == SI_USER ||
         sender->si_code == SI_QUEUE;
}

/* Once the child has been reaped, its pid may be another's. */
static void signal_child(int number) {
  int saved_errno = errno;
  siginfo_t state;
  if (forward_to != 0 && waitid(P_PID, (id_t)forward_to, &state, WEXITED | WNOHANG | WNOWAIT) == 0)
    kill(child_apart ? -forward_to : forward_to, number);
  errno = saved_errno;
}

static void pass_on(int number, siginfo_t *sender, void *context) {
  (void)context;
  if (is_for_us_alone(number, sender))
    signal_child(number);
}

/* The library reads on through a signal, so a pipe or a terminal that it may wait on is ended. */
static void end_input(void) {
  int saved_errno = errno;
  int ends[2];
  if ((isatty(STDIN_FILENO) || lseek(STDIN_FILENO, 0, SEEK_CUR) < 0) && pipe(ends) == 0) {
    dup2(ends[0], STDIN_FILENO);
    close(ends[0]);
    close(ends[1]);
  }
  errno = saved_errno;
}

static void on_signal(int number, siginfo_t *sender, void *context) {
  static uint64_t first_time;
  uint64_t time = uv_hrtime();
  bool again = signalled && time - first_time > SAME_SIGNAL_NS;
  if (!signalled) {
    first_time = time;
    held_back = is_for_us_alone(number, sender) ? number : 0;
  }
  signalled = 1;
  if (interruptible)
    ds_loop_interrupt(interruptible, again ? DS_ABORT : DS_STOP);
  else
    end_input();
  /* In case we are stuck in a write to a pipe that nobody reads. */
  if (again) {
    held_back = 0;
    pass_on(number, sender, context);
    catch_signal(SIGALRM, leave_at_once);
    alarm(1);
  }
}

void handle_interrupts(ds_loop *loop) {
  interruptible = loop;
  if (loop && signalled)
    ds_loop_interrupt(loop, DS_STOP);
  catch_with_sender(SIGINT, on_signal);
  catch_with_sender(SIGTERM, on_signal);
  catch_signal(SIGPIPE, do_nothing);
  if (!is_ignored(SIGHUP))
    catch_with_sender(SIGHUP, on_signal);
}

bool interrupted(void) {
  return signalled;
}

static void pass_on_each(int first, int second, int third) {
  const int numbers[] = {first, second, third};
  for (int i = 0; i < 3; i++)
    if (!is_ignored(numbers[i]))
      catch_with_sender(numbers[i], pass_on);
}

bool take_over_terminal_signals(void) {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
    child_apart |= tcgetpgrp(fd) == getpgrp();
  return child_apart;
}

void forward_signals(uint32_t child) {
  forward_to = (pid_t)child;
  pass_on_each(SIGQUIT, SIGUSR1, SIGUSR2);
}

void forward_interrupts(void) {
  pass_on_each(SIGINT, SIGTERM, SIGHUP);
  if (held_back != 0)
    signal_child((int)held_back);
}

static void on_user_signal(int number) {
  (void)number;
  user_signalled = 1;
}

void catch_user_signal(void) {
  catch_signal(SIGUSR1, on_user_signal);
}

bool take_user_signal(void) {
  if (!user_signalled)
    return false;
  user_signalled = 0;
  return true;
}
