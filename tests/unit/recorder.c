/* The flight recorder and rolling files, on made-up streams whose every event is accounted for. */
#include "tests/support/allocation.h"
#include "tests/support/trace_builder.h"

#include "lib/export/recorder.h"
#include "lib/export/series.h"
#include "protocol/base/unicode.h"

#include <dsclient/base.h>
#include <dsclient/names.h>
#include <dsclient/providers.h>

enum {
  NUMBERED = 1,
  METHOD_LOAD = 143,
  METHODS = 2000,
  METHOD_SIZE = 64,
  MILLISECOND = 1000 * 1000,
  CAP = 256 * 1000
};

static void put_string(ds__buffer *payload, const char *string) {
  ds__put_utf16(payload, string, strlen(string));
  ds__put_u16(payload, 0);
}

static void add_method(trace_builder *builder, uint32_t number) {
  ds__buffer payload = {0};
  ds__put_u64(&payload, number);
  ds__put_u64(&payload, 1);
  ds__put_u64(&payload, (uint64_t)number * METHOD_SIZE);
  ds__put_u32(&payload, METHOD_SIZE);
  ds__put_u64(&payload, 0);
  char name[16];
  snprintf(name, sizeof name, "M%u", (unsigned)number);
  put_string(&payload, "Type");
  put_string(&payload, name);
  put_string(&payload, "void  ()");
  add_event(builder, (built_event){METHOD_LOAD, number, 1, 1, .payload = payload.data,
                                   .payload_size = payload.size});
  ds__buffer_free(&payload);
}

/* Event n comes at n ms, from method 1 + n % methods, and holds n and up to `padding` more bytes.
 */
static ds__buffer make_stream(uint32_t count, uint32_t methods, uint32_t padding) {
  static uint8_t payload[60000];
  uint64_t seed = count;
  trace_builder builder = {4, 8, 1000};
  begin_trace(&builder);
  add_kind(&builder, NUMBERED, "Test", "Numbered", "");
  add_kind(&builder, METHOD_LOAD, DS_RUNTIME_PROVIDER, "", "");
  for (uint32_t method = 1; method <= methods; method++)
    add_stack(&builder, method, method * METHOD_SIZE, 1);
  for (uint32_t method = 1; method <= methods; method++)
    add_method(&builder, method);
  for (uint32_t n = 0; n < count; n++) {
    memcpy(payload, &n, sizeof n);
    add_event(&builder, (built_event){NUMBERED, methods + n + 1, 1, 1, 1 + n % methods, .ticks = n,
                                      payload, sizeof n + random_below(&seed, padding)});
    if (n % 100 == 0)
      end_events(&builder);
  }
  end_events(&builder);
  end_trace(&builder);
  return builder.bytes;
}

typedef struct rig {
  ds__buffer stream;
  const char *path;
  ds__catalog catalog;
  ds__recorder recorder;
  ds__series series; /* Takes the events if it is open. */
  int64_t hold_at;
  uint64_t most_bytes;
  ds_error failure;
} rig;

static ds_flow take(void *user, const ds_event *event) {
  rig *self = user;
  ds_status status = ds__catalog_learn(&self->catalog, event, &self->failure);
  if (status == DS_OK)
    status = self->series.path ? ds__series_add(&self->series, event, 0, &self->failure)
                               : ds__recorder_add(&self->recorder, event, 0, &self->failure);
  if (self->hold_at != 0 && event->time == self->hold_at)
    ds__recorder_hold(&self->recorder);
  if (self->recorder.bytes > self->most_bytes)
    self->most_bytes = self->recorder.bytes;
  return status == DS_OK ? DS_CONTINUE : DS_ABORT;
}

static ds_status play(rig *self) {
  ds_decoder *decoder;
  ds_status status =
      ds_decoder_new(&(ds_decoder_options){sizeof(ds_decoder_options), take, self}, &decoder, NULL);
  if (status == DS_OK)
    status = ds_decoder_feed(decoder, self->stream.data, self->stream.size, NULL);
  ds_decoder_free(decoder);
  return self->failure.status != DS_OK ? self->failure.status : status;
}

