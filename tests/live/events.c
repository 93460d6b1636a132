/* The decoder on what real runtimes write, live and from files, and beside TraceEvent. */
#include "protocol/nettrace/writer.h"
#include "tests/support/live/live.h"
#include "tests/support/trace_builder.h"

#include <dsclient/session.h>

#include <inttypes.h>
#include <signal.h>

#define EMITTERS "Emitter:ffffffffffffffff:5,Emitter-Described:ffffffffffffffff:5"

/* All that the runtime's provider has, but for the heap walk and sampled allocations. */
#define RUNTIME_EVENTS "Microsoft-Windows-DotNETRuntime:ffffffffFD4FFFFF:5"

static child *target;

/* What a session does once it has begun. */
typedef struct script {
  const char *commands[3];
  bool sent;
  uint64_t received;
  uint64_t spoken;
  bool heard;
  int64_t last_time;
} script;

static void send_commands(void *user, const ds_session_stats *stats) {
  script *self = user;
  (void)stats;
  for (size_t i = 0; !self->sent && i < DS__COUNT(self->commands) && self->commands[i]; i++)
    assert_string_equal(ask(target, self->commands[i]), "done");
  self->sent = true;
}

static ds_session_stats run_session(ds_session_options options, script *plan) {
  ds_session_stats stats = {.size = sizeof stats};
  ds_client *client;
  options.size = sizeof options;
  options.on_progress = options.on_progress ? options.on_progress : send_commands;
  options.user = plan;
  target = start_target("Emitter", "", "");
  assert_ok(ds_client_open_pid((uint32_t)target->pid, NULL, &client, &last_error));
  assert_ok(ds_trace(client, &options, &stats, NULL, &last_error));
  ds_client_free(client);
  return stats;
}

static bool is_named(const ds_event *event, const char *name) {
  return strcmp(event->kind->name, name) == 0;
}

static ds_flow stop_when_said(void *user, const ds_event *event) {
  (void)user;
  return is_named(event, "Said") ? DS_STOP : DS_CONTINUE;
}

/* A trace of every shape of field and much of what the runtime reports, made once for each. */
static const char *varied_trace(void) {
  const char *path = scratch(text("varied%d.nettrace", runtime_major));
  if (!file_exists(path))
    run_session((ds_session_options){.providers =
                                         EMITTERS "," RUNTIME_EVENTS "," DS_SAMPLE_PROVIDER
                                                  ",System.Threading.Tasks.TplEventSource:1ff:5",
                                     .path = path,
                                     .on_event = stop_when_said},
                &(script){{"shapes", "variety", "say end"}});
  return path;
}

static ds_flow check_layout(void *user, const ds_event *event) {
  script *self = user;
  size_t used;
  ds_value_bytes(ds_event_fields(event), &used);
  if (event->kind->known != DS_EVENT_OTHER &&
      (!ds_event_fields(event) || used != event->payload_size))
    fail_msg("%s version %" PRIu32 " has %" PRIu32 " bytes, and its layout took %d",
             event->kind->name, event->kind->version, event->payload_size, (int)used);
  assert_true(event->time >= self->last_time);
  self->last_time = event->time;
  self->received += event->kind->known != DS_EVENT_OTHER;
  return DS_CONTINUE;
}

TEST(built_in_layouts_take_every_byte_and_time_never_steps_back) {
  script seen = {.last_time = INT64_MIN};
  ds_decoder_options options = {sizeof options, check_layout, &seen};
  ds_trace_info info = {.size = sizeof info};
  assert_ok(ds_trace_read(varied_trace(), &options, &info, &last_error));
  assert_true(seen.received > 1000 && info.has_rundown && info.lost == 0);
}

static const char *fields_of(const char *provider, const char *event) {
  outcome result =
      run(DSCTL " trace events %s --json --provider %s --event %s | sed 's/.*\"fields\"://'",
          varied_trace(), provider, event);
  assert_exit(result, 0);
  return result.out;
}

TEST(fields_are_right_or_marked_undecoded) {
  const char *flagged = "{\"flag\":true,\"number\":-5,\"text\":\"naïve 𝄞\"}}\n";
  assert_string_equal(fields_of("emitter", "flagged"), flagged);
  assert_string_equal(fields_of("emitter-described", "flagged"), flagged);
  assert_contains(fields_of("Emitter", "Chosen"), "{\"choice\":7,\"small\":9,\"number\":1000}");
  assert_contains(fields_of("Emitter", "Blob"),
                  "\"undecoded\":true,\"payload\":\"03000000010203\"");
  assert_contains(fields_of("Emitter", "Scalars"),
                  "{\"i8\":-1,\"i16\":-2,\"i64\":-9223372036854775808,\"u64\":18446744073709551615,"
                  "\"single\":0.1,\"real\":1e-07,\"guid\":\"00112233-4455-6677-8899-aabbccddeeff\","
                  "\"time\":\"2024-02-29T23:59:58.1230000Z\"}");
  assert_contains(fields_of("Emitter-Described", "Written"),
                  "{\"flag\":true,\"price\":12.5,\"inner\":{\"text\":\"deep\"}}");
  assert_contains(fields_of(DS_RUNTIME_PROVIDER, "Exception/Start"), "TimeZoneNotFoundException");
  assert_contains(fields_of("Emitter-Described", "Lists"),
                  runtime_major >= 5 ? "{\"numbers\":[1,-2],\"flags\":[true,false,true]}"
                                     : "\"undecoded\":true");
}

