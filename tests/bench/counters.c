/* The cost of watching one process's counters, and of dsagent beside fifty processes. With the
 * argument "watch" or "agent", only that part. */
#include "tests/bench/bench.h"

#include <signal.h>
#include <unistd.h>

enum {
  SECONDS = 20,
  PROCESSES = 50,
  SCRAPE_SECONDS = 5
};

static void measure_watching(void) {
  const char *work = "Counters for 20 s";
  const char *flags = text("collect -p %d --duration 00:00:00:%d -o %s",
                           start_target("Counters", "", "")->pid, SECONDS, scratch("counters.csv"));
  cost ours = measure(1, DSCTL " counters %s", flags);
  assert_contains(read_file(scratch("counters.csv"), NULL), "System.Runtime");
  cost peer = measure(1, "%s %s", peer_tool("dotnet-counters"), flags);
  report(work, "CPU s", ours.cpu_seconds, peer.cpu_seconds, 20);
  report(work, "MiB", ours.peak_mib, peer.peak_mib, 10);
}

static long count_reporting(const char *url) {
  return strtol(run("curl -s --noproxy '*' %s | grep -c '^dsagent_target_up.* 1$'", url).out, NULL,
                10);
}

/* The processes get a name of their own, so that the agent leaves all others alone. */
static void measure_agent(void) {
  const char *name = text("Bench%d", getpid());
  run("for end in dll runtimeconfig.json; do cp " TARGETS_DIR "/Counters.$end %s.$end; done",
      scratch(name));
  for (int i = 0; i < PROCESSES; i++)
    read_line(spawn("exec %s %s.dll", runtime_host, scratch(name)));
  child *agent = spawn("exec " BUILD_DIR "/bin/dsagent --listen :0 --name %s 2>&1", name);
  const char *url = strstr(read_line(agent), "http");
  while (count_reporting(url) < PROCESSES)
    sleep_ms(1000);

  double start = now();
  double cpu_before = cpu_seconds_of(agent);
  for (int i = 0; i < SECONDS / SCRAPE_SECONDS; i++) {
    sleep_ms(SCRAPE_SECONDS * 1000);
    assert_int_equal(count_reporting(url), PROCESSES);
  }
  double percent = 100 * (cpu_seconds_of(agent) - cpu_before) / (now() - start);
  double peak_kib =
      strtod(run("awk '/^VmHWM/ { print $2 }' /proc/%d/status", agent->pid).out, NULL);
  const char *work = text("dsagent, 50 on .NET %d (beside the goal; no peer)", runtime_major);
  report(work, "% core", percent, 1, 1);
  report(work, "MiB", peak_kib / 1024, 20, 1);
  kill(agent->pid, SIGTERM);
  wait_for_exit(agent);
}

int main(int argc, char **argv) {
  const char *runtime = getenv("RUNTIME");
  if (!select_runtime(runtime ? (int)strtol(runtime, NULL, 10) : NEWEST))
    return 1;
  if (argc < 2 || strcmp(argv[1], "watch") == 0)
    measure_watching();
  kill_children();
  if (argc < 2 || strcmp(argv[1], "agent") == 0)
    measure_agent();
  kill_children();
  return goals_missed();
}
