#include <dsclient/counter_output.h>

#include "lib/file/output.h"
#include "protocol/base/number.h"
#include "protocol/nettrace/calendar.h"

#include <uv.h>

#define JSON_ENDING "]}\n"

typedef struct number_text {
  char text[DS__NUMBER_SIZE];
} number_text;

static number_text show_time(int64_t nanoseconds) {
  number_text shown;
  ds__format_moment(DS__UNIX_EPOCH + (uint64_t)(nanoseconds / 100), shown.text);
  return shown;
}

static number_text show_number(double value) {
  number_text shown;
  ds__format_double(value, shown.text);
  return shown;
}

static number_text show_percentile(const ds_quantile *quantile) {
  number_text shown;
  ds__format_fixed((int64_t)(quantile->rank * 1e8 + 0.5), 6, shown.text);
  return shown;
}

static bool has_value(const ds_counter *counter) {
  return counter->kind != DS_COUNTER_HISTOGRAM || counter->has_count;
}

static void write_pair(ds_output *output, const char *key, const char *value) {
  ds__output_literal(output, key);
  ds__output_byte(output, '=');
  ds_output_escaped(output, value);
}

void ds_output_counter(ds_output *output, const ds_counter *counter) {
  ds__output_literal(output, show_time(counter->time).text);
  ds__output_byte(output, ' ');
  ds_output_escaped(output, counter->provider);
  ds__output_byte(output, ' ');
  ds_output_escaped(output, counter->name);
  for (uint32_t i = 0; i < counter->tag_count; i++) {
    ds__output_byte(output, i == 0 ? '[' : ',');
    ds_output_escaped(output, counter->tags[i].key);
    write_pair(output, "", counter->tags[i].value);
  }
  if (counter->tag_count > 0)
    ds__output_byte(output, ']');
  for (uint32_t i = 0; i < counter->quantile_count; i++) {
    ds__output_literal(output, " p");
    write_pair(output, show_percentile(&counter->quantiles[i]).text,
               show_number(counter->quantiles[i].value).text);
  }
  if (counter->has_count)
    write_pair(output, " count", show_number((double)counter->count).text);
  if (has_value(counter))
    write_pair(output, counter->has_count ? " sum" : " value", show_number(counter->value).text);
  if (counter->kind == DS_COUNTER_TOTAL && counter->has_change)
    write_pair(output, " rate", show_number(counter->rate).text);
  if (counter->unit[0])
    write_pair(output, " unit", counter->unit);
  ds__output_byte(output, '\n');
}

void ds_json_counter(ds_output *output, const ds_counter *counter) {
  static const char *const kinds[] = {"gauge", "total", "up_down", "histogram"};
  ds_json_string(output, "time", show_time(counter->time).text);
  ds_json_string(output, "provider", counter->provider);
  ds_json_string(output, "name", counter->name);
  ds_json_string(output, "kind", kinds[counter->kind]);
  ds_json_string(output, "unit", counter->unit);
  ds_json_begin_object(output, "tags");
  for (uint32_t i = 0; i < counter->tag_count; i++)
    ds_json_string(output, counter->tags[i].key, counter->tags[i].value);
  ds_json_end_object(output);
  ds_json_double(output, "interval", counter->interval);
  if (has_value(counter))
    ds_json_double(output, "value", counter->value);
  if (counter->has_change) {
    ds_json_double(output, "change", counter->change);
    ds_json_double(output, "rate", counter->rate);
  }
  if (counter->has_count)
    ds_json_uint(output, "count", counter->count);
  if (counter->kind != DS_COUNTER_HISTOGRAM)
    return;
  ds_json_begin_object(output, "quantiles");
  for (uint32_t i = 0; i < counter->quantile_count; i++)
    ds_json_double(output, show_number(counter->quantiles[i].rank).text,
                   counter->quantiles[i].value);
  ds_json_end_object(output);
}

/* The files of dotnet-counters */

typedef struct row {
  ds_output *output;
  const ds_counter *counter;
  const ds_quantile *quantile; /* A histogram has a row for each. */
  double value;
  ds__buffer text;
} row;

static const char *type_of(const ds_counter *counter) {
  return counter->kind == DS_COUNTER_TOTAL ? "Rate" : "Metric";
}

static void put_title(row *self) {
  const ds_counter *counter = self->counter;
  bool is_count = !counter->unit[0] || (!counter->is_meter && strcmp(counter->unit, "count") == 0);
  const char *unit = is_count ? "Count" : counter->unit;
  ds__put_text(&self->text, !counter->is_meter && counter->description[0] ? counter->description
                                                                          : counter->name);
  if (counter->kind == DS_COUNTER_TOTAL)
    ds__put_format(&self->text, " (%s / %s sec)", unit,
                   show_number(counter->period_ms / 1000.0).text);
  else if (counter->unit[0])
    ds__put_format(&self->text, " (%s)", unit);
}

static void put_tags(row *self, uint32_t from, uint32_t to, bool with_quantile, char separator) {
  const ds_counter *counter = self->counter;
  for (uint32_t i = from; i < to; i++) {
    if (i > from)
      ds__put_u8(&self->text, (uint8_t)separator);
    ds__put_text(&self->text, counter->tags[i].key);
    ds__put_u8(&self->text, counter->is_meter ? '=' : ':');
    ds__put_text(&self->text, counter->tags[i].value);
  }
  if (with_quantile && self->quantile)
    ds__put_format(&self->text, "%.*sPercentile=%s", to > from, &separator,
                   show_percentile(self->quantile).text);
}

