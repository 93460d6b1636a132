#include "lib/analysis/counter_reader.h"

#include "protocol/base/number.h"

#include <inttypes.h>
#include <string.h>

/* The events of System.Diagnostics.Metrics. */
enum {
  COLLECTION_START = 2,
  COLLECTION_STOP = DS__COLLECTION_STOP,
  COUNTER_VALUE = 4,
  GAUGE_VALUE = 5,
  HISTOGRAM_VALUE = 6,
  INSTRUMENT_BEGINS = 7,
  INSTRUMENT_ENDS = 8,
  METRICS_FAILED = 9,
  SERIES_LIMIT = 12,
  HISTOGRAM_LIMIT = 13,
  CALLBACK_FAILED = 14,
  SESSION_TAKEN = 15,
  UP_DOWN_VALUE = 16,
  SETTINGS_DIFFER = 17
};

typedef enum notice_kind {
  TOO_MANY_SERIES,
  TOO_MANY_HISTOGRAMS,
  TOO_MUCH_TEXT,
  INSTRUMENT_THREW,
  REPORTS_LOST,
  SILENCE
} notice_kind;

enum {
  TICKS_PER_SECOND = 10 * 1000 * 1000,
  /* Enough updates that the rest of a burst has come, when a frozen target wakes. */
  MOST_MISSES = 4
};

static const char *text_of(const ds_value *fields, const char *name) {
  return ds_value_text(ds_value_field(fields, name));
}

static bool reading_of(const ds_value *fields, const char *name, double *value) {
  return ds__parse_reading(ds__span_of(text_of(fields, name)), value);
}

static void notify(ds__counter_reader *self, notice_kind kind, const ds_error *notice) {
  if (!(self->notices_given & 1U << kind) && self->options.on_notice && self->wish != DS_ABORT)
    self->options.on_notice(self->options.user, notice);
  self->notices_given |= 1U << kind;
}

static void notify_limit(ds__counter_reader *self, notice_kind kind, uint32_t limit,
                         const char *what) {
  ds_error notice;
  ds__error_set(
      &notice, DS_ERROR_LIMIT,
      "the limit of %" PRIu32 " %s was reached, and further ones are left out; %s", limit, what,
      kind == TOO_MUCH_TEXT ? "ask for fewer counters" : "raise it, or ask for fewer counters");
  notify(self, kind, &notice);
}

/* Nothing says that an EventCounter has been disposed of. */
static bool event_counter_ended(void *user, ds__series *series) {
  const ds__counter_reader *self = user;
  const ds_counter *counter = &series->counter;
  bool overdue =
      !counter->is_meter && (double)self->time - (double)counter->time > 2e6 * counter->period_ms;
  series->misses = overdue ? series->misses + 1 : 0;
  return series->misses > MOST_MISSES;
}

static void update(ds__counter_reader *self) {
  if (!self->changed || self->wish == DS_ABORT || self->failure.status != DS_OK)
    return;
  self->changed = false;
  ds__counters_sweep(&self->table, event_counter_ended, self);
  ds__counters_list(&self->table);
  ds_flow flow = self->options.on_update(self->options.user, &self->table);
  if (flow > self->wish)
    self->wish = flow;
  for (size_t i = 0; i < self->table.count; i++)
    self->table.series[i]->counter.fresh = false;
}

void ds__counter_reader_flush(ds__counter_reader *self) {
  if (!self->collecting)
    update(self);
}

/* Keys */

static void add_to_key(ds__counter_reader *self, const char *text) {
  ds__put(&self->key, text, strlen(text) + 1);
}

static void begin_key(ds__counter_reader *self, bool is_meter, const char *provider,
                      const char *name) {
  ds__buffer_clear(&self->key);
  ds__put_u8(&self->key, is_meter);
  add_to_key(self, provider);
  add_to_key(self, name);
}

/* Before .NET 9 there is no id, and instruments that share a name cannot be told apart. */
static void begin_instrument_key(ds__counter_reader *self, const ds_value *fields) {
  begin_key(self, true, text_of(fields, "meterName"), text_of(fields, "instrumentName"));
  ds__put_u32(&self->key, (uint32_t)ds_value_uint(ds_value_field(fields, "instrumentId")));
}

static ds__series *find(ds__counter_reader *self, ds_counters *table) {
  return self->key.failed ? NULL : ds__counters_find(table, &self->key);
}

