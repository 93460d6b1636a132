/* The flight recorder and its triggers, through dsctl and the library. */
#include "tests/support/allocation.h"
#include "tests/support/live/live.h"

#include <dsclient/watch.h>

#include <signal.h>

static child *target;
static const char *directory;

static void start(void) {
  static int count;
  target = start_target("Incident", "", "");
  directory = scratch(text("watch-%d/made", count++));
}

static child *watch(const char *arguments) {
  child *tool =
      spawn("exec " DSCTL " watch -p %d -o %s --json %s 2>&1", target->pid, directory, arguments);
  assert_contains(read_line(tool), "watching");
  if (strstr(arguments, "Incident/") || strstr(arguments, "--providers Incident"))
    wait_until(strcmp(ask(target, "enabled"), "on") == 0);
  return tool;
}

/* Passes over notes. */
static const char *next_firing(child *tool) {
  const char *line;
  while ((line = read_line(tool))[0] != '{')
    continue;
  return line;
}

static const char *file_of(const char *firing, const char *kind) {
  return jq(firing, text(".files[] | select(.kind == \"%s\") | .path", kind));
}

static const char *events_of(const char *firing, const char *name, const char *filter) {
  outcome events =
      run(DSCTL " trace events %s --json --stacks | jq -sc 'map(select(.name == \"%s\"))'",
          file_of(firing, "trace"), name);
  assert_exit(events, 0);
  return jq(events.out, filter);
}

static const char *as_trace_event_reads_it(const char *firing) {
  outcome result = run("%s Incident %s", peer_tool("Stacks/Stacks"), file_of(firing, "trace"));
  assert_exit(result, 0);
  return result.out;
}

TEST(a_hang_leaves_a_dump_of_the_call_and_the_seconds_before) {
  const char *analyzer = peer_tool("dotnet-dump");
  start();
  child *tool = watch("--on-slow Incident/Call:1s");
  ask(target, "number 3");
  ask(target, "hang");
  const char *firing = next_firing(tool);
  assert_int_equal(wait_for_exit(tool), 0);
  assert_string_equal(jq(firing, "[.trigger, .files[].kind]"), "[\"slow\",\"dump\",\"trace\"]");
  assert_contains(
      run("%s analyze %s -c 'clrstack -all' -c exit", analyzer, file_of(firing, "dump")).out,
      "Incident.StuckCall()");
  remove(file_of(firing, "dump"));
  const char *events = as_trace_event_reads_it(firing);
  assert_contains(events, "Numbered 2 ");
  assert_contains(events, "Incident!Incident.WriteNumbered()");
  assert_contains(events, "Incident!Incident.StuckCall()");
  assert_null(strstr(events, " ! "));
}

/* With no sampler, only the clock can tell that the call is overdue. Hopping calls and background
 * collections stop on another thread than they start on. */
TEST(quick_calls_fire_nothing_and_a_silent_hang_does) {
  start();
  child *tool = watch("--on-slow ' Incident / callStart : 2s' --providers Incident --save trace "
                      "--on-slow " DS_RUNTIME_PROVIDER "/GC:2s");
  ask(target, "quick 1000");
  ask(target, "hop 200");
  ask(target, "collect");
  sleep_ms(3000);
  assert_string_equal(run("ls -A %s", directory).out, "");
  ask(target, "hang");
  const char *firing = next_firing(tool);
  assert_string_equal(events_of(firing, "GC/Start", "any(.fields.Type == 1)"), "true");
  assert_string_equal(events_of(firing, "CallStart", "[length, last.fields.number]"), "[1201,-1]");
  assert_int_equal(wait_for_exit(tool), 0);
}

/* Main was compiled before the watch began, and RaiseAlarm just before the end. */
TEST(names_outlive_a_killed_target) {
  start();
  child *tool = watch("--on-exit --providers Incident");
  child *witness = watch("--on-event Incident/Alarm");
  /* Once the witness has heard of it, the event has had time to leave the target. */
  wait_until(ask(target, "alarm") && !is_running(witness));
  kill(target->pid, SIGKILL);
  const char *firing = next_firing(tool);
  assert_int_equal(wait_for_exit(tool), 0);
  assert_contains(jq(firing, ".reason"), "crashed or was killed");
  const char *stack = events_of(firing, "Alarm", ".[0].stack");
  assert_contains(stack, "Incident!Incident.RaiseAlarm()");
  assert_contains(stack, "Incident!Incident.Main(");
  if (runtime_major == NEWEST) {
    stack = as_trace_event_reads_it(firing);
    assert_contains(stack, "Incident!Incident.RaiseAlarm()");
    assert_contains(stack, "Incident!Incident.Main(");
  }
}

