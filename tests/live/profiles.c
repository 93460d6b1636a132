/* Profiles, who-did-it reports and stack reports of real programs, through dsctl. */
#include "tests/support/live/live.h"

#include <math.h>
#include <signal.h>
#include <sys/stat.h>

#define MARKUP "</script><img src=x onerror=alert(1)>"

static child *target;
static const char *trace;

static void start(void) {
  target = start_target("Culprits", "", "");
  trace = scratch("culprits.nettrace");
  remove(trace);
}

static void order(const char *work) {
  assert_string_equal(ask(target, work), "done");
}

/* The first bytes come once the session has begun. */
static child *begin_recording(const char *flags) {
  child *recorder = spawn("exec " DSCTL " trace collect -p %d -o %s %s", target->pid, trace, flags);
  struct stat file;
  wait_until(stat(trace, &file) == 0 && file.st_size > 0);
  return recorder;
}

static void end_recording(child *recorder) {
  kill(recorder->pid, SIGINT);
  assert_int_equal(wait_for_exit(recorder), 0);
}

static const char *report(const char *arguments, const char *filter) {
  outcome result = run(DSCTL " trace report %s %s --json", trace, arguments);
  assert_exit(result, 0);
  return jq(result.out, filter);
}

/* The groups that have the method in their stack, as NAME=COUNT. */
static const char *blamed(const char *name, const char *method) {
  return report(name, text("map(select(any(.stack[]; startswith(\"Culprits!Culprits.%s(\")))) | "
                           "map(\"\\(.name)=\\(.count)\") | sort | join(\" \")",
                           method));
}

/* Records until the file has that many samples, however slow the machine. */
static void sample(const char *flags, long samples) {
  static const char count[] = "[.kinds[]? | select(.name == \"Thread/Sample\").count] | add";
  child *recorder = begin_recording(flags);
  wait_until(strtol(jq(run(DSCTL " trace stats %s --json", trace).out, count), NULL, 10) >=
             samples);
  end_recording(recorder);
}

TEST(each_report_names_its_culprit_with_the_right_count) {
  start();
  child *recorder = begin_recording("--profile threads,exceptions,alloc,contention,loads");
  order("threads 7");
  order("throw 23");
  order("alloc 31");
  order("contend 5");
  order("load");
  end_recording(recorder);

  assert_string_equal(blamed("threads", "StartThreads"), "Thread=7");
  assert_string_equal(blamed("exceptions", "Throw"), "System.TimeZoneNotFoundException=23");
  assert_string_equal(report("exceptions", ".[0].stack[0]"), "Culprits!Culprits.Throw(int32)");
  assert_string_equal(blamed("alloc", "Allocate"), "System.Guid[]=31");
  assert_string_equal(report("alloc", ".[0].bytes / 1048576 | round"), "31");
  assert_string_equal(blamed("contention", "WaitForGate"), "Lock=5");
  assert_string_equal(report("contention", "map(.time_ms) | add >= 25"), "true");
  assert_contains(blamed("loads", "Load"), "System.Web.HttpUtility=1");
  if (runtime_major >= 5) {
    assert_contains(blamed("loads", "Load"), "Absent (not found)=1");
    assert_string_equal(report("loads", "all(.time_ms > 0)"), "true");
  }
  assert_contains(run(DSCTL " trace report %s Exceptions", trace).out,
                  "23 x System.TimeZoneNotFoundException\n    Culprits!Culprits.Throw(int32)\n");
}

TEST(each_collection_profile_is_enough_for_its_report) {
  static const char *const cases[][4] = {{"threads", "threads 2", "StartThreads", "=2"},
                                         {"exceptions", "throw 2", "Throw", "=2"},
                                         {"alloc", "alloc 2", "Allocate", "=2"},
                                         {"contention", "contend 2", "WaitForGate", "=2"},
                                         {"loads", "load", "Load", "HttpUtility=1"}};
  start();
  for (size_t i = 0; i < DS__COUNT(cases); i++) {
    remove(trace);
    child *recorder = begin_recording(text("--profile %s", cases[i][0]));
    order(cases[i][1]);
    end_recording(recorder);
    assert_contains(blamed(cases[i][0], cases[i][2]), cases[i][3]);
  }
  outcome other = run(DSCTL " trace report %s contention", trace);
  assert_exit(other, 0);
  assert_contains(other.err, "--profile contention");
  other = run(DSCTL " trace report %s topN", trace);
  assert_exit(other, 1);
  assert_contains(other.err, "no samples");
}