/* What has been put together since the last call. */
static char *take_text(row *self) {
  static char nothing[1];
  char *text = ds__buffer_text(&self->text);
  self->text.size = 0;
  if (!text && self->output->failure.status == DS_OK)
    (void)ds__no_memory(&self->output->failure);
  return text ? text : nothing;
}

/* A spreadsheet takes a cell that starts with an apostrophe as text. */
static void write_cell(ds_output *output, char *text) {
  bool quoted = text[strcspn(text, ",\"\n")] != '\0';
  char first = text[strspn(text, " \n")];
  if (quoted)
    ds__output_byte(output, '"');
  if (first != '\0' && strchr("=+-@", first))
    ds__output_byte(output, '\'');
  for (char *end; *(end = text + strcspn(text, "\"\n")); text = end + 1) {
    const char *special = *end == '"' ? "\"\"" : "\n";
    *end = '\0';
    ds_output_escaped(output, text);
    ds__output_literal(output, special);
  }
  ds_output_escaped(output, text);
  ds__output_literal(output, quoted ? "\"," : ",");
}

static void write_csv_row(row *self) {
  ds_output *output = self->output;
  ds__output_literal(output, show_time(self->counter->time).text);
  ds__output_byte(output, ',');
  ds__put_text(&self->text, self->counter->provider);
  write_cell(output, take_text(self));
  put_title(self);
  if (self->counter->tag_count > 0 || self->quantile) {
    ds__put_u8(&self->text, '[');
    put_tags(self, 0, self->counter->tag_count, true, ';');
    ds__put_u8(&self->text, ']');
  }
  write_cell(output, take_text(self));
  ds__output_literal(output, type_of(self->counter));
  ds__output_byte(output, ',');
  ds__output_literal(output, show_number(self->value).text);
  ds__output_byte(output, '\n');
}

static void write_json_row(row *self) {
  ds_output *output = self->output;
  const ds_counter *counter = self->counter;
  uint32_t own_tags = counter->meter_tag_count + counter->instrument_tag_count;
  /* A line for each, so that the file can be followed and searched. */
  ds__output_literal(output, output->json_needs_comma ? ",\n" : "\n");
  output->json_needs_comma = false;
  ds_json_begin_object(output, NULL);
  ds_json_string(output, "timestamp", show_time(counter->time).text);
  ds_json_string(output, "provider", counter->provider);
  put_title(self);
  ds_json_string(output, "name", take_text(self));
  put_tags(self, own_tags, counter->tag_count, true, ',');
  ds_json_string(output, "tags", take_text(self));
  ds_json_string(output, "counterType", type_of(counter));
  put_tags(self, 0, counter->meter_tag_count, false, ',');
  ds_json_string(output, "meterTags", take_text(self));
  put_tags(self, counter->meter_tag_count, own_tags, false, ',');
  ds_json_string(output, "instrumentTags", take_text(self));
  ds_json_double(output, "value", self->value);
  ds_json_end_object(output);
}

static void write_rows(row *self, void (*write)(row *self)) {
  const ds_counter *counter = self->counter;
  self->quantile = NULL;
  self->value = counter->kind == DS_COUNTER_TOTAL ? counter->change : counter->value;
  if (counter->kind == DS_COUNTER_TOTAL ? counter->has_change
                                        : counter->kind != DS_COUNTER_HISTOGRAM)
    write(self);
  for (uint32_t i = 0; i < counter->quantile_count; i++) {
    self->quantile = &counter->quantiles[i];
    self->value = self->quantile->value;
    write(self);
  }
}

static ds_status flush_whole(ds_output *output, ds_counter_format format, ds_error *error) {
  return format == DS_COUNTER_FORMAT_JSON ? ds__output_flush_before(output, JSON_ENDING, error)
                                          : ds_output_flush(output, error);
}

ds_status ds_counter_file_begin(ds_output *output, ds_counter_format format, const char *target,
                                ds_error *error) {
  if (format == DS_COUNTER_FORMAT_JSON) {
    uv_timeval64_t now = {0};
    uv_gettimeofday(&now);
    ds_json_begin_object(output, NULL);
    ds_json_string(output, "TargetProcess", target);
    ds_json_string(output, "StartTime",
                   show_time((now.tv_sec * 1000000 + now.tv_usec) * 1000).text);
    ds_json_begin_array(output, "Events");
  } else {
    ds__output_literal(output, "Timestamp,Provider,Counter Name,Counter Type,Mean/Increment\n");
  }
  return flush_whole(output, format, error);
}

ds_status ds_counter_file_add(ds_output *output, ds_counter_format format,
                              const ds_counters *counters, ds_error *error) {
  row next = {.output = output};
  for (size_t i = 0; (next.counter = ds_counters_at(counters, i)); i++)
    if (next.counter->fresh)
      write_rows(&next, format == DS_COUNTER_FORMAT_JSON ? write_json_row : write_csv_row);
  ds__buffer_free(&next.text);
  return flush_whole(output, format, error);
}

void ds_counter_file_end(ds_output *output, ds_counter_format format) {
  if (format == DS_COUNTER_FORMAT_JSON) {
    ds_json_end_array(output);
    ds_json_end_object(output);
  }
}
