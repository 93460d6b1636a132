/* `dsctl counters`, alone and beside dotnet-counters. */
#include "tests/support/live/live.h"

#include <signal.h>

/* With both kinds of source in one session, most of these hang for good. */
TEST(starting_does_not_deadlock_a_new_process) {
  child *targets[4];
  child *tools[DS__COUNT(targets)];
  for (size_t i = 0; i < DS__COUNT(targets); i++)
    targets[i] = start_target(i % 2 ? "Counters" : "Meters", "", "");
  for (size_t i = 0; i < DS__COUNT(targets); i++)
    tools[i] = spawn("exec " DSCTL " counters monitor -p %d --refresh-interval 0.1 --counters "
                     "'Shop,Plant,System.Runtime[working-set]' 2>/dev/null",
                     targets[i]->pid);
  for (size_t i = 0; i < DS__COUNT(targets); i++)
    while (!strstr(read_line(tools[i]), "working-set"))
      continue;
}

typedef struct comparison {
  child *target;
  child *ours;
  child *theirs;
  const char *flags;
  const char *file; /* After "ours" or "theirs". */
} comparison;

/* Starts a target on each runtime from `oldest` on, as dotnet-counters takes seconds over each. */
static size_t prepare(comparison *all, int oldest, const char *program, const char *counters) {
  const int newest = runtime_major;
  size_t count = 0;
  for (int major = oldest; major <= NEWEST; major++) {
    if (!select_runtime(major))
      continue;
    const char *format = major % 2 ? "csv" : "json";
    child *target = start_target(program, "", "");
    all[count++] = (comparison){
        target, .file = text("%s%d.%s", program, major, format),
        .flags = text("collect -p %d --format %s --counters '%s'", target->pid, format, counters)};
  }
  select_runtime(newest);
  return count;
}

static void start_ours(comparison *self) {
  self->ours =
      spawn("exec " DSCTL " counters %s -o %s%s", self->flags, scratch("ours"), self->file);
}

static void start_theirs(comparison *self) {
  self->theirs = spawn("exec %s %s --duration 00:00:00:03 -o %s%s >/dev/null",
                       peer_tool("dotnet-counters"), self->flags, scratch("theirs"), self->file);
}

static bool is_read(const comparison *self) {
  return strcmp(ask(self->target, "listening"), "yes") == 0;
}

static outcome compare(const comparison *self) {
  return run("python3 " SOURCE_DIR "/tests/live/counter_files.py compare %s%s %s%s",
             scratch("ours"), self->file, scratch("theirs"), self->file);
}

TEST(event_counters_agree_with_dotnet_counters_at_the_same_time) {
  comparison all[NEWEST];
  size_t count =
      prepare(all, OLDEST, "Counters",
              "EventCounters\\Plant[parts-made,weight,turns],EventCounters\\System.Runtime");
  for (comparison *each = all; each < all + count; each++) {
    start_ours(each);
    wait_until(is_read(each));
    start_theirs(each);
  }
  for (comparison *each = all; each < all + count; each++) {
    wait_until((ask(each->target, "make"), !is_running(each->theirs)));
    kill(each->ours->pid, SIGINT);
    assert_int_equal(wait_for_exit(each->ours), 0);
    assert_exit(compare(each), 0);
  }
}

static void use_shop(const comparison *self) {
  ask(self->target, "order");
  ask(self->target, "measure");
}

/* One after the other, as `dotnet-counters collect` shares Meters with nobody. */
TEST(meters_agree_with_the_files_of_dotnet_counters) {
  comparison all[NEWEST];
  size_t count = prepare(all, 6, "Meters", "Shop");
  for (comparison *each = all; each < all + count; each++)
    start_theirs(each);
  for (comparison *each = all; each < all + count; each++) {
    wait_until(is_read(each) || !is_running(each->theirs));
    use_shop(each);
  }
  for (comparison *each = all; each < all + count; each++) {
    assert_int_equal(wait_for_exit(each->theirs), 0);
    wait_until(!is_read(each));
    start_ours(each);
    wait_until(is_read(each));
    use_shop(each);
  }
  for (comparison *each = all; each < all + count; each++) {
    for (double give_up = now() + 20; now() < give_up && compare(each).exit_code != 0;)
      sleep_ms(500);
    assert_exit(compare(each), 0);
  }
}

static child *start_collecting(const child *target, const char *path) {
  child *tool = spawn("exec " DSCTL " counters collect -p %d --counters Odd --refresh-interval 0.1 "
                      "-o %s 2>/dev/null",
                      target->pid, path);
  wait_until(file_exists(path) && strstr(read_file(path, NULL), "tiny"));
  return tool;
}

static void assert_odd_values(const char *path) {
  assert_exit(run("python3 " SOURCE_DIR "/tests/live/counter_files.py odd %s", path), 0);
}

TEST(files_are_valid_however_it_stops) {
  static const struct {
    const char *name;
    int signal;
    int exit_code;
  } ways[] = {{"int.csv", SIGINT, 0},
              {"term.json", SIGTERM, 0},
              {"kill.csv", SIGKILL, 128 + 9},
              {"kill.json", SIGKILL, 128 + 9},
              {"crash.json", 0, 3}};
  child *target = start_target("Meters", "", "comma");
  for (size_t i = 0; i < DS__COUNT(ways); i++) {
    child *tool = start_collecting(target, scratch(ways[i].name));
    kill(ways[i].signal ? tool->pid : target->pid, ways[i].signal ? ways[i].signal : SIGKILL);
    assert_int_equal(wait_for_exit(tool), ways[i].exit_code);
    assert_odd_values(scratch(ways[i].name));
  }
}

