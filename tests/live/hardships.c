/* Situations in which people find that tools of this kind hang, fail or mislead. Those that need a
 * large size are in tests/soak/scale.c. */
#include "tests/support/live/live.h"

#include <dsclient/dsclient.h>

#include <signal.h>
#include <unistd.h>

static child *target;

static ds_status trace(ds_session_options options, ds_session_stats *stats, ds_op **op) {
  ds_client *client;
  assert_ok(ds_client_open_pid((uint32_t)target->pid, NULL, &client, &last_error));
  options.size = sizeof options;
  options.user = op;
  stats->size = sizeof *stats;
  ds_call call = {.size = sizeof call, .op = op};
  ds_status status = ds_trace(client, &options, stats, &call, &last_error);
  ds_client_free(client);
  return status;
}

TEST(info_traces_and_counters_reach_into_namespaces) {
  static const char *const namespaces[] = {"-mpn --mount-proc", "-m"};
  if (geteuid() != 0 || run("unshare -mpnf --mount-proc true").exit_code != 0)
    skip_for_lack_of("root with namespaces");
  for (size_t i = 0; i < DS__COUNT(namespaces); i++) {
    child *outer =
        spawn("exec unshare -f %s sh -c \"mount -t tmpfs none $TMPDIR && mkdir $TMPDIR/own "
              "&& TMPDIR=$TMPDIR/own exec %s\"",
              namespaces[i], target_command("Counters"));
    assert_contains(read_line(outer), "ready");
    long pid = strtol(run("cat /proc/%d/task/*/children", outer->pid).out, NULL, 10);
    assert_string_equal(jq(run(DSCTL " info -p %ld --json", pid).out, ".pid"),
                        text("%ld", i == 0 ? 1 : pid));
    assert_exit(run(DSCTL " trace collect -p %ld --duration 1ms -o /dev/null", pid), 0);
    child *monitor = spawn("exec " DSCTL " counters monitor -p %ld --counters 'Plant[pressure]' "
                           "--refresh-interval 0.1",
                           pid);
    assert_contains(read_line(monitor), "42.5");
  }
}

TEST(a_socket_that_is_closed_to_us_is_named_with_its_owner) {
  target = start_target("Subject", "", "");
  const char *socket = run("echo -n %sdotnet-diagnostic-%d-*", scratch(""), target->pid).out;
  outcome denied = run("chmod 000 %s && %s " DSCTL " info -p %d", socket,
                       geteuid() == 0 ? "setpriv --bounding-set -dac_override" : "", target->pid);
  assert_exit(denied, 1);
  assert_contains(denied.err, "permission denied");
  assert_contains(denied.err, strrchr(socket, '/'));
  assert_contains(denied.err, text("uid %u", geteuid()));
}

TEST(two_hundred_tools_ask_at_once) {
  target = start_target("Subject", "", "");
  freeze(target->pid);
  /* All have started before the first is answered. */
  outcome answers = run("{ for i in {1..200}; do " DSCTL " info -p %d --json & done; "
                        "kill -CONT %d; wait; } | jq .pid | uniq -c",
                        target->pid, target->pid);
  assert_contains(answers.out, text(" 200 %d\n", target->pid));
}

TEST(no_analysis_hangs_on_a_frozen_target) {
  static const char *const commands[] = {"trace collect --duration 1h",
                                         "trace collect --max-files 2",
                                         "trace events --stacks",
                                         "counters collect",
                                         "counters monitor",
                                         "gcdump collect",
                                         "gcdump report",
                                         "stack report",
                                         "watch -o ."};
  child *waiting[DS__COUNT(commands)];
  const char *directory = scratch("frozen");
  target = start_target("Subject", "", "");
  freeze(target->pid);
  for (size_t i = 0; i < DS__COUNT(commands); i++)
    waiting[i] = spawn("mkdir -p %s && cd %s && exec " DSCTL " %s -p %d --timeout 500ms 2>&1",
                       directory, directory, commands[i], target->pid);
  for (size_t i = 0; i < DS__COUNT(commands); i++) {
    assert_contains(read_line(waiting[i]), "timed out after 0.5 s waiting for");
    assert_int_equal(wait_for_exit(waiting[i]), 1);
  }
  assert_string_equal(run("ls -A %s", directory).out, "");
}

/* The events are many times what a socket holds. */
static void fill_the_socket_then_stop(void *user, const ds_session_stats *stats) {
  static bool filled;
  ds_op *op = *(ds_op **)user;
  if (filled) {
    ds_op_stop(op);
  } else if (stats->bytes > 0) {
    ds_op_pause(op, true);
    filled = strcmp(ask(target, "emit 100000"), "done") == 0;
  }
}