TEST(methods_that_take_each_others_place_keep_their_names) {
  start();
  child *recorder = begin_recording("--profile exceptions");
  order("recycle 20");
  end_recording(recorder);
  assert_string_equal(
      report("exceptions",
             "map(.stack[1] | capture(\"Made(?<n>[0-9]+)\").n | tonumber) | sort == [range(20)]"),
      "true");
  /* The premise: the runtime did use addresses again. */
  outcome unloads = run(DSCTL " trace events %s --event Method/UnloadVerbose --json", trace);
  assert_string_equal(
      jq(unloads.out, "[., inputs | .fields.MethodStartAddress] | (unique | length) < length"),
      "true");
}

TEST(one_spinner_dominates_twenty_sleepers_only_when_running) {
  start();
  /* On .NET 9 a call that blocks in the program's own P/Invoke cannot be told from a loop. */
  order(runtime_major == 9 ? "sleepers 20" : "sleepers 16");
  order(runtime_major == 9 ? "blockers 0" : "blockers 4");
  order("spin");
  sample("--profile dotnet-sampled-thread-time", 4000);
  const char *spin = ".[] | select(.method | contains(\"Culprits.Spin\")) | .exclusive_percent";
  assert_in_range(strtol(report("topN -n 20", spin), NULL, 10), 3, 5);
  assert_in_range(strtol(report("topN --view running", spin), NULL, 10), 90, 100);
  assert_contains(run(DSCTL " trace report %s topN", trace).out, "Wall time");
}

TEST(top_methods_agree_with_dotnet_trace) {
  const char *peer = peer_tool("dotnet-trace");
  start();
  order("sleepers 4");
  order("spin");
  sample("--profile dotnet-sampled-thread-time", 2000);
  static const char *const methods[] = {"Culprits.Spin(", "Thread.Sleep(", "Culprits.Sleep("};
  outcome theirs = run("%s report %s topN -n 50", peer, trace);
  assert_exit(theirs, 0);
  for (size_t i = 0; i < DS__COUNT(methods); i++) {
    assert_contains(theirs.out, methods[i]);
    char *row = strchr(strstr(theirs.out, methods[i]), ')') + 1;
    const char *filter = text(".[] | select(.method | contains(\"%s\"))", methods[i]);
    double inclusive = strtod(report("topN -n 50", text("%s.inclusive_percent", filter)), NULL);
    double exclusive = strtod(report("topN -n 50", text("%s.exclusive_percent", filter)), NULL);
    assert_true(fabs(strtod(row, &row) - inclusive) < 1);
    assert_true(fabs(strtod(row + 1, NULL) - exclusive) < 1);
  }
}

static const char *convert(const char *format, const char *extension) {
  assert_exit(run(DSCTL " trace convert %s --format %s", trace, format), 0);
  return read_file(scratch(text("culprits%s", extension)), NULL);
}

TEST(every_format_is_well_formed_and_keeps_markup_as_text) {
  start();
  order("spin-as " MARKUP);
  sample("--format Speedscope", 20);
  const char *speedscope = read_file(scratch("culprits.speedscope.json"), NULL);
  assert_contains(jq(speedscope, ".shared.frames[].name"), MARKUP);
  assert_string_equal(
      jq(speedscope,
         "(.shared.frames | length) as $n | .profiles | length > 1 and all("
         "(.samples | length) == (.weights | length) and (.samples | flatten | max) < $n"
         " and ((.weights | add) - .endValue | fabs) < 0.001)"),
      "true");
  assert_string_equal(convert("speedscope", ".speedscope.json"), speedscope);
  assert_string_equal(jq(convert("chromium", ".chromium.json"),
                         ".traceEvents | map(select(.ph != \"M\")) | group_by(.tid) | all(map(.ts) "
                         "== (map(.ts) | sort) "
                         "and reduce .[] as $e ([]; if $e.ph == \"B\" then . + [$e.name] "
                         "elif .[-1] == $e.name then .[:-1] else error end) == [])"),
                      "true");
  assert_contains(convert("folded", ".folded"), MARKUP);
  assert_memory_equal(convert("pprof", ".pb.gz"), "\x1f\x8b", 2);
  const char *page = convert("flamegraph", ".html");
  assert_contains(page, "img src=x");
  assert_null(strstr(page, "<img"));

  assert_exit(run(DSCTL " trace convert %s", trace), 2);
  assert_exit(run("ln -s %s %s.html && " DSCTL " trace convert %s --format flamegraph -o %s.html",
                  trace, trace, trace, trace),
              2);
  outcome cut = run("head -c -2000 %s | " DSCTL " trace convert - --format folded", trace);
  assert_exit(cut, 3);
  assert_contains(cut.out, ";");
}

