/* Each command on each runtime: its effect, or the version that it needs, and a target that lives.
 */
#include "tests/support/live/live.h"

#include <signal.h>

#define PROFILER BUILD_DIR "/lib/libtest_profiler.so"
#define CLSID "11223344-5566-7788-99aa-bbccddeeff00"
#define HOOK TARGETS_DIR "/Hook.dll"

static child *target;

static void start(const char *environment, const char *arguments) {
  target = start_target("Subject", environment, arguments);
}

static void start_suspended(const char *environment) {
  target = spawn("%s DOTNET_DefaultDiagnosticPortSuspend=1 exec %s", environment,
                 target_command("Subject"));
  wait_until(run(DSCTL " info -p %d", target->pid).exit_code == 0);
}

static outcome dsctl(const char *arguments) {
  return run(DSCTL " %s -p %d", arguments, target->pid);
}

static void assert_alive(void) {
  assert_contains(ask(target, "ping"), "alive");
}

static void resume(void) {
  assert_exit(dsctl("resume"), 0);
  /* After five seconds a suspended runtime prints a notice. */
  while (!strstr(read_line(target), "ready"))
    continue;
}

/* Whether the command ran. On a runtime before `since`, checks that it said so instead. */
static bool succeeds_since(int since, outcome result) {
  assert_exit(result, runtime_major < since);
  if (runtime_major < since)
    assert_contains(result.err, text("needs .NET %d", since));
  assert_alive();
  return runtime_major >= since;
}

TEST(info_has_what_the_runtime_knows) {
  start("", "'é 🙂'");
  outcome info = dsctl("info --json");
  if (!succeeds_since(5, info))
    return;
  assert_string_equal(jq(info.out, "[.pid, .os, (.cookie | length)]"),
                      text("[%d,\"Linux\",36]", target->pid));
  assert_contains(jq(info.out, ".command_line"), "Subject.dll é 🙂");
  assert_string_equal(jq(info.out, ".entry_assembly"), runtime_major >= 6 ? "Subject" : "null");
  assert_string_equal(jq(info.out, ".runtime_version // \"5\" | split(\".\")[0]"),
                      text("%d", runtime_major));
  assert_contains(jq(info.out, ".rid"), runtime_major >= 8 ? "linux-" : "null");
}

TEST(a_huge_command_line_does_not_kill_the_target) {
  start("", text("%040000d", 0));
  outcome info = dsctl("info");
  assert_exit(info, 1);
  assert_contains(info.err, runtime_major < 6 ? "needs .NET" : "command line");
  assert_exit(dsctl(text("trace collect --duration 1ms --rundown false -o %s", scratch("t"))), 0);
  assert_alive();
}

TEST(the_environment_is_listed_whole_and_as_text) {
  start(text("BIG=%0100000d ODD=$'a=\\e[2J\\né'", 7), "");
  outcome env = dsctl("env --json");
  if (!succeeds_since(5, env))
    return;
  assert_string_equal(jq(env.out, ".BIG | length"), "100000");
  assert_string_equal(jq(env.out, ".ODD"), "a=\x1b[2J\né");
  assert_contains(dsctl("env").out, "ODD=a=\\x1b[2J\\né\n");
}

TEST(variables_are_set_and_unset) {
  start("", "");
  if (!succeeds_since(6, dsctl("env set 'GREETING=héllo=🙂'")))
    return;
  assert_string_equal(ask(target, "getenv GREETING"), "héllo=🙂");
  assert_exit(dsctl("env set GREETING ''"), 0);
  assert_string_equal(dsctl("env get GREETING --json").out, "{\"GREETING\":\"\"}\n");
  assert_exit(dsctl("env unset GREETING"), 0);
  assert_string_equal(ask(target, "getenv GREETING"), "(unset)");
  assert_exit(dsctl("env unset GREETING"), 0);
  assert_contains(dsctl(text("env set A=%040000d", 0)).err, "65,535");
  assert_alive();
}

TEST(a_suspended_runtime_resumes) {
  if (runtime_major >= 5) {
    start_suspended("");
    resume();
  } else {
    start("", "");
  }
  succeeds_since(5, dsctl("resume"));
}

TEST(perf_maps_are_switched_on_and_off) {
  start(text("DOTNET_PerfMapJitDumpPath=%s", scratch("")), "");
  if (succeeds_since(8, dsctl("perfmap enable --type perfmap"))) {
    assert_false(file_exists(scratch(text("jit-%d.dump", target->pid))));
    ask(target, "emit 1");
  }
  if (!succeeds_since(8, dsctl("perfmap disable")))
    return;
  const char *path = scratch(text("perf-%d.map", target->pid));
  const char *map = read_file(path, NULL);
  assert_contains(map, "Subject::Answer");
  ask(target, "spawn");
  assert_string_equal(read_file(path, NULL), map);
}

