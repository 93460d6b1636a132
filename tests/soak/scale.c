/* The sizes at which tools of this kind are known to hang, grow or quietly lose data. */
#include "lib/export/recorder.h"
#include "tests/support/live/live.h"
#include "tests/support/made_events.h"

#include <dsclient/dsclient.h>

#include <inttypes.h>
#include <signal.h>

#define DSAGENT BUILD_DIR "/bin/dsagent"

enum {
  MILLION = 1000 * 1000,
  METHODS = 1000,
  METHOD_SIZE = 0x1000
};

static child *target;

static ds_client *open_target(void) {
  ds_client *client;
  assert_ok(ds_client_open_pid((uint32_t)target->pid, NULL, &client, &last_error));
  return client;
}

/* Sessions */

typedef struct stopping {
  ds_op *op;
  bool abort;
  bool asked;
  uint64_t bytes_before;
  uint64_t reports; /* Of more bytes, while it was stopping. */
} stopping;

static void stop_after_a_mark(void *user, const ds_session_stats *stats) {
  stopping *self = user;
  if (!self->asked)
    ask(target, "mark-made 49999");
  self->asked = true;
  if (!stats->stopping && stats->events > 0)
    ds_op_stop(self->op);
  self->reports += stats->stopping && stats->bytes > self->bytes_before;
  self->bytes_before = stats->bytes;
}

/* A reader this slow makes the rundown outlast the timeout, which only silence may use up. */
static ds_flow read_slowly(void *user, const uint8_t *data, size_t size) {
  (void)data;
  const stopping *self = user;
  sleep_ms((unsigned)(size / 2000));
  return self->abort && self->reports > 0 ? DS_ABORT : DS_CONTINUE;
}

static ds_status trace_made_methods(stopping *self, const char *path) {
  ds_session_options options = {.size = sizeof options,
                                .providers = "Culprits",
                                .path = path,
                                .on_bytes = read_slowly,
                                .on_progress = stop_after_a_mark,
                                .user = self};
  ds_client *client = open_target();
  ds_call call = {.size = sizeof call, .timeout_ms = 2000, .op = &self->op};
  ds_status status = ds_trace(client, &options, NULL, &call, &last_error);
  ds_client_free(client);
  return status;
}

TEST(stopping_shows_progress_through_50000_dynamic_methods) {
  const char *path = scratch("methods");
  target = start_target("Culprits", "", "");
  ask(target, "methods 50000");
  stopping whole = {0};
  assert_ok(trace_made_methods(&whole, path));
  printf("%" PRIu64 " reports of progress, %" PRIu64 " bytes\n", whole.reports, whole.bytes_before);
  assert_true(whole.reports >= 8);
  assert_contains(run(DSCTL " trace events %s --event Mark --stacks", path).out, "Made49999(");

  assert_status(trace_made_methods(&(stopping){.abort = true}, path), DS_ERROR_CANCELLED);
  outcome cut = run(DSCTL " trace events %s --event Mark --stacks", path);
  assert_exit(cut, 3);
  assert_contains(cut.out, "Mark name=\"made\"");
  assert_contains(cut.err, "cut short");
  assert_exit(run(DSCTL " info -p %d", target->pid), 0);
}

TEST(a_slow_reader_accounts_for_a_million_events) {
  target = start_target("Emitter", "", "");
  child *tool = spawn("exec " DSCTL " trace collect -p %d --providers Emitter --buffersize 1 "
                      "--rundown false -o %s &>%s",
                      target->pid, scratch("lossy"), scratch("notes"));
  wait_until(run("test -s %s", scratch("lossy")).exit_code == 0);
  send_line(target, "numbered 250000 4");
  for (int i = 0; i < 10; i++) {
    kill(tool->pid, i % 2 ? SIGCONT : SIGSTOP);
    sleep_ms(i % 2 ? 10 : 200);
  }
  read_line(target);
  kill(tool->pid, SIGINT);
  wait_for_exit(tool);
  const char *stats = run(DSCTL " trace stats %s --json", scratch("lossy")).out;
  const char *lost = jq(stats, ".lost");
  printf("%s lost\n", lost);
  assert_string_not_equal(lost, "0");
  assert_contains(read_file(scratch("notes"), NULL), lost);
  assert_string_equal(jq(stats, ".lost + (.kinds[] | select(.name == \"Numbered\") | .count)"),
                      "1000000");
}