/* Checks every event and value, and the count of lost events. Returns how many values there were.
 */
static long compare_with_trace_event(const char *path) {
  const char *peer = peer_tool("Decode/Decode");
  outcome theirs = run(DSCTL " trace events %s --json | %s compare %s", path, peer, path);
  outcome ours = run(DSCTL " trace stats %s --json", path);
  assert_exit(theirs, 0);
  assert_exit(ours, 0);
  const char *counts = jq(ours.out, "\"\\(.events) \\(.lost) \"");
  assert_memory_equal(theirs.out, counts, strlen(counts));
  return strtol(theirs.out + strlen(counts), NULL, 10);
}

TEST(trace_event_agrees_value_by_value) {
  assert_true(compare_with_trace_event(varied_trace()) > 10000);
}

/* The reader stands still while the target writes. Then the target speaks until it is heard, which
 * shows that the buffer has room again for the events that end a session. */
static void flood_then_speak(void *user, const ds_session_stats *stats) {
  script *self = user;
  send_commands(user, stats);
  if (!stats->stopping && !self->heard) {
    assert_string_equal(ask(target, "say anyone?"), "done");
    self->spoken++;
  }
}

static ds_flow count_until_heard(void *user, const ds_event *event) {
  script *self = user;
  self->received += is_named(event, "Numbered") || is_named(event, "Said");
  self->heard |= is_named(event, "Said");
  return stop_when_said(user, event);
}

TEST(received_plus_lost_is_what_was_written) {
  script plan = {{"numbered 50000 4"}};
  ds_session_stats stats = run_session((ds_session_options){.providers = EMITTERS,
                                                            .buffer_mb = 1,
                                                            .rundown = DS_RUNDOWN_OFF,
                                                            .on_event = count_until_heard,
                                                            .on_progress = flood_then_speak},
                                       &plan);
  assert_true(plan.received > plan.spoken && stats.lost > 0);
  assert_int_equal(plan.received + stats.lost, 4 * 50000 + plan.spoken);
}

static ds_flow stop_at_the_last_number(void *user, const ds_event *event) {
  script *self = user;
  if (is_named(event, "Numbered"))
    assert_int_equal(ds_value_int(ds_event_field(event, "number")), self->received++);
  return self->received == 100 ? DS_STOP : DS_CONTINUE;
}

/* Nothing follows the burst, so a reader that waited for a later event would wait for the end. */
TEST(the_tail_of_a_burst_arrives_without_a_later_event) {
  script plan = {{"numbered 100 1"}};
  ds_session_stats stats = run_session((ds_session_options){.providers = EMITTERS,
                                                            .duration_ms = 30000,
                                                            .rundown = DS_RUNDOWN_OFF,
                                                            .on_event = stop_at_the_last_number},
                                       &plan);
  assert_true(plan.received == 100 && stats.elapsed_ms < 30000);
}

TEST(trace_event_confirms_version_6) {
  const char *path = scratch("six.nettrace");
  for (int uncompressed = 0; uncompressed <= 1; uncompressed++) {
    random_trace trace = make_random_trace((trace_builder){6, 8, 10000000, uncompressed}, 1, 2000);
    write_file(path, trace.bytes.data, trace.bytes.size);
    free_random_trace(&trace);
    assert_true(compare_with_trace_event(path) > 2000);
  }
  ds__buffer sampler = make_version_6_sampler();
  write_file(path, sampler.data, sampler.size);
  ds__buffer_free(&sampler);
  assert_int_equal(compare_with_trace_event(path), 14);
}

static ds_flow write_event(void *user, const ds_event *event) {
  ds__writer *writer = user;
  if (writer->offset == 0)
    ds__writer_begin(writer, event->trace);
  ds__writer_event(writer, event);
  return DS_CONTINUE;
}

