/* The stated limits that take gigabytes or seconds to reach. tests/limits.sh runs this under a cap.
 */
#include "lib/analysis/pairs.h"
#include "lib/analysis/stacks.h"
#include "lib/export/catalog.h"
#include "lib/export/gcdump.h"
#include "protocol/ipc/advertise.h"
#include "tests/support/live/live.h"
#include "tests/support/made_events.h"

#include <dsclient/dsclient.h>

TEST(operations_that_never_stop_end_the_report) {
  ds_unclosed *unclosed;
  static const uint8_t none[16];
  ds_event event = {&(ds_event_kind){.provider = "P", .name = "AStart", .opcode = DS_OPCODE_START},
                    .stack = &(ds_stack){0}, .activity_id = none};
  assert_ok(ds_unclosed_new(NULL, &unclosed, &last_error));
  for (uint32_t i = 0; i <= DS__MAX_OPENS; i++)
    assert_int_equal(ds_unclosed_add(unclosed, &event), i < DS__MAX_OPENS ? DS_CONTINUE : DS_ABORT);
  assert_status(ds_unclosed_finish(unclosed, &last_error), DS_ERROR_LIMIT);
  assert_contains(last_error.message, "16777216 operations");
  ds_unclosed_free(unclosed);
}

static ds_flow learn(void *catalog, const ds_event *event) {
  return ds__catalog_learn(catalog, event, &last_error) == DS_OK ? DS_CONTINUE : DS_ABORT;
}

TEST(a_recording_keeps_512_mib_of_names) {
  const char *name = text("%030000d", 0);
  FILE *file = fopen(scratch("names"), "wb");
  made_trace trace;
  begin_made_trace(&trace);
  for (uint64_t i = 1; i <= 9000; i++) {
    make_method(&trace, DS_EVENT_METHOD_LOAD_VERBOSE, 1, i * 0x100, 0x100, name);
    pass_on_made_trace(&trace, file, i == 9000);
  }
  ds__catalog catalog = {0};
  ds_decoder_options options = {sizeof options, learn, &catalog};
  assert_int_equal(ds_trace_read(scratch("names"), &options, NULL, NULL), DS_ERROR_CANCELLED);
  assert_int_equal(last_error.status, DS_ERROR_LIMIT);
  assert_contains(last_error.message, "512 MiB");
  ds__catalog_free(&catalog);
  remove(scratch("names"));
}

TEST(deep_stacks_fill_a_report_at_256_mib) {
  static uint64_t addresses[10000];
  ds__stacks stacks = {0};
  for (uint64_t id = 1; id <= 30000; id++) {
    addresses[1] = id;
    assert_int_not_equal(ds__stacks_add(&stacks, &(ds_stack){addresses, 10000, 1, id}), DS__NO_ID);
  }
  assert_in_range(stacks.table.bytes.size, DS__MAX_STACKS_SIZE, DS__MAX_STACKS_SIZE + 20000);
  ds__stacks_free(&stacks);
}

TEST(labels_are_limited_between_sequence_points) {
  trace_builder builder = {6, 8, 1000};
  ds_decoder *decoder;
  assert_ok(ds_decoder_new(NULL, &decoder, &last_error));
  begin_trace(&builder);
  ds_status status = DS_OK;
  for (int i = 0; i < 100000 && status == DS_OK; i++, builder.bytes.size = 0) {
    add_labels(&builder, 250);
    status = ds_decoder_feed(decoder, builder.bytes.data, builder.bytes.size, &last_error);
  }
  assert_status(status, DS_ERROR_LIMIT);
  assert_contains(last_error.message, "256 MiB");
  ds_decoder_free(decoder);
  ds__buffer_free(&builder.bytes);
}

/* The last object refers again and again to the first, which takes four bytes each time. */
TEST(a_gcdump_is_not_written_past_2_gib) {
  const uint32_t nodes = 1 << 21;
  const uint32_t edges = 1 << 29;
  ds_heap heap = {.classes = &(ds__heap_class){DS__NO_ID, DS__NO_ID},
                  .class_count = 1,
                  .nodes = calloc(nodes, sizeof *heap.nodes),
                  .node_count = nodes,
                  .edge_starts = calloc(nodes + 1, sizeof *heap.edge_starts),
                  .edges = calloc(edges, sizeof *heap.edges)};
  assert_true(heap.nodes && heap.edge_starts && heap.edges);
  heap.edge_starts[nodes] = edges;
  ds_output *output;
  assert_ok(ds_output_open("/dev/null", NULL, &output, &last_error));
  assert_status(ds_heap_write(&heap, output, &last_error), DS_ERROR_LIMIT);
  assert_contains(last_error.message, "2 GiB");
  ds_output_free(output);
  free(heap.nodes);
  free(heap.edge_starts);
  free(heap.edges);
}

TEST(a_gcdump_past_16_gib_is_refused_unread) {
  write_file(scratch("sparse"), DS__GCDUMP_SIGNATURE, DS__GCDUMP_SIGNATURE_SIZE);
  outcome result = run("truncate -s %lld %s && ulimit -v 100000 && " DSCTL " gcdump report %s",
                       (16LL << 30) + 1, scratch("sparse"), scratch("sparse"));
  assert_contains(result.err, "16 GiB");
}

static void free_client(void *client, const ds_error *ending) {
  (void)ending;
  ds_client_free(client);
}

/* The request takes the one connection, which is the last that comes. */
static void ask_once(void *user, ds_client *client, ds_arrival *arrival) {
  (void)arrival;
  *(double *)user = now();
  assert_ok(ds_resume(client, &(ds_call){sizeof(ds_call), 0, free_client, client}, &last_error));
}

static void note_absence(void *user, ds_arrival *arrival) {
  (void)arrival;
  assert_in_range((now() - *(double *)user) * 1000, 9900, 60000);
  *(double *)user = -1;
}

TEST(a_runtime_that_cannot_be_seen_is_gone_after_ten_silent_seconds) {
  double arrived_at = 0;
  ds_listener *listener;
  ds_listener_options options = {.size = sizeof options,
                                 .leave_suspended = true,
                                 .on_arrived = ask_once,
                                 .on_gone = note_absence,
                                 .user = &arrived_at};
  ds__buffer greeting = {0};
  ds__advertise_write(&greeting, &(ds__advertise){.pid = 1, .cookie = {1}});
  write_file(scratch("greeting"), greeting.data, greeting.size);
  ds__buffer_free(&greeting);
  assert_ok(ds_listener_open("127.0.0.1:0", &options, &listener, &last_error));
  assert_ok(ds_listener_run(listener, &(ds_call){sizeof(ds_call), 0, free_client}, &last_error));
  spawn("exec bash -c '(cat %s; sleep 0.2) >/dev/tcp/127.0.0.1/%s'", scratch("greeting"),
        strrchr(ds_listener_address(listener), ':') + 1);
  wait_until(ds_loop_run(ds_listener_loop(listener), 100, NULL) != DS_OK && arrived_at < 0);
  ds_listener_free(listener);
  kill_children();
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(operations_that_never_stop_end_the_report),
      cmocka_unit_test(a_recording_keeps_512_mib_of_names),
      cmocka_unit_test(deep_stacks_fill_a_report_at_256_mib),
      cmocka_unit_test(labels_are_limited_between_sequence_points),
      cmocka_unit_test(a_gcdump_is_not_written_past_2_gib),
      cmocka_unit_test(a_runtime_that_cannot_be_seen_is_gone_after_ten_silent_seconds),
      cmocka_unit_test(a_gcdump_past_16_gib_is_refused_unread)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
