/* Profiles and their formats, on made-up traces. */
#include "lib/analysis/profile.h"
#include "tests/support/allocation.h"
#include "tests/support/made_events.h"

#include <zlib.h>

/* Where the methods are. */
enum {
  MAIN = 0x1000,
  WORK = 0x2000,
  CALL = 0x3000,
  SLEEP = 0x4000,
  MARKUP = 0x5000
};

static made_trace trace;
static const char *path;
static ds_profile *profile;

static void end(void) {
  static const char *const names[] = {"Main", "Work", "Call", "System.Threading.Thread.Sleep",
                                      "</script><b>;\x1b\n\""};
  for (size_t i = 0; i < DS__COUNT(names); i++)
    make_method(&trace, DS_EVENT_RUNDOWN_METHOD_VERBOSE, 1, MAIN * (i + 1), 0x800, names[i]);
  make_module(&trace, DS_EVENT_RUNDOWN_MODULE, 1, "/app/A.dll");
  path = save_made_trace(&trace, "profile.nettrace");
}

static void load(ds_profile_view view) {
  ds_profile_free(profile);
  assert_ok(ds_profile_read(path, view, &profile, NULL, &last_error));
}

static const char *written(ds_profile_format format) {
  assert_ok(ds_profile_save(profile, format, scratch("written"), &last_error));
  return read_file(scratch("written"), NULL);
}

static void assert_top(ds_method_order order, size_t place, const char *name, uint64_t exclusive_ms,
                       uint64_t inclusive_ms) {
  const ds_method_time *method = ds_profile_method_at(profile, order, place);
  assert_non_null(method);
  assert_string_equal(method->name, name);
  assert_int_equal(method->exclusive, exclusive_ms * MILLISECOND);
  assert_int_equal(method->inclusive, inclusive_ms * MILLISECOND);
}

/* One thread: 10 ms in Work, twice 1 ms in Call below a recursion, and 1 ms more in Work. */
static void make_small(void) {
  begin_made_trace(&trace);
  uint32_t stacks[] = {STACK(&trace, WORK, MAIN), STACK(&trace, CALL, MAIN + 1, MAIN),
                       STACK(&trace, CALL + 1, MAIN + 1, MAIN), STACK(&trace, WORK + 1, MAIN)};
  for (size_t i = 0; i < DS__COUNT(stacks); i++) {
    make_sample(&trace, 1, stacks[i], true);
    trace.time += (i == 0 ? 10 : 1) * MILLISECOND;
  }
  end();
}

TEST(samples_weigh_their_time_and_recursion_counts_once) {
  make_small();
  load(DS_VIEW_WALL);
  assert_int_equal(ds_profile_time(profile), 13 * MILLISECOND);
  assert_top(DS_BY_EXCLUSIVE, 0, "A!T.Work()", 11, 11);
  assert_top(DS_BY_EXCLUSIVE, 1, "A!T.Call()", 2, 2);
  assert_top(DS_BY_INCLUSIVE, 0, "A!T.Main()", 0, 13);
  assert_int_equal(ds_profile_method_count(profile), 3);
  assert_null(ds_profile_method_at(profile, DS_BY_EXCLUSIVE, 3));
}

TEST(a_thread_that_is_not_sampled_is_not_where_it_was_last_seen) {
  begin_made_trace(&trace);
  uint32_t work = STACK(&trace, WORK);
  uint32_t call = STACK(&trace, CALL);
  for (int round = 0; round < 100; round++, trace.time += MILLISECOND) {
    make_sample(&trace, 1, work, true);
    if (round == 10 || round == 60)
      make_sample(&trace, 2, call, true);
  }
  end();
  load(DS_VIEW_WALL);
  assert_top(DS_BY_EXCLUSIVE, 1, "[native code]", 49, 49);
  assert_top(DS_BY_EXCLUSIVE, 2, "A!T.Call()", 2, 2);
  load(DS_VIEW_RUNNING);
  assert_int_equal(ds_profile_time(profile), 102 * MILLISECOND);
}