TEST(megabyte_files_roll_without_a_gap) {
  const char *reader = peer_tool("Stacks/Stacks");
  target = start_target("Incident", "", "");
  child *tool = spawn("exec " DSCTL " trace collect -p %d --providers Incident --max-size 1MB "
                      "--max-files 3 -o %s >/dev/null",
                      target->pid, scratch("roll.nettrace"));
  wait_until(strcmp(ask(target, "enabled"), "on") == 0);
  ask(target, "number 100000");
  kill(tool->pid, SIGINT);
  assert_int_equal(wait_for_exit(tool), 0);
  const char *files = scratch("roll.*.nettrace");
  assert_string_equal(run("find %s -size -1000001c | wc -l", files).out, "3\n");
  outcome ours = run("for file in %s; do " DSCTL " trace events $file --event Numbered --json || "
                     "exit; done | jq .fields.number",
                     files);
  assert_exit(ours, 0);
  assert_string_equal(ours.out, run("seq %ld 99999", strtol(ours.out, NULL, 10)).out);
  assert_string_equal(
      ours.out, run("%s Incident %s | grep WriteNumbered | cut -d' ' -f2", reader, files).out);
}

/* Made-up traces */

static uint64_t address_in(uint64_t method) {
  return (method + 1) * METHOD_SIZE;
}

static uint32_t make_stack_from(made_trace *trace, uint64_t seed, uint32_t depth) {
  uint64_t addresses[32];
  for (uint32_t i = 0; i < depth; i++)
    addresses[i] = address_in(random_below(&seed, METHODS));
  return make_stack(trace, addresses, depth);
}

static void end_with_rundown(made_trace *trace, FILE *file) {
  for (unsigned i = 0; i < METHODS; i++)
    make_method(trace, DS_EVENT_RUNDOWN_METHOD_VERBOSE, 1, address_in(i), METHOD_SIZE,
                text("M%u", i));
  make_module(trace, DS_EVENT_RUNDOWN_MODULE, 1, "A.dll");
  pass_on_made_trace(trace, file, true);
}

TEST(a_500_mb_trace_converts_in_64_mb) {
  static const char *const formats[] = {"folded", "speedscope", "pprof", "flamegraph", "chromium"};
  const char *path = scratch("large.nettrace");
  FILE *file = fopen(path, "wb");
  made_trace trace;
  begin_made_trace(&trace);
  uint64_t seed = 1;
  uint64_t samples = 0;
  while (ftell(file) < 500L * MILLION) {
    for (int i = 0; i < 500; i++)
      make_stack_from(&trace, random_below(&seed, 5000), 30);
    for (int round = 0; round < 1000; round++, trace.time += MILLISECOND)
      for (uint32_t thread = 1; thread <= 20; thread++, samples++)
        make_sample(&trace, thread, 1 + (uint32_t)random_below(&seed, 500), true);
    pass_on_made_trace(&trace, file, false);
  }
  end_with_rundown(&trace, file);
  for (size_t i = 0; i < DS__COUNT(formats); i++) {
    outcome result =
        run("ulimit -v 62500; " DSCTL " trace convert %s --format %s -o - | %s", path, formats[i],
            i == 0 ? "awk '{ s += $NF } END { printf \"%.0f\", s / 1000 }'" : "wc -c");
    printf("%s: %.1f s, %ld kB\n", formats[i], result.seconds, result.peak_kb);
    assert_exit(result, 0);
    assert_true(i != 0 || strtoull(result.out, NULL, 10) == samples);
  }
  remove(path);
}

/* Each stack is new, and its leaf is a method that comes and goes at one of a few addresses. */
static const char *make_ever_changing(uint64_t stacks) {
  const char *path = scratch(text("changing-%" PRIu64, stacks));
  FILE *file = fopen(path, "wb");
  made_trace trace;
  begin_made_trace(&trace);
  for (uint64_t i = 0; i < stacks; i++, trace.time += MILLISECOND) {
    char name[32];
    uint64_t passing = address_in(METHODS + i / 100 % 64);
    snprintf(name, sizeof name, "Passing%" PRIu64, i / 100);
    if (i % 100 == 0)
      make_method(&trace, DS_EVENT_METHOD_LOAD_VERBOSE, 1, passing, METHOD_SIZE, name);
    uint32_t stack = STACK(&trace, passing, address_in(i % METHODS),
                           address_in(i / METHODS % METHODS), address_in(i / METHODS / METHODS));
    make_sample(&trace, 1, stack, true);
    make_exception(&trace, stack, "E");
    if (i % 100 == 99)
      make_method(&trace, DS_EVENT_METHOD_UNLOAD_VERBOSE, 1, passing, METHOD_SIZE, name);
    if (i % 10000 == 9999)
      pass_on_made_trace(&trace, file, false);
  }
  end_with_rundown(&trace, file);
  return path;
}

