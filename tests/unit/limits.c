/* Stated limits of the analyses, each just past it. Those of a stream are in nettrace_limits.c, and
 * those that take gigabytes to reach in tests/soak/limits.c. */
#include "lib/analysis/counter_list.h"
#include "lib/analysis/counter_table.h"
#include "lib/analysis/counter_text.h"
#include "lib/analysis/heap_walk.h"
#include "lib/analysis/stacks.h"
#include "tests/support/made_events.h"
#include "tests/support/runtime_events.h"

#include <dsclient/dsclient.h>

TEST(a_provider_takes_1000_arguments_and_the_ids_of_one_request) {
  static const uint32_t ids[16384];
  ds_providers *set;
  assert_ok(ds_providers_new(&set, &last_error));
  assert_ok(ds_providers_parse(set, "P", &last_error));
  for (int i = 0; i <= 1000; i++)
    assert_status(ds_providers_set_argument(set, "P", text("k%d", i), "v", &last_error),
                  i < 1000 ? DS_OK : DS_ERROR_LIMIT);
  assert_status(ds_providers_filter_events(set, "P", true, ids, DS__COUNT(ids), &last_error),
                DS_ERROR_LIMIT);
  ds_providers_free(set);
}

TEST(a_list_of_counters_has_1000_entries) {
  ds__buffer list = {0};
  ds_counters_options options = {.size = sizeof options};
  for (int i = 0; i <= 1000; i++) {
    ds__put_format(&list, "P%d,", i);
    options.counters = ds__buffer_text(&list);
    if (i >= 999)
      assert_status(ds_counters_options_check(&options, &last_error),
                    i < 1000 ? DS_OK : DS_ERROR_LIMIT);
  }
  ds__buffer_free(&list);
}

TEST(series_take_64_mib_and_a_histogram_8_quantiles) {
  const ds__series_text series_text = {.provider = "M",
                                       .name = "n",
                                       .description = text("%1047000s", ""),
                                       .unit = "",
                                       .tags = {"", "", ""}};
  ds_counters table = {0};
  ds__buffer key = {0};
  ds__series *series;
  for (int i = 0; i <= 64; i++) {
    ds__put_u8(&key, 1);
    assert_int_equal(ds__counters_add(&table, &key, &series_text, &series),
                     i < 64 ? DS_OK : DS_ERROR_LIMIT);
  }
  ds__counters_free(&table);
  ds__buffer_free(&key);
  ds_quantile kept[DS__MAX_QUANTILES];
  assert_int_equal(ds__parse_quantiles(".1=1;.2=1;.3=1;.4=1;.5=1;.6=1;.7=1;.8=1;.9=1", kept), 8);
}

TEST(a_long_method_is_named_for_8_mib_and_a_thin_box_is_not_drawn) {
  const uint64_t start = 0x10000000;
  made_trace trace;
  begin_made_trace(&trace);
  make_method(&trace, DS_EVENT_METHOD_LOAD_VERBOSE, 1, start, 9 << 20, "Long");
  make_sample(&trace, 1, STACK(&trace, start + (8 << 20)), true);
  trace.time += MILLISECOND;
  make_sample(&trace, 1, STACK(&trace, start + (8 << 20) - 1), true);
  trace.time += 25001 * MILLISECOND;
  make_sample(&trace, 1, STACK(&trace, start), true);
  ds_profile *profile;
  assert_ok(
      ds_profile_read(save_made_trace(&trace, "long"), DS_VIEW_WALL, &profile, NULL, &last_error));
  assert_string_equal(ds_profile_method_at(profile, DS_BY_EXCLUSIVE, 0)->name, "?!T.Long()");
  assert_string_equal(ds_profile_method_at(profile, DS_BY_EXCLUSIVE, 1)->name, "?!?");
  assert_int_equal(ds_profile_method_at(profile, DS_BY_EXCLUSIVE, 1)->exclusive, MILLISECOND);
  assert_ok(ds_profile_save(profile, DS_PROFILE_FLAMEGRAPH, scratch("flame"), &last_error));
  assert_contains(read_file(scratch("flame"), NULL), "\"boxes\":[1,1,50002]");
  ds_profile_free(profile);
}

static uint32_t add_numbered_stack(ds__stacks *stacks, uint64_t number) {
  static uint64_t id;
  const uint64_t addresses[] = {1, 2 + number % 2000, 2 + number / 2000};
  return ds__stacks_add(stacks, &(ds_stack){addresses, DS__COUNT(addresses), 1, ++id});
}

TEST(past_two_million_stacks_a_new_one_keeps_its_leaf) {
  ds__stacks stacks = {0};
  for (uint32_t i = 0; i < DS__MAX_STACKS; i++)
    assert_int_equal(add_numbered_stack(&stacks, i), i);
  assert_int_equal(add_numbered_stack(&stacks, DS__MAX_STACKS), DS__MAX_STACKS);
  assert_int_equal(add_numbered_stack(&stacks, DS__MAX_STACKS + 1), DS__MAX_STACKS);
  assert_int_equal(add_numbered_stack(&stacks, 7), 7);
  assert_ok(ds__stacks_name(&stacks, &last_error));
  const char *room[3];
  assert_int_equal(ds__stacks_frames(&stacks, DS__MAX_STACKS, room).depth, 2);
  assert_string_equal(room[1], "[too many stacks]");
  ds__stacks_free(&stacks);
}