TEST(the_running_view_does_not_trust_the_tag) {
  begin_made_trace(&trace);
  uint32_t work[] = {STACK(&trace, WORK), STACK(&trace, WORK + 1)};
  uint32_t blocked = STACK(&trace, CALL);
  uint32_t asleep = STACK(&trace, SLEEP, MAIN);
  for (int round = 0; round < 100; round++, trace.time += MILLISECOND) {
    make_sample(&trace, 1, blocked, round == 0);
    make_sample(&trace, 2, asleep, true);
    make_sample(&trace, 3, work[round / 3 % 2], false);
  }
  end();
  load(DS_VIEW_RUNNING);
  assert_string_equal(written(DS_PROFILE_FOLDED), "A!T.Work() 100000\n");
  load(DS_VIEW_WALL);
  assert_int_equal(ds_profile_time(profile), 300 * MILLISECOND);
  assert_contains(written(DS_PROFILE_SPEEDSCOPE),
                  "\"profiles\":[{\"type\":\"sampled\",\"name\":\"Thread (103)\"");
}

TEST(a_cut_stack_is_marked) {
  uint64_t deep[100];
  for (size_t i = 0; i < DS__COUNT(deep); i++)
    deep[i] = WORK;
  begin_made_trace(&trace);
  make_sample(&trace, 1, make_stack(&trace, deep, 100), true);
  end();
  load(DS_VIEW_WALL);
  assert_memory_equal(written(DS_PROFILE_FOLDED), "[truncated];A!T.Work();", 23);
  assert_null(ds_profile_method_at(profile, DS_BY_INCLUSIVE, 1));
}

TEST(each_format_has_the_stacks_and_their_times) {
  make_small();
  load(DS_VIEW_WALL);
  assert_string_equal(written(DS_PROFILE_FOLDED),
                      "A!T.Main();A!T.Main();A!T.Call() 2000\nA!T.Main();A!T.Work() 11000\n");
  assert_contains(written(DS_PROFILE_SPEEDSCOPE),
                  "\"samples\":[[0,1],[0,0,2],[0,0,2],[0,1]],\"weights\":[10,1,1,1],"
                  "\"startValue\":0,\"endValue\":13}");
  assert_contains(written(DS_PROFILE_FLAMEGRAPH), "\"boxes\":[3,2,2,2,0,2,2,1,11,1,0,13]");
  assert_contains(written(DS_PROFILE_CHROMIUM),
                  "{\"name\":\"A!T.Call()\",\"ph\":\"E\",\"pid\":4242,\"tid\":101,"
                  "\"cat\":\"sample\",\"ts\":12000}");
}

TEST(pprof_is_gzipped_protobuf) {
  /* A sample: locations 3, 1, 1 and the values 2 and 2,000,000. */
  static const uint8_t sample[] = {0x12, 11, 0x0A, 3, 3, 1, 1, 0x12, 4, 2, 0x80, 0x89, 0x7A};
  uint8_t plain[1000];
  make_small();
  load(DS_VIEW_WALL);
  assert_memory_equal(written(DS_PROFILE_PPROF), "\x1f\x8b", 2);
  gzFile file = gzopen(scratch("written"), "rb");
  size_t size = (size_t)gzread(file, plain, sizeof plain);
  gzclose(file);
  int samples = 0;
  int strings = 0;
  ds__cursor message = ds__cursor_over(plain, size);
  while (message.left != 0) {
    const uint8_t *field = message.at;
    uint64_t tag = ds__take_varint(&message);
    uint64_t value = ds__take_varint(&message);
    ds__take(&message, tag % 8 == 2 ? (size_t)value : 0);
    strings += tag / 8 == 6;
    if (tag / 8 == 2 && samples++ == 0)
      assert_memory_equal(field, sample, sizeof sample);
  }
  assert_false(message.failed);
  assert_int_equal(samples, 2);
  assert_int_equal(strings, 10);
}

TEST(markup_in_a_name_stays_text) {
  begin_made_trace(&trace);
  make_sample(&trace, 1, STACK(&trace, MARKUP), true);
  end();
  load(DS_VIEW_WALL);
  assert_string_equal(written(DS_PROFILE_FOLDED), "A!T.</script><b>:\\x1b\\n\"() 1000\n");
  static const ds_profile_format formats[] = {DS_PROFILE_SPEEDSCOPE, DS_PROFILE_CHROMIUM,
                                              DS_PROFILE_FLAMEGRAPH};
  for (size_t i = 0; i < DS__COUNT(formats); i++) {
    const char *file = written(formats[i]);
    assert_contains(file, "\"A!T.\\u003c/script>\\u003cb>;\\u001b\\n\\\"()\"");
    assert_null(strstr(file, "<b>"));
    assert_null(strstr(file, "innerHTML"));
  }
}

