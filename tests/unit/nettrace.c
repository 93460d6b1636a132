/* The stream: framing, order, loss, cuts and damage, and writing it again. */
#include "protocol/nettrace/decoder.h"
#include "protocol/nettrace/writer.h"
#include "tests/support/allocation.h"
#include "tests/support/trace_builder.h"

#include <dsclient/event_counts.h>
#include <dsclient/filter.h>

#include <inttypes.h>

static const trace_builder formats[] = {
    {.version = 4, .pointer_size = 8, .frequency = 1000000000},
    {.version = 4, .pointer_size = 4, .frequency = 10000000, .uncompressed = true},
    {.version = 6, .pointer_size = 4, .frequency = 1000000000},
    {.version = 6, .pointer_size = 8, .frequency = 1000, .uncompressed = true},
};

/* An event, as far as tests compare it. It has no padding. */
typedef struct summary {
  int64_t time;
  uint64_t thread, capture_thread, last_address;
  uint32_t id, depth, activity;
  uint8_t payload[12];
} summary;

typedef struct reading {
  ds__buffer events;
  size_t count;
  size_t stop_at;
  ds_trace_info info;
} reading;

static ds_flow summarize(void *user, const ds_event *event) {
  reading *self = user;
  const ds_stack *stack = event->stack;
  summary one = {event->time,     event->thread, event->capture_thread, 0,
                 event->kind->id, stack->depth,  event->activity_id[15]};
  one.last_address = stack->depth ? stack->addresses[stack->depth - 1] : 0;
  memcpy(one.payload, event->payload, event->payload_size < 12 ? event->payload_size : 12);
  ds__put(&self->events, &one, sizeof one);
  return ++self->count == self->stop_at ? DS_STOP : DS_CONTINUE;
}

static int compare_times(const void *left, const void *right) {
  int64_t difference = ((const summary *)left)->time - ((const summary *)right)->time;
  return (difference > 0) - (difference < 0);
}

/* The first `count` events of the file. */
static void assert_events(reading *got, const random_trace *trace, uint64_t frequency, size_t count,
                          bool file_order) {
  assert_int_equal(got->count, count);
  summary *expected = calloc(count + 1, sizeof *expected);
  assert_non_null(expected);
  for (size_t i = 0; i < count; i++) {
    const built_event *event = &trace->events[i];
    expected[i] = (summary){(int64_t)(event->ticks * (1000000000 / frequency)),
                            BUILT_THREAD_BASE + event->thread,
                            BUILT_THREAD_BASE + event->capture_thread,
                            event->stack ? trace->first_addresses[i] + event->stack - 1 : 0,
                            event->kind,
                            event->stack,
                            event->activity};
    memcpy(expected[i].payload, event->payload, event->payload_size);
  }
  if (!file_order)
    qsort(expected, count, sizeof *expected, compare_times);
  assert_true(count == 0 || memcmp(got->events.data, expected, count * sizeof *expected) == 0);
  free(expected);
  ds__buffer_free(&got->events);
}

static ds_decoder *new_decoder(ds_event_cb on_event, void *user, bool file_order) {
  ds_decoder_options options = {sizeof options, on_event, user, file_order};
  ds_decoder *decoder;
  assert_ok(ds_decoder_new(&options, &decoder, &last_error));
  return decoder;
}

/* Each piece is freed once it has been fed, so that nothing can go on pointing into it. */
static ds_status feed_all(ds_decoder *decoder, const void *data, size_t size, size_t piece,
                          ds_trace_info *info) {
  for (size_t at = 0; at < size; at += piece) {
    size_t length = size - at < piece ? size - at : piece;
    void *copy = malloc(length);
    assert_non_null(copy);
    ds_decoder_feed(decoder, memcpy(copy, (const char *)data + at, length), length, NULL);
    free(copy);
  }
  ds_status status = ds_decoder_finish(decoder, &last_error);
  *info = *ds_decoder_info(decoder);
  ds_decoder_free(decoder);
  return status;
}

