/* Commands that the library and dsctl start. */
#include "tests/support/allocation.h"
#include "tests/support/live/live.h"

#include <dsclient/commands.h>
#include <dsclient/launch.h>
#include <dsclient/uv.h>

#include <signal.h>
#include <unistd.h>
#include <uv.h>

#define COLLECT DSCTL " trace collect --providers Family,Subject"

static int pid_in(const char *line) {
  assert_non_null(strchr(line, ' '));
  return (int)strtol(strchr(line, ' '), NULL, 10);
}

/* The argument of the one event that Family writes, from a whole trace. */
static const char *first_event(const char *path) {
  outcome events = run(DSCTL " trace events %s --json", path);
  assert_exit(events, 0);
  return jq(events.out, "select(.provider == \"Family\" and .id == 1) | .fields.children");
}

static bool port_is_gone(void) {
  return run("ls %s | grep -q '^dsclient-'", scratch("")).exit_code != 0;
}

TEST(the_first_event_is_traced_and_children_finish) {
  outcome result = run(COLLECT " -o %s -- %s 3 7", scratch("a.nettrace"), target_command("Family"));
  assert_exit(result, 7);
  assert_contains(result.out, "all done");
  assert_string_equal(first_event(scratch("a.nettrace")), "3");
  assert_true(port_is_gone());
}

TEST(each_child_gets_its_own_trace) {
  const char *stem = scratch(text("f%d", runtime_major));
  outcome result = run(COLLECT " --follow-children --json -o %s.nettrace -- %s 3 0", stem,
                       target_command("Family"));
  assert_exit(result, 0);
  assert_string_equal(jq(result.out, ".complete"), "true\ntrue\ntrue\ntrue");
  assert_string_equal(first_event(text("%s.nettrace", stem)), "3");
  const char *line = strstr(result.err, "hello");
  for (int i = 0; i < 3; i++) {
    assert_non_null(line = strstr(line + 1, "hello"));
    assert_string_equal(first_event(text("%s.%d.nettrace", stem, pid_in(line))), "0");
  }
}

/* Following children keeps the variable in place, as a shell or .NET 5 would. */
TEST(children_start_after_dsctl_has_been_killed) {
  const char *go = scratch(text("go%d", runtime_major));
  child *tool = spawn("exec " COLLECT " --follow-children -o %s -- %s 3 0 %s",
                      scratch("k.nettrace"), target_command("Family"), go);
  assert_contains(read_line(tool), "hello");
  kill(tool->pid, SIGKILL);
  wait_for_exit(tool);
  write_file(go, "", 0);
  for (int i = 0; i < 3; i++)
    assert_contains(read_line(tool), "hello");
  assert_string_equal(read_line(tool), "all done");
  wait_until(port_is_gone());
}

TEST(a_shells_later_runtimes_start_after_dsctl_has_exited) {
  const char *family = target_command("Family");
  child *tool = spawn("exec " COLLECT " -o %s -- sh -c \"%s 0 0; (until [ -e %s ]; do sleep 0.01; "
                      "done; %s 1 0) & exit 4\"",
                      scratch("s.nettrace"), family, scratch("late"), family);
  assert_int_equal(wait_for_exit(tool), 4);
  write_file(scratch("late"), "", 0);
  while (strcmp(read_line(tool), "all done") != 0)
    continue;
  wait_until(port_is_gone());
}

TEST(the_users_own_ports_and_streams_are_kept) {
  child *tool = spawn("DOTNET_DiagnosticPorts=%s,nosuspend exec " DSCTL " env set A=b -- %s",
                      scratch("own"), target_command("Subject"));
  int pid = pid_in(read_line(tool));
  assert_string_equal(ask(tool, "getenv A"), "b");
  assert_string_equal(ask(tool, "getenv DOTNET_DiagnosticPorts"),
                      text("%s,nosuspend", scratch("own")));
  outcome info = run(DSCTL " info --json --diagnostic-port %s", scratch("own"));
  assert_string_equal(jq(info.out, ".pid"), text("%d", pid));
  send_line(tool, "exit 42");
  assert_int_equal(wait_for_exit(tool), 42);
}

TEST(a_signal_ends_the_trace_and_then_reaches_the_command) {
  const int signals[] = {SIGTERM, SIGINT};
  for (size_t i = 0; i < DS__COUNT(signals); i++) {
    child *tool =
        spawn("exec " COLLECT " -o %s -- %s", scratch("t.nettrace"), target_command("Subject"));
    assert_contains(read_line(tool), "ready");
    kill(tool->pid, signals[i]);
    assert_int_equal(wait_for_exit(tool), 128 + signals[i]);
    assert_exit(run(DSCTL " trace stats %s", scratch("t.nettrace")), 0);
  }
}