TEST(a_trace_without_rundown_says_so) {
  start();
  sample("--rundown false", 5);
  outcome result = run(DSCTL " trace report %s topN", trace);
  assert_exit(result, 0);
  assert_contains(result.out, "?!?");
  assert_contains(result.err, "no rundown");
}

TEST(a_stack_report_has_every_thread_and_marks_a_cut) {
  start();
  order("sleepers 12");
  order("deep 150");
  order("spin");
  outcome result = run(DSCTL " stack report -p %d --json", target->pid);
  assert_exit(result, 0);
  assert_string_equal(
      jq(result.out, "map(select(any(.stack[]; contains(\"Culprits.Sleep\")))) | length"), "13");
  assert_string_equal(jq(result.out, "map(select(.truncated).stack | length)"), "[100]");
  /* .NET Core 3.1 does not tell the system a thread's name. */
  if (runtime_major >= 5)
    assert_contains(jq(result.out, ".[] | select(.name == \"spinner\").stack[0]"),
                    "Culprits.Spin(");
  assert_contains(jq(result.out, text(".[] | select(.thread == %d).stack[-1]", target->pid)),
                  "Culprits.Main(");
  result = run(DSCTL " stack report -p %d", target->pid);
  assert_contains(result.out, text("Thread (0x%X): %d", target->pid, target->pid));
  assert_contains(result.out, "[truncated");
}

TEST(a_saturated_target_gives_its_stacks_and_a_frozen_one_a_failure) {
  start();
  for (int i = 0; i < 8; i++)
    order("spin");
  for (int i = 0; i < 3; i++)
    assert_string_equal(jq(run(DSCTL " stack report -p %d --json", target->pid).out,
                           "map(select(.name == \"spinner\")) | length"),
                        "8");
  freeze(target->pid);
  outcome result = run(DSCTL " stack report -p %d --timeout 200ms", target->pid);
  assert_exit(result, 1);
  assert_string_equal(result.out, "");
}

TEST(a_suspended_target_is_refused_and_left_unharmed) {
  target = spawn("DOTNET_DefaultDiagnosticPortSuspend=1 exec %s", target_command("Culprits"));
  wait_until(run(DSCTL " info -p %d", target->pid).exit_code == 0);
  outcome result = run(DSCTL " stack report -p %d", target->pid);
  assert_exit(result, 1);
  assert_contains(result.err, "suspended");
  assert_exit(
      run(DSCTL " trace collect -p %d --duration 200ms -o %s", target->pid, scratch("resumed")), 0);
  assert_true(is_running(target));
}

int main(void) {
  struct CMUnitTest on_all[] = {
      cmocka_unit_test(each_report_names_its_culprit_with_the_right_count),
      cmocka_unit_test(a_stack_report_has_every_thread_and_marks_a_cut),
  };
  /* The sampler tags threads in one way up to .NET 8, and in two others after it. */
  struct CMUnitTest on_recent[] = {
      cmocka_unit_test(one_spinner_dominates_twenty_sleepers_only_when_running),
  };
  struct CMUnitTest on_newest[] = {
      cmocka_unit_test(methods_that_take_each_others_place_keep_their_names),
      cmocka_unit_test(each_collection_profile_is_enough_for_its_report),
      cmocka_unit_test(top_methods_agree_with_dotnet_trace),
      cmocka_unit_test(every_format_is_well_formed_and_keeps_markup_as_text),
      cmocka_unit_test(a_suspended_target_is_refused_and_left_unharmed),
      cmocka_unit_test(a_trace_without_rundown_says_so),
      cmocka_unit_test(a_saturated_target_gives_its_stacks_and_a_frozen_one_a_failure),
  };
  return run_on_runtimes(on_all, OLDEST, NEWEST) + run_on_runtimes(on_recent, 8, NEWEST) +
         run_on_runtimes(on_newest, NEWEST, NEWEST);
}