static ds_status decode(const void *data, size_t size, size_t piece, bool file_order,
                        reading *got) {
  return feed_all(new_decoder(summarize, got, file_order), data, size, piece, &got->info);
}

static ds_status read_path(const char *path, reading *got) {
  ds_decoder_options options = {sizeof options, summarize, got};
  got->info.size = sizeof got->info;
  return ds_trace_read(path, &options, &got->info, &last_error);
}

TEST(events_and_loss_do_not_depend_on_the_pieces) {
  static const size_t pieces[] = {1, 7, 4096, 1 << 24};
  for (uint64_t seed = 0; seed < 32; seed++) {
    trace_builder format = formats[seed % DS__COUNT(formats)];
    random_trace trace = make_random_trace(format, seed, seed < 4 ? 20000 : 400);
    for (size_t way = seed < 4 ? 4 : 0; way < 2 * DS__COUNT(pieces); way++) {
      reading got = {0};
      ds_trace_info counted;
      assert_ok(decode(trace.bytes.data, trace.bytes.size, pieces[way / 2], way % 2, &got));
      assert_events(&got, &trace, format.frequency, trace.count, way % 2);
      assert_ok(feed_all(new_decoder(NULL, NULL, false), trace.bytes.data, trace.bytes.size,
                         pieces[way / 2], &counted));
      assert_true(got.info.lost == trace.lost && counted.lost == trace.lost);
      assert_true(got.info.events == trace.count && counted.events == trace.count);
      assert_true(counted.complete && counted.bytes == trace.bytes.size && !counted.has_rundown);
      assert_true(counted.start_time == BUILT_START_TIME && counted.pid == BUILT_PID);
      assert_true(counted.processors == 8 && counted.sampling_period == 1000000);
      assert_int_equal(counted.format_version, format.version);
    }
    free_random_trace(&trace);
  }
}

TEST(a_trace_cut_at_any_byte_gives_every_whole_event) {
  for (size_t f = 0; f < DS__COUNT(formats); f++) {
    random_trace trace = make_random_trace(formats[f], f, 30);
    size_t before = 0;
    for (size_t size = 0; size < trace.bytes.size; size++) {
      reading unsorted = {0};
      reading sorted = {0};
      assert_status(decode(trace.bytes.data, size, 4096, true, &unsorted), DS_ERROR_TRUNCATED);
      assert_status(decode(trace.bytes.data, size, 100, false, &sorted), DS_ERROR_TRUNCATED);
      assert_contains(last_error.message, text("at byte %" PRIu64, (uint64_t)size));
      assert_false(sorted.info.complete);
      /* No byte completes two events, so none was waiting for the end of its block. */
      assert_in_range(unsorted.count, before, before + 1);
      before = unsorted.count;
      assert_events(&unsorted, &trace, formats[f].frequency, before, true);
      assert_events(&sorted, &trace, formats[f].frequency, before, false);
    }
    assert_int_equal(before, trace.count);
    free_random_trace(&trace);
  }
}

static trace_builder begin_simple_trace(uint64_t frequency) {
  trace_builder builder = {.version = 4, .pointer_size = 8, .frequency = frequency};
  begin_trace(&builder);
  add_kind(&builder, 1, "Simple", "Tick", "");
  return builder;
}

static void add_tick(trace_builder *builder, uint32_t thread, uint32_t sequence, uint64_t ticks) {
  add_event(builder, (built_event){1, sequence, thread, thread, .ticks = ticks});
}

static ds_status decode_built(trace_builder *builder, reading *got) {
  end_trace(builder);
  ds_status status = decode(builder->bytes.data, builder->bytes.size, 4096, false, got);
  ds__buffer_free(&builder->bytes);
  return status;
}