TEST(a_callback_stops_a_paused_session_whose_socket_is_full) {
  ds_op *op;
  ds_session_stats stats;
  target = start_target("Subject", "", "");
  assert_ok(trace((ds_session_options){.providers = "Subject::5",
                                       .on_bytes = discard_bytes,
                                       .on_progress = fill_the_socket_then_stop},
                  &stats, &op));
  assert_true(stats.has_rundown && stats.events > 200000 && stats.lost == 0);
  assert_exit(run(DSCTL " info -p %d", target->pid), 0);
}

static void stop_at_once(void *user, const ds_session_stats *stats) {
  (void)stats;
  ds_op_stop(*(ds_op **)user);
}

TEST(a_provider_that_does_not_exist_starts_and_stops) {
  ds_op *op;
  ds_session_stats stats;
  target = start_target("Subject", "", "");
  assert_ok(trace((ds_session_options){.providers = "None",
                                       .on_bytes = discard_bytes,
                                       .on_progress = stop_at_once},
                  &stats, &op));
  assert_true(stats.complete);
}

TEST(each_rare_event_arrives_before_the_next_is_written) {
  target = start_target("Incident", "", "");
  child *tool =
      spawn("exec " DSCTL " trace events -p %d --provider Incident --event Numbered", target->pid);
  wait_until(strcmp(ask(target, "enabled"), "on") == 0);
  for (int i = 0; i < 4; i++) {
    ask(target, "number 1");
    assert_contains(read_line(tool), text("number=%d ", i));
  }
}

TEST(a_stop_through_a_port_that_is_dialled_brings_the_rundown) {
  const char *port = scratch("dialled");
  child *tool = spawn("exec " DSCTL " trace collect --dport %s --duration 100ms --json -o %s", port,
                      scratch("dialled.nettrace"));
  start_target("Subject", text("DOTNET_DiagnosticPorts=%s,nosuspend", port), "");
  assert_string_equal(jq(read_line(tool), "[.complete, .has_rundown]"), "[true,true]");
}

TEST(values_that_are_not_ascii_reach_a_provider) {
  target = start_target("Subject", "", "");
  spawn("exec " DSCTL " trace collect -p %d -o /dev/null --providers 'Subject:::größe=\"𝄞;é\";b=2'",
        target->pid);
  wait_until(ask(target, "arguments")[0] != '\0');
  assert_string_equal(ask(target, "arguments"), "[b|2][größe|𝄞;é]");
}

TEST(tools_at_two_intervals_both_get_the_true_rate) {
  target = start_target("Counters", "", "");
  const char *monitor =
      text(DSCTL " counters monitor -p %d --json --refresh-interval", target->pid);
  child *slow = spawn("exec %s 1 --counters 'Plant[turns]'", monitor);
  read_line(slow);
  /* Nothing tells that Plant is not also a Meter, which the first has asked for. */
  assert_contains(run("%s 0.2 --counters 'Plant[turns]'", monitor).err,
                  "put EventCounters\\ before");
  child *quick = spawn("exec %s 0.2 --counters 'EventCounters\\Plant[turns]'", monitor);
  const char *is_true = ".interval < 0.9 and (.rate | round) == 100";
  wait_until(strcmp(jq(read_line(quick), is_true), "true") == 0);
  wait_until(strcmp(jq(read_line(slow), is_true), "true") == 0);
}

int main(void) {
  struct CMUnitTest tests[] = {
      cmocka_unit_test(info_traces_and_counters_reach_into_namespaces),
      cmocka_unit_test(a_socket_that_is_closed_to_us_is_named_with_its_owner),
      cmocka_unit_test(two_hundred_tools_ask_at_once),
      cmocka_unit_test(no_analysis_hangs_on_a_frozen_target),
      cmocka_unit_test(a_callback_stops_a_paused_session_whose_socket_is_full),
      cmocka_unit_test(a_provider_that_does_not_exist_starts_and_stops),
      cmocka_unit_test(each_rare_event_arrives_before_the_next_is_written),
      cmocka_unit_test(a_stop_through_a_port_that_is_dialled_brings_the_rundown),
      cmocka_unit_test(tools_at_two_intervals_both_get_the_true_rate),
      cmocka_unit_test(values_that_are_not_ascii_reach_a_provider)};
  return run_on_runtimes(tests, NEWEST, NEWEST);
}