static void free_rig(rig *self) {
  ds__series_free(&self->series);
  ds__recorder_free(&self->recorder);
  ds__catalog_free(&self->catalog);
}

typedef struct contents {
  uint32_t first;
  uint32_t count;
  ds_names *names;
  ds_trace_info info;
} contents;

static ds_flow check_event(void *user, const ds_event *event) {
  contents *found = user;
  ds_names_add(found->names, event);
  if (event->kind->id != NUMBERED)
    return DS_CONTINUE;
  uint32_t number;
  memcpy(&number, event->payload, sizeof number);
  found->first = found->count == 0 ? number : found->first;
  assert_int_equal(number, found->first + found->count++);
  assert_int_equal(event->time, (int64_t)number * MILLISECOND);
  ds_frames frames;
  char name[32];
  snprintf(name, sizeof name, "?!Type.M%u()", (unsigned)(1 + number % METHODS));
  assert_ok(ds_names_resolve(found->names, event->stack, &frames, &last_error));
  assert_string_equal(frames.names[0], name);
  return DS_CONTINUE;
}

/* Checks that the file stands alone, and that its events follow those found so far. */
static void check_file(const char *path, contents *found) {
  ds_decoder_options options = {sizeof options, check_event, found};
  found->info.size = sizeof found->info;
  assert_ok(ds_names_new(&found->names, &last_error));
  assert_ok(ds_names_preload(found->names, path, &last_error));
  assert_ok(ds_trace_read(path, &options, &found->info, &last_error));
  assert_int_equal(found->info.start_time, BUILT_START_TIME);
  ds_names_free(found->names);
}

static contents record(rig *self) {
  contents found = {0};
  const char *path = scratch("saved.nettrace");
  assert_ok(play(self));
  assert_ok(ds__recorder_save(&self->recorder, &self->catalog, path, &last_error));
  check_file(path, &found);
  free_rig(self);
  ds__buffer_free(&self->stream);
  return found;
}

TEST(the_recorder_keeps_exactly_the_last_seconds) {
  rig self = {make_stream(20000, METHODS, 100),
              .recorder = {1500 * (int64_t)MILLISECOND, INT32_MAX}};
  contents found = record(&self);
  assert_int_equal(found.first, 19999 - 1500);
  assert_int_equal(found.count, 1501);
  assert_true(self.most_bytes < METHODS * 100 + 1500 * 100);
}

TEST(the_recorder_stays_within_its_bytes) {
  rig self = {make_stream(20000, METHODS, 400), .recorder = {INT64_MAX / 2, CAP}};
  contents found = record(&self);
  assert_int_equal(found.first + found.count, 20000);
  assert_in_range(self.most_bytes, CAP / 10 * 9, CAP + 1000);
  assert_true(found.count > CAP / 300);
}

TEST(a_held_recorder_keeps_the_moment_and_counts_what_does_not_fit) {
  rig self = {make_stream(20000, METHODS, 100), .recorder = {1000 * (int64_t)MILLISECOND, CAP},
              .hold_at = 5000 * (int64_t)MILLISECOND};
  contents found = record(&self);
  assert_int_equal(found.first, 4000);
  assert_int_equal(found.first + found.count + found.info.lost, 20000);
  assert_in_range(self.most_bytes, CAP, 2 * CAP + 1000);
}

static void check_rolled(void *user, const ds_rolled_file *file) {
  contents *found = user;
  check_file(file->path, found);
  assert_int_equal(found->info.bytes, file->bytes);
  assert_in_range(file->bytes, 1, CAP);
}