TEST(damage_ends_the_trace_after_the_events_before_it) {
  trace_builder builder = begin_simple_trace(1000);
  reading got = {0};
  add_tick(&builder, 1, 1, 1);
  add_tick(&builder, 1, 2, 2);
  add_event(&builder, (built_event){.kind = 9, 3, 1, 1, .ticks = 3});
  add_tick(&builder, 1, 4, 4);
  end_events(&builder);
  uint64_t offset = builder.bytes.size - 7; /* Two events of three bytes, and the block's end. */
  assert_status(decode_built(&builder, &got), DS_ERROR_DAMAGED);
  assert_contains(last_error.message, text("at byte %" PRIu64 ":", offset));
  assert_true(got.count == 2 && got.info.events == 2 && got.info.lost == 0);
  ds__buffer_free(&got.events);
}

TEST(other_formats_are_refused_by_name) {
  static const char netperf[] = "\x14\0\0\0!FastSerialization.1\4\4\1";
  static const char future[] = "Nettrace\0\0\0\0\7\0\0\0\0\0\0\0";
  reading got = {0};
  assert_status(decode(netperf, sizeof netperf, 1, false, &got), DS_ERROR_FORMAT);
  assert_contains(last_error.message, "netperf");
  assert_status(decode(future, sizeof future, 1, false, &got), DS_ERROR_FORMAT);
  assert_contains(last_error.message, "version 7");
  assert_status(decode("{", 1, 1, false, &got), DS_ERROR_FORMAT);
}

TEST(loss_survives_wrapping_and_reused_thread_ids) {
  trace_builder builder = begin_simple_trace(3124099);
  reading got = {0};
  add_tick(&builder, 1, 3, 0 - UINT64_C(3124)); /* Two lost before the thread's first. */
  add_tick(&builder, 1, 0x80000000, 3124099);
  add_tick(&builder, 1, 0xFFFFFFFF, UINT64_C(3124099) * 86400 * 365);
  add_tick(&builder, 1, 1, UINT64_C(3124099) * 86400 * 366);
  add_tick(&builder, 1, 2, UINT64_C(3124099) * 86400 * 366);
  add_tick(&builder, 1, 1, UINT64_C(3124099) * 86400 * 366); /* A new thread. */
  add_sequence_point(&builder, (uint32_t[]){0, 10}, 2, 0);   /* Out of date, and never seen. */
  assert_ok(decode_built(&builder, &got));
  assert_int_equal(got.info.lost, (UINT64_C(1) << 32) + 2 - 5 + 10);
  const summary *events = (const summary *)(void *)got.events.data;
  assert_true(events[0].time == -999968 && events[1].time == 1000000000);
  assert_true(events[2].time == INT64_C(1000000000) * 86400 * 365);
  assert_true(got.info.duration == events[5].time);
  ds__buffer_free(&got.events);
}

TEST(a_flush_releases_the_tail_of_a_burst) {
  trace_builder builder = begin_simple_trace(1000);
  reading got = {0};
  add_event(&builder, (built_event){1, 1, 1, 1, .sorted = true, .ticks = 1});
  add_tick(&builder, 1, 2, 2);
  end_events(&builder);
  ds_decoder *decoder = new_decoder(summarize, &got, false);
  assert_ok(ds_decoder_feed(decoder, builder.bytes.data, builder.bytes.size - 1, &last_error));
  assert_int_equal(got.count, 1);
  assert_ok(ds_decoder_flush(decoder, &last_error));
  assert_int_equal(got.count, 2);
  ds_decoder_free(decoder);
  ds__buffer_free(&builder.bytes);
  ds__buffer_free(&got.events);
}

static ds_flow count_event(void *user, const ds_event *event) {
  (void)event;
  ++*(size_t *)user;
  return DS_CONTINUE;
}