TEST(a_long_timeline_stays_bounded_with_exact_totals_and_its_phases) {
  enum {
    SAMPLES = 3000 * 1000,
    STACKS = 10
  };
  ds__timeline timeline = {0};
  uint64_t expected[2 * STACKS] = {0};
  uint64_t seed = 1;
  for (int64_t i = 0; i < SAMPLES; i++) {
    uint32_t stack = (uint32_t)random_below(&seed, STACKS) + (i < SAMPLES / 2 ? 0 : STACKS);
    expected[stack] += MILLISECOND;
    assert_true(
        ds__timeline_add(&timeline, &(ds__sample){1, i * (int64_t)MILLISECOND, 0, stack, true}));
  }
  assert_true(ds__timeline_end(&timeline));
  assert_in_range(timeline.span_count, 50 * 1000, 501 * 1000);
  uint64_t time = 0;
  for (size_t i = 0; i < timeline.threads[0].count; i++) {
    ds__time_span span = timeline.threads[0].spans[i];
    expected[span.stack] -= span.time;
    time += span.time;
    assert_true(span.stack < STACKS ? time < (SAMPLES / 2 + 1000) * MILLISECOND
                                    : time > (SAMPLES / 2 - 1000) * MILLISECOND);
  }
  for (size_t i = 0; i < DS__COUNT(expected); i++)
    assert_int_equal(expected[i], 0);
  ds__timeline_free(&timeline);
}

TEST(misuse_and_a_trace_without_samples_are_named) {
  ds_profile *other;
  begin_made_trace(&trace);
  end();
  assert_status(ds_profile_read(path, DS_VIEW_WALL, &other, NULL, &last_error), DS_ERROR_NOT_FOUND);
  assert_contains(last_error.message, "no samples");
  assert_null(other);
  assert_status(ds_profile_read(scratch("absent"), DS_VIEW_WALL, &other, NULL, &last_error),
                DS_ERROR_IO);
  assert_status(ds_profile_new((ds_profile_view)2, &other, &last_error), DS_ERROR_ARGUMENT);
  assert_ok(ds_profile_new(DS_VIEW_WALL, &other, &last_error));
  assert_status(ds_profile_save(other, DS_PROFILE_FOLDED, scratch("early"), &last_error),
                DS_ERROR_STATE);
  assert_status(ds_profile_save(other, (ds_profile_format)5, scratch("early"), &last_error),
                DS_ERROR_ARGUMENT);
  assert_false(file_exists(scratch("early")));
  ds_profile_free(other);
}

static ds_status convert(void *output) {
  ds_profile *made;
  ds_status status = ds_profile_read(path, DS_VIEW_WALL, &made, NULL, NULL);
  for (int format = 0; status == DS_OK && format <= DS_PROFILE_FLAMEGRAPH; format++)
    status = ds_profile_save(made, (ds_profile_format)format, output, NULL);
  ds_profile_free(made);
  return status;
}

TEST(each_allocation_may_fail) {
  make_small();
  fail_each_allocation(convert, scratch("converted"));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(samples_weigh_their_time_and_recursion_counts_once),
      cmocka_unit_test(a_thread_that_is_not_sampled_is_not_where_it_was_last_seen),
      cmocka_unit_test(the_running_view_does_not_trust_the_tag),
      cmocka_unit_test(a_cut_stack_is_marked),
      cmocka_unit_test(each_format_has_the_stacks_and_their_times),
      cmocka_unit_test(pprof_is_gzipped_protobuf),
      cmocka_unit_test(markup_in_a_name_stays_text),
      cmocka_unit_test(a_long_timeline_stays_bounded_with_exact_totals_and_its_phases),
      cmocka_unit_test(misuse_and_a_trace_without_samples_are_named),
      cmocka_unit_test(each_allocation_may_fail),
  };
  int failures = cmocka_run_group_tests(tests, NULL, NULL);
  ds_profile_free(profile);
  return failures;
}
