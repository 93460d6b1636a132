/* Counters without a runtime: the parsers, the table under odd streams, and the Prometheus page. */
#include "lib/analysis/counter_reader.h"
#include "lib/export/prometheus_name.h"
#include "protocol/base/number.h"
#include "protocol/base/unicode.h"
#include "tests/support/allocation.h"
#include "tests/support/trace_builder.h"

#include <dsclient/counter_output.h>
#include <dsclient/prometheus.h>

#include <math.h>

static const char *show_list(const char *given) {
  ds__counter_list list = {0};
  const char *shown = "";
  if (ds__counter_list_parse(&list, given, &last_error) != DS_OK)
    shown = text("%s", last_error.message);
  else
    for (const ds__counter_choice *at = list.choices; at < list.choices + list.count; at++)
      shown = text("%s<%s%s|%s>", shown, at->no_meters ? "old " : "", at->provider,
                   at->name ? at->name : "");
  ds__counter_list_free(&list);
  return shown;
}

TEST(lists_are_read_as_people_type_them) {
  assert_string_equal(show_list("A,B[x,y]"), "<A|><B|x><B|y>");
  assert_string_equal(show_list(" A ,, B [ x , y, ] ,\r\n"), "<A|><B|x><B|y>");
  assert_string_equal(show_list("eventcounters\\system.runtime[]"), "<old System.Runtime|>");
  assert_contains(show_list(" , "), "is empty");
  assert_contains(show_list("A[x"), "no closing bracket");
  assert_contains(show_list("A[x]B"), "follows a closing bracket");
  assert_contains(show_list("[x]"), "has no provider");
  assert_contains(show_list("A;SessionId=x"), "semicolon");
  assert_contains(show_list("A*[x]"), "only for whole Meters");
}

TEST(limits_are_checked_without_a_target) {
  ds_counters_options options = {sizeof options, 100, 100000, 100000};
  assert_ok(ds_counters_options_check(&options, &last_error));
  options.interval_ms = 99;
  assert_status(ds_counters_options_check(&options, &last_error), DS_ERROR_ARGUMENT);
  options = (ds_counters_options){sizeof options, .max_series = 100001};
  assert_status(ds_counters_options_check(&options, &last_error), DS_ERROR_ARGUMENT);
}

TEST(a_meter_displaces_only_the_entries_that_it_matches) {
  ds__counter_list list = {0};
  assert_ok(ds__counter_list_parse(&list, "A,B[new,old],EventCounters\\C,D.*", &last_error));
  assert_true(ds__counter_list_match(&list, false, "A", "x"));
  assert_true(ds__counter_list_match(&list, true, "A", "y"));
  assert_false(ds__counter_list_match(&list, false, "A", "x"));
  assert_true(ds__counter_list_match(&list, true, "B", "new"));
  assert_true(ds__counter_list_match(&list, false, "B", "OLD"));
  assert_false(ds__counter_list_match(&list, true, "B", "other"));
  assert_false(ds__counter_list_match(&list, true, "C", "x"));
  assert_true(ds__counter_list_match(&list, true, "D.E", "x"));
  assert_false(ds__counter_list_match(&list, true, "D", "x"));
  ds__counter_list_free(&list);
}

TEST(any_double_reads_back_with_a_point_or_a_comma) {
  uint64_t seed = 7;
  for (int i = 0; i < 20000; i++) {
    uint64_t bits = random_below(&seed, UINT64_MAX);
    double value = (double)(bits >> i % 64);
    double read;
    if (i % 3 != 0)
      memcpy(&value, &bits, sizeof value);
    char written[DS__NUMBER_SIZE];
    ds__format_double(value, written);
    if (i % 2 && strchr(written, '.'))
      *strchr(written, '.') = ',';
    assert_true(ds__parse_reading(ds__span_of(written), &read));
    assert_true(read == value || (isnan(read) && isnan(value)));
  }
}