TEST(a_stream_that_never_lets_go_is_not_held_for_ever) {
  static const uint8_t payload[100000];
  trace_builder builder = begin_simple_trace(1000);
  size_t delivered = 0;
  ds_decoder *decoder = new_decoder(count_event, &delivered, false);
  for (uint32_t i = 1; i <= 1500; i++) {
    add_event(&builder, (built_event){1, i, 1, 1, .ticks = i, payload, sizeof payload});
    end_events(&builder);
    size_t aligned = builder.bytes.size / 4 * 4;
    assert_ok(ds_decoder_feed(decoder, builder.bytes.data, aligned, &last_error));
    memmove(builder.bytes.data, builder.bytes.data + aligned, builder.bytes.size -= aligned);
    assert_true((i - delivered) * sizeof payload < DS__MAX_HELD_SIZE);
  }
  ds_decoder_free(decoder);
  ds__buffer_free(&builder.bytes);
}

static ds_flow check_stack_identity(void *user, const ds_event *event) {
  struct {
    uint64_t id, address;
  } *cached = user;
  const ds_stack *stack = event->stack;
  assert_in_range(stack->index, stack->depth != 0, stack->depth != 0 ? 4 : 0);
  if (stack->depth != 0 && cached[stack->index].id == stack->id)
    assert_int_equal(cached[stack->index].address, stack->addresses[0]);
  cached[stack->index].id = stack->id;
  cached[stack->index].address = stack->depth != 0 ? stack->addresses[0] : 0;
  assert_in_range(event->kind->index, 0, 2); /* However often the metadata is repeated. */
  return DS_CONTINUE;
}

TEST(stacks_and_kinds_can_key_small_tables) {
  uint64_t cached[2 * 5] = {0};
  ds_trace_info info;
  random_trace trace = make_random_trace(formats[0], 1, 3000);
  assert_ok(feed_all(new_decoder(check_stack_identity, cached, false), trace.bytes.data,
                     trace.bytes.size, 4096, &info));
  assert_true(cached[2] > 4);
  free_random_trace(&trace);
}

static ds_flow feed_from_callback(void *user, const ds_event *event) {
  assert_status(ds_decoder_feed(*(ds_decoder **)user, event->payload, 1, &last_error),
                DS_ERROR_STATE);
  return DS_ABORT;
}

TEST(a_callback_can_end_the_reading_but_not_drive_it) {
  random_trace trace = make_random_trace(formats[0], 2, 200);
  reading fed = {.stop_at = 50};
  reading read = {.stop_at = 50};
  assert_status(decode(trace.bytes.data, trace.bytes.size, 64, false, &fed), DS_ERROR_CANCELLED);
  write_file(scratch("stop"), trace.bytes.data, trace.bytes.size);
  assert_ok(read_path(scratch("stop"), &read));
  assert_true(fed.count == 50 && read.count == 50);
  ds_decoder *decoder = new_decoder(feed_from_callback, &decoder, false);
  assert_status(feed_all(decoder, trace.bytes.data, trace.bytes.size, 64, &fed.info),
                DS_ERROR_CANCELLED);
  ds__buffer_free(&fed.events);
  ds__buffer_free(&read.events);
  free_random_trace(&trace);
}

static void put_gzip_member(ds__buffer *packed, const uint8_t *data, size_t size) {
  ds_output_options options = {.size = sizeof options, .gzip = true};
  ds_output *output;
  assert_ok(ds_output_new(collect_bytes, packed, &options, &output, &last_error));
  ds_output_write(output, data, size);
  assert_ok(ds_output_commit(output, &last_error));
  ds_output_free(output);
}

