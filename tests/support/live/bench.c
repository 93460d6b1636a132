#include "tests/bench/bench.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
  MOST_GROWTH = 20,
  MOST_RUNS = 256,
  MOST_WORDS = 64
};

const char *measured_output;
static int missed;

static int compare_doubles(const void *left, const void *right) {
  double difference = *(const double *)left - *(const double *)right;
  return (difference > 0) - (difference < 0);
}

double median(double *values, size_t count) {
  qsort(values, count, sizeof *values, compare_doubles);
  return values[count / 2];
}

static double seconds_of(struct timeval time) {
  return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static cost run_once(char **words) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO,
                                   measured_output ? measured_output : scratch("measured"),
                                   O_WRONLY | O_CREAT | O_TRUNC, 0600);
  pid_t pid;
  int status = -1;
  struct rusage usage = {0};
  double start = now();
  if (words[0] && posix_spawnp(&pid, words[0], &files, NULL, words, environ) == 0)
    wait4(pid, &status, 0, &usage);
  double seconds = now() - start;
  posix_spawn_file_actions_destroy(&files);
  if (status != 0) {
    fprintf(stderr, "a measured command failed with wait status %d\n", status);
    kill_children();
    exit(1);
  }
  return (cost){seconds, seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime),
                (double)usage.ru_maxrss / 1024};
}

cost measure(int runs, const char *format, ...) {
  char command[4096];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(command, sizeof command, format, arguments);
  va_end(arguments);
  char *words[MOST_WORDS + 1] = {strtok(command, " ")};
  for (size_t i = 1; i < MOST_WORDS && words[i - 1]; i++)
    words[i] = strtok(NULL, " ");

  double seconds[MOST_RUNS];
  double cpu_seconds[MOST_RUNS];
  double peak_mib[MOST_RUNS];
  size_t count = runs < 1 ? 1 : runs < MOST_RUNS ? (size_t)runs : MOST_RUNS;
  for (size_t i = 0; i < count; i++) {
    cost one = run_once(words);
    seconds[i] = one.seconds;
    cpu_seconds[i] = one.cpu_seconds;
    peak_mib[i] = one.peak_mib;
  }
  return (cost){median(seconds, count), median(cpu_seconds, count), median(peak_mib, count)};
}

double cpu_seconds_of(const child *process) {
  clockid_t clock;
  struct timespec used = {0};
  assert_true(clock_getcpuclockid(process->pid, &clock) == 0 && clock_gettime(clock, &used) == 0);
  return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

const char *replaced(const char *command, const char *word, const char *with) {
  const char *at = strstr(command, word);
  return at ? text("%.*s%s%s", (int)(at - command), command, with,
                   replaced(at + strlen(word), word, with))
            : command;
}

void report(const char *work, const char *unit, double ours, double peer, double goal) {
  printf("%-52s %9.4g %9.4g %-9s %7.1fx", work, ours, peer, unit, peer / ours);
  if (goal > 0)
    printf("  goal %gx: %s", goal, peer >= ours * goal ? "met" : "MISSED");
  printf("\n");
  fflush(stdout);
  missed += peer < ours * goal;
}

void report_headings(const char *const *headings, size_t count) {
  printf("%-52s", "ms, ms of CPU, MiB");
  for (size_t i = 0; i < count; i++)
    printf(" |%23s", headings[i]);
  printf("\n");
}

void report_costs(const char *work, const cost *costs, size_t count) {
  printf("%-52s", work);
  for (size_t i = 0; i < count; i++)
    printf(" |%8.1f%8.1f%7.1f", costs[i].seconds * 1e3, costs[i].cpu_seconds * 1e3,
           costs[i].peak_mib);
  printf("\n");
  fflush(stdout);
}

void check_growth(cost usual, cost tenfold) {
  double cpu = tenfold.cpu_seconds / usual.cpu_seconds;
  double memory = tenfold.peak_mib / usual.peak_mib;
  if (cpu <= MOST_GROWTH && memory <= MOST_GROWTH)
    return;
  printf("  MISSED: ten times the job took %.0f times the CPU and %.0f times the memory\n", cpu,
         memory);
  missed++;
}

bool is_chosen(const char *name, int count, char **names) {
  for (int i = 0; i < count; i++)
    if (strcmp(names[i], name) == 0)
      return true;
  return count <= 0;
}

int goals_missed(void) {
  return missed;
}