typedef struct follower {
  ds_names *names;
  ds__catalog catalog;
  ds__recorder recorder;
  long warm_kb;
} follower;

static long resident_kb(void) {
  return strtol(strstr(read_file("/proc/self/status", NULL), "VmRSS:") + 6, NULL, 10);
}

static ds_flow follow(void *user, const ds_event *event) {
  follower *self = user;
  ds_frames frames;
  assert_int_equal(ds_names_add(self->names, event), DS_CONTINUE);
  assert_ok(ds_names_resolve(self->names, event->stack, &frames, &last_error));
  assert_true(frames.depth == 0 || strstr(frames.names[0], "Passing"));
  assert_ok(ds__catalog_learn(&self->catalog, event, &last_error));
  assert_ok(ds__recorder_add(&self->recorder, event, 0, &last_error));
  if (self->warm_kb == 0 && event->time > (int64_t)(MILLION * MILLISECOND))
    self->warm_kb = resident_kb();
  return DS_CONTINUE;
}

TEST(ten_million_new_stacks_leave_names_and_the_recorder_flat) {
  const char *path = make_ever_changing(10 * MILLION);
  follower self = {.recorder = {.keep = 30000 * MILLISECOND, .max_bytes = 64 * MILLION}};
  assert_ok(ds_names_new(&self.names, &last_error));
  assert_ok(ds_trace_read(path, &(ds_decoder_options){sizeof(ds_decoder_options), follow, &self},
                          NULL, &last_error));
  printf("%ld kB after a million, %ld kB at the end\n", self.warm_kb, resident_kb());
  assert_true(resident_kb() < self.warm_kb + 1000);
  ds_names_free(self.names);
  ds__catalog_free(&self.catalog);
  ds__recorder_free(&self.recorder);
  remove(path);
}

TEST(reports_on_ten_million_new_stacks_stay_bounded_and_exact) {
  const char *path = make_ever_changing(10 * MILLION);
  outcome top = run("ulimit -v 400000; " DSCTL " trace report %s topN -n 1000000 --json", path);
  assert_exit(top, 0);
  assert_contains(top.err, "too many distinct stacks: 80.0%");
  assert_string_equal(jq(top.out, "map(select(.exclusive_ms == 100)) | length"), "100000");
  outcome thrown = run("ulimit -v 1000000; " DSCTL " trace report %s exceptions -n 1", path);
  assert_exit(thrown, 0);
  assert_contains(thrown.out, "Exceptions thrown: 10000000\n\n100 x E");
  assert_contains(thrown.out, "[too many stacks]");
  printf("topN: %ld kB; exceptions: %ld kB\n", top.peak_kb, thrown.peak_kb);
  remove(path);
}

/* Heaps */

static outcome count_nodes(const char *flags, const char **count) {
  outcome report = run(DSCTL " gcdump report -p %d --json %s", target->pid, flags);
  *count = jq(report.out, ".types[] | select(.name == \"TreeNode\") | .count");
  printf("exit code %d, %s nodes, %.1f s, %ld kB\n", report.exit_code, *count, report.seconds,
         report.peak_kb);
  return report;
}

TEST(a_million_nodes_are_counted_in_32_mb) {
  const char *count;
  target = start_target("Heap", "", "1000000");
  outcome report = count_nodes("", &count);
  assert_exit(report, 0);
  assert_string_equal(count, "1000000");
  assert_true(report.peak_kb < 31250);
}

TEST(twelve_million_objects_are_all_counted_or_said_not_to_be) {
  const char *count;
  target = start_target("Heap", "", "12000000");
  assert_exit(count_nodes("", &count), 0);
  assert_string_equal(count, "12000000");
  outcome saved =
      run(DSCTL " gcdump collect -p %d -o - | " DSCTL " gcdump report - --json", target->pid);
  assert_exit(saved, 0);
  assert_string_equal(jq(saved.out, ".types[0].count"), "12000000");
  outcome cramped = count_nodes("--buffersize 1", &count);
  assert_exit(cramped, 3);
  assert_contains(cramped.err, "buffer");
}