TEST(gzip_is_undone_and_its_faults_are_the_traces) {
  random_trace trace = make_random_trace(formats[0], 3, 20000);
  const char *path = scratch("packed");
  ds__buffer packed = {0};
  put_gzip_member(&packed, trace.bytes.data, 1001);
  put_gzip_member(&packed, trace.bytes.data + 1001, trace.bytes.size - 1001);
  reading whole = {0};
  write_file(path, packed.data, packed.size);
  assert_ok(read_path(path, &whole));
  assert_events(&whole, &trace, 1000000000, trace.count, false);

  reading padded = {0};
  ds__put(&packed, (uint8_t[512]){0}, 512);
  write_file(path, packed.data, packed.size);
  packed.size -= 512;
  assert_ok(read_path(path, &padded));
  assert_events(&padded, &trace, 1000000000, trace.count, false);

  reading cut = {0};
  write_file(path, packed.data, packed.size / 2);
  assert_status(read_path(path, &cut), DS_ERROR_TRUNCATED);
  assert_in_range(cut.count, trace.count / 3, trace.count * 2 / 3);
  assert_events(&cut, &trace, 1000000000, cut.count, false);

  reading wrong_sum = {0};
  packed.data[packed.size - 6] ^= 1;
  write_file(path, packed.data, packed.size);
  assert_status(read_path(path, &wrong_sum), DS_ERROR_DAMAGED);
  assert_false(wrong_sum.info.complete);
  assert_status(read_path(scratch("absent"), &wrong_sum), DS_ERROR_IO);
  ds__buffer_free(&wrong_sum.events);
  ds__buffer_free(&packed);
  free_random_trace(&trace);
}

static ds_status repair(const char *path, ds__buffer *repaired, ds_trace_info *info) {
  ds_output *output;
  ds_status status = ds_output_new(collect_bytes, repaired, NULL, &output, &last_error);
  status = status == DS_OK ? ds_trace_repair(path, output, info, &last_error) : status;
  ds_output_free(output);
  return status;
}

TEST(a_repaired_trace_is_whole_and_has_the_same_events) {
  const char *path = scratch("cut");
  for (size_t f = 0; f < DS__COUNT(formats); f++) {
    random_trace trace = make_random_trace(formats[f], f, 100);
    for (size_t size = trace.bytes.size; size > 200; size -= 97) {
      ds__buffer repaired = {0};
      ds_trace_info info = {.size = sizeof info};
      reading got = {0};
      write_file(path, trace.bytes.data, size);
      assert_ok(repair(path, &repaired, &info));
      assert_int_equal(info.complete, size == trace.bytes.size);
      assert_ok(decode(repaired.data, repaired.size, 4096, true, &got));
      assert_int_equal(got.info.lost, info.lost);
      assert_events(&got, &trace, formats[f].frequency, (size_t)info.events, true);
      ds__buffer_free(&repaired);
    }
    write_file(path, trace.bytes.data, 20);
    assert_status(repair(path, NULL, NULL), DS_ERROR_TRUNCATED);
    free_random_trace(&trace);
  }
}

static ds_flow write_event(void *user, const ds_event *event) {
  ds__writer *writer = user;
  if (writer->offset == 0)
    ds__writer_begin(writer, event->trace);
  ds__writer_event(writer, event);
  if (event->time % 97 == 0)
    ds__writer_flush(writer);
  return DS_CONTINUE;
}

TEST(the_writer_keeps_events_and_loss) {
  for (size_t f = 0; f < DS__COUNT(formats); f++) {
    random_trace trace = make_random_trace(formats[f], f, 5000);
    ds__writer writer = {0};
    reading got = {0};
    assert_ok(feed_all(new_decoder(write_event, &writer, false), trace.bytes.data, trace.bytes.size,
                       4096, &got.info));
    ds__writer_lose(&writer, UINT64_C(1) << 33);
    assert_ok(ds__writer_end(&writer, &last_error));
    assert_ok(decode(writer.out.data, writer.out.size, 4096, true, &got));
    assert_true(got.info.lost == UINT64_C(1) << 33 && got.info.start_time == BUILT_START_TIME);
    assert_events(&got, &trace, formats[f].frequency, trace.count, false);
    ds__writer_free(&writer);
    free_random_trace(&trace);
  }
}

