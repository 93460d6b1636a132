/* Payloads: layouts from metadata and built in, the getters, the filter, and events as text. */
#include "protocol/nettrace/calendar.h"
#include "protocol/nettrace/schema.h"
#include "tests/support/trace_builder.h"

#include <dsclient/event_counts.h>
#include <dsclient/event_output.h>
#include <dsclient/filter.h>

#include <time.h>

#define RUNTIME "Microsoft-Windows-DotNETRuntime"

typedef struct sample {
  uint32_t version; /* The default is 4. */
  uint32_t pointer_size;
  uint32_t id;
  const char *provider;
  const char *fields;
  const char *payloads[4]; /* In hexadecimal; one event each. */
} sample;

static void decode(ds__buffer bytes, ds_event_cb on_event, void *user) {
  ds_decoder_options options = {sizeof options, on_event, user};
  ds_decoder *decoder;
  assert_ok(ds_decoder_new(&options, &decoder, &last_error));
  assert_ok(ds_decoder_feed(decoder, bytes.data, bytes.size, &last_error));
  assert_ok(ds_decoder_finish(decoder, &last_error));
  assert_true(ds_decoder_info(decoder)->events > 0);
  ds_decoder_free(decoder);
  ds__buffer_free(&bytes);
}

static ds__buffer build(sample from) {
  trace_builder builder = {from.version ? from.version : 4,
                           from.pointer_size ? from.pointer_size : 8, 1000};
  uint32_t id = from.id ? from.id : 7;
  begin_trace(&builder);
  add_threads(&builder, 1);
  add_kind(&builder, id, from.provider ? from.provider : "My-Source", "WorkStart",
           from.fields ? from.fields : "");
  for (uint32_t i = 0; i < DS__COUNT(from.payloads) && from.payloads[i]; i++) {
    ds__buffer payload = {0};
    put_hex(&payload, from.payloads[i]);
    add_event(&builder,
              (built_event){id, i + 1, 1, 1, .ticks = 1500 + i, payload.data, payload.size});
    ds__buffer_free(&payload);
  }
  end_trace(&builder);
  return builder.bytes;
}

static ds_flow print_fields(void *output, const ds_event *event) {
  ds_json_value(output, NULL, ds_event_fields(event));
  return DS_CONTINUE;
}

/* What `print` makes of the events, with ' for " and a space for each line's end. */
static const char *printed(ds__buffer bytes, ds_event_cb print) {
  ds__buffer lines = {0};
  ds_output *output;
  assert_ok(ds_output_new(collect_bytes, &lines, NULL, &output, &last_error));
  decode(bytes, print, output);
  assert_ok(ds_output_commit(output, &last_error));
  ds_output_free(output);
  char *result = text("%.*s", (int)lines.size - 1, (const char *)lines.data);
  ds__buffer_free(&lines);
  for (char *at = result; (at = strpbrk(at, "\"\n")); at++)
    *at = *at == '"' ? '\'' : ' ';
  return result;
}

#define assert_fields(expected, ...)                                                               \
  assert_string_equal(printed(build((sample){__VA_ARGS__}), print_fields), (expected))

TEST(every_type_of_field_is_read_in_both_versions) {
  for (uint32_t version = 4; version <= 6; version += 2) {
    assert_fields("{'A':-1,'B':255,'C':-2,'D':65534,'E':-3,'F':4294967293,'G':-4,"
                  "'H':18446744073709551612}",
                  version, .fields = "A:5 B:6 C:7 D:8 E:9 F:10 G:11 H:12",
                  {"ff ff feff feff fdffffff fdffffff fcffffffffffffff fcffffffffffffff"});
    assert_fields("{'F':0.1,'D':-2.5,'M':1.5,'G':'00112233-4455-6677-8899-aabbccddeeff','C':'é'}",
                  version, .fields = "F:13 D:14 M:15 G:17 C:4",
                  {"cdcccc3d 00000000000004c0 000000000000f83f 33221100554477668899aabbccddeeff"
                   "e900"});
    assert_fields("{'S':'a𝄞\xEF\xBF\xBD','In':{'L':['','b']},'B':'00ff','N':[]}", version,
                  .fields = "S:18 In:1{ L:19:18 } B:19:6 N:19:9",
                  {"6100 34d81edd 00d8 0000  0200 0000 62000000  0200 00ff  0000"});
  }
}

