/* dsctl trace collect and the example programs: files, signals and readers that go away. */
#include "tests/support/live/live.h"

#include <dsclient/dsclient.h>

#include <signal.h>
#include <sys/stat.h>

static child *target;

static child *start_collecting(const char *arguments) {
  child *tool =
      spawn("exec " DSCTL " trace collect -p %d --providers Subject::5 %s </dev/null 2>&1",
            target->pid, arguments);
  wait_until(strcmp(ask(target, "enabled"), "on") == 0);
  return tool;
}

static void assert_no_session_left(void) {
  wait_until(strcmp(ask(target, "enabled"), "off") == 0);
}

static ds_trace_info read_trace(const char *path, ds_status expected) {
  ds_trace_info info = {.size = sizeof info};
  assert_status(ds_trace_read(path, NULL, &info, &last_error), expected);
  return info;
}

TEST(microsofts_tool_converts_the_default_trace) {
  const char *tool = peer_tool("dotnet-trace");
  target = start_target("Subject", "", "");
  const char *directory = scratch(text("default-%d", runtime_major));
  assert_exit(run("mkdir %s && cd %s && " DSCTL " trace collect -p %d --duration 00:00:00.3",
                  directory, directory, target->pid),
              0);
  assert_exit(run("%s convert %s/Subject_*.nettrace --format speedscope -o %s/out", tool, directory,
                  directory),
              0);
  assert_contains(read_file(text("%s/out.speedscope.json", directory), NULL), "Subject.Main()");
}

TEST(a_signal_ends_the_trace_whole) {
  target = start_target("Subject", "", "");
  const int signals[] = {SIGINT, SIGTERM};
  const char *path = scratch("signal.nettrace.GZ");
  for (size_t i = 0; i < DS__COUNT(signals); i++) {
    child *tool = start_collecting(text("-o %s --json", path));
    ask(target, "emit 10");
    kill(tool->pid, signals[i]);
    assert_string_equal(jq(read_line(tool), "[.complete, .has_rundown, .lost]"), "[true,true,0]");
    assert_int_equal(wait_for_exit(tool), 0);
    assert_true(read_trace(path, DS_OK).has_rundown);
    assert_string_equal(run("gzip -t %s && stat -c %%a %s", path, path).out, "600\n");
  }
}

TEST(a_second_signal_keeps_what_has_arrived) {
  target = start_target("Subject", "", "");
  const char *path = scratch("aborted");
  child *tool = start_collecting(text("-o %s", path));
  ask(target, "emit 10");
  wait_until(strtol(run("stat -c %%s %s", path).out, NULL, 10) > 500);
  freeze(target->pid);
  wait_until(kill(tool->pid, SIGINT) != 0 || !is_running(tool));
  assert_int_equal(wait_for_exit(tool), 3);
  assert_contains(text("%s %s", read_line(tool), read_line(tool)), "no rundown");
  read_trace(path, DS_ERROR_TRUNCATED);
  kill(target->pid, SIGCONT);
  assert_no_session_left();
}

TEST(a_killed_target_gives_a_partial_result) {
  target = start_target("Subject", "", "");
  child *tool = start_collecting(text("-o %s", scratch("killed")));
  ask(target, "flood 1");
  wait_until(strtol(run("stat -c %%s %s", scratch("killed")).out, NULL, 10) > 5000);
  kill(target->pid, SIGKILL);
  assert_contains(read_line(tool), "cut short");
  assert_int_equal(wait_for_exit(tool), 3);
}

TEST(a_destination_that_fails_ends_the_session) {
  target = start_target("Subject", "", "");
  ask(target, "flood 2");
  const char *collect = text(DSCTL " trace collect -p %d --providers Subject::5", target->pid);
  write_file(scratch("old"), "precious", 8);
  const struct {
    const char *command;
    const char *cause;
  } cases[] = {{text("%s -o /dev/full", collect), "no space left"},
               {text("%s -o - | head -c 10", collect), "broken pipe"},
               {text("ulimit -f 8; %s -o %s", collect, scratch("old")), "file too large"},
               {text("%s -o %s", collect, scratch("missing/file")), "no such file"}};
  for (size_t i = 0; i < DS__COUNT(cases); i++) {
    outcome result = run("%s", cases[i].command);
    assert_exit(result, 1);
    assert_contains(result.err, cases[i].cause);
    assert_no_session_left();
  }
  assert_string_equal(read_file(scratch("old"), NULL), "precious");

  kill(start_collecting("-o /dev/null")->pid, SIGKILL);
  assert_no_session_left();
}

