/* Heap snapshots of a real process whose objects are known. */
#include "lib/os/linux.h"
#include "tests/support/allocation.h"
#include "tests/support/live/live.h"

#include <dsclient/heap.h>
#include <dsclient/providers.h>

#include <signal.h>
#include <unistd.h>

static const char *figures(const char *report, const char *type) {
  return jq(report, text(".types[] | select(.name == \"%s\") | [.count, .bytes]", type));
}

static const char *report_of(const char *source) {
  outcome report = run(DSCTL " gcdump report %s --json", source);
  assert_exit(report, 0);
  assert_string_equal(jq(report.out, ".complete"), "true");
  return report.out;
}

static const char *collect(const child *target, const char *name) {
  assert_exit(run(DSCTL " gcdump collect -p %d -o %s", target->pid, scratch(name)), 0);
  return scratch(name);
}

static const char *commonest_path(const char *file, const char *type) {
  return jq(run(DSCTL " gcdump roots %s %s --json", file, type).out,
            ".paths[0] | \"\\(.count) \\(.path | join(\" \"))\"");
}

static void assert_known_heap(const char *report) {
  assert_string_equal(
      jq(report, ".types[] | select(.name | IN(\"TreeNode\", \"Session[]\", \"Key[,]\", \"Größe\", "
                 "\"Garbage\")) | \"\\(.name) \\(.count) \\(.bytes)\""),
      "TreeNode 12345 395040\nSession[] 3 40152\nKey[,] 1 88\nGröße 1 24");
}

TEST(counts_and_paths_are_true) {
  child *target = start_target("Heap", "", "12345");
  long collections = strtol(ask(target, "collections 2"), NULL, 10);
  const char *file = collect(target, "heap.gcdump");
  /* Older runtimes collect again at the stop. */
  assert_int_equal(strtol(ask(target, "collections 2"), NULL, 10),
                   collections + (runtime_major >= 10 ? 1 : 2));
  const char *report = report_of(file);
  assert_known_heap(report);
  assert_contains(jq(report, ".types[] | select(.name == \"TreeNode\").module"), "Heap.dll");
  assert_known_heap(report_of(text("-p %d", target->pid)));
  assert_string_equal(commonest_path(file, "treenode"),
                      "12345 TreeNode [static var tree] [static vars]");
  assert_string_equal(commonest_path(file, "Attached"),
                      "1 Attached Key [static var key] [static vars]");
  assert_string_equal(commonest_path(file, "Handled"), "1 Handled [strong Handles]");
}

/* With another session on, .NET 8 and later name each type in the first walk alone. */
TEST(a_busy_traced_server_is_walked_again_and_again) {
  child *target = start_target("Heap", "COMPlus_gcServer=1", "12345");
  const char *trace = scratch(text("side-%d.nettrace", runtime_major));
  spawn("exec " DSCTL " trace collect -p %d --profile gc-collect -o %s", target->pid, trace);
  wait_until(file_exists(trace));
  ask(target, "busy");
  for (int i = 0; i < 2; i++)
    assert_known_heap(report_of(text("-p %d", target->pid)));
}

TEST(microsofts_tool_and_ours_read_each_others_files) {
  const char *peer = peer_tool("dotnet-gcdump");
  child *target = start_target("Heap", "", "12345");
  outcome report = run("%s report %s", peer, collect(target, "ours.gcdump"));
  assert_exit(report, 0);
  assert_contains(report.out, "32    12,345  TreeNode  [Heap.dll]");

  /* It waits for the end of the walk until some later event comes. */
  ask(target, "tick");
  const char *theirs = scratch("theirs.gcdump");
  assert_exit(run("%s collect -p %d -o %s", peer, target->pid, theirs), 0);
  assert_known_heap(report_of(theirs));
  assert_contains(commonest_path(theirs, "TreeNode"), "12345 TreeNode [static var TreeNode.tree]");
}