TEST(a_failure_to_start_leaves_files_as_they_were) {
  write_file(scratch("old.csv"), "old", 3);
  for (int is_new = 0; is_new < 2; is_new++)
    assert_exit(run(DSCTL " counters collect --diagnostic-port %s,connect -o %s",
                    scratch("nothing"), scratch(is_new ? "new" : "old")),
                1);
  assert_string_equal(read_file(scratch("old.csv"), NULL), "old");
  assert_false(file_exists(scratch("new.csv")));
  assert_exit(run(DSCTL " counters monitor -p 1 --counters 'A[x'"), 2);
  assert_exit(run(DSCTL " counters monitor -p 1 --refresh-interval 0"), 2);
}

TEST(monitor_prints_lines_into_a_pipe) {
  const char *command = text(DSCTL " counters monitor --refresh-interval 100ms --counters "
                                   "'Shop[temperature]' -p %d",
                             start_target("Meters", "", "")->pid);
  assert_contains(read_line(spawn("exec %s", command)), "Z Shop temperature value=21.5 unit=Cel");
  assert_string_equal(jq(read_line(spawn("exec %s --json", command)), "[.name, .kind, .value]"),
                      "[\"temperature\",\"gauge\",21.5]");
}

TEST(monitor_sees_a_launched_command_from_its_start) {
  child *tool = spawn("exec " DSCTL " counters monitor --refresh-interval 0.1 --counters "
                      "'Plant[pressure]' -- %s 2>&1",
                      target_command("Counters"));
  while (!strstr(read_line(tool), "pressure[line=a:1] value=42.5"))
    continue;
}

static const char *tmux(const char *command) {
  return run("LANG=C.UTF-8 tmux -S %s -f /dev/null %s", scratch("tmux"), command).out;
}

static bool shows(const char *part) {
  return strstr(tmux("capture-pane -p"), part) != NULL;
}

/* In the foreground, so that it ends with the test. */
static void start_tmux(void) {
  if (run("command -v tmux").exit_code != 0)
    skip_for_lack_of("tmux");
  remove(scratch("tmux"));
  spawn("LANG=C.UTF-8 exec tmux -S %s -f /dev/null -D", scratch("tmux"));
  wait_until(file_exists(scratch("tmux")));
}

TEST(meters_are_shared_with_dotnet_counters_monitor) {
  const char *peer = peer_tool("dotnet-counters");
  start_tmux();
  child *target = start_target("Meters", "", "");
  child *ours = spawn("exec " DSCTL " counters monitor -p %d --counters Shop >%s", target->pid,
                      scratch("lines"));
  wait_until(strcmp(ask(target, "listening"), "yes") == 0);
  ask(target, "order");
  tmux(text("new-session -d -x 100 -y 30 '%s monitor -p %d --counters Shop'", peer, target->pid));
  wait_until(shows(" 21.5\n") && shows(" 1,000\n") && shows(" -7\n"));
  kill(ours->pid, SIGINT);
  assert_int_equal(wait_for_exit(ours), 0);
  const char *lines = read_file(scratch("lines"), NULL);
  assert_true(strstr(lines, "temperature value=21.5 ") && strstr(lines, "sent value=1000 ") &&
              strstr(lines, "queue value=-7 "));
}

TEST(the_table_follows_the_terminal_and_restores_it) {
  start_tmux();
  child *target = start_target("Meters", "", "");
  tmux(text("new-session -d -x 120 -y 30 'echo before; was=$(stty -g); " DSCTL
            " counters monitor -p %d --counters Odd,Shop --refresh-interval 0.1; "
            "echo exit $?; [ $was = $(stty -g) ] && echo restored; cat'",
            target->pid));
  wait_until(shows("21.5") && shows("\xE2\x96\x81\xE2\x96\x81"));
  assert_true(shows("Per second") && shows("\\x1b[31m") && !shows("before"));
  tmux("resize-window -x 40 -y 6");
  wait_until(shows("Running.") && !shows("History") && !shows("21.5"));
  tmux("send-keys NPage NPage NPage NPage NPage NPage");
  wait_until(shows("21.5"));
  tmux("send-keys q");
  wait_until(shows("restored"));
  assert_true(shows("before") && shows("exit 0") && !shows("21.5"));
  assert_string_equal(tmux("display -p '#{cursor_flag}#{wrap_flag}#{alternate_on}'"), "110\n");
}

int main(void) {
  struct CMUnitTest tests[] = {
      cmocka_unit_test(starting_does_not_deadlock_a_new_process),
      cmocka_unit_test(event_counters_agree_with_dotnet_counters_at_the_same_time),
      cmocka_unit_test(meters_agree_with_the_files_of_dotnet_counters),
      cmocka_unit_test(files_are_valid_however_it_stops),
      cmocka_unit_test(a_failure_to_start_leaves_files_as_they_were),
      cmocka_unit_test(monitor_prints_lines_into_a_pipe),
      cmocka_unit_test(monitor_sees_a_launched_command_from_its_start),
      cmocka_unit_test(meters_are_shared_with_dotnet_counters_monitor),
      cmocka_unit_test(the_table_follows_the_terminal_and_restores_it)};
  return run_on_runtimes(tests, NEWEST, NEWEST);
}
