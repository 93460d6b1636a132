/* What succeeds in spite of a failed allocation must give the very bytes that it gives without. */
#include "tests/support/allocation.h"
#include "tests/support/trace_builder.h"

#include <dsclient/dsclient.h>

#include <zlib.h>

#define ONE_OF_EACH SOURCE_DIR "/tests/fuzz/seeds/profile/one-of-each"

typedef struct job {
  ds_status (*write)(ds_output *output, const void *input);
  const void *input;
  uLong sum;
  uLong expected;
} job;

static ds_flow add_to_sum(void *user, const uint8_t *data, size_t size) {
  job *self = user;
  self->sum = crc32(self->sum, data, (uInt)size);
  return DS_CONTINUE;
}

static ds_status perform(void *user) {
  job *self = user;
  ds_output *output;
  self->sum = 0;
  ds_status status = ds_output_new(add_to_sum, self, NULL, &output, &last_error);
  status = status == DS_OK ? self->write(output, self->input) : status;
  status = status == DS_OK ? ds_output_commit(output, &last_error) : status;
  ds_output_free(output);
  if (status == DS_OK && self->expected != 0)
    assert_int_equal(self->sum, self->expected);
  return status;
}

static void assert_same_or_failed(ds_status (*write)(ds_output *, const void *),
                                  const void *input) {
  job self = {write, input};
  assert_ok(perform(&self));
  assert_int_not_equal(self.expected = self.sum, 0);
  fail_each_allocation(perform, &self);
}

static ds_flow print_event(void *output, const ds_event *event) {
  ds_output_event(output, event);
  ds_json_begin_object(output, NULL);
  ds_json_event(output, event);
  ds_json_value(output, "first", ds_value_at(ds_event_fields(event), 0));
  ds_json_end_object(output);
  return DS_CONTINUE;
}

static ds_status print_events(ds_output *output, const void *input) {
  const ds__buffer *trace = input;
  ds_decoder *decoder;
  ds_decoder_options options = {sizeof options, print_event, output};
  ds_status status = ds_decoder_new(&options, &decoder, &last_error);
  for (size_t at = 0; status == DS_OK && at < trace->size; at++) {
    status = ds_decoder_feed(decoder, trace->data + at, 1, &last_error);
    if (status == DS_OK && at == trace->size / 2)
      status = ds_decoder_flush(decoder, &last_error);
  }
  status = status == DS_OK ? ds_decoder_finish(decoder, &last_error) : status;
  ds_decoder_free(decoder);
  return status;
}

TEST(events_as_text_and_json) {
  ds__buffer sampler = make_version_6_sampler();
  assert_same_or_failed(print_events, &sampler);
  ds__buffer_free(&sampler);
  ds__buffer file = {0};
  file.data = (uint8_t *)read_file(ONE_OF_EACH, &file.size);
  assert_same_or_failed(print_events, &file);
}

static ds_status write_profile(ds_output *output, const void *format) {
  ds_profile *profile;
  ds_status status = ds_profile_read(ONE_OF_EACH, DS_VIEW_WALL, &profile, NULL, &last_error);
  if (status == DS_OK)
    status = ds_profile_write(profile, *(const ds_profile_format *)format, output, &last_error);
  ds_profile_free(profile);
  return status;
}

TEST(a_profile_in_each_format) {
  for (int format = 0; format <= DS_PROFILE_FLAMEGRAPH; format++)
    assert_same_or_failed(write_profile, &(ds_profile_format){(ds_profile_format)format});
}

static ds_status write_groups(ds_output *output, const void *topic) {
  ds_groups *groups;
  ds_status status =
      ds_groups_read(ONE_OF_EACH, *(const ds_group_topic *)topic, &groups, NULL, &last_error);
  for (size_t i = 0; i < ds_groups_count(groups); i++) {
    const ds_group *group = ds_groups_at(groups, i);
    ds_output_frames(output, &group->stack);
    ds_json_begin_object(output, NULL);
    ds_json_uint(output, group->name, group->count + group->bytes + group->time);
    ds_json_frames(output, &group->stack);
    ds_json_end_object(output);
  }
  ds_groups_free(groups);
  return status;
}

TEST(the_groups_of_each_topic) {
  for (int topic = DS_GROUP_THREADS; topic <= DS_GROUP_LOADS; topic++)
    assert_same_or_failed(write_groups, &(ds_group_topic){(ds_group_topic)topic});
}

static ds_status write_snapshot(ds_output *output, const void *path) {
  ds_heap *heap;
  ds_status status = ds_heap_read(path, NULL, &heap, &last_error);
  status = status == DS_OK ? ds_heap_write(heap, output, &last_error) : status;
  ds_heap_free(heap);
  return status;
}

TEST(a_snapshot_of_a_walk_and_of_a_file) {
  assert_same_or_failed(write_snapshot, SOURCE_DIR "/tests/fuzz/seeds/gc_events/walk.nettrace");
  assert_same_or_failed(write_snapshot, SOURCE_DIR "/tests/fuzz/seeds/gcdump/whole.gcdump");
}

static ds_status write_counter(ds_output *output, const void *counter) {
  ds_output_counter(output, counter);
  ds_json_begin_object(output, NULL);
  ds_json_counter(output, counter);
  ds_json_end_object(output);
  ds_status status = ds_counter_file_begin(output, DS_COUNTER_FORMAT_CSV, "app", &last_error);
  ds_counter_file_end(output, DS_COUNTER_FORMAT_CSV);
  return status;
}

TEST(a_counter_as_text_and_json) {
  assert_same_or_failed(write_counter,
                        &(ds_counter){1, "M", text("%70000s", "n"), "", "ms", DS_COUNTER_HISTOGRAM,
                                      true, &(ds_tag){"key", "value"}, 1,
                                      .quantiles = &(ds_quantile){0.5, 2}, .quantile_count = 1});
}

static ds_status check_what_was_typed(void *unused) {
  (void)unused;
  static const ds_trigger triggers[] = {{DS_TRIGGER_COUNTER, "P[n]>1:5s"},
                                        {DS_TRIGGER_EXCEPTION, "E"},
                                        {DS_TRIGGER_EVENT, "P/E"},
                                        {DS_TRIGGER_SLOW, "P/Call:1s"}};
  ds_counters_options counters = {.size = sizeof counters, .counters = "A[b,c],D"};
  ds_providers *set;
  ds_status status = ds_providers_new(&set, &last_error);
  status = status == DS_OK ? ds_providers_add_clr_events(set, "gc", NULL, &last_error) : status;
  ds_providers_free(set);
  for (size_t i = 0; status == DS_OK && i < DS__COUNT(triggers); i++)
    status = ds_trigger_check(&triggers[i], &last_error);
  assert_true(ds_same_file(ONE_OF_EACH, ONE_OF_EACH));
  return status == DS_OK ? ds_counters_options_check(&counters, &last_error) : status;
}

TEST(checks_of_what_was_typed) {
  fail_each_allocation(check_what_was_typed, NULL);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(events_as_text_and_json),
                                     cmocka_unit_test(a_profile_in_each_format),
                                     cmocka_unit_test(the_groups_of_each_topic),
                                     cmocka_unit_test(a_snapshot_of_a_walk_and_of_a_file),
                                     cmocka_unit_test(a_counter_as_text_and_json),
                                     cmocka_unit_test(checks_of_what_was_typed)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