TEST(a_leak_tops_the_diff_and_has_a_root) {
  child *target = start_target("Heap", "", "10");
  const char *before = collect(target, "before.gcdump.gz");
  ask(target, "leak 20000");
  ask(target, "chain 300");
  const char *after = collect(target, "after.gcdump");
  outcome diff = run(DSCTL " gcdump diff %s - --json --top 2 <%s", before, after);
  assert_exit(diff, 0);
  assert_string_equal(jq(diff.out, "[.types[].name]"), "[\"System.Byte[]\",\"Session\"]");
  assert_string_equal(jq(diff.out, ".types[1] | [.count_change, .bytes_change]"), "[20000,480000]");
  assert_contains(run(DSCTL " gcdump diff %s %s", after, before).out, "-20000");
  assert_contains(run(DSCTL " gcdump roots %s Session", after).out,
                  "held by\n  Session[]\n  System.Collections.Generic.List<Session>\n"
                  "  [static var sessions]\n");
  assert_string_equal(commonest_path(after, "Link"), "300 Link [static var chain] [static vars]");
  assert_exit(run(DSCTL " gcdump roots %s Nothing", after), 1);
  assert_exit(run(DSCTL " gcdump report %s -p %d", after, target->pid), 2);
}

TEST(a_full_buffer_gives_a_marked_snapshot) {
  child *target = start_target("Heap", "", "300000");
  const char *file = scratch("gaps.gcdump");
  outcome collected = run(DSCTL " gcdump collect -p %d --buffersize 1 -o %s", target->pid, file);
  assert_exit(collected, 3);
  assert_contains(collected.err, "use a larger buffer");
  outcome report = run(DSCTL " gcdump report %s --json", file);
  assert_exit(report, 3);
  assert_string_equal(jq(report.out, ".complete"), "false");
  assert_exit(run(DSCTL " gcdump diff %s %s", file, file), 3);
  assert_string_equal(figures(report_of(text("-p %d", target->pid)), "TreeNode"),
                      "[300000,9600000]");
}

TEST(a_recorded_walk_converts) {
  child *target = start_target("Heap", "", "12345");
  assert_exit(run(DSCTL " trace collect -p %d --duration 1ms -o %s --providers " DS_RUNTIME_PROVIDER
                        ":0x1980001:5",
                  target->pid, scratch("walk.nettrace")),
              0);
  assert_exit(run(DSCTL " gcdump convert %s", scratch("walk.nettrace")), 0);
  assert_known_heap(report_of(scratch("walk.gcdump")));
}

TEST(a_frozen_target_times_out_and_the_old_file_stays) {
  child *target = start_target("Heap", "", "10");
  const char *file = scratch("old.gcdump");
  write_file(file, "old", 3);
  freeze(target->pid);
  wait_until(strstr(run("cat /proc/%d/task/*/stat | grep -vc ') T'", target->pid).out, "0") !=
             NULL);
  assert_exit(run(DSCTL " gcdump collect -p %d --timeout 300ms -o %s", target->pid, file), 1);
  assert_string_equal(read_file(file, NULL), "old");
}

TEST(a_suspended_target_is_told_apart) {
  child *target = spawn("DOTNET_DefaultDiagnosticPortSuspend=1 exec %s 10", target_command("Heap"));
  wait_until(run(DSCTL " info -p %d", target->pid).exit_code == 0);
  outcome report = run(DSCTL " gcdump report -p %d", target->pid);
  assert_exit(report, 1);
  assert_contains(report.err, "resume it");

  assert_exit(run(DSCTL " resume -p %d", target->pid), 0);
  assert_contains(report_of(text("-p %d", target->pid)), "System.String");
}

TEST(a_program_that_was_just_resumed_is_waited_for) {
  static const char *const commands[] = {"gcdump report", "stack report"};
  for (size_t i = 0; i < DS__COUNT(commands); i++) {
    const char *port = scratch(text("port-%d-%zu", runtime_major, i));
    spawn("DOTNET_DiagnosticPorts=%s exec %s 10", port, target_command("Heap"));
    outcome report = run(DSCTL " %s --diagnostic-port %s", commands[i], port);
    assert_exit(report, 0);
    assert_contains(report.out, i == 0 ? "System.String" : "Thread");
  }
}

static void note_outcome(void *user, const ds_error *result) {
  *(ds_status *)user = result->status;
}

