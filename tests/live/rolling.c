/* Rolling files. */
#include "tests/support/live/live.h"

#include <dsclient/events.h>

#include <glob.h>
#include <signal.h>

enum {
  CAP = 256000
};

static child *target;
static const char *directory;

static child *start_rolling(const char *arguments) {
  child *tool = spawn("exec " DSCTL " trace collect -p %d --providers Incident -o %s/app.nettrace "
                      "--max-size 256kB --json %s",
                      target->pid, directory, arguments);
  wait_until(strcmp(ask(target, "enabled"), "on") == 0);
  return tool;
}

static void start(void) {
  static int count;
  target = start_target("Incident", "", "");
  directory = scratch(text("rolling-%d", count++));
  assert_exit(run("mkdir %s", directory), 0);
}

typedef struct numbering {
  int64_t first;
  int64_t next;
  size_t files;
} numbering;

static ds_flow follow_numbers(void *user, const ds_event *event) {
  numbering *seen = user;
  if (strcmp(event->kind->name, "Numbered") != 0)
    return DS_CONTINUE;
  int64_t number = ds_value_int(ds_event_field(event, "number"));
  if (seen->first < 0)
    seen->first = seen->next = number;
  assert_int_equal(number, seen->next++);
  return DS_CONTINUE;
}

static numbering check_files(void) {
  glob_t found;
  assert_int_equal(glob(text("%s/app.*.nettrace", directory), 0, NULL, &found), 0);
  numbering seen = {.first = -1, .files = found.gl_pathc};
  ds_decoder_options options = {.size = sizeof options, .on_event = follow_numbers, .user = &seen};
  for (size_t i = 0; i < found.gl_pathc; i++) {
    ds_trace_info info = {.size = sizeof info};
    assert_ok(ds_trace_read(found.gl_pathv[i], &options, &info, &last_error));
    assert_in_range(info.bytes, i + 1 < found.gl_pathc ? CAP / 2 : 1, CAP);
    assert_int_equal(info.lost, 0);
  }
  globfree(&found);
  return seen;
}

TEST(numbers_run_on_across_files_that_each_open_alone) {
  start();
  child *tool = start_rolling("--max-files 3");
  ask(target, "number 10000");
  kill(tool->pid, SIGINT);
  assert_int_equal(wait_for_exit(tool), 0);
  numbering seen = check_files();
  assert_int_equal(seen.files, 3);
  assert_true(seen.first > 0);
  assert_int_equal(seen.next, 10000);

  /* TraceEvent takes the files one by one. */
  outcome theirs = run("%s Incident %s/* | grep 'Incident.WriteNumbered().*Incident.Main(' | "
                       "cut -d' ' -f2 | cmp - <(seq %d 9999)",
                       peer_tool("Stacks/Stacks"), directory, (int)seen.first);
  assert_exit(theirs, 0);
}

TEST(a_killed_target_leaves_whole_files_with_names) {
  start();
  child *tool = start_rolling("--max-files 100");
  ask(target, "number 5000");
  assert_contains(jq(read_line(tool), ".path"), "app.000001.nettrace");
  kill(target->pid, SIGKILL);
  assert_int_equal(wait_for_exit(tool), 3);
  numbering seen = check_files();
  assert_int_equal(seen.first, 0);
  outcome named = run("for file in %s/*; do " DSCTL " trace events $file --json --stacks || exit; "
                      "done | jq -c 'select(.name == \"Numbered\") | .stack' | grep -vF '?' | "
                      "grep -c WriteNumbered",
                      directory);
  assert_string_equal(named.out, text("%d\n", (int)seen.next));
}

TEST(an_earlier_series_is_left_alone) {
  start();
  write_file(text("%s/app.000041.nettrace", directory), "old", 3);
  child *tool = start_rolling("--max-files 1");
  ask(target, "number 1500");
  send_line(target, "exit 0");
  assert_int_equal(wait_for_exit(tool), 0);
  assert_string_equal(run("cd %s && echo * && cat app.000041.*", directory).out,
                      "app.000041.nettrace app.000043.nettrace\nold");
}

TEST(mistakes_are_named) {
  start();
  const char *command = text(DSCTL " trace collect -p %d", target->pid);
  assert_contains(run("%s -o %s/app --max-size 10", command, directory).err, "at least 256 kB");
  assert_contains(run("%s -o %s/app --max-size big", command, directory).err, "is not a size");
  assert_contains(run("%s -o - --max-files 2", command).err, "need a file name");
  assert_contains(run("%s -o %s/no/app --max-files 2", command, directory).err, "cannot write in");
}

int main(void) {
  struct CMUnitTest tests[] = {cmocka_unit_test(numbers_run_on_across_files_that_each_open_alone),
                               cmocka_unit_test(a_killed_target_leaves_whole_files_with_names),
                               cmocka_unit_test(an_earlier_series_is_left_alone),
                               cmocka_unit_test(mistakes_are_named)};
  return run_on_runtimes(tests, getenv("RUNTIME") ? OLDEST : NEWEST, NEWEST);
}
