/* Any bytes as a list of counters, as quantiles, as tags and a name, and as a stream of events,
 * with every export of what comes out. */
#include "lib/analysis/counter_reader.h"
#include "tests/fuzz/fuzz.h"

#include <dsclient/counter_output.h>
#include <dsclient/prometheus.h>

#include <string.h>

/* No export lets an escape code through. */
static ds_flow check_bytes(void *user, const uint8_t *data, size_t size) {
  (void)user;
  REQUIRE(!memchr(data, 0x1B, size) && !memchr(data, '\0', size));
  return DS_CONTINUE;
}

static ds_flow export_all(void *user, const ds_counters *counters) {
  ds_output *output = user;
  ds_counter_file_add(output, DS_COUNTER_FORMAT_CSV, counters, NULL);
  ds_counter_file_add(output, DS_COUNTER_FORMAT_JSON, counters, NULL);
  for (size_t i = 0; i < ds_counters_count(counters); i++) {
    ds_output_counter(output, ds_counters_at(counters, i));
    ds_json_counter(output, ds_counters_at(counters, i));
  }
  ds_prometheus *page;
  REQUIRE(ds_prometheus_new(&page, NULL) == DS_OK);
  ds_prometheus_add_counters(page, counters, &(ds_tag){"pid", "1"}, 1);
  REQUIRE(ds_prometheus_write(page, output, NULL) == DS_OK);
  ds_prometheus_free(page);
  return DS_CONTINUE;
}

static void try_text(const char *text, ds_output *output) {
  ds__counter_list list = {0};
  if (ds__counter_list_parse(&list, text, NULL) == DS_OK)
    REQUIRE(ds__counter_list_match(&list, !list.choices[0].no_meters, list.choices[0].provider,
                                   list.choices[0].name));
  ds__counter_list_free(&list);

  ds_counters table = {0};
  for (uint8_t kind = 0; kind <= (uint8_t)DS_COUNTER_HISTOGRAM; kind++) {
    ds__series_text parts = {"P", text, text, kind % 2 ? text : "", {"", "", text}, kind > 0};
    ds__series *series;
    REQUIRE(ds__counters_add(&table, &(ds__buffer){&kind, 1}, &parts, &series) == DS_OK);
    REQUIRE(series->counter.tag_count <= ds__most_tags(text));
    series->counter.kind = kind;
    series->counter.fresh = series->counter.has_change = true;
    series->counter.quantile_count = ds__parse_quantiles(text, series->quantiles);
    series->quantile_count = series->counter.quantile_count;
  }
  ds__counters_list(&table);
  export_all(output, &table);
  ds__counters_free(&table);
}

static ds_flow on_event(void *user, const ds_event *event) {
  ds__counter_reader_event(user, event);
  return DS_CONTINUE;
}

static void try_stream(const uint8_t *data, size_t size, ds_output *output) {
  ds__counter_reader reader = {
      .options = {.interval_ms = 1000, .on_update = export_all, .user = output},
      .session_id = "SHARED",
      .client_id = "us"};
  ds_decoder_options options = {sizeof options, on_event, &reader, true};
  ds_decoder *decoder;
  REQUIRE(ds__counter_list_parse(&reader.list, "*,Plant", NULL) == DS_OK);
  REQUIRE(ds_decoder_new(&options, &decoder, NULL) == DS_OK);
  ds_decoder_feed(decoder, data, size, NULL);
  ds__counter_reader_flush(&reader);
  ds_decoder_free(decoder);
  ds__counter_reader_free(&reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  ds_output *output;
  REQUIRE(ds_output_new(check_bytes, NULL, NULL, &output, NULL) == DS_OK);
  /* No event is longer than this. */
  char *text = ds__span_copy((ds__span){(const char *)data, size < 65536 ? size : 65536});
  REQUIRE(text);
  try_text(text, output);
  try_stream(data, size, output);
  free(text);
  ds_output_free(output);
  return 0;
}
