/* Heap snapshots beside dotnet-gcdump:  bench_heap [OBJECTS] */
#include "tests/bench/bench.h"

enum {
  RUNS = 7,
  COUNTS_GOAL_MIB = 32
};

static void require_count(const char *report, const char *objects) {
  const char *count =
      jq(report, "select(.complete) | .types[] | select(.name == \"TreeNode\").count");
  if (strcmp(count, objects) != 0) {
    fprintf(stderr, "counted \"%s\" objects, not %s\n", count, objects);
    exit(1);
  }
}

int main(int argc, char **argv) {
  const char *objects = argc > 1 ? argv[1] : "5000000";
  select_runtime(NEWEST);
  const char *peer = peer_tool("dotnet-gcdump");
  const char *file = scratch("heap.gcdump");
  child *target = start_target("Heap", "", objects);
  int pid = target->pid;
  /* Without later events, dotnet-gcdump waits many seconds to notice the end of the walk. */
  ask(target, "tick");

  cost ours = measure(RUNS, DSCTL " gcdump collect -p %d -o %s", pid, file);
  require_count(run(DSCTL " gcdump report %s --json", file).out, objects);
  cost counts = measure(RUNS, DSCTL " gcdump report -p %d --json", pid);
  require_count(read_file(scratch("measured"), NULL), objects);

  cost theirs = measure(RUNS, "%s collect -p %d -o %s", peer, pid, file);
  kill_children();

  report("gcdump collect", "s", ours.seconds, theirs.seconds, 3);
  report("gcdump collect", "MiB", ours.peak_mib, theirs.peak_mib, 3);
  report("gcdump report of a process, against its allowance", "MiB", counts.peak_mib,
         COUNTS_GOAL_MIB, 1);
  return goals_missed();
}