static ds__series *add(ds__counter_reader *self, ds_counters *table, const ds__series_text *text) {
  ds__series *series = NULL;
  ds_status status =
      self->key.failed ? DS_ERROR_MEMORY : ds__counters_add(table, &self->key, text, &series);
  if (status == DS_ERROR_LIMIT)
    notify_limit(self, TOO_MUCH_TEXT, 64, "MiB of series");
  else if (status != DS_OK)
    (void)ds__no_memory(&self->failure);
  return series;
}

/* Reports */

static void stamp(ds__counter_reader *self, ds_counter *counter, ds_counter_kind kind,
                  double interval) {
  counter->kind = kind;
  counter->fresh = self->changed = true;
  counter->time = self->time;
  counter->interval = interval;
}

static void set_change(ds_counter *counter, bool known, double change) {
  counter->has_change = known;
  counter->change = known ? change : 0;
  counter->rate = counter->interval > 0 ? counter->change / counter->interval : 0;
}

static void set_level(ds_counter *counter, bool is_first, double value) {
  set_change(counter, !is_first, value - counter->value);
  counter->value = value;
}

/* EventCounters */

static ds__series *event_counter_series(ds__counter_reader *self, const char *provider,
                                        const ds_value *fields) {
  ds__series_text text = {provider, text_of(fields, "Name"),
                          .tags = {"", "", text_of(fields, "Metadata")}};
  begin_key(self, false, provider, text.name);
  add_to_key(self, text.tags[2]);
  ds__series *series = find(self, &self->table);
  if (series || !ds__counter_list_match(&self->list, false, provider, text.name))
    return series;
  text.description = text_of(fields, "DisplayName");
  text.unit = text_of(fields, "DisplayUnits");
  return add(self, &self->table, &text);
}

/* The period is the shortest that any listener has asked for, so it may not be ours. */
static uint32_t period_of(const ds__counter_reader *self, const ds_value *fields) {
  ds__span text = ds__span_of(text_of(fields, "Series"));
  uint64_t period;
  bool given = ds__span_strip_prefix(&text, "Interval=") && ds__parse_uint(text, 10, &period) &&
               period > 0 && period <= UINT32_MAX;
  return given ? (uint32_t)period : self->options.interval_ms;
}

static void read_event_counter(ds__counter_reader *self, const ds_event *event) {
  if (!ds__counter_list_match(&self->list, false, event->kind->provider, NULL))
    return;
  const ds_value *fields = ds_event_field(event, "Payload");
  ds__series *series = fields ? event_counter_series(self, event->kind->provider, fields) : NULL;
  if (!series)
    return;
  ds_counter *counter = &series->counter;
  series->misses = 0;
  if (counter->fresh)
    update(self);
  const ds_value *increment = ds_value_field(fields, "Increment");
  bool is_first = counter->period_ms == 0;
  counter->period_ms = period_of(self, fields);
  stamp(self, counter, increment ? DS_COUNTER_TOTAL : DS_COUNTER_GAUGE,
        ds_value_double(ds_value_field(fields, "IntervalSec")));
  if (increment) {
    set_change(counter, true, ds_value_double(increment));
    counter->value += counter->change;
  } else {
    set_level(counter, is_first, ds_value_double(ds_value_field(fields, "Mean")));
  }
}

/* Meters */

static bool is_displaced(void *user, ds__series *series) {
  ds__counter_reader *self = user;
  const ds_counter *counter = &series->counter;
  return !counter->is_meter &&
         !ds__counter_list_match(&self->list, false, counter->provider, counter->name);
}

static ds__series_text instrument_text(const ds_value *fields) {
  return (ds__series_text){text_of(fields, "meterName"),
                           text_of(fields, "instrumentName"),
                           text_of(fields, "description"),
                           text_of(fields, "unit"),
                           {text_of(fields, "meterTags"), text_of(fields, "instrumentTags"), ""},
                           true};
}

/* Each tool that joins the session makes the runtime announce every instrument again. */
static void begin_instrument(ds__counter_reader *self, const ds_value *fields) {
  ds__series_text text = instrument_text(fields);
  if (!ds__counter_list_match(&self->list, true, text.provider, text.name))
    return;
  begin_instrument_key(self, fields);
  ds__series *instrument = find(self, &self->instruments);
  if (instrument || (instrument = add(self, &self->instruments, &text)))
    instrument->ended = false;
}

static void end_instrument(ds__counter_reader *self, const ds_value *fields) {
  begin_instrument_key(self, fields);
  ds__series *instrument = find(self, &self->instruments);
  if (instrument)
    instrument->ended = true;
}

static bool instrument_ended(void *user, ds__series *instrument) {
  (void)user;
  return instrument->ended;
}