TEST(ctrl_c_at_a_terminal_leaves_a_whole_trace) {
  const char *path = scratch("terminal.nettrace");
  child *terminal =
      spawn("SHELL=/bin/sh exec script -qec \"exec " COLLECT " -o %s -- %s\" /dev/null", path,
            target_command("Subject"));
  while (!strstr(read_line(terminal), "ready"))
    continue;
  send_line(terminal, "ping");
  while (!strstr(read_line(terminal), "alive"))
    continue;
  send_line(terminal, "\003");
  assert_int_equal(wait_for_exit(terminal), 128 + SIGINT);
  assert_exit(run(DSCTL " trace stats %s", path), 0);
}

TEST(signals_reach_a_command_that_outlasts_the_work) {
  child *tool = spawn("exec " DSCTL " resume -- bash -c \"trap 'echo got' USR1 TERM; %s 0 0; echo "
                      "waiting; until read; do :; done; exit 9\"",
                      target_command("Family"));
  assert_contains(read_line(tool), "hello");
  assert_string_equal(read_line(tool), "waiting");
  kill(tool->pid, SIGUSR1);
  assert_string_equal(read_line(tool), "got");
  kill(tool->pid, SIGTERM);
  assert_string_equal(read_line(tool), "got");
  send_line(tool, "");
  assert_int_equal(wait_for_exit(tool), 9);
}

TEST(nohup_covers_the_command_too) {
  child *tool =
      spawn("exec nohup " COLLECT " -o %s -- %s", scratch("n.nettrace"), target_command("Subject"));
  assert_contains(read_line(tool), "ready");
  kill(-tool->pid, SIGHUP);
  assert_contains(ask(tool, "ping"), "alive");
  send_line(tool, "exit 5");
  assert_int_equal(wait_for_exit(tool), 5);

  outcome result = run("trap '' HUP PIPE USR1; " DSCTL " resume -- grep SigIgn /proc/self/status");
  assert_string_equal(result.out, "SigIgn:\t0000000000000001\n");
}

TEST(the_duration_ends_the_command_and_its_output_stays_out_of_the_trace) {
  outcome result = run(COLLECT " --duration 300ms --show-child-io -o - -- %s 0 5 %s >%s",
                       target_command("Family"), scratch("never"), scratch("d.nettrace"));
  assert_exit(result, 0);
  assert_contains(result.err, "ending the command");
  assert_exit(run(DSCTL " trace stats %s", scratch("d.nettrace")), 0);
}

TEST(a_failure_does_not_leave_the_command_suspended) {
  outcome result = run(COLLECT " -o /nonexistent/a -- %s 1 0", target_command("Family"));
  assert_exit(result, 1);
  assert_contains(result.out, "all done");
  result = run(COLLECT " --timeout 1ms -- sh -c \"sleep 0.1; %s 1 0\"", target_command("Family"));
  assert_exit(result, 1);
  assert_contains(result.out, "all done");
}

TEST(what_cannot_be_launched_is_explained) {
  const char *rows[][2] = {{"-- sh -c 'exit 6'", "ended with code 6 and no runtime"},
                           {"-- no-such-program", "there is no program"},
                           {"-- /etc/passwd", "permission denied"}};
  for (size_t i = 0; i < DS__COUNT(rows); i++) {
    outcome result = run(DSCTL " info %s", rows[i][0]);
    assert_exit(result, 1);
    assert_contains(result.err, rows[i][1]);
  }
  assert_exit(run(DSCTL " info --"), 2);
  assert_exit(run(DSCTL " info -p 1 -- true"), 2);
  assert_exit(run(DSCTL " info --resume-runtime false -- true"), 2);
  assert_exit(run(COLLECT " --follow-children -p 1"), 2);
  assert_exit(run(COLLECT " --follow-children -o - -- true"), 2);
  assert_true(port_is_gone());
}