TEST(code_that_is_gone_keeps_its_name) {
  start();
  child *tool = watch("--providers Incident");
  ask(target, "generate 5");
  kill(tool->pid, SIGUSR1);
  assert_string_equal(events_of(next_firing(tool), "Numbered",
                                "map(.stack[] | scan(\"Generated[0-9]\")) | join(\" \")"),
                      "Generated0 Generated1 Generated2 Generated3 Generated4");
}

TEST(an_exception_saves_all_four_files) {
  start();
  child *tool = watch("--on-exception outofstockexception --on-exception Exception "
                      "--save 'GCDump, trace,stack,dump,' --dump-type mini");
  ask(target, "throw-other");
  ask(target, "throw");
  const char *firing = next_firing(tool);
  assert_int_equal(wait_for_exit(tool), 0);
  assert_contains(jq(firing, ".reason"), "Orders.OutOfStockException was thrown");
  assert_contains(jq(firing, ".reason"), "none left\\x1b[2J");
  assert_string_equal(jq(firing, "[.files[].path | scan(\"[a-z]+$\")] | join(\" \")"),
                      "dmp txt nettrace gcdump");
  assert_contains(read_file(file_of(firing, "stack"), NULL), "Incident.Main(");
  assert_contains(run(DSCTL " gcdump report %s", file_of(firing, "gcdump")).out, "System.String");
  assert_string_equal(run("stat -c %%a %s %s/* | xargs", directory, directory).out,
                      "700 600 600 600 600\n");
}

TEST(a_counter_fires_once_it_has_been_past_the_value_for_long_enough) {
  start();
  child *tool = watch("--on-counter 'Incident[depth]>10:2s' --on-counter 'cpu-usage<0' "
                      "--profile dotnet-common");
  ask(target, "depth 11");
  double raised = now();
  const char *firing = next_firing(tool);
  assert_true(now() - raised >= 1.8);
  assert_string_equal(jq(firing, ".reason"), "Incident[depth] is 11, which is above 10");
  assert_int_equal(wait_for_exit(tool), 0);
}

TEST(recording_goes_on_and_the_cool_down_holds_back_triggers_but_not_signals) {
  start();
  child *tool = watch("--on-event incident/6 --providers Incident --limit 3 --cooldown 1h");
  ask(target, "number 2");
  ask(target, "alarm");
  assert_string_equal(events_of(next_firing(tool), "Numbered", "length"), "2");
  ask(target, "alarm");
  ask(target, "number 3");
  kill(tool->pid, SIGUSR1);
  const char *second = next_firing(tool);
  assert_string_equal(jq(second, "[.number, .trigger]"), "[2,\"signal\"]");
  assert_string_equal(events_of(second, "Numbered", "length"), "5");
  kill(tool->pid, SIGTERM);
  assert_int_equal(wait_for_exit(tool), 0);
  assert_string_equal(run("ls -A %s | wc -l", directory).out, "2\n");
  wait_until(strcmp(ask(target, "enabled"), "off") == 0);
}

TEST(a_runtime_event_needs_no_provider) {
  start();
  child *tool = watch("--on-event microsoft-windows-dotnetruntime/gcstart --providers Incident");
  ask(target, "collect");
  assert_contains(jq(next_firing(tool), ".reason"), "GC/Start came");
}

TEST(a_launched_program_is_watched_from_its_start) {
  outcome result = run(DSCTL " watch -o %s --json --on-exit --providers Incident -- %s alarm exit",
                       scratch("launched"), target_command("Incident"));
  assert_exit(result, 1);
  assert_contains(jq(result.out, ".reason"), "exited");
  const char *stack = events_of(result.out, "Alarm", ".[0].stack");
  assert_contains(stack, "Incident!Incident.RaiseAlarm()");
  assert_null(strstr(stack, "?"));
}

TEST(mistakes_are_named) {
  start();
  const char *command = text(DSCTL " watch -p %d -o %s", target->pid, directory);
  outcome result = run("%s --on-slow Incident/Call", command);
  assert_exit(result, 2);
  assert_contains(result.err, "PROVIDER/OPERATION:TIME");
  result = run("%s --save trace,core", command);
  assert_exit(result, 2);
  result = run("%s --on-event incident/Alarm --duration 10ms", command);
  assert_exit(result, 0);
  assert_contains(result.err, "no incident/Alarm has come");
  assert_contains(result.err, "nothing fired");
  result = run(DSCTL " watch -p %d -o " DSCTL "/inside", target->pid);
  assert_exit(result, 1);
  assert_contains(result.err, "cannot make the directory");
}