TEST(a_log_that_is_standard_output_is_not_replaced) {
  target = start_target("Subject", "", "");
  write_file(scratch("log"), "old ", 4);
  assert_exit(run(DSCTL " trace collect -p %d --duration 1ms -o /dev/stdout >>%s", target->pid,
                  scratch("log")),
              0);
  assert_memory_equal(read_file(scratch("log"), NULL), "old Nettrace", 12);
}

TEST(a_stopping_event_ends_the_trace) {
  target = start_target("Subject", "", "");
  child *tool = start_collecting(
      text("-o %s --stopping-event-provider-name subject --stopping-event-event-name Tick "
           "--stopping-event-payload-filter number:7",
           scratch("stopped")));
  ask(target, "emit 7");
  sleep_ms(400);
  assert_true(is_running(tool));
  ask(target, "emit 8");
  assert_int_equal(wait_for_exit(tool), 0);
  assert_true(read_trace(scratch("stopped"), DS_OK).has_rundown);
}

TEST(bad_usage_is_named_before_anything_is_done) {
  static const char *const cases[][2] = {
      {"trace collect -p 1 --providers A:zz", "hexadecimal"},
      {"trace collect -p 1 --profile nope", "gc-verbose"},
      {"trace collect -p 1 --clrevents gc+nope", "\"nope\""},
      {"trace collect -p 1 --duration 01:30", "hh:mm:ss"},
      {"trace collect -p 1 --buffersize 0", "whole number"},
      {"trace collect -p 1 --stopping-event-event-name X", "provider-name"},
      {"trace collect -p", "needs a value"},
      {"info --nope", "no flag --nope"},
      {"info", "one target"},
      {"info -p 1 -n x", "one target"},
      {"info -p $'\\e[2J'", "\\x1b[2J"},
      {"dump analyze x", "not included"},
      {"nope", "no command"}};
  for (size_t i = 0; i < DS__COUNT(cases); i++) {
    outcome result = run(DSCTL " %s", cases[i][0]);
    assert_exit(result, 2);
    assert_contains(result.err, cases[i][1]);
  }
  assert_contains(run(DSCTL " Trace Collect --HELP").out, "--clreventlevel LEVEL");
  assert_contains(jq(run(DSCTL " trace list-profiles --json:True").out, "map(.name)"),
                  "gc-collect");
}

TEST(the_examples_work) {
  const char *examples = BUILD_DIR "/bin/example";
  target = start_target("Subject", "", "2>/dev/null");
  assert_contains(run("%s-info %d", examples, target->pid).out, "assembly   Subject");
  child *trace = spawn("exec %s-trace %d %s", examples, target->pid, scratch("example"));
  wait_until(strtol(run("stat -c %%s %s", scratch("example")).out, NULL, 10) > 0);
  kill(trace->pid, SIGINT);
  assert_contains(read_line(trace), "events, 0 lost");
  assert_int_equal(wait_for_exit(trace), 0);

  const char *app = text("Dump%d", target->pid);
  run("for e in dll runtimeconfig.json; do cp " TARGETS_DIR "/Subject.$e %s.$e; done",
      scratch(app));
  read_line(spawn("exec %s %s.dll 2>&1", runtime_host, scratch(app)));
  assert_exit(run("%s-dump %s %s", examples, app, scratch("example.dmp")), 0);
  assert_true(file_exists(scratch("example.dmp.crashreport.json")));
}

int main(void) {
  struct CMUnitTest everywhere[] = {cmocka_unit_test(microsofts_tool_converts_the_default_trace)};
  struct CMUnitTest newest[] = {
      cmocka_unit_test(a_signal_ends_the_trace_whole),
      cmocka_unit_test(a_second_signal_keeps_what_has_arrived),
      cmocka_unit_test(a_killed_target_gives_a_partial_result),
      cmocka_unit_test(a_destination_that_fails_ends_the_session),
      cmocka_unit_test(a_log_that_is_standard_output_is_not_replaced),
      cmocka_unit_test(a_stopping_event_ends_the_trace),
      cmocka_unit_test(bad_usage_is_named_before_anything_is_done),
      cmocka_unit_test(the_examples_work),
  };
  return run_on_runtimes(everywhere, OLDEST, NEWEST) + run_on_runtimes(newest, NEWEST, NEWEST);
}
