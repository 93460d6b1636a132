/* Standard streams and signals on any Unix. */
#include "cli/system.h"

#include "cli/print.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>
#include <uv.h>

/* timeout(1) and sudo deliver one signal twice, to the process and to its group. */
#define SAME_SIGNAL_NS (50 * UINT64_C(1000000))

static ds_loop *volatile interruptible;
static volatile sig_atomic_t signalled;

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
  _exit(EXIT_FAILED);
}

/* Caught rather than ignored, since a launched command would inherit that. */
static void do_nothing(int number) {
  (void)number;
}

static void catch_signal(int number, void (*handler)(int)) {
  struct sigaction action = {.sa_handler = handler};
  sigfillset(&action.sa_mask);
  sigaction(number, &action, NULL);
}

static void on_signal(int number) {
  (void)number;
  static uint64_t first_time;
  uint64_t time = uv_hrtime();
  bool again = signalled && time - first_time > SAME_SIGNAL_NS;
  if (!signalled)
    first_time = time;
  signalled = 1;
  if (interruptible)
    ds_loop_interrupt(interruptible, again ? DS_ABORT : DS_STOP);
  /* In case we are stuck in a write to a pipe that nobody reads. */
  if (again) {
    catch_signal(SIGALRM, leave_at_once);
    alarm(1);
  }
}

void handle_interrupts(ds_loop *loop) {
  interruptible = loop;
  if (loop && signalled)
    ds_loop_interrupt(loop, DS_STOP);
  catch_signal(SIGINT, on_signal);
  catch_signal(SIGTERM, on_signal);
  catch_signal(SIGPIPE, do_nothing);
  struct sigaction hangup;
  if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
    catch_signal(SIGHUP, on_signal);
}

bool interrupted(void) {
  return signalled;
}
