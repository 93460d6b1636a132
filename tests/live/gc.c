/* `trace report gc` on real collections, against the program's own counts and TraceEvent. */
#include "tests/support/live/live.h"

#include <sys/stat.h>

/* Records all kinds of collection, and returns how much was allocated between the first and last.
 */
static double record(const char *environment, const char *profile, const char *path, int *count) {
  child *target = start_target("Heap", environment, "100000");
  child *recorder = spawn("exec " DSCTL " trace collect -p %d --profile %s -o %s 2>&1", target->pid,
                          profile, path);
  /* The file is there before the session has begun, but empty. */
  wait_until(run("test -s %s", path).exit_code == 0);
  *count = -atoi(ask(target, "collections 0"));
  ask(target, "induce 1");
  double allocated = -atof(ask(target, "allocated"));
  ask(target, "churn 20");
  ask(target, "induce 6");
  ask(target, "background 3");
  allocated += atof(ask(target, "allocated"));
  *count += atoi(ask(target, "collections 0"));
  send_line(target, "exit");
  assert_int_equal(wait_for_exit(recorder), 0);
  return allocated / 1e6;
}

static void check_collector(const char *name, const char *environment, const char *profile) {
  const char *directory = scratch(text("%s-%d", name, runtime_major));
  const char *path = text("%s/gc.nettrace", directory);
  int count;
  assert_int_equal(mkdir(directory, 0700), 0);
  double allocated = record(environment, profile, path, &count);

  outcome report = run(DSCTL " trace report %s gc --json", path);
  assert_exit(report, 0);
  assert_string_equal(jq(report.out, ".collections[-1].index - .collections[0].index + 1"),
                      jq(report.out, ".total.count"));
  assert_true(atoi(jq(report.out, ".total.count")) >= count);
  assert_true(atoi(jq(report.out, ".total.induced")) >= 8);
  assert_string_equal(jq(report.out, "[.generations[].count > 0] | all"), "true");
  bool concurrent = !strstr(environment, "gcConcurrent=0");
  assert_string_equal(jq(report.out, "any(.collections[]; .kind == \"background\")"),
                      concurrent ? "true" : "false");
  if (!concurrent || strstr(profile, "verbose")) {
    double reported = atof(jq(report.out, "[.collections[1:][].allocated_mb] | add"));
    assert_in_range((uintmax_t)(100 * reported / allocated), 97, 103);
  }
  assert_contains(run(DSCTL " trace report %s gc", path).out, "Induced");

  peer_tool("GcStats/GcStats");
  assert_exit(run(SOURCE_DIR "/tests/compare_gc.sh " DSCTL " %s", directory), 0);
}

TEST(workstation_blocking) {
  check_collector("blocking", "COMPlus_gcConcurrent=0", "gc-collect");
}

TEST(workstation_background_beside_the_sampler) {
  check_collector("background", "", "dotnet-common,dotnet-sampled-thread-time");
}

TEST(server_background) {
  check_collector("server", "COMPlus_gcServer=1", "gc-verbose");
}

int main(void) {
  struct CMUnitTest tests[] = {cmocka_unit_test(workstation_blocking),
                               cmocka_unit_test(workstation_background_beside_the_sampler),
                               cmocka_unit_test(server_background)};
  return run_on_runtimes(tests, 6, 6) + run_on_runtimes(tests, NEWEST, NEWEST);
}
