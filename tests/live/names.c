/* Names during a session, and stack reports, through the library. */
#include "tests/support/live/live.h"

#include <dsclient/named_trace.h>
#include <dsclient/stack_report.h>

static child *target;
static ds_client *client;
static ds_names *names;
static ds_op *op;
static int completions;

/* The latest event of the target's own. */
static char marked[2000];
static uint32_t unnamed;
static uint64_t marks;
static uint64_t others;

static void start(void) {
  target = start_target("Culprits", "", "");
  ds_client_free(client);
  ds_names_free(names);
  assert_ok(ds_client_open_pid((uint32_t)target->pid, NULL, &client, &last_error));
  assert_ok(ds_names_new(&names, &last_error));
  marks = others = 0;
  completions = 0;
}

static ds_flow on_event(void *user, const ds_event *event) {
  (void)user;
  ds_frames frames;
  others += strcmp(event->kind->provider, DS_RUNTIME_PROVIDER) == 0;
  if (strcmp(event->kind->name, "Mark") != 0 ||
      ds_names_resolve(names, event->stack, &frames, NULL) != DS_OK)
    return DS_CONTINUE;
  size_t used = 0;
  for (uint32_t i = 0; i < frames.depth && used < sizeof marked; i++)
    used += (size_t)snprintf(marked + used, sizeof marked - used, "%.100s;", frames.names[i]);
  unnamed = frames.unnamed;
  marks++;
  return DS_CONTINUE;
}

static void on_done(void *user, const ds_error *ending) {
  (void)user;
  last_error = *ending;
  completions++;
}

static const ds_call call = {sizeof call, 0, on_done, NULL, &op};
static const ds_session_options options = {
    .size = sizeof options, .providers = "Culprits", .on_event = on_event};

/* Has the target write an event, and says whether one has come since the last time. */
static bool mark(const char *how) {
  uint64_t before = marks;
  assert_string_equal(ask(target, how), "done");
  for (int turn = 0; turn < 30 && marks == before; turn++)
    ds_loop_run(ds_client_loop(client), 10, NULL);
  return marks != before;
}

TEST(old_new_and_precompiled_methods_are_named_before_the_stop) {
  start();
  assert_ok(ds_trace_with_names(client, names, &options, NULL, &call, &last_error));
  wait_until(mark("mark"));
  assert_contains(marked, "Culprits!Culprits.Main()");
  wait_until(mark("late") && strstr(marked, "Culprits!Culprits.MarkFromLateMethod()"));
  wait_until(mark("precompiled") && strstr(marked, "System.Array.FindLastIndex") && unnamed == 0);
  assert_int_equal(completions, 0);
  ds_op_stop(op);
  assert_ok(ds_loop_run(ds_client_loop(client), 0, &last_error));
  assert_ok(last_error.status);
  assert_int_equal(completions, 1);
  assert_int_equal(others, 0);
}

TEST(both_operations_may_be_ended_at_any_stage) {
  static const uint32_t delays[] = {0, 1, 5, 30, 150};
  ds_stack_report *report;
  start();
  for (size_t i = 0; i < 2 * DS__COUNT(delays); i++) {
    completions = 0;
    assert_ok(
        ds_stack_report_collect(client, &report, &(ds_call){sizeof call, 0, on_done}, &last_error));
    assert_ok(ds_trace_with_names(client, names, &options, NULL, &call, &last_error));
    if (delays[i / 2] != 0)
      ds_loop_run(ds_client_loop(client), delays[i / 2], NULL);
    ds_op_pause(op, true);
    if (i % 2 == 0) {
      ds_loop_interrupt(ds_client_loop(client), DS_STOP);
      assert_ok(ds_loop_run(ds_client_loop(client), 0, &last_error));
    }
    ds_client_free(client);
    assert_int_equal(completions, 2);
    ds_stack_report_free(report);
    assert_ok(ds_client_open_pid((uint32_t)target->pid, NULL, &client, &last_error));
  }
  assert_ok(ds_stack_report_collect(client, &report, NULL, &last_error));
  assert_non_null(ds_stack_report_at(report, 0));
  ds_stack_report_free(report);
}

int main(void) {
  struct CMUnitTest on_all[] = {
      cmocka_unit_test(old_new_and_precompiled_methods_are_named_before_the_stop)};
  struct CMUnitTest on_newest[] = {cmocka_unit_test(both_operations_may_be_ended_at_any_stage)};
  int failures = run_on_runtimes(on_all, OLDEST, OLDEST) + run_on_runtimes(on_all, NEWEST, NEWEST) +
                 run_on_runtimes(on_newest, NEWEST, NEWEST);
  ds_client_free(client);
  ds_names_free(names);
  return failures;
}
