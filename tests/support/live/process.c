/* Starting, talking to and ending processes. */
#include "tests/support/live/live.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

enum {
  PATIENCE_MS = 60 * 1000,
  COMMAND_SIZE = 128 * 1024
};

static child children[1024];
static size_t child_count;

double now(void) {
  return (double)uv_hrtime() / 1e9;
}

void sleep_ms(unsigned milliseconds) {
  uv_sleep(milliseconds);
}

static pid_t start_shell(const char *command, int input, int output, int errors) {
  fflush(NULL);
  pid_t pid = fork();
  assert_true(pid >= 0);
  if (pid == 0) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* A shell starts background jobs with these ignored, and that is inherited. */
    signal(SIGINT, SIG_DFL);
    signal(SIGQUIT, SIG_DFL);
    signal(SIGPIPE, SIG_DFL);
    dup2(input, STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    execl("/bin/bash", "bash", "-o", "pipefail", "-c", command, (char *)NULL);
    _exit(127);
  }
  setpgid(pid, pid);
  return pid;
}

static int exit_code_of(int status) {
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

child *spawn(const char *format, ...) {
  static char command[COMMAND_SIZE];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(command, sizeof command, format, arguments);
  va_end(arguments);

  int input[2] = {-1, -1};
  int output[2] = {-1, -1};
  assert_true(child_count < DS__COUNT(children));
  assert_true(pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0);
  child *process = &children[child_count++];
  *process = (child){start_shell(command, input[0], output[1], STDERR_FILENO), input[1], output[0]};
  close(input[0]);
  close(output[1]);
  return process;
}

const char *read_line(child *process) {
  static char line[COMMAND_SIZE];
  size_t size = 0;
  for (; size < sizeof line - 1; size++) {
    if (poll(&(struct pollfd){.fd = process->output, .events = POLLIN}, 1, PATIENCE_MS) != 1)
      fail_msg("process %d printed no line", process->pid);
    if (read(process->output, &line[size], 1) != 1)
      fail_msg("process %d closed its output", process->pid);
    if (line[size] == '\n')
      break;
  }
  return text("%.*s", (int)size, line);
}

void send_line(child *process, const char *line) {
  assert_true(dprintf(process->input, "%s\n", line) > 0);
}

const char *ask(child *process, const char *line) {
  send_line(process, line);
  return read_line(process);
}

bool is_running(child *process) {
  int status;
  if (!process->reaped && waitpid(process->pid, &status, WNOHANG) == process->pid) {
    process->reaped = true;
    process->exit_code = exit_code_of(status);
  }
  return !process->reaped;
}

void freeze(pid_t pid) {
  assert_int_equal(kill(pid, SIGSTOP), 0);
  wait_until(run("grep -h ^State: /proc/%d/task/*/status | grep -v stopped", pid).out[0] == '\0');
}

int wait_for_exit(child *process) {
  wait_until(!is_running(process));
  return process->exit_code;
}

void kill_children(void) {
  while (child_count > 0) {
    child *process = &children[--child_count];
    kill(-process->pid, SIGKILL);
    if (!process->reaped)
      waitpid(process->pid, NULL, 0);
    close(process->input);
    close(process->output);
  }
}

size_t count_sockets(pid_t pid) {
  return strtoul(run("find /proc/%d/fd -lname 'socket:*' | wc -l", pid).out, NULL, 10);
}

outcome run(const char *format, ...) {
  static char command[COMMAND_SIZE];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(command, sizeof command, format, arguments);
  va_end(arguments);

  const int flags = O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC;
  int input = open("/dev/null", O_RDONLY | O_CLOEXEC);
  int output = open(scratch("stdout"), flags, 0600);
  int errors = open(scratch("stderr"), flags, 0600);
  assert_true(input >= 0 && output >= 0 && errors >= 0);
  double start = now();
  int status = 0;
  struct rusage usage = {0};
  wait4(start_shell(command, input, output, errors), &status, 0, &usage);
  double seconds = now() - start;
  close(input);
  close(output);
  close(errors);
  return (outcome){exit_code_of(status), read_file(scratch("stdout"), NULL),
                   read_file(scratch("stderr"), NULL), seconds, usage.ru_maxrss};
}

const char *jq(const char *json, const char *filter) {
  write_file(scratch("jq.json"), json, strlen(json));
  write_file(scratch("jq.filter"), filter, strlen(filter));
  outcome result = run("jq -rc -f %s %s", scratch("jq.filter"), scratch("jq.json"));
  if (result.exit_code != 0)
    fail_msg("jq '%s' failed: %s on: %.2000s", filter, result.err, json);
  size_t size = strlen(result.out);
  return text("%.*s", (int)(size > 0 ? size - 1 : 0), result.out);
}

size_t count_descriptors(pid_t pid) {
  DIR *directory = opendir(text("/proc/%d/fd", pid));
  assert_non_null(directory);
  size_t count = 0;
  while (readdir(directory))
    count++;
  closedir(directory);
  return count - 2;
}