static ds_flow print_kind(void *output, const ds_event *event) {
  const ds_event_kind *kind = event->kind;
  ds_output_escaped(output,
                    text("%u/%u/%u/%x/%x/%u ", (unsigned)kind->opcode, (unsigned)kind->level,
                         (unsigned)kind->version, (unsigned)kind->keywords,
                         event->related_activity_id[0], (unsigned)event->trace->lost));
  return DS_CONTINUE;
}

TEST(version_6_has_more_types_and_labels) {
  assert_string_equal(printed(make_version_6_sampler(), print_fields),
                      "{'Signed':-300,'Unsigned':18446744073709551615,'Last':7} "
                      "{'Yes':true,'No':false,'Letter':'A'} "
                      "{'Fixed':[1,-2],'Text':'éa','Pairs':[{'K':5,'V':'b'}]} "
                      "{'Relative':[1,-1],'Absolute':[9]}");
  assert_string_equal(printed(make_version_6_sampler(), print_kind),
                      "0/4/1/f0/0/0 2/2/5/1/11/5 0/4/1/f0/0/5 0/4/1/f0/0/5");
  assert_fields("{'T':'a\xEF\xBF\xBD'}", 6, .fields = "T:19:23", {"0200 61ff"});
  assert_fields("null null", 6, .fields = "R:24:9", {"00000800 01000000", "00000300 010000"});
}

TEST(a_bad_payload_costs_one_event) {
  assert_fields("{'N':1,'S':'a'} null null {'N':4,'S':''}", .fields = "N:9 S:18",
                {"01000000 61000000", "02000000 6100", "03000000 0000 00", "04000000 0000"});
  assert_fields("null", .fields = "L:19:1{ M:19:1{ } }", {"0200 ffff ffff"});
  assert_fields("{'A':1,'B':2} {'A':3,'B':4} null {'A':5,'B':6}", .fields = "A:9 B:11",
                {"01000000 0200000000000000", "03000000 0400000000000000", "07000000",
                 "05000000 0600000000000000"});
  assert_fields("{} null", .fields = "", {"", "03000000 010203"});
  assert_fields("null", .fields = "Unknown:2", {"01"});
}

TEST(widths_that_metadata_misstates_are_found_or_the_event_is_undecoded) {
  assert_fields("{'F':true,'N':2}", .fields = "F:3 N:9", {"01000000 02000000"});
  assert_fields("{'F':true,'L':[false,true]}", .fields = "F:3 L:19:3", {"01 0200 00 01"});
  assert_fields("{'E':-3,'B':9}", .fields = "E:5 B:6", {"fdffffff 09"});
  assert_fields("{'T':'2024-02-29T23:59:58.1230000Z'}", 6, .fields = "T:16",
                {"e807 0200 0400 1d00 1700 3b00 3a00 7b00"});
  /* Either byte could be the enum, until an event shows which. */
  assert_fields("null {'A':7,'B':9} {'A':7,'B':0}", .fields = "A:6 B:6",
                {"07000000 00", "07000000 09", "07000000 00"});
}

TEST(wrappers_and_missing_layouts_are_made_good) {
  assert_fields("{'Payload':{'N':1}}", .fields = ":1{ Payload:1{ N:9 } }", {"01000000"});
  assert_fields("{'SourceName':'s','EventName':'e','Arguments':[{'Key':'k','Value':''}]}",
                .provider = "Microsoft-Diagnostics-DiagnosticSource", NULL,
                {"73000000 65000000 0100 6b000000 0000"});
}

TEST(built_in_layouts_follow_version_and_pointer_size) {
  assert_fields("{'ContentionFlags':1,'ClrInstanceID':2} null "
                "{'ContentionFlags':1,'ClrInstanceID':2,'DurationNs':1.5}",
                .id = 91, RUNTIME, NULL,
                {"01 0200", "01 0200 0000", "01 0200 000000000000f83f 0a0b0c"});
  assert_fields("{'Index':0,'Count':2,'ClrInstanceID':0,'Values':"
                "[{'Target':16,'ReferencingField':0},{'Target':32,'ReferencingField':1}]} null",
                .pointer_size = 4, 19, RUNTIME, NULL,
                {"00000000 02000000 0000 10000000 00000000 20000000 01000000",
                 "00000000 ffffffff 0000 10000000 00000000"});
  assert_fields("{'ExceptionType':'E','ExceptionMessage':'','ExceptionEIP':1,'ExceptionHRESULT':2,"
                "'ExceptionFlags':16,'ClrInstanceID':0}",
                .id = 80, RUNTIME, NULL, {"45000000 0100000000000000 02000000 1000 0000"});
  assert_fields("null", .id = 204, RUNTIME, NULL, {"0000"}); /* Too old a version. */
}