TEST(what_the_writer_makes_has_the_same_events_for_both_readers) {
  const char *path = scratch("copy.nettrace");
  ds__writer writer = {0};
  ds_decoder_options options = {sizeof options, write_event, &writer};
  assert_ok(ds_trace_read(varied_trace(), &options, NULL, &last_error));
  ds__writer_lose(&writer, 12);
  assert_ok(ds__writer_end(&writer, &last_error));
  write_file(path, writer.out.data, writer.out.size);
  ds__writer_free(&writer);
  assert_true(compare_with_trace_event(path) > 10000);
  assert_string_equal(run(DSCTL " trace events %s --json --stacks | cksum", path).out,
                      run(DSCTL " trace events %s --json --stacks | cksum", varied_trace()).out);
}

TEST(a_cut_trace_is_partial_until_it_is_repaired) {
  size_t size;
  const char *bytes = read_file(varied_trace(), &size);
  const char *cut = scratch("cut.nettrace");
  const char *repaired = scratch("cut.repaired.nettrace");
  write_file(cut, bytes, size * 2 / 3);
  outcome stats = run("gzip <%s | " DSCTL " trace stats - --json", cut);
  assert_exit(stats, 3);
  assert_contains(stats.err, text("cut short at byte %d", (int)(size * 2 / 3)));
  assert_string_equal(jq(stats.out, "[.complete, .events == ([.kinds[].count] | add)]"),
                      "[false,true]");
  outcome events = run(DSCTL " trace events %s", cut);
  assert_exit(events, 3);

  assert_exit(run(DSCTL " trace repair %s -o %s", cut, cut), 2);
  assert_exit(run(DSCTL " trace repair " DSCTL " -o %s", repaired), 1);
  assert_false(file_exists(repaired));
  assert_exit(run(DSCTL " trace repair %s", cut), 0);
  assert_true(strcmp(run(DSCTL " trace events %s", repaired).out, events.out) == 0);
  assert_true(compare_with_trace_event(repaired) > 1000);
}

TEST(events_are_picked_by_field_and_time_and_have_named_stacks) {
  const char *events =
      text(DSCTL " trace events %s --json --event exception/start", varied_trace());
  outcome one = run("%s --stacks --field 'ExceptionMessage=order 3 was not found'", events);
  assert_exit(one, 0);
  assert_string_equal(jq(one.out, "[.name, any(.stack[]; contains(\"Emitter.Throw\"))]"),
                      "[\"Exception/Start\",true]");
  assert_string_equal(run("%s --limit 2 | wc -l", events).out, "2\n");
  assert_string_equal(run("%s --from 1h", events).out, "");
  assert_string_equal(run("%s --until 0", events).out, "");
  assert_string_equal(run("%s --until 1h", events).out, run("%s", events).out);
  assert_exit(run("%s --field Depth", events), 2);
  assert_exit(run("%s --providers Emitter", events), 2);
}

/* Repeats a command until the reader's session has begun and it has printed something. */
static const char *first_output(const char *reader, const char *command) {
  const char *path = scratch("printed");
  write_file(path, "", 0);
  child *process = spawn("exec %s >%s", reader, path);
  wait_until(ask(target, command) && strchr(read_file(path, NULL), '\n'));
  kill(process->pid, SIGTERM);
  wait_for_exit(process);
  return read_file(path, NULL);
}

TEST(live_events_are_printed_as_they_happen) {
  target = start_target("Emitter", "", "");
  assert_contains(
      first_output(text(DSCTL " trace events -p %d --provider Emitter --event Said", target->pid),
                   "say \x1b[2J"),
      " Emitter Said text=\"\\x1b[2J\"\n");
  assert_contains(
      first_output(text(DSCTL " trace events -p %d --clrevents exception --stacks", target->pid),
                   "throw first"),
      "Emitter.Throw");
  assert_contains(
      first_output(text(BUILD_DIR "/bin/example-exceptions %d", target->pid), "throw oh"),
      ": System.InvalidOperationException: oh\n");
}

int main(void) {
  struct CMUnitTest everywhere[] = {
      cmocka_unit_test(built_in_layouts_take_every_byte_and_time_never_steps_back),
      cmocka_unit_test(fields_are_right_or_marked_undecoded),
      cmocka_unit_test(trace_event_agrees_value_by_value),
      cmocka_unit_test(received_plus_lost_is_what_was_written),
      cmocka_unit_test(the_tail_of_a_burst_arrives_without_a_later_event),
  };
  struct CMUnitTest once[] = {
      cmocka_unit_test(trace_event_confirms_version_6),
      cmocka_unit_test(what_the_writer_makes_has_the_same_events_for_both_readers),
      cmocka_unit_test(a_cut_trace_is_partial_until_it_is_repaired),
      cmocka_unit_test(events_are_picked_by_field_and_time_and_have_named_stacks),
      cmocka_unit_test(live_events_are_printed_as_they_happen),
  };
  return run_on_runtimes(everywhere, OLDEST, NEWEST) + run_on_runtimes(once, NEWEST, NEWEST);
}