static ds__series *add_meter_series(ds__counter_reader *self, const ds_value *fields,
                                    size_t instrument_key_size) {
  ds__series_text text = instrument_text(fields);
  if (!ds__counter_list_match(&self->list, true, text.provider, text.name))
    return NULL;
  ds__buffer key = {.data = self->key.data, .size = instrument_key_size};
  const ds__series *instrument =
      self->key.failed ? NULL : ds__counters_find(&self->instruments, &key);
  if (instrument) {
    text.description = instrument->counter.description;
    memcpy(text.tags, instrument->tag_texts, sizeof text.tags);
  }
  text.tags[2] = text_of(fields, "tags");
  return add(self, &self->table, &text);
}

static ds__series *meter_series(ds__counter_reader *self, const ds_value *fields) {
  begin_instrument_key(self, fields);
  size_t instrument_key_size = self->key.size;
  add_to_key(self, text_of(fields, "tags"));
  ds__series *series = find(self, &self->table);
  if (series && series->round == self->round) {
    ds__put_u32(&self->key, ++series->repeats);
    series = find(self, &self->table);
  }
  if (!series)
    series = add_meter_series(self, fields, instrument_key_size);
  if (series) {
    series->round = self->round;
    series->repeats = 0;
  }
  return series;
}

static void read_histogram(ds__series *series, const ds_value *fields) {
  ds_counter *counter = &series->counter;
  const ds_value *count = ds_value_field(fields, "count");
  ds_quantile quantiles[DS__MAX_QUANTILES];
  counter->quantile_count = ds__parse_quantiles(text_of(fields, "quantiles"), quantiles);
  if (counter->quantile_count > 0) {
    memcpy(series->quantiles, quantiles, counter->quantile_count * sizeof quantiles[0]);
    series->quantile_count = counter->quantile_count;
    series->quantile_time = counter->time;
  }
  counter->has_count = count != NULL;
  counter->count += (uint32_t)ds_value_uint(count);
  set_change(counter, count != NULL, ds_value_double(ds_value_field(fields, "sum")));
  counter->value += counter->change;
}

/* What the runtime calls a rate is the change over the interval. It gives totals from .NET 8 on. */
static void read_value(ds__counter_reader *self, ds_counter_kind kind, const ds_value *fields) {
  double value = 0;
  double change = 0;
  bool has_value = reading_of(fields, kind == DS_COUNTER_GAUGE ? "lastValue" : "value", &value);
  bool has_change = kind != DS_COUNTER_GAUGE && reading_of(fields, "rate", &change);
  if (!self->collecting || (kind != DS_COUNTER_HISTOGRAM && !has_value && !has_change))
    return;
  ds__series *series = meter_series(self, fields);
  if (!series)
    return;
  ds_counter *counter = &series->counter;
  bool is_first = counter->period_ms == 0;
  counter->period_ms = self->options.interval_ms;
  stamp(self, counter, kind, self->interval);
  if (kind == DS_COUNTER_HISTOGRAM) {
    read_histogram(series, fields);
  } else if (kind == DS_COUNTER_GAUGE) {
    set_level(counter, is_first, value);
  } else {
    set_change(counter, has_change, change);
    counter->value = has_value ? value : counter->value + change;
  }
}

static void begin_collection(ds__counter_reader *self, const ds_value *fields) {
  uint64_t start = ds_value_uint(ds_value_field(fields, "intervalStartTime"));
  uint64_t end = ds_value_uint(ds_value_field(fields, "intervalEndTime"));
  /* The end of the last one may have been lost. */
  if (self->collecting)
    update(self);
  self->interval = end > start ? (double)(end - start) / TICKS_PER_SECOND : 0;
  self->collecting = true;
  self->round++;
}

static bool left_out_of_collection(void *user, ds__series *series) {
  const ds__counter_reader *self = user;
  return series->counter.is_meter ? series->round != self->round : is_displaced(user, series);
}

static void end_collection(ds__counter_reader *self) {
  if (!self->collecting)
    return;
  self->collecting = false;
  self->changed |= ds__counters_sweep(&self->table, left_out_of_collection, self);
  ds__counters_sweep(&self->instruments, instrument_ended, NULL);
  update(self);
}

static void notify_exception(ds__counter_reader *self, const ds_value *fields) {
  const char *message = text_of(fields, "errorMessage");
  ds__span line = {message, strcspn(message, "\r\n")};
  ds_error notice;
  ds__error_set(&notice, DS_ERROR_INCOMPLETE,
                "reading the target's Meters threw an exception, so some values are missing: %.*s",
                DS__SHOW(line));
  notify(self, INSTRUMENT_THREW, &notice);
}