TEST(the_library_launches_signals_and_waits) {
  const char *arguments[] = {runtime_host, TARGETS_DIR "/Family.dll", "0", "0", "/never", NULL};
  ds_launch *launch;
  ds_client *client;
  int32_t code;
  assert_ok(ds_launch_start(arguments, NULL, &launch, &last_error));
  assert_ok(ds_launch_accept(launch, &client, NULL, &last_error));
  assert_int_equal(ds_client_pid(client), ds_launch_pid(launch));
  ds_client *second;
  assert_status(ds_launch_accept(launch, &second, NULL, &last_error), DS_ERROR_STATE);
  ds_call brief = {.size = sizeof brief, .timeout_ms = 1};
  assert_status(ds_launch_wait(launch, &code, &brief, &last_error), DS_ERROR_TIMEOUT);
  assert_ok(ds_launch_signal(launch, SIGKILL, &last_error));
  assert_ok(ds_launch_wait(launch, &code, NULL, &last_error));
  assert_int_equal(code, 128 + SIGKILL);
  assert_status(ds_resume(client, NULL, &last_error), DS_ERROR_NO_PROCESS);
  ds_launch_free(launch);
  ds_client_free(client);
}

static void note_success(void *user, const ds_error *result) {
  *(bool *)user = result->status == DS_OK;
}

/* The stages end with the runtime dialling, having its variable restored, and being accepted. */
TEST(the_command_runs_at_whatever_stage_the_launch_is_freed) {
  const char *arguments[] = {runtime_host, TARGETS_DIR "/Family.dll", "0", "3", NULL};
  bool accepted = false;
  for (int turns = 0; !accepted; turns++) {
    uv_loop_t uv;
    uv_loop_init(&uv);
    ds_launch_options options = {.size = sizeof options};
    ds_launch *launch;
    ds_client *client;
    ds_call call = {.size = sizeof call, .done = note_success, .user = &accepted};
    assert_ok(ds_loop_from_uv(&uv, &options.loop, &last_error));
    assert_ok(ds_launch_start(arguments, &options, &launch, &last_error));
    assert_ok(ds_launch_accept(launch, &client, &call, &last_error));
    for (int i = 0; i < turns && !accepted; i++)
      uv_run(&uv, UV_RUN_ONCE);
    child started = {.pid = (pid_t)ds_launch_pid(launch)};
    ds_loop_free(options.loop);
    ds_launch_free(launch);
    uv_run(&uv, UV_RUN_DEFAULT);
    ds_client_free(client);
    uv_run(&uv, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&uv), 0);
    assert_int_equal(wait_for_exit(&started), 3);
  }
}

static ds_status launch_true(void *user) {
  (void)user;
  ds_launch *launch;
  int32_t code;
  ds_status status = ds_launch_start((const char *[]){"true", NULL}, NULL, &launch, NULL);
  if (status == DS_OK)
    status = ds_launch_wait(launch, &code, NULL, NULL);
  ds_launch_free(launch);
  return status;
}

TEST(any_allocation_may_fail) {
  assert_ok(launch_true(NULL));
  size_t descriptors = count_descriptors(getpid());
  fail_each_allocation(launch_true, NULL);
  assert_int_equal(count_descriptors(getpid()), descriptors);
  wait_until(port_is_gone());
}

int main(void) {
  struct CMUnitTest on_each[] = {cmocka_unit_test(the_first_event_is_traced_and_children_finish),
                                 cmocka_unit_test(each_child_gets_its_own_trace),
                                 cmocka_unit_test(children_start_after_dsctl_has_been_killed)};
  struct CMUnitTest on_newest[] = {
      cmocka_unit_test(a_shells_later_runtimes_start_after_dsctl_has_exited),
      cmocka_unit_test(the_users_own_ports_and_streams_are_kept),
      cmocka_unit_test(a_signal_ends_the_trace_and_then_reaches_the_command),
      cmocka_unit_test(ctrl_c_at_a_terminal_leaves_a_whole_trace),
      cmocka_unit_test(signals_reach_a_command_that_outlasts_the_work),
      cmocka_unit_test(nohup_covers_the_command_too),
      cmocka_unit_test(the_duration_ends_the_command_and_its_output_stays_out_of_the_trace),
      cmocka_unit_test(a_failure_does_not_leave_the_command_suspended),
      cmocka_unit_test(what_cannot_be_launched_is_explained),
      cmocka_unit_test(the_library_launches_signals_and_waits),
      cmocka_unit_test(the_command_runs_at_whatever_stage_the_launch_is_freed),
      cmocka_unit_test(any_allocation_may_fail)};
  return run_on_runtimes(on_each, 5, NEWEST) + run_on_runtimes(on_newest, NEWEST, NEWEST);
}