TEST(quantiles_are_read_in_any_culture) {
  ds_quantile got[DS__MAX_QUANTILES];
  assert_int_equal(ds__parse_quantiles("", got), 0);
  assert_int_equal(ds__parse_quantiles("0,5=\xE2\x88\x92"
                                       "1,5;0.5=9;x=1;0.7;0,95=1E+21;0,99=\xE2\x88\x9E;2=1",
                                       got),
                   3);
  assert_true(got[0].rank == 0.5 && got[0].value == -1.5);
  assert_true(got[1].rank == 0.95 && got[1].value == 1e21 && isinf(got[2].value));
}

static const char *show_tags(const char *given, bool is_meter, const char *between) {
  ds_tag tags[64];
  uint32_t count = ds__split_tags(text("%s", given), is_meter, tags);
  assert_true(count <= ds__most_tags(given));
  const char *shown = "";
  for (uint32_t i = 0; i < count; i++)
    shown = text("%s%s%s=%s", shown, i > 0 ? between : "", tags[i].key, tags[i].value);
  return shown;
}

TEST(a_comma_splits_tags_only_before_a_key) {
  assert_string_equal(show_tags("a=1,b=,c=x=y", true, "|"), "a=1|b=|c=x=y");
  assert_string_equal(show_tags("route=a,b=1", true, "|"), "route=a,b=1");
  assert_string_equal(show_tags("a=x,y, z=1,/p?q=2,b=3,", true, "|"), "a=x,y, z=1,/p?q=2|b=3,");
  assert_string_equal(show_tags("z:1:2,a:b,c", false, "|"), "z=1:2|a=b,c");
}

TEST(splitting_tags_loses_no_text) {
  uint64_t seed = 11;
  for (int i = 0; i < 2000; i++) {
    char given[32] = "k=";
    for (size_t at = 2, size = 2 + (size_t)random_below(&seed, 28); at < size; at++)
      given[at] = "akz,,== \""[random_below(&seed, 9)];
    assert_string_equal(show_tags(given, true, ","), given);
  }
}

TEST(metric_names_follow_the_conventions) {
  static const struct {
    const char *name;
    const char *unit;
    ds_counter_kind kind;
    const char *expected;
    double scaled; /* What 2000 becomes. */
  } cases[] = {
      {"http.request.duration", "ms", DS_COUNTER_HISTOGRAM, "http_request_duration_seconds", 2},
      {"waitTime_ms", "ms", DS_COUNTER_GAUGE, "wait_time_seconds", 2},
      {"sent.bytes.total", "By", DS_COUNTER_TOTAL, "sent_bytes_total", 2000},
      {"heap", "MB", DS_COUNTER_GAUGE, "heap_bytes", 2e9},
      {"load", "%", DS_COUNTER_GAUGE, "load_ratio", 20},
      {"item.count", "{item}", DS_COUNTER_UP_DOWN, "item_count_current", 2000},
      {"5xx", "hats", DS_COUNTER_TOTAL, "_5xx_hats_total", 2000},
      {"up", "", DS_COUNTER_GAUGE, "my_shop_up", 2000},
      {"\xE6\x97\xA5", "1", DS_COUNTER_GAUGE, "unnamed", 2000}};
  for (size_t i = 0; i < DS__COUNT(cases); i++) {
    ds_counter counter = {1, "My.Shop", cases[i].name, "", cases[i].unit, .is_meter = true};
    ds__buffer name = {0};
    ds__scale scale = ds__put_metric_name(&name, &counter, cases[i].kind);
    assert_string_equal(ds__buffer_text(&name), cases[i].expected);
    assert_true(2000 * scale.times / scale.over == cases[i].scaled);
    ds__buffer_free(&name);
  }
}

/* Streams as .NET 7 writes them */

enum {
  START = 2,
  STOP = 3,
  TOTAL = 4,
  GAUGE = 5,
  HISTOGRAM = 6
};

static trace_builder stream;
static uint32_t sequence;