/* Monitors */

TEST(ten_frozen_seconds_neither_lose_a_target_nor_fire_twice) {
  const char *port = scratch("agent");
  child *agent =
      spawn("exec " DSAGENT " --listen 127.0.0.1:0 --discover false --dport %s 2>&1", port);
  const char *url = strstr(read_line(agent), "http://");
  target = start_target("Incident", text("DOTNET_DiagnosticPorts=%s,nosuspend", port), "");
  child *tool = spawn("exec " DSCTL " watch -p %d -o %s --on-event Incident/Alarm --on-exit "
                      "--limit 3 --cooldown 1h --json",
                      target->pid, scratch("frozen"));
  wait_until(strcmp(ask(target, "enabled"), "on") == 0);
  ask(target, "alarms");
  assert_contains(read_line(tool), "Alarm");
  const char *up = text("curl -fsS %s | grep '^dsagent_target_up.* 1$'", url);
  wait_until(run("%s", up).exit_code == 0);
  freeze(target->pid);
  for (double thaw = now() + 11; now() < thaw; sleep_ms(100))
    assert_contains(run("curl -fsS %s", url).out, "\ndsagent_targets 1\n");
  kill(target->pid, SIGCONT);
  wait_until(run("%s", up).exit_code == 0);
  kill(target->pid, SIGKILL);
  assert_string_equal(jq(read_line(tool), "[.number, (.reason | test(\"killed\"))]"), "[2,true]");
}

static void await_exactly(const char *url, child *const *apps, size_t count) {
  const char *pids = "";
  for (size_t i = 0; i < count; i++)
    pids = text("%s %d", pids, apps[i]->pid);
  wait_until(run("curl -fsS %s | grep ^plant_pressure | grep -o 'pid=\"[0-9]*' | cut -c6- | sort | "
                 "cmp - <(printf '%%s\\n' %s | sort)",
                 url, pids)
                 .exit_code == 0);
}

TEST(five_of_twenty_apps_restart_under_one_agent) {
  const char *port = scratch("fleet");
  const char *dialling = text("DOTNET_DiagnosticPorts=%s,nosuspend", port);
  child *agent = spawn("exec " DSAGENT " --listen 127.0.0.1:0 --discover false --dport %s "
                       "--counters Plant 2>&1",
                       port);
  const char *url = strstr(read_line(agent), "http://");
  size_t alone = count_descriptors(agent->pid);
  child *apps[20];
  for (size_t i = 0; i < DS__COUNT(apps); i++)
    apps[i] = start_target("Counters", dialling, "");
  await_exactly(url, apps, DS__COUNT(apps));
  size_t with_all = count_descriptors(agent->pid);
  for (size_t i = 0; i < 5; i++) {
    kill(apps[i]->pid, SIGKILL);
    wait_for_exit(apps[i]);
    apps[i] = start_target("Counters", dialling, "");
  }
  await_exactly(url, apps, DS__COUNT(apps));
  wait_until(count_descriptors(agent->pid) <= with_all);
  for (size_t i = 0; i < DS__COUNT(apps); i++)
    kill(apps[i]->pid, SIGKILL);
  wait_until(count_descriptors(agent->pid) == alone);
  printf("%zu descriptors alone, %zu with 20\n", alone, with_all);
}

int main(void) {
  struct CMUnitTest tests[] = {
      cmocka_unit_test(a_million_nodes_are_counted_in_32_mb),
      cmocka_unit_test(twelve_million_objects_are_all_counted_or_said_not_to_be),
      cmocka_unit_test(stopping_shows_progress_through_50000_dynamic_methods),
      cmocka_unit_test(a_slow_reader_accounts_for_a_million_events),
      cmocka_unit_test(megabyte_files_roll_without_a_gap),
      cmocka_unit_test(a_500_mb_trace_converts_in_64_mb),
      cmocka_unit_test(ten_million_new_stacks_leave_names_and_the_recorder_flat),
      cmocka_unit_test(reports_on_ten_million_new_stacks_stay_bounded_and_exact),
      cmocka_unit_test(ten_frozen_seconds_neither_lose_a_target_nor_fire_twice),
      cmocka_unit_test(five_of_twenty_apps_restart_under_one_agent)};
  return run_on_runtimes(tests, NEWEST, NEWEST);
}