TEST(a_file_that_cannot_be_saved_is_reported) {
  start();
  child *tool = watch("--profile cpu-sampling");
  assert_exit(run("rmdir %s", directory), 0);
  kill(tool->pid, SIGUSR1);
  assert_contains(jq(next_firing(tool), ".files[0].error"), "cannot create");
  assert_int_equal(wait_for_exit(tool), 1);
}

typedef struct host {
  ds_op *op;
  uint32_t firings;
  bool cancel;
} host;

static void fire_from_host(void *user, const ds_session_stats *stats) {
  (void)stats;
  host *self = user;
  if (ds_watch_fire(self->op, "the host's own reason", NULL) != DS_OK)
    return;
  assert_status(ds_watch_fire(self->op, NULL, &last_error), DS_ERROR_STATE);
  if (self->cancel)
    ds_op_cancel(self->op);
}

static void count_firing(void *user, const ds_firing *firing) {
  host *self = user;
  assert_int_equal(firing->number, ++self->firings);
  assert_string_equal(firing->reason, "the host's own reason");
  assert_ok(ds_trace_read(firing->files[0].path, NULL, NULL, &last_error));
}

static ds_status watch_as(host *self) {
  ds_client *client;
  assert_ok(ds_client_open_pid((uint32_t)target->pid, NULL, &client, &last_error));
  ds_session_options session = {
      .size = sizeof session, .on_progress = fire_from_host, .user = self};
  ds_watch_options options = {
      .size = sizeof options, .directory = directory, .limit = 2, .on_firing = count_firing};
  ds_call call = {.size = sizeof call, .op = &self->op};
  ds_status status = ds_watch(client, &session, &options, NULL, &call, &last_error);
  ds_client_free(client);
  return status;
}

TEST(the_host_program_can_fire_and_cancel) {
  start();
  host firing = {0};
  assert_ok(watch_as(&firing));
  assert_int_equal(firing.firings, 2);
  host cancelling = {.cancel = true};
  assert_status(watch_as(&cancelling), DS_ERROR_CANCELLED);
  assert_int_equal(cancelling.firings, 0);
  assert_string_equal(run("ls -A %s | wc -l", directory).out, "2\n");
}

/* Without a rundown, as its thousands of allocations would each take a session. */
static ds_status watch_briefly(void *user) {
  const ds_trigger triggers[] = {{DS_TRIGGER_SLOW, "Incident/Call:1h"},
                                 {DS_TRIGGER_EXCEPTION, "*"}};
  ds_session_options session = {
      .size = sizeof session, .providers = "Incident", .duration_ms = 1, .rundown = DS_RUNDOWN_OFF};
  ds_watch_options options = {sizeof options, DS__COUNT(triggers), triggers, directory};
  return ds_watch(user, &session, &options, NULL, NULL, &last_error);
}

TEST(running_out_of_memory_is_an_error) {
  start();
  ds_client *client;
  assert_ok(ds_client_open_pid((uint32_t)target->pid, NULL, &client, &last_error));
  fail_each_allocation(watch_briefly, client);
  ds_client_free(client);
}

int main(void) {
  struct CMUnitTest everywhere[] = {cmocka_unit_test(names_outlive_a_killed_target)};
  struct CMUnitTest launching[] = {cmocka_unit_test(a_launched_program_is_watched_from_its_start)};
  struct CMUnitTest newest[] = {
      cmocka_unit_test(a_hang_leaves_a_dump_of_the_call_and_the_seconds_before),
      cmocka_unit_test(quick_calls_fire_nothing_and_a_silent_hang_does),
      cmocka_unit_test(code_that_is_gone_keeps_its_name),
      cmocka_unit_test(an_exception_saves_all_four_files),
      cmocka_unit_test(a_counter_fires_once_it_has_been_past_the_value_for_long_enough),
      cmocka_unit_test(recording_goes_on_and_the_cool_down_holds_back_triggers_but_not_signals),
      cmocka_unit_test(a_runtime_event_needs_no_provider),
      cmocka_unit_test(mistakes_are_named),
      cmocka_unit_test(a_file_that_cannot_be_saved_is_reported),
      cmocka_unit_test(the_host_program_can_fire_and_cancel),
      cmocka_unit_test(running_out_of_memory_is_an_error)};
  return run_on_runtimes(everywhere, OLDEST, NEWEST) + run_on_runtimes(launching, 5, NEWEST) +
         run_on_runtimes(newest, getenv("RUNTIME") ? OLDEST : NEWEST, NEWEST);
}