TEST(cancelling_at_any_moment_completes_and_harms_nothing) {
  child *target = start_target("Heap", "", "200000");
  for (uint32_t delay_ms = 1; delay_ms < 300; delay_ms *= 3) {
    ds_client *client;
    ds_heap *heap;
    ds_op *op;
    ds_status status = DS_ERROR_STATE;
    ds_call call = {.size = sizeof call, .done = note_outcome, .user = &status, .op = &op};
    assert_ok(ds_client_open_pid((uint32_t)target->pid, NULL, &client, &last_error));
    assert_ok(ds_heap_collect(client, NULL, &heap, &call, &last_error));
    ds_loop_run(ds_client_loop(client), delay_ms, NULL);
    ds_op_cancel(op);
    assert_ok(ds_loop_run(ds_client_loop(client), 0, &last_error));
    assert_int_equal(status, heap ? DS_OK : DS_ERROR_CANCELLED);
    ds_heap_free(heap);
    ds_client_free(client);
  }
  assert_string_equal(figures(report_of(text("-p %d", target->pid)), "TreeNode"),
                      "[200000,6400000]");
}

TEST(the_tightest_memory_limit_counts) {
  const char *root = scratch("cgroup");
  assert_exit(run("mkdir -p %s/pod/app %s/memory/old && cd %s && "
                  "echo max >pod/app/memory.max && echo 10 >pod/app/memory.current && "
                  "echo 1000 >pod/memory.max && echo 900 >pod/memory.current && "
                  "printf 'file 7\\ninactive_file 200\\n' >pod/memory.stat && "
                  "echo 500 >memory/old/memory.limit_in_bytes && "
                  "echo 450 >memory/old/memory.usage_in_bytes",
                  root, root, root),
              0);
  assert_int_equal(ds__cgroup_room(root, ds__span_of("0::/pod/app\n")), 300);
  assert_int_equal(ds__cgroup_room(root, ds__span_of("5:cpu:/pod\n4:pids,memory:/old\n0::/\n")),
                   50);
  assert_int_equal(ds__cgroup_room(root, ds__span_of("0::/free\n")), UINT64_MAX);
  ds__os_memory memory;
  assert_int_equal(ds__os_read_memory((uint32_t)getpid(), &memory), 0);
  assert_true(memory.used > 0 && memory.room > 0);
}

static ds_status collect_counts(void *user) {
  ds_client *client;
  ds_heap *heap = NULL;
  ds_heap_options options = {.size = sizeof options, .counts_only = true};
  ds_status status = ds_client_open_address(user, NULL, &client, NULL);
  if (status == DS_OK)
    status = ds_heap_collect(client, &options, &heap, NULL, NULL);
  ds_heap_free(heap);
  ds_client_free(client);
  return status;
}

/* Each allocation costs a real walk, a minute in all, so this runs only with SLOW=1. */
TEST(out_of_memory_is_an_error) {
  if (!getenv("SLOW"))
    skip();
  ds_client *client;
  assert_ok(ds_client_open_pid((uint32_t)start_target("Heap", "", "10")->pid, NULL, &client,
                               &last_error));
  fail_each_allocation(collect_counts, text("%s", ds_client_address(client)));
  ds_client_free(client);
}

int main(void) {
  struct CMUnitTest everywhere[] = {cmocka_unit_test(counts_and_paths_are_true)};
  struct CMUnitTest busy[] = {cmocka_unit_test(a_busy_traced_server_is_walked_again_and_again)};
  struct CMUnitTest suspended[] = {cmocka_unit_test(a_suspended_target_is_told_apart),
                                   cmocka_unit_test(a_program_that_was_just_resumed_is_waited_for)};
  struct CMUnitTest once[] = {
      cmocka_unit_test(microsofts_tool_and_ours_read_each_others_files),
      cmocka_unit_test(a_leak_tops_the_diff_and_has_a_root),
      cmocka_unit_test(a_full_buffer_gives_a_marked_snapshot),
      cmocka_unit_test(a_recorded_walk_converts),
      cmocka_unit_test(a_frozen_target_times_out_and_the_old_file_stays),
      cmocka_unit_test(cancelling_at_any_moment_completes_and_harms_nothing),
      cmocka_unit_test(the_tightest_memory_limit_counts),
      cmocka_unit_test(out_of_memory_is_an_error)};
  return run_on_runtimes(everywhere, OLDEST, NEWEST) + run_on_runtimes(busy, 8, NEWEST) +
         run_on_runtimes(suspended, 5, 5) + run_on_runtimes(suspended, NEWEST, NEWEST) +
         run_on_runtimes(once, NEWEST, NEWEST);
}
