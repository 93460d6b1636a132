/* dsctl trace report open, on a program that leaks from known methods. */
#include "tests/support/live/live.h"

#include <signal.h>

static const char *path;

static void record(const char *arguments, const char *const *lines) {
  child *target = start_target("Incident", "", "");
  path = scratch("open.nettrace");
  child *tool = spawn("exec " DSCTL " trace collect -p %d -o %s --providers Incident %s",
                      target->pid, path, arguments);
  wait_until(strcmp(ask(target, "enabled"), "on") == 0);
  for (; *lines; lines++)
    assert_string_equal(ask(target, *lines), "done");
  kill(tool->pid, SIGINT);
  assert_int_equal(wait_for_exit(tool), 0);
}

static outcome report(const char *arguments) {
  outcome result = run(DSCTL " trace report %s open %s", path, arguments);
  assert_exit(result, 0);
  return result;
}

/* How many of `name` are open, with `method` among the frames. */
static const char *count(const char *json, const char *name, const char *method) {
  return jq(json, text("map(select(.name == \"%s\" and (.stack | join(\" \") | contains(\"%s\"))) "
                       "| .count) | add // 0",
                       name, method));
}

TEST(leaks_are_counted_by_the_method_that_opened_them) {
  record("--profile open", (const char *[]){"tidy 50", "hop 100", "quick 100", "leak-lease 7",
                                            "leak-call 3", "leak-pin 11", "leak-thread 5", NULL});
  outcome result = report("--json");
  assert_string_equal(count(result.out, "Incident/Lease", "Incident.LeakLease()"), "7");
  assert_string_equal(count(result.out, "Incident/Lease", ""), "7");
  assert_string_equal(count(result.out, "Incident/Call", "Incident.LeakCall()"), "3");
  assert_string_equal(count(result.out, "Incident/Call", ""), "3");
  /* The runtime pins things of its own, and gives no stack for GCHandle.Alloc in all versions. */
  assert_string_equal(jq(result.out, "map(select(.name == \"GC handle (pinned)\"))[0].count"),
                      "11");
  assert_string_equal(count(result.out, "GC handle (weak)", "Incident.LeakThread()"), "5");
  assert_string_equal(result.err, "");
  assert_contains(report("").out, "7 x Incident/Lease");
}

TEST(two_moments_bound_the_report) {
  record("",
         (const char *[]){"leak-lease 2", "pause 20", "alarm", "pause 20", "leak-call 3", NULL});
  const char *middle =
      jq(run(DSCTL " trace events %s --json", path).out, "select(.name == \"Alarm\") | .time");
  assert_string_equal(jq(report(text("--json --from %s", middle)).out, "map([.name, .count])"),
                      "[[\"Incident/Call\",3]]");
  assert_string_equal(jq(report(text("--json --until %s", middle)).out, "map([.name, .count])"),
                      "[[\"Incident/Lease\",2]]");
}

TEST(a_trace_without_activity_ids_says_what_it_lacks) {
  record("", (const char *[]){"hop 10", NULL});
  assert_contains(report("").err, "10 Stop events had no Start on their thread");
}

int main(void) {
  struct CMUnitTest leaks[] = {cmocka_unit_test(leaks_are_counted_by_the_method_that_opened_them)};
  struct CMUnitTest others[] = {cmocka_unit_test(two_moments_bound_the_report),
                                cmocka_unit_test(a_trace_without_activity_ids_says_what_it_lacks)};
  return run_on_runtimes(leaks, OLDEST, NEWEST) + run_on_runtimes(others, NEWEST, NEWEST);
}