static ds_flow note_if_decoded(void *decoded, const ds_event *event) {
  *(bool *)decoded = ds_event_fields(event) != NULL;
  return DS_CONTINUE;
}

TEST(six_small_fields_are_tried_as_widened_enums) {
  static const uint8_t payload[4 * 7];
  for (size_t count = 6; count <= 7; count++) {
    bool decoded = count == 7;
    trace_builder builder = {4, 8, 1000};
    begin_trace(&builder);
    add_kind(&builder, 1, "P", "E",
             count == 6 ? "A:6 B:6 C:6 D:6 E:6 F:6" : "A:6 B:6 C:6 D:6 E:6 F:6 G:6");
    add_event(&builder, (built_event){1, 1, 1, 1, .payload = payload, 4 * count});
    end_trace(&builder);
    write_file(scratch("enums"), builder.bytes.data, builder.bytes.size);
    ds__buffer_free(&builder.bytes);
    ds_decoder_options options = {sizeof options, note_if_decoded, &decoded};
    assert_ok(ds_trace_read(scratch("enums"), &options, NULL, &last_error));
    assert_int_equal(decoded, count == 6);
  }
}

/* The counts are set, as reaching them takes tens of gigabytes. */
TEST(a_graph_refuses_one_more_object_type_or_root) {
  ds_heap heap = {.node_count = INT32_MAX, .class_count = 1 << 24};
  uint32_t class;
  assert_status(ds__heap_walk_reserve(&(ds__heap_walk){.heap = &heap}, 1, &last_error),
                DS_ERROR_LIMIT);
  assert_contains(last_error.message, "2147483647 objects");
  assert_status(ds__heap_add_class(&heap, &class, &last_error), DS_ERROR_LIMIT);
  assert_contains(last_error.message, "16777216 types");
  heap = (ds_heap){.root = 0};
  ds__heap_walk walk = {.heap = &heap, .roots.count = INT32_MAX};
  assert_status(ds__heap_walk_link(&walk, &last_error), DS_ERROR_LIMIT);
  assert_contains(last_error.message, "2147483647 roots");
}

TEST(options_may_come_from_a_later_version_up_to_4096_bytes) {
  static union {
    ds_decoder_options options;
    uint8_t bytes[4097];
  } later = {.options.size = 4096};
  ds_decoder *decoder;
  assert_ok(ds_decoder_new(&later.options, &decoder, &last_error));
  ds_decoder_free(decoder);
  later.options.size++;
  assert_status(ds_decoder_new(&later.options, &decoder, &last_error), DS_ERROR_ARGUMENT);
  assert_contains(last_error.message, "size 4097");
}

TEST(a_walk_that_claims_too_many_references_is_refused) {
  runtime_trace trace = begin_runtime_trace(8);
  ds__buffer node = {0};
  PLAIN_EVENT(&trace, DS_EVENT_GC_START, 1, 2, 1, 0);
  put_hex(&node, "00000000 01000000 0000 0010000000000000 1800000000000000 0100000000000000 "
                 "0000008000000000");
  add_runtime_event(&trace, DS_EVENT_GC_BULK_NODE, &node);
  ds_heap *heap;
  assert_status(ds_heap_read(save_runtime_trace(&trace, "walk"), NULL, &heap, &last_error),
                DS_ERROR_LIMIT);
  assert_contains(last_error.message, "2147483647 references");
}

TEST(a_gcdump_of_an_older_or_newer_version_is_refused) {
  enum {
    VERSION_AT = 27,
    OLDEST_READER_AT = 31
  };
  for (int newer = 0; newer <= 1; newer++) {
    size_t size;
    ds_heap *heap;
    char *bytes = read_file(SOURCE_DIR "/tests/fuzz/seeds/gcdump/whole.gcdump", &size);
    bytes[VERSION_AT] = bytes[OLDEST_READER_AT] = newer ? 11 : 8;
    write_file(scratch("other"), bytes, size);
    assert_status(ds_heap_read(scratch("other"), NULL, &heap, &last_error), DS_ERROR_FORMAT);
    assert_contains(last_error.message, "version 9 or 10");
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_provider_takes_1000_arguments_and_the_ids_of_one_request),
      cmocka_unit_test(a_list_of_counters_has_1000_entries),
      cmocka_unit_test(series_take_64_mib_and_a_histogram_8_quantiles),
      cmocka_unit_test(a_long_method_is_named_for_8_mib_and_a_thin_box_is_not_drawn),
      cmocka_unit_test(past_two_million_stacks_a_new_one_keeps_its_leaf),
      cmocka_unit_test(six_small_fields_are_tried_as_widened_enums),
      cmocka_unit_test(a_gcdump_of_an_older_or_newer_version_is_refused),
      cmocka_unit_test(a_graph_refuses_one_more_object_type_or_root),
      cmocka_unit_test(options_may_come_from_a_later_version_up_to_4096_bytes),
      cmocka_unit_test(a_walk_that_claims_too_many_references_is_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
