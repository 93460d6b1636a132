/* The client beside Microsoft's: whole commands, one warm call, and streaming to a file. */
#include "tests/bench/bench.h"

#include <dsclient/dsclient.h>
#include <dsclient/uv.h>

#include <sys/resource.h>
#include <unistd.h>
#include <uv.h>

enum {
  CALLS = 10000,
  ROUNDS = 5,
  STREAM_SECONDS = 4,
  STREAM_MB_PER_SECOND = 200
};

static child *target;

static double cpu_seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void compare_commands(void) {
  const char *peer = peer_tool("Client/Client");
  const char *const rows[][3] = {
      {"ps", DSCTL " ps", text("%s ps", peer_tool("dotnet-trace"))},
      {"info", text(DSCTL " info -p %d", target->pid), text("%s info %d 0", peer, target->pid)}};
  for (size_t i = 0; i < DS__COUNT(rows); i++) {
    cost ours = measure(101, "%s", rows[i][1]);
    cost theirs = measure(21, "%s", rows[i][2]);
    report(text("%s: whole process", rows[i][0]), "ms", ours.seconds * 1e3, theirs.seconds * 1e3,
           20);
    report(text("%s: peak memory", rows[i][0]), "MiB", ours.peak_mib, theirs.peak_mib, 10);
  }
}

static void check(ds_status status) {
  if (status != DS_OK) {
    fprintf(stderr, "%s\n", last_error.message);
    exit(1);
  }
}

static void on_done(void *user, const ds_error *ending) {
  (void)user;
  last_error = *ending;
  check(ending->status);
}

/* With `uv`, the calls are asynchronous. Without `reuse`, each finds the process afresh. */
static double microseconds_a_call(uv_loop_t *uv, bool reuse) {
  ds_client_options options = {.size = sizeof options};
  ds_call call = {.size = sizeof call, .done = uv ? on_done : NULL};
  ds_client *client = NULL;
  if (uv)
    check(ds_loop_from_uv(uv, &options.loop, &last_error));
  double start = cpu_seconds();
  for (int i = 0; i < CALLS; i++) {
    if (!client || !reuse) {
      ds_client_free(client);
      check(ds_client_open_pid((uint32_t)target->pid, &options, &client, &last_error));
    }
    ds_info *info;
    check(ds_get_info(client, &info, &call, &last_error));
    if (uv)
      uv_run(uv, UV_RUN_DEFAULT);
    ds_info_free(info);
  }
  double spent = cpu_seconds() - start;
  ds_client_free(client);
  ds_loop_free(options.loop);
  return spent / CALLS * 1e6;
}

static void compare_warm_calls(void) {
  double costs[4][ROUNDS];
  for (int i = 0; i < ROUNDS; i++) {
    costs[0][i] =
        strtod(run("%s info %d %d", peer_tool("Client/Client"), target->pid, CALLS).out, NULL);
    costs[1][i] = microseconds_a_call(NULL, true);
    costs[2][i] = microseconds_a_call(uv_default_loop(), true);
    costs[3][i] = microseconds_a_call(NULL, false);
  }
  double peer = median(costs[0], ROUNDS);
  report("info by pid, warm: client CPU, blocking", "us", median(costs[1], ROUNDS), peer, 3);
  report("info by pid, warm: client CPU, on a libuv loop", "us", median(costs[2], ROUNDS), peer, 3);
  report("the same with a new client each time", "us", median(costs[3], ROUNDS), peer, 0);
}

typedef struct stream_cost {
  double cpu_per_gb[3];
  double peak_mib[3];
  double lost;
} stream_cost;

static void add_stream(stream_cost *sum, int round, double cpu, double peak_mib) {
  ds_trace_info info = {.size = sizeof info};
  check(ds_trace_read(scratch("stream"), NULL, &info, &last_error));
  unlink(scratch("stream"));
  sum->cpu_per_gb[round] = cpu / ((double)info.bytes / 1e9);
  sum->peak_mib[round] = peak_mib;
  sum->lost += (double)info.lost;
}

/* The peer's CPU leaves out its start-up; ours does not. */
static void compare_streaming(void) {
  stream_cost ours = {0};
  stream_cost theirs = {0};
  ask(target, text("flood %d", STREAM_MB_PER_SECOND));
  for (int i = 0; i < 3; i++) {
    cost one = measure(
        1, DSCTL " trace collect -p %d --providers Subject::5 --rundown false --duration %d -o %s",
        target->pid, STREAM_SECONDS, scratch("stream"));
    add_stream(&ours, i, one.cpu_seconds, one.peak_mib);
    one = measure(1, "%s stream %d Subject %d %s", peer_tool("Client/Client"), target->pid,
                  STREAM_SECONDS, scratch("stream"));
    add_stream(&theirs, i, strtod(read_file(scratch("measured"), NULL), NULL), one.peak_mib);
  }
  report("streaming 200 MB/s to a file: CPU", "s/GB", median(ours.cpu_per_gb, 3),
         median(theirs.cpu_per_gb, 3), 2);
  report("streaming 200 MB/s to a file: peak memory", "MiB", median(ours.peak_mib, 3),
         median(theirs.peak_mib, 3), 10);
  report("streaming 200 MB/s to a file: events lost, plus 1", "", ours.lost + 1, theirs.lost + 1,
         1);
}

int main(int argc, char **argv) {
  const char *only = argc > 1 ? argv[1] : "commands warm streaming";
  if (!select_runtime(NEWEST))
    return 1;
  target = start_target("Subject", "", "");
  if (strstr(only, "commands"))
    compare_commands();
  if (strstr(only, "warm"))
    compare_warm_calls();
  if (strstr(only, "streaming"))
    compare_streaming();
  kill_children();
  return goals_missed();
}