TEST(every_built_in_layout_compiles_and_is_listed_once) {
  for (size_t i = 0; i < ds__schema_count; i++) {
    ds__layout layout = {0};
    ds__buffer names = {0};
    if (!ds__schema_compile(ds__schemas[i].layout, 8, &layout, &names))
      fail_msg("%s does not compile", ds__schemas[i].name);
    for (size_t other = 0; other < i; other++)
      assert_int_not_equal(ds__schemas[other].known, ds__schemas[i].known);
    ds__layout_free(&layout);
    ds__buffer_free(&names);
  }
}

static ds_flow check_getters(void *user, const ds_event *event) {
  (void)user;
  size_t size;
  const ds_value *list = ds_event_field(event, "L");
  const char *first = ds_value_text(ds_value_at(list, 0));
  assert_string_equal(ds_value_text(ds_value_at(list, 1)), "-2");
  assert_string_equal(first, "1");
  assert_true(ds_value_double(ds_value_at(list, 1)) == -2 && ds_value_count(list) == 2);
  assert_ptr_equal(ds_value_bytes(list, &size), event->payload + 2);
  assert_int_equal(size, 8);
  assert_string_equal(ds_value_name(list), "L");
  assert_int_equal(event->kind->opcode, DS_OPCODE_START);

  const ds_value *missing = ds_value_field(ds_value_at(list, 2), "Absent");
  assert_true(!missing && !ds_event_field(event, "l") && !ds_value_bytes(missing, &size));
  assert_true(ds_value_type(missing) == DS_TYPE_NONE && ds_value_uint(missing) == 0 && size == 0);
  assert_string_equal(ds_value_text(missing), "");
  return DS_CONTINUE;
}

TEST(getters_chain_and_their_text_lasts) {
  decode(build((sample){.fields = "L:19:9", {"0200 01000000 feffffff"}}), check_getters, NULL);
}

TEST(strings_of_any_length_end_at_their_terminator) {
  for (int length = 0; length < 70; length++) {
    ds__buffer hex = {0};
    ds__buffer expected = {0};
    for (int i = 0; i < length; i++) {
      ds__put_text(&hex, i == length / 2 && length % 2 ? "0001" : "7800");
      ds__put_text(&expected, i == length / 2 && length % 2 ? "Ā" : "x");
    }
    assert_fields(text("{'S':'%s','N':0}", ds__buffer_text(&expected)), .fields = "S:18 N:11",
                  {text("%s 0000 0000000000000000", ds__buffer_text(&hex))});
    ds__buffer_free(&hex);
    ds__buffer_free(&expected);
  }
}

TEST(moments_agree_with_the_c_library) {
  uint64_t seed = 1;
  for (int i = 0; i < 20000; i++) {
    time_t seconds = (time_t)random_below(&seed, INT32_MAX);
    uint64_t moment = DS__UNIX_EPOCH + (uint64_t)seconds * 10000000 + 1230000;
    char expected[64];
    char got[DS__NUMBER_SIZE];
    strftime(expected, sizeof expected, "%Y-%m-%dT%H:%M:%S.1230000Z", gmtime(&seconds));
    ds__format_moment(moment, got);
    assert_string_equal(got, expected);
    ds__buffer date = {0};
    ds__put_date(&date, moment);
    assert_true(ds__date_read(date.data) == moment && date.data[4] == gmtime(&seconds)->tm_wday);
    ds__buffer_free(&date);
  }
}

static ds_flow print_line(void *output, const ds_event *event) {
  ds_output_event(output, event);
  return DS_CONTINUE;
}

static ds_flow print_object(void *output, const ds_event *event) {
  ds_json_begin_object(output, NULL);
  ds_json_event(output, event);
  ds_json_end_object(output);
  return DS_CONTINUE;
}

TEST(a_printed_event_is_one_line_of_text) {
  sample events = {.provider = "A\nB", "S:18 In:1{ L:19:7 }", {"1b000000 0200 0100 0200", "ab"}};
  assert_string_equal(printed(build(events), print_line),
                      "   1.500000 101 A\\nB WorkStart S='\\x1b' In={L=[1 2]} "
                      "   1.501000 101 A\\nB WorkStart (undecoded) ab");
  assert_contains(printed(build(events), print_object),
                  "{'time':1.501,'provider':'A\\nB','id':7,'name':'WorkStart','thread':101,"
                  "'fields':{},'undecoded':true,'payload':'ab'}");
}