/* Every tool hears these, whichever of them was refused. */
static void read_refusal(ds__counter_reader *self, uint32_t id, const ds_value *fields) {
  if (id == SESSION_TAKEN && strcmp(text_of(fields, "runningSessionId"), self->session_id) != 0)
    ds__error_set(&self->failure, DS_ERROR_CONFLICT,
                  "another tool has the target's Meters to itself, as dotnet-counters collect does "
                  "and any before .NET 8; stop "
                  "it, or put EventCounters\\ before each provider to do without Meters");
  if (id == SETTINGS_DIFFER && strcmp(text_of(fields, "clientId"), self->client_id) == 0)
    ds__error_set(&self->failure, DS_ERROR_CONFLICT,
                  "another tool is reading the target's Meters with other settings; to share them, "
                  "use an interval of %.20s s and limits of %.20s series and %.20s histograms, "
                  "or put EventCounters\\ before each provider to do without Meters",
                  text_of(fields, "expectedRefreshInterval"),
                  text_of(fields, "expectedMaxTimeSeries"),
                  text_of(fields, "expectedMaxHistograms"));
}

static void read_metrics_event(ds__counter_reader *self, const ds_event *event) {
  const ds_value *fields = ds_event_fields(event);
  if (strcmp(text_of(fields, "sessionId"), self->session_id) != 0) {
    read_refusal(self, event->kind->id, fields);
    return;
  }
  switch (event->kind->id) {
  case COLLECTION_START:
    begin_collection(self, fields);
    break;
  case COLLECTION_STOP:
    end_collection(self);
    break;
  case COUNTER_VALUE:
    read_value(self, DS_COUNTER_TOTAL, fields);
    break;
  case UP_DOWN_VALUE:
    read_value(self, DS_COUNTER_UP_DOWN, fields);
    break;
  case GAUGE_VALUE:
    read_value(self, DS_COUNTER_GAUGE, fields);
    break;
  case HISTOGRAM_VALUE:
    read_value(self, DS_COUNTER_HISTOGRAM, fields);
    break;
  case INSTRUMENT_BEGINS:
    begin_instrument(self, fields);
    break;
  case INSTRUMENT_ENDS:
    end_instrument(self, fields);
    break;
  case SERIES_LIMIT:
    notify_limit(self, TOO_MANY_SERIES, self->options.max_series, "time series");
    break;
  case HISTOGRAM_LIMIT:
    notify_limit(self, TOO_MANY_HISTOGRAMS, self->options.max_histograms, "histograms");
    break;
  case METRICS_FAILED:
  case CALLBACK_FAILED:
    notify_exception(self, fields);
    break;
  default:
    break;
  }
}

void ds__counter_reader_event(ds__counter_reader *self, const ds_event *event) {
  if (self->failure.status != DS_OK)
    return;
  self->time = (int64_t)((uint64_t)event->trace->start_time + (uint64_t)event->time);
  if (event->trace->lost > 0 && !(self->notices_given & 1U << REPORTS_LOST)) {
    ds_error notice;
    ds__error_set(&notice, DS_ERROR_INCOMPLETE,
                  "the target dropped reports that were not read in time, so totals may be short");
    notify(self, REPORTS_LOST, &notice);
  }
  if (strcmp(event->kind->name, "EventCounters") == 0)
    read_event_counter(self, event);
  else if (strcmp(event->kind->provider, DS__METRICS_PROVIDER) == 0)
    read_metrics_event(self, event);
}

void ds__counter_reader_report_silence(ds__counter_reader *self) {
  ds__buffer names = {0};
  for (size_t i = 0; i < self->list.count; i++) {
    const ds__counter_choice *choice = &self->list.choices[i];
    if (!choice->has_matched)
      ds__put_format(&names, "%s%s%s%s%s", names.size > 0 ? ", " : "", choice->provider,
                     choice->name ? "[" : "", choice->name ? choice->name : "",
                     choice->name ? "]" : "");
  }
  if (names.size > 0 && ds__buffer_text(&names) && self->failure.status == DS_OK) {
    ds_error notice;
    ds__error_set(&notice, DS_ERROR_NOT_FOUND,
                  "nothing has come from %.700s yet; check the spelling and the letter case, and "
                  "that the target is running and has created it",
                  (const char *)names.data);
    notify(self, SILENCE, &notice);
  }
  ds__buffer_free(&names);
}

void ds__counter_reader_free(ds__counter_reader *self) {
  ds__counter_list_free(&self->list);
  ds__counters_free(&self->table);
  ds__counters_free(&self->instruments);
  ds__buffer_free(&self->key);
}
