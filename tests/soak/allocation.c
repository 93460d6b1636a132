/* Fails the allocations of the operations that run several sessions, against a real runtime. What
 * succeeds all the same must be right, and nothing may stay behind on either side. */
#include "tests/support/allocation.h"
#include "tests/support/live/live.h"

#include <dsclient/dsclient.h>

#include <unistd.h>

#define CULPRIT "Incident!Incident.RaiseAlarm()"

static child *target;
static ds_client *client;
static const char *directory;
static const char *path;
static size_t target_sockets;
static size_t own_descriptors;

/* What the callbacks of one run have seen. */
typedef struct findings {
  ds_op *op;
  ds_names *names;
  bool named;
  bool out_of_memory;
  uint32_t files;
} findings;

static findings seen;

static const ds_call call = {.size = sizeof call, .timeout_ms = 600000, .op = &seen.op};

static void fail_against_a_runtime(ds_status (*scenario)(void *user), void *user) {
  target = start_target("Incident", "", "alarms");
  directory = scratch("saved");
  path = scratch("saved/app.nettrace");
  assert_exit(run("mkdir -p %s", directory), 0);
  ds_client_free(client);
  assert_ok(ds_client_open_pid((uint32_t)target->pid, NULL, &client, &last_error));
  target_sockets = count_sockets(target->pid);
  own_descriptors = count_descriptors(getpid());
  (getenv("SLOW") ? fail_each_allocation : fail_each_unlike_allocation)(scenario, user);
}

static ds_status end_run(ds_status status) {
  stop_failing_allocations();
  assert_null(seen.op);
  seen = (findings){0};
  wait_until(count_sockets(target->pid) == target_sockets);
  assert_int_equal(count_descriptors(getpid()), own_descriptors);
  assert_string_equal(run("find %s -name '*dsclient-*'", scratch("")).out, "");
  assert_exit(run("rm -f %s/*", directory), 0);
  return status;
}

static bool has_frame(const ds_frames *frames, const char *name) {
  for (uint32_t i = 0; i < frames->depth; i++)
    if (strcmp(frames->names[i], name) == 0)
      return true;
  return false;
}

static void assert_saved_with_names(void) {
  outcome events = run(DSCTL " trace events %s/*.nettrace --event Alarm --stacks", directory);
  assert_exit(events, 0);
  assert_contains(events.out, CULPRIT);
}

static ds_status report_stacks(void *unused) {
  (void)unused;
  ds_stack_report *report;
  ds_status status = ds_stack_report_collect(client, &report, &call, &last_error);
  assert_int_equal(report != NULL, status == DS_OK);
  if (report) {
    assert_true(has_frame(&ds_stack_report_at(report, 0)->stack,
                          "Incident!Incident.Main(class System.String[])"));
    assert_non_null(ds_stack_report_at(report, 0)->name);
  }
  ds_stack_report_free(report);
  return end_run(status);
}

TEST(a_stack_report) {
  fail_against_a_runtime(report_stacks, NULL);
}

static ds_flow stop_at_alarm(void *unused, const ds_event *event) {
  (void)unused;
  return strcmp(event->kind->name, "Alarm") == 0 ? DS_STOP : DS_CONTINUE;
}

static ds_flow name_alarm(void *unused, const ds_event *event) {
  ds_frames frames;
  if (stop_at_alarm(unused, event) == DS_CONTINUE)
    return DS_CONTINUE;
  seen.out_of_memory |= ds_names_resolve(seen.names, event->stack, &frames, NULL) != DS_OK;
  seen.named |= has_frame(&frames, CULPRIT);
  return DS_STOP;
}

static ds_status trace_with_names(void *unused) {
  (void)unused;
  ds_session_options session = {
      .size = sizeof session, .providers = "Incident", .path = path, .on_event = name_alarm};
  ds_status status = ds_names_new(&seen.names, &last_error);
  if (status == DS_OK)
    status = ds_trace_with_names(client, seen.names, &session, NULL, &call, &last_error);
  assert_true(status != DS_OK || seen.named || seen.out_of_memory);
  ds_names_free(seen.names);
  return end_run(status);
}

TEST(a_trace_with_names) {
  fail_against_a_runtime(trace_with_names, NULL);
}