typedef struct matching {
  ds_filter *filter;
  char verdicts[3];
} matching;

static ds_flow match(void *user, const ds_event *event) {
  matching *self = user;
  self->verdicts[strlen(self->verdicts)] = ds_filter_matches(self->filter, event) ? 'y' : 'n';
  return DS_CONTINUE;
}

TEST(filters_take_input_as_people_type_it) {
  static const struct {
    const char *verdicts;
    ds_filter_options options;
  } cases[] = {
      {"yy", {.providers = " other, MY-SOURCE ,", .events = ""}},
      {"nn", {.providers = "My"}},
      {"yy", {.events = "work/start"}},
      {"yy", {.events = "1,7"}},
      {"nn", {.events = "Work,WorkStarted,8"}},
      {"yn", {.fields = " n = -1 , in.flag:TRUE,"}},
      {"yn", {.fields = "N=0xFFFFFFFF,S=a:b"}},
      {"ny", {.fields = "S="}},
      {"nn", {.fields = "S=A:B"}},
      {"nn", {.fields = "Absent="}},
      {"ny", {.from = 1501000000}},
      {"yn", {.until = 1500000000}},
  };
  for (size_t i = 0; i < DS__COUNT(cases); i++) {
    ds_filter_options options = cases[i].options;
    matching got = {0};
    options.size = sizeof options;
    assert_ok(ds_filter_new(&options, &got.filter, &last_error));
    decode(build((sample){.fields = "N:9 S:18 In:1{ Flag:3 }",
                          {"ffffffff 61003a0062000000 01000000", "02000000 0000 00000000"}}),
           match, &got);
    assert_string_equal(got.verdicts, cases[i].verdicts);
    ds_filter_free(got.filter);
  }
  ds_filter *filter;
  ds_filter_options wrong = {.size = sizeof wrong, .fields = "A=1,B"};
  assert_status(ds_filter_new(&wrong, &filter, &last_error), DS_ERROR_ARGUMENT);
  assert_contains(last_error.message, "\"B\"");
}

TEST(counts_have_one_row_for_each_provider_and_id) {
  trace_builder builder = {4, 8, 1000};
  begin_trace(&builder);
  for (uint32_t i = 0; i < 3; i++) {
    add_kind(&builder, 1, i == 1 ? "A" : "B", text("Name%u", (unsigned)i), "");
    add_event(&builder, (built_event){1, i + 1, 1, 1, .ticks = i, "abc", i + 1});
    end_events(&builder);
  }
  end_trace(&builder);
  ds_event_counts *counts;
  write_file(scratch("cut"), builder.bytes.data, builder.bytes.size - 1);
  ds__buffer_free(&builder.bytes);
  assert_status(ds_event_counts_read(scratch("absent"), &counts, NULL, &last_error), DS_ERROR_IO);
  assert_null(counts);
  assert_status(ds_event_counts_read(scratch("cut"), &counts, NULL, &last_error),
                DS_ERROR_TRUNCATED);
  assert_int_equal(ds_event_counts_count(counts), 2);
  const ds_event_count *row = ds_event_counts_at(counts, 1);
  assert_string_equal(ds_event_counts_at(counts, 0)->provider, "A");
  assert_string_equal(row->name, "Name0");
  assert_true(row->count == 2 && row->payload_bytes == 4 && !ds_event_counts_at(counts, 2));
  ds_event_counts_free(counts);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_type_of_field_is_read_in_both_versions),
      cmocka_unit_test(version_6_has_more_types_and_labels),
      cmocka_unit_test(a_bad_payload_costs_one_event),
      cmocka_unit_test(widths_that_metadata_misstates_are_found_or_the_event_is_undecoded),
      cmocka_unit_test(wrappers_and_missing_layouts_are_made_good),
      cmocka_unit_test(built_in_layouts_follow_version_and_pointer_size),
      cmocka_unit_test(every_built_in_layout_compiles_and_is_listed_once),
      cmocka_unit_test(getters_chain_and_their_text_lasts),
      cmocka_unit_test(strings_of_any_length_end_at_their_terminator),
      cmocka_unit_test(moments_agree_with_the_c_library),
      cmocka_unit_test(a_printed_event_is_one_line_of_text),
      cmocka_unit_test(filters_take_input_as_people_type_it),
      cmocka_unit_test(counts_have_one_row_for_each_provider_and_id),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