static void begin_stream(void) {
  stream = (trace_builder){4, 8, 1000};
  sequence = 0;
  begin_trace(&stream);
  for (uint32_t id = START; id <= HISTOGRAM; id++)
    add_kind(&stream, id, DS__METRICS_PROVIDER, "Event",
             id <= STOP ? "sessionId:18 intervalStartTime:12 intervalEndTime:12"
                        : text("sessionId:18 meterName:18 instrumentName:18 tags:18 %s:18",
                               id == TOTAL   ? "rate"
                               : id == GAUGE ? "lastValue"
                                             : "quantiles"));
}

static void put_string(ds__buffer *payload, const char *value) {
  ds__put_utf16(payload, value, strlen(value) + 1);
}

static void emit(uint32_t id, ds__buffer *payload) {
  sequence++;
  add_event(&stream,
            (built_event){id, sequence, 1, 1, .ticks = sequence, payload->data, payload->size});
  ds__buffer_free(payload);
}

static void mark(uint32_t id, uint64_t seconds) {
  ds__buffer payload = {0};
  put_string(&payload, "ours");
  ds__put_u64(&payload, 0);
  ds__put_u64(&payload, seconds * 10000000);
  emit(id, &payload);
  end_events(&stream);
}

static void publish(uint32_t id, const char *name, const char *tags, const char *value) {
  const char *strings[] = {"ours", "M", name, tags, value};
  ds__buffer payload = {0};
  for (size_t i = 0; i < DS__COUNT(strings); i++)
    put_string(&payload, strings[i]);
  emit(id, &payload);
}

static ds_flow on_update(void *user, const ds_counters *counters) {
  if (user)
    ds_counter_file_add(user, DS_COUNTER_FORMAT_CSV, counters, NULL);
  return DS_CONTINUE;
}

static ds_flow on_event(void *user, const ds_event *event) {
  ds__counter_reader_event(user, event);
  return DS_CONTINUE;
}

static ds_status read_stream(ds__counter_reader *reader, ds_output *csv) {
  *reader =
      (ds__counter_reader){.options = {.interval_ms = 1000, .on_update = on_update, .user = csv},
                           .session_id = "ours",
                           .client_id = "us"};
  ds_decoder_options options = {sizeof options, on_event, reader, true};
  ds_decoder *decoder = NULL;
  ds_status status = ds__counter_list_parse(&reader->list, "M", &last_error);
  if (status == DS_OK)
    status = ds_decoder_new(&options, &decoder, &last_error);
  if (status == DS_OK)
    status = ds_decoder_feed(decoder, stream.bytes.data, stream.bytes.size, &last_error);
  ds_decoder_free(decoder);
  return status != DS_OK ? status : reader->failure.status;
}

static void end_test(ds__counter_reader *reader) {
  ds__counter_reader_free(reader);
  ds__buffer_free(&stream.bytes);
}

TEST(rates_use_the_interval_that_was_reported) {
  begin_stream();
  publish(TOTAL, "missed the start", "", "1");
  for (uint64_t seconds = 1; seconds <= 4; seconds += 3) {
    mark(START, seconds);
    publish(TOTAL, "c", "", "100");
    publish(GAUGE, "no value", "", "");
    mark(STOP, seconds);
  }
  ds__counter_reader reader;
  assert_ok(read_stream(&reader, NULL));
  assert_int_equal(ds_counters_count(&reader.table), 1);
  const ds_counter *counter = ds_counters_at(&reader.table, 0);
  assert_true(counter->value == 200 && counter->change == 100 && counter->rate == 25);
  assert_null(ds_counters_at(&reader.table, 1));
  end_test(&reader);
}

TEST(series_that_come_and_go_leave_nothing) {
  begin_stream();
  for (int round = 0; round < 2000; round++) {
    mark(START, 1);
    publish(TOTAL, "steady", "", "1");
    publish(GAUGE, "passing", text("id=%d", round), "1");
    mark(STOP, 1);
  }
  ds__counter_reader reader;
  assert_ok(read_stream(&reader, NULL));
  assert_int_equal(ds_counters_count(&reader.table), 2);
  assert_string_equal(ds_counters_at(&reader.table, 0)->tags[0].value, "1999");
  assert_true(ds_counters_at(&reader.table, 1)->value == 2000);
  assert_in_range(reader.table.keys.count, 2, 100);
  end_test(&reader);
}