static ds_status roll(void *unused) {
  (void)unused;
  ds_session_options session = {
      .size = sizeof session, .providers = "Incident", .path = path, .on_event = stop_at_alarm};
  ds_status status = ds_trace_rolling(client, &session, NULL, NULL, &call, &last_error);
  stop_failing_allocations();
  if (status == DS_OK)
    assert_saved_with_names();
  return end_run(status);
}

TEST(rolling_files) {
  fail_against_a_runtime(roll, NULL);
}

static void check_firing(void *unused, const ds_firing *firing) {
  (void)unused;
  for (const ds_saved_file *file = firing->files; file < firing->files + firing->file_count;
       file++) {
    seen.out_of_memory |= file->outcome.status == DS_ERROR_MEMORY;
    seen.files |= file->outcome.status == DS_OK && file_exists(file->path) ? file->what : 0;
  }
}

typedef struct watching {
  ds_trigger trigger;
  uint32_t save;
  ds_rundown rundown;
} watching;

static void fire(void *unused, const ds_session_stats *stats) {
  (void)unused;
  (void)stats;
  ds_watch_fire(seen.op, "a reason", NULL);
}

static ds_status watch(void *user) {
  const watching *plan = user;
  ds_session_options session = {.size = sizeof session,
                                .providers = "Incident",
                                .rundown = plan->rundown,
                                .on_progress = plan->save == DS_SAVE_STACK ? fire : NULL};
  ds_watch_options options = {sizeof options,           1,
                              &plan->trigger,           directory,
                              .save = plan->save,       .dump_type = DS_DUMP_TRIAGE,
                              .on_firing = check_firing};
  ds_status status = ds_watch(client, &session, &options, NULL, &call, &last_error);
  stop_failing_allocations();
  assert_true(status != DS_OK || seen.files == plan->save);
  if (seen.files & DS_SAVE_TRACE)
    assert_saved_with_names();
  /* A watch outlasts a file that it could not save. */
  return end_run(status == DS_ERROR_INCOMPLETE && seen.out_of_memory ? DS_ERROR_MEMORY : status);
}

TEST(a_watch_that_saves_its_trace) {
  fail_against_a_runtime(watch, &(watching){{DS_TRIGGER_EVENT, "Incident/Alarm"}, DS_SAVE_TRACE});
}

TEST(a_watch_that_is_fired_and_saves_stacks) {
  fail_against_a_runtime(watch, &(watching){{DS_TRIGGER_EXIT}, DS_SAVE_STACK, DS_RUNDOWN_OFF});
}

TEST(a_watch_on_a_counter_that_saves_a_dump) {
  fail_against_a_runtime(
      watch, &(watching){{DS_TRIGGER_COUNTER, "Incident[depth]<1"}, DS_SAVE_DUMP, DS_RUNDOWN_OFF});
}

TEST(a_watch_that_saves_a_heap_snapshot) {
  fail_against_a_runtime(
      watch, &(watching){{DS_TRIGGER_EVENT, "Incident/Alarm"}, DS_SAVE_GCDUMP, DS_RUNDOWN_OFF});
}

static ds_status snapshot(void *unused) {
  (void)unused;
  ds_heap *heap;
  ds_heap_options options = {.size = sizeof options, .path = path};
  ds_status status = ds_heap_collect(client, &options, &heap, &call, &last_error);
  stop_failing_allocations();
  assert_int_equal(heap != NULL, status == DS_OK);
  assert_int_equal(file_exists(path), status == DS_OK);
  if (heap)
    assert_string_equal(jq(run(DSCTL " gcdump report %s --json", path).out,
                           ".types[] | select(.name == \"Source\") | .count"),
                        "1");
  ds_heap_free(heap);
  return end_run(status);
}

TEST(a_heap_snapshot_with_its_graph) {
  fail_against_a_runtime(snapshot, NULL);
}

int main(void) {
  struct CMUnitTest tests[] = {cmocka_unit_test(a_stack_report),
                               cmocka_unit_test(a_trace_with_names),
                               cmocka_unit_test(rolling_files),
                               cmocka_unit_test(a_watch_that_saves_its_trace),
                               cmocka_unit_test(a_watch_that_is_fired_and_saves_stacks),
                               cmocka_unit_test(a_watch_on_a_counter_that_saves_a_dump),
                               cmocka_unit_test(a_watch_that_saves_a_heap_snapshot),
                               cmocka_unit_test(a_heap_snapshot_with_its_graph)};
  int failures = run_on_runtimes(tests, NEWEST, NEWEST);
  ds_client_free(client);
  return failures;
}