TEST(threads_that_have_ended_are_forgotten_without_false_loss) {
  trace_builder builder = begin_simple_trace(1000);
  ds__writer writer = {0};
  ds_trace_info info;
  for (uint32_t thread = 2, sequence = 1; thread < 30000; thread++, sequence++) {
    add_tick(&builder, 1, sequence, thread);
    add_tick(&builder, thread, 1, thread);
    if (thread % 1000 == 0)
      add_sequence_point(&builder, &sequence, 1, 0);
  }
  end_trace(&builder);
  ds_decoder *decoder = new_decoder(write_event, &writer, false);
  assert_ok(ds_decoder_feed(decoder, builder.bytes.data, builder.bytes.size, &last_error));
  assert_true(decoder->threads.sequences.count < 6000 && writer.sequences.count < 3000);
  assert_ok(feed_all(decoder, "", 0, 1, &info));
  assert_int_equal(info.lost, 0);
  assert_ok(ds__writer_end(&writer, &last_error));
  assert_ok(
      feed_all(new_decoder(NULL, NULL, false), writer.out.data, writer.out.size, 4096, &info));
  assert_true(info.lost == 0 && info.events == 2 * 29998);
  ds__writer_free(&writer);
  ds__buffer_free(&builder.bytes);
}

typedef struct consumers {
  ds_filter *filter;
  ds_event_counts *counts;
  ds__writer writer;
} consumers;

static ds_flow consume(void *user, const ds_event *event) {
  consumers *self = user;
  ds_filter_matches(self->filter, event);
  write_event(&self->writer, event);
  return ds_event_counts_add(self->counts, event);
}

static ds_status read_with_consumers(void *path) {
  ds_filter_options wanted = {.size = sizeof wanted, .fields = "A=1"};
  consumers self = {0};
  ds_decoder_options options = {sizeof options, consume, &self};
  ds_status status = ds_filter_new(&wanted, &self.filter, &last_error);
  status = status == DS_OK ? ds_event_counts_new(&self.counts, &last_error) : status;
  status = status == DS_OK ? ds_trace_read(path, &options, NULL, &last_error) : status;
  if (status == DS_OK || status == DS_ERROR_CANCELLED)
    status = ds_event_counts_finish(self.counts, &last_error);
  status = status == DS_OK ? ds__writer_end(&self.writer, &last_error) : status;
  ds__writer_free(&self.writer);
  ds_event_counts_free(self.counts);
  ds_filter_free(self.filter);
  return status;
}

static ds_status repair_to_memory(void *path) {
  ds__buffer repaired = {0};
  ds_status status = repair(path, &repaired, NULL);
  status = repaired.failed ? DS_ERROR_MEMORY : status;
  ds__buffer_free(&repaired);
  return status;
}

TEST(running_out_of_memory_is_an_error_like_any_other) {
  for (size_t f = 0; f < DS__COUNT(formats); f += 2) {
    random_trace trace = make_random_trace(formats[f], 5, 100);
    write_file(scratch("memory"), trace.bytes.data, trace.bytes.size);
    fail_each_allocation(read_with_consumers, scratch("memory"));
    fail_each_allocation(repair_to_memory, scratch("memory"));
    free_random_trace(&trace);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(events_and_loss_do_not_depend_on_the_pieces),
      cmocka_unit_test(a_trace_cut_at_any_byte_gives_every_whole_event),
      cmocka_unit_test(damage_ends_the_trace_after_the_events_before_it),
      cmocka_unit_test(other_formats_are_refused_by_name),
      cmocka_unit_test(loss_survives_wrapping_and_reused_thread_ids),
      cmocka_unit_test(a_flush_releases_the_tail_of_a_burst),
      cmocka_unit_test(a_stream_that_never_lets_go_is_not_held_for_ever),
      cmocka_unit_test(stacks_and_kinds_can_key_small_tables),
      cmocka_unit_test(a_callback_can_end_the_reading_but_not_drive_it),
      cmocka_unit_test(gzip_is_undone_and_its_faults_are_the_traces),
      cmocka_unit_test(a_repaired_trace_is_whole_and_has_the_same_events),
      cmocka_unit_test(the_writer_keeps_events_and_loss),
      cmocka_unit_test(threads_that_have_ended_are_forgotten_without_false_loss),
      cmocka_unit_test(running_out_of_memory_is_an_error_like_any_other),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