TEST(rolling_files_hold_each_event_once_and_stay_within_their_size) {
  const uint32_t paddings[] = {1, 300, 59000};
  for (size_t i = 0; i < DS__COUNT(paddings); i++) {
    uint32_t count = 3000000 / (paddings[i] + 60);
    rig self = {make_stream(count, METHODS, paddings[i])};
    contents found = {0};
    ds_rolling_options options = {sizeof options, 2, CAP, check_rolled};
    const char *stem = scratch(text("rolled%u", (unsigned)i));
    assert_ok(ds__series_open(&self.series, text("%s.nettrace.gz", stem), &options, &found,
                              &self.catalog, &last_error));
    assert_ok(play(&self));
    assert_ok(ds__series_end(&self.series, &last_error));
    assert_int_equal(found.first, 0);
    assert_int_equal(found.count, count);
    unsigned last = (unsigned)self.series.next_number - 1;
    assert_true(last > 2);
    for (unsigned number = 1; number <= last; number++)
      assert_int_equal(file_exists(text("%s.%06u.nettrace.gz", stem, number)), number + 2 > last);
    free_rig(&self);
    ds__buffer_free(&self.stream);
  }
}

static ds_flow roll_unexplained(void *user, const ds_event *event) {
  rig *self = user;
  assert_ok(ds__series_add(&self->series, event, 1, &last_error));
  assert_ok(ds__series_release(&self->series, 0, &last_error));
  assert_in_range(self->series.unfinished_count, 1, 33);
  return DS_CONTINUE;
}

TEST(at_most_32_full_files_wait_for_names) {
  rig self = {make_stream(400, 1, 59000)};
  ds_rolling_options options = {sizeof options, 100, CAP};
  ds_decoder_options reading = {sizeof reading, roll_unexplained, &self};
  write_file(scratch("stream"), self.stream.data, self.stream.size);
  assert_ok(ds__series_open(&self.series, scratch("waiting.nettrace"), &options, NULL,
                            &self.catalog, &last_error));
  assert_ok(ds_trace_read(scratch("stream"), &reading, NULL, &last_error));
  assert_true(self.series.next_number > 40 && self.series.unfinished_count >= 32);
  assert_ok(ds_trace_read(scratch("waiting.000001.nettrace"), NULL, NULL, &last_error));
  free_rig(&self);
  ds__buffer_free(&self.stream);
}

static ds_status record_and_roll(void *user) {
  rig self = *(rig *)user;
  ds_status status = play(&self);
  if (status == DS_OK)
    status = ds__recorder_save(&self.recorder, &self.catalog, self.path, NULL);
  if (status == DS_OK)
    status = ds__series_open(&self.series, self.path, NULL, NULL, &self.catalog, NULL);
  status = status == DS_OK ? play(&self) : status;
  status = status == DS_OK ? ds__series_end(&self.series, NULL) : status;
  free_rig(&self);
  return status;
}

TEST(running_out_of_memory_is_an_error) {
  rig self = {make_stream(6, 2, 10), scratch("failing"), .recorder = {32 * MILLISECOND, CAP}};
  fail_each_allocation(record_and_roll, &self);
  ds__buffer_free(&self.stream);
}

TEST(sizes_are_read_as_people_write_them) {
  static const struct {
    const char *text;
    uint64_t bytes; /* 0 if it is refused. */
  } cases[] = {{"4096", 4096},
               {"500kB", 500000},
               {" 1.5 mb\r\n", 1500000},
               {"2GiB", 1U << 31},
               {"10M", 10000000},
               {"7b", 7},
               {"", 0},
               {"0", 0},
               {"-1MB", 0},
               {"1ib", 0},
               {"MB", 0},
               {"1e30", 0},
               {"1kMB", 0}};
  for (size_t i = 0; i < DS__COUNT(cases); i++) {
    uint64_t bytes = 0;
    assert_status(ds_size_parse(cases[i].text, &bytes, &last_error),
                  cases[i].bytes != 0 ? DS_OK : DS_ERROR_ARGUMENT);
    assert_int_equal(bytes, cases[i].bytes);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_recorder_keeps_exactly_the_last_seconds),
      cmocka_unit_test(the_recorder_stays_within_its_bytes),
      cmocka_unit_test(a_held_recorder_keeps_the_moment_and_counts_what_does_not_fit),
      cmocka_unit_test(rolling_files_hold_each_event_once_and_stay_within_their_size),
      cmocka_unit_test(at_most_32_full_files_wait_for_names),
      cmocka_unit_test(running_out_of_memory_is_an_error),
      cmocka_unit_test(sizes_are_read_as_people_write_them)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