TEST(perf_maps_do_not_crash_a_suspended_runtime) {
  if (runtime_major < 8)
    skip();
  start_suspended(text("DOTNET_PerfMapJitDumpPath=%s", scratch("")));
  assert_exit(dsctl("perfmap enable"), runtime_major < 10);
  resume();
  assert_alive();
}

TEST(a_profiler_attaches) {
  const char *log = scratch(text("attach-%d", runtime_major));
  start(text("PROFILER_LOG=%s", log), "");
  assert_contains(dsctl("profiler attach /nowhere.so --clsid " CLSID).err, "0x8007007E");
  /* Tests for suspension with a failed attach of its own. */
  assert_exit(dsctl("profiler startup " PROFILER " --clsid " CLSID), 1);
  assert_exit(dsctl("profiler attach " PROFILER " --clsid {" CLSID "} --data hello"), 0);
  assert_string_equal(read_file(log, NULL), "attached:hello");
  assert_contains(dsctl("profiler attach " PROFILER " --clsid " CLSID).err, "loaded already");
  assert_alive();
}

TEST(a_startup_profiler_loads_on_resume) {
  const char *log = scratch(text("startup-%d", runtime_major));
  const char *command = "profiler startup " PROFILER " --clsid " CLSID;
  if (runtime_major < 6) {
    start("", "");
    succeeds_since(6, dsctl(command));
    return;
  }
  start_suspended(text("PROFILER_LOG=%s", log));
  assert_contains(dsctl("profiler startup /nowhere.so --clsid " CLSID).err, "cannot read");
  assert_exit(dsctl(command), 0);
  resume();
  assert_string_equal(read_file(log, NULL), "startup");
  assert_contains(dsctl(command).err, "not suspended");
  assert_alive();
}

TEST(a_hook_runs_and_a_wrong_one_is_not_sent) {
  start("", "");
  if (runtime_major >= 8) {
    assert_contains(dsctl("hook /nowhere.dll").err, "cannot read");
    assert_contains(dsctl("hook " TARGETS_DIR "/Subject.dll").err, "StartupHook");
    assert_exit(dsctl("hook /etc"), 1);
  }
  outcome hook = run("cd " TARGETS_DIR " && " DSCTL " hook Hook.dll -p %d", target->pid);
  if (!succeeds_since(8, hook))
    return;
  assert_string_equal(ask(target, "getenv HOOKED"), "yes");
  start_suspended("");
  assert_exit(dsctl("hook " HOOK), 0);
  resume();
  assert_string_equal(ask(target, "getenv HOOKED"), "yes");
}

TEST(a_frozen_target_times_out_and_is_left_as_it_was) {
  static const char *const commands[] = {"info",
                                         "env",
                                         "env set LATE=yes",
                                         "env unset TMPDIR",
                                         "resume",
                                         "perfmap enable",
                                         "hook " HOOK,
                                         "profiler attach " PROFILER " --clsid " CLSID,
                                         "dump collect",
                                         "trace collect --providers Subject"};
  child *waiting[DS__COUNT(commands)];
  const char *directory = scratch(text("frozen-%d", runtime_major));
  start("", "");
  freeze(target->pid);
  for (size_t i = 0; i < DS__COUNT(commands); i++)
    waiting[i] = spawn("mkdir -p %s && cd %s && exec " DSCTL " %s -p %d --timeout 300ms 2>&1",
                       directory, directory, commands[i], target->pid);
  for (size_t i = 0; i < DS__COUNT(commands); i++) {
    assert_contains(read_line(waiting[i]), "timed out after 0.3 s waiting for an answer");
    assert_int_equal(wait_for_exit(waiting[i]), 1);
  }
  kill(target->pid, SIGCONT);
  dsctl("info");
  assert_string_equal(ask(target, "getenv LATE"), "(unset)");
  assert_string_equal(ask(target, "enabled"), "off");
  assert_string_equal(run("ls -A %s", directory).out, "");
}

int main(void) {
  struct CMUnitTest tests[] = {
      cmocka_unit_test(info_has_what_the_runtime_knows),
      cmocka_unit_test(a_huge_command_line_does_not_kill_the_target),
      cmocka_unit_test(the_environment_is_listed_whole_and_as_text),
      cmocka_unit_test(variables_are_set_and_unset),
      cmocka_unit_test(a_suspended_runtime_resumes),
      cmocka_unit_test(perf_maps_are_switched_on_and_off),
      cmocka_unit_test(perf_maps_do_not_crash_a_suspended_runtime),
      cmocka_unit_test(a_profiler_attaches),
      cmocka_unit_test(a_startup_profiler_loads_on_resume),
      cmocka_unit_test(a_hook_runs_and_a_wrong_one_is_not_sent),
      cmocka_unit_test(a_frozen_target_times_out_and_is_left_as_it_was),
  };
  return run_on_runtimes(tests, OLDEST, NEWEST);
}