static void build_clashes(void) {
  begin_stream();
  for (int round = 0; round < 2; round++) {
    mark(START, 1);
    publish(TOTAL, "twin", "", "1");
    publish(TOTAL, "twin", "", "10");
    publish(GAUGE, "size", "a.b=1,a_b=2,empty=,meter=3,quantile=4,\xC3\xA9=5", "7");
    publish(HISTOGRAM, "size", "", round == 0 ? "0.5=3" : "");
    mark(STOP, 1);
  }
}

static ds_status write_page(const ds_counters *counters, ds_output *output) {
  ds_prometheus *page;
  ds_status status = ds_prometheus_new(&page, &last_error);
  if (status != DS_OK)
    return status;
  ds_prometheus_add_counters(page, counters, &(ds_tag){"pid", "1"}, 1);
  ds_prometheus_add_gauge(page, "own", "A \"b\"\\\n", NULL, 0, -INFINITY);
  status = ds_prometheus_write(page, output, &last_error);
  ds_prometheus_free(page);
  return status;
}

TEST(clashing_names_stay_apart_on_a_page) {
  build_clashes();
  ds__counter_reader reader;
  assert_ok(read_stream(&reader, NULL));
  ds__buffer page = {0};
  ds_output *output;
  assert_ok(ds_output_new(collect_bytes, &page, NULL, &output, &last_error));
  assert_ok(write_page(&reader.table, output));
  assert_string_equal(ds__buffer_text(&page),
                      "# HELP size size\n# TYPE size summary\n"
                      "size{pid=\"1\",meter=\"M\",quantile=\"0.5\"} 3\n"
                      "# HELP size_other size\n# TYPE size_other gauge\n"
                      "size_other{pid=\"1\",meter=\"M\",a_b=\"1\",exported_a_b=\"2\","
                      "exported_meter=\"3\",exported_quantile=\"4\",exported=\"5\"} 7\n"
                      "# HELP twin_total twin\n# TYPE twin_total counter\n"
                      "twin_total{pid=\"1\",meter=\"M\"} 2\n"
                      "twin_total{pid=\"1\",meter=\"M\",duplicate=\"2\"} 20\n"
                      "# HELP own A \"b\"\\\\\\n\n# TYPE own gauge\nown -Inf\n");
  ds_output_free(output);
  ds__buffer_free(&page);
  end_test(&reader);
}

static ds_status read_and_export(void *user) {
  (void)user;
  ds__counter_reader reader = {0};
  ds_output *output;
  ds_status status = ds_output_new(discard_bytes, NULL, NULL, &output, &last_error);
  if (status == DS_OK)
    status = read_stream(&reader, output);
  if (status == DS_OK)
    status = write_page(&reader.table, output);
  if (status == DS_OK)
    assert_int_equal(ds_counters_count(&reader.table), 4);
  ds_output_free(output);
  ds__counter_reader_free(&reader);
  return status;
}

TEST(any_allocation_may_fail) {
  build_clashes();
  fail_each_allocation(read_and_export, NULL);
  ds__buffer_free(&stream.bytes);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(lists_are_read_as_people_type_them),
      cmocka_unit_test(limits_are_checked_without_a_target),
      cmocka_unit_test(a_meter_displaces_only_the_entries_that_it_matches),
      cmocka_unit_test(any_double_reads_back_with_a_point_or_a_comma),
      cmocka_unit_test(quantiles_are_read_in_any_culture),
      cmocka_unit_test(a_comma_splits_tags_only_before_a_key),
      cmocka_unit_test(splitting_tags_loses_no_text),
      cmocka_unit_test(metric_names_follow_the_conventions),
      cmocka_unit_test(rates_use_the_interval_that_was_reported),
      cmocka_unit_test(series_that_come_and_go_leave_nothing),
      cmocka_unit_test(clashing_names_stay_apart_on_a_page),
      cmocka_unit_test(any_allocation_may_fail)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
