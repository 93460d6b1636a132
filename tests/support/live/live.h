/* Real .NET processes and real commands, for live tests and benchmarks. */
#ifndef DS_TEST_LIVE_H
#define DS_TEST_LIVE_H

#include "tests/support/test.h"

#include <sys/types.h>

#define DSCTL BUILD_DIR "/bin/dsctl"

enum {
  OLDEST = 3, /* .NET Core 3.1 */
  NEWEST = 10
};

/* The runtime that the tests are running against: its major version and its `dotnet`. */
extern int runtime_major;
extern const char *runtime_host;

/* Runs a cmocka group once for each runtime from `oldest` to `newest`, and returns the number of
 * failures. A runtime that is not installed is left out, but fails when CI is set. RUNTIME=8 picks
 * one runtime and TEST=pattern some tests. After each test, what it started is killed. */
#define run_on_runtimes(tests, oldest, newest)                                                     \
  run_group_on_runtimes((tests), DS__COUNT(tests), (oldest), (newest))
int run_group_on_runtimes(struct CMUnitTest *tests, size_t count, int oldest, int newest);

/* Sets the two variables above; false if that runtime is not installed. */
bool select_runtime(int major);

/* A process in a group of its own, with pipes for its standard input and output. */
typedef struct child {
  pid_t pid;
  int input;
  int output;
  bool reaped;
  int exit_code; /* 128 + the signal if one ended it. */
} child;

/* Starts a shell command. Begin it with `exec` for `pid` to be the program's. */
child *spawn(const char *format, ...) DS__PRINTF(1, 2);

/* The command that runs tests/targets/NAME.cs on the current runtime. */
const char *target_command(const char *name);

/* Starts a program of tests/targets and waits for its first line, which starts with "ready".
 * `environment` is such as "A=1 B=2", or "". */
child *start_target(const char *name, const char *environment, const char *arguments);

/* The next line of output without its end. Fails the test after a minute, or at the output's end.
 */
const char *read_line(child *process);
void send_line(child *process, const char *line);
const char *ask(child *process, const char *line);

bool is_running(child *process);

/* Sends SIGSTOP, and waits until every thread has stopped. */
void freeze(pid_t pid);

/* Returns the exit code. Fails the test after a minute. */
int wait_for_exit(child *process);

/* Kills and reaps all that spawn() started. */
void kill_children(void);

typedef struct outcome {
  int exit_code;
  const char *out;
  const char *err;
  double seconds;
  long peak_kb; /* Resident, of its largest process. */
} outcome;

/* Runs a shell command to its end, with no standard input. */
outcome run(const char *format, ...) DS__PRINTF(1, 2);

#define assert_exit(result, expected)                                                              \
  do {                                                                                             \
    outcome result_ = (result);                                                                    \
    if (result_.exit_code != (expected))                                                           \
      fail_msg("exit code %d, not %d\nstdout: %.2000s\nstderr: %.2000s", result_.exit_code,        \
               (expected), result_.out, result_.err);                                              \
  } while (0)

/* What `jq -rc FILTER` makes of `json`, without the last line end. Bad JSON fails the test. */
const char *jq(const char *json, const char *filter);

/* Polls until `condition` holds. Fails the test after a minute. */
#define wait_until(condition)                                                                      \
  for (double give_up_ = now() + 60; !(condition); sleep_ms(10))                                   \
    if (now() > give_up_)                                                                          \
  fail_msg("gave up waiting for %s", #condition)

double now(void);
void sleep_ms(unsigned milliseconds);
size_t count_descriptors(pid_t pid);
size_t count_sockets(pid_t pid); /* A runtime has one more for each session. */

/* The path of a program that tests/peers.sh installs: a tool such as "dotnet-trace", or "NAME/NAME"
 * for tests/peers/NAME.cs. If it is missing the test is skipped, but fails when CI is set. */
const char *peer_tool(const char *name);

/* Skips the test for want of `what`, but fails it when CI is set. */
void skip_for_lack_of(const char *what);

#endif
