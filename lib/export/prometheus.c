#include <dsclient/prometheus.h>

#include "lib/analysis/counter_table.h"
#include "lib/export/prometheus_name.h"
#include "protocol/base/intern.h"
#include "protocol/base/number.h"
#include "protocol/base/unicode.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Scrapes are further apart than reports, and would mostly miss a quiet histogram's quantiles. */
#define QUANTILE_LIFETIME_NS 60e9

/* The series of one name. */
typedef struct family {
  const char *type;
  ds__buffer text;
} family;

struct ds_prometheus {
  ds__intern names;
  family *families;
  size_t capacity;
  ds__intern series; /* A name with its labels. */
  ds__map repeats;   /* How many times each of those has come. */
  bool failed;

  /* The series that is being added. */
  ds__buffer name;
  ds__buffer labels; /* Each followed by a comma. */
  ds__buffer scratch;
  ds__intern keys;   /* Every label name so far. */
  ds__map key_users; /* The last series to use each. */
  uint64_t serial;
};

ds_status ds_prometheus_new(ds_prometheus **page, ds_error *error) {
  *page = calloc(1, sizeof **page);
  return *page ? DS_OK : ds__no_memory(error);
}

void ds_prometheus_free(ds_prometheus *page) {
  if (!page)
    return;
  for (uint32_t i = 0; i < page->names.count; i++)
    ds__buffer_free(&page->families[i].text);
  free(page->families);
  ds__intern_free(&page->names);
  ds__intern_free(&page->series);
  ds__intern_free(&page->keys);
  ds__map_free(&page->repeats);
  ds__map_free(&page->key_users);
  ds__buffer_free(&page->name);
  ds__buffer_free(&page->labels);
  ds__buffer_free(&page->scratch);
  free(page);
}

/* The format has no escape for other control characters, and a page is often shown in a terminal,
 * so those become the text that ds_text_escape() makes of them. */
static size_t put_special(ds__buffer *out, const char *text, size_t size) {
  uint32_t code = 0;
  size_t length = ds__utf8_decode(text, size, &code);
  if (*text == '\n' || *text == '\\' || *text == '"') {
    ds__put_text(out, *text == '\n' ? "\\n" : *text == '"' ? "\\\"" : "\\\\");
  } else if (length > 0 && (!ds__is_control(code) || code == '\t')) {
    ds__put(out, text, length);
  } else {
    char character[8] = {0};
    char escape[32];
    memcpy(character, text, length > 0 ? length : 1);
    ds_text_escape(character, escape, sizeof escape);
    for (const char *at = escape; *at; at++)
      ds__put(out, *at == '\\' ? "\\\\" : at, *at == '\\' ? 2 : 1);
  }
  return length > 0 ? length : 1;
}

static void put_escaped(ds__buffer *out, const char *text, bool quoted) {
  for (const char *end = text + strlen(text); text < end;) {
    const char *at = text;
    while (*at >= ' ' && *at < 0x7F && *at != '\\' && (*at != '"' || !quoted))
      at++;
    ds__put(out, text, (size_t)(at - text));
    text = at < end ? at + put_special(out, at, (size_t)(end - at)) : end;
  }
}

/* The slot that `map` has for the text's number in `table`, or NULL. */
static uint64_t *slot_for(ds_prometheus *page, ds__intern *table, ds__map *map,
                          const ds__buffer *text) {
  uint32_t id = text->failed ? DS__NO_ID : ds__intern_add(table, text->data, text->size);
  uint64_t *slot = id != DS__NO_ID ? ds__map_put(map, id) : NULL;
  page->failed |= !slot;
  return slot;
}

/* Takes the label name in `scratch` for this series, unless it has one like it. */
static bool claim_key(ds_prometheus *page) {
  ds__span key = {(const char *)page->scratch.data, page->scratch.size};
  if (ds__span_is(key, "quantile") || ds__span_is(key, "le") || ds__span_is(key, "duplicate"))
    return false;
  uint64_t *user = slot_for(page, &page->keys, &page->key_users, &page->scratch);
  if (user && *user == page->serial)
    return false;
  if (user)
    *user = page->serial;
  return true;
}

static void put_label(ds_prometheus *page, const char *key, const char *value, size_t position) {
  ds__buffer *name = &page->scratch;
  for (size_t attempt = 0; !page->failed; attempt++) {
    name->size = 0;
    if (attempt > 0)
      ds__put_text(name, "exported");
    ds__put_words(name, key);
    if (attempt > 1)
      ds__put_format(name, "_%zu", position + attempt - 1);
    page->failed |= name->failed;
    if (name->size > 0 && claim_key(page))
      break;
  }
  ds__put(&page->labels, name->data, name->size);
  ds__put_text(&page->labels, "=\"");
  put_escaped(&page->labels, value, true);
  ds__put_text(&page->labels, "\",");
}

/* To Prometheus an empty label is the same as none. */
static void put_labels(ds_prometheus *page, const ds_tag *labels, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (labels[i].value[0] != '\0')
      put_label(page, labels[i].key, labels[i].value, i);
}

static void begin_series(ds_prometheus *page, const ds_tag *labels, size_t count) {
  page->name.size = page->labels.size = 0;
  page->serial++;
  put_labels(page, labels, count);
}

static family *add_family(ds_prometheus *page, const char *type, const char *help) {
  size_t count = page->names.count;
  family *families = ds__grow(page->families, &page->capacity, count + 1, sizeof *families);
  if (families)
    page->families = families;
  const char *name = ds__buffer_text(&page->name);
  uint32_t id = families && name ? ds__intern_add(&page->names, name, page->name.size) : DS__NO_ID;
  if (id == DS__NO_ID)
    return NULL;
  family *found = &families[id];
  if (id == count) {
    *found = (family){.type = type};
    ds__put_format(&found->text, "# HELP %s ", name);
    put_escaped(&found->text, help, false);
    ds__put_format(&found->text, "\n# TYPE %s %s\n", name, type);
  }
  return found;
}

/* Returns where the series' lines go, or NULL. */
static ds__buffer *place_series(ds_prometheus *page, const char *type, const char *help) {
  family *found;
  while ((found = add_family(page, type, help)) && strcmp(found->type, type) != 0)
    ds__put_words(&page->name, "other");
  page->scratch.size = 0;
  ds__put(&page->scratch, page->name.data, page->name.size);
  ds__put_u8(&page->scratch, '{');
  ds__put(&page->scratch, page->labels.data, page->labels.size);
  uint64_t *times = slot_for(page, &page->series, &page->repeats, &page->scratch);
  if (times && ++*times > 1)
    ds__put_format(&page->labels, "duplicate=\"%" PRIu64 "\",", *times);
  page->failed |= !found || page->labels.failed;
  return page->failed ? NULL : &found->text;
}

static void put_number(ds__buffer *out, double value) {
  char text[DS__NUMBER_SIZE];
  if (isinf(value))
    ds__put_text(out, value < 0 ? "-Inf" : "+Inf");
  else
    ds__put(out, text, ds__format_double(value, text));
}

static void put_sample(ds_prometheus *page, ds__buffer *out, const char *suffix, double value) {
  ds__put(out, page->name.data, page->name.size);
  ds__put_text(out, suffix);
  if (page->labels.size > 0) {
    ds__put_u8(out, '{');
    ds__put(out, page->labels.data, page->labels.size - 1);
    ds__put_u8(out, '}');
  }
  ds__put_u8(out, ' ');
  put_number(out, value);
  ds__put_u8(out, '\n');
  page->failed |= out->failed || page->labels.failed;
}

static double scaled(double value, ds__scale scale) {
  return value * scale.times / scale.over;
}

static void put_summary(ds_prometheus *page, ds__buffer *out, const ds__series *series,
                        ds__scale scale) {
  /* The convention for a time without measurements, at the ranks that the runtime reports. */
  static const ds_quantile idle[] = {{0.5, NAN}, {0.95, NAN}, {0.99, NAN}};
  const ds_counter *counter = &series->counter;
  bool recent = series->quantile_count > 0 &&
                (double)counter->time - (double)series->quantile_time < QUANTILE_LIFETIME_NS;
  const ds_quantile *quantiles = recent ? series->quantiles : idle;
  size_t count = recent ? series->quantile_count : DS__COUNT(idle);
  size_t labels_size = page->labels.size;
  for (size_t i = 0; i < count; i++) {
    ds__put_text(&page->labels, "quantile=\"");
    put_number(&page->labels, quantiles[i].rank);
    ds__put_text(&page->labels, "\",");
    put_sample(page, out, "", scaled(quantiles[i].value, scale));
    page->labels.size = labels_size;
  }
  if (counter->has_count) {
    put_sample(page, out, "_sum", scaled(counter->value, scale));
    put_sample(page, out, "_count", (double)counter->count);
  }
}

/* The runtime declares these two as totals, though they fall. */
static ds_counter_kind true_kind(const ds_counter *counter) {
  bool falls = counter->kind == DS_COUNTER_TOTAL &&
               (strcmp(counter->name, "dotnet.thread_pool.thread.count") == 0 ||
                strcmp(counter->name, "dotnet.thread_pool.queue.length") == 0);
  return falls ? DS_COUNTER_UP_DOWN : counter->kind;
}

static void add_series(ds_prometheus *page, const ds__series *series) {
  static const char *const types[] = {"gauge", "counter", "gauge", "summary"};
  const ds_counter *counter = &series->counter;
  ds_counter_kind kind = true_kind(counter);
  put_labels(page, &(ds_tag){"meter", counter->provider}, counter->is_meter);
  put_labels(page, counter->tags, counter->tag_count);
  ds__scale scale = ds__put_metric_name(&page->name, counter, kind);
  const char *help = counter->description + strspn(counter->description, " \t");
  ds__buffer *out = place_series(page, types[kind], help[0] ? help : counter->name);
  if (out && kind == DS_COUNTER_HISTOGRAM)
    put_summary(page, out, series, scale);
  else if (out)
    put_sample(page, out, "", scaled(counter->value, scale));
}

void ds_prometheus_add_counters(ds_prometheus *page, const ds_counters *counters,
                                const ds_tag *labels, size_t label_count) {
  for (size_t i = 0; i < ds_counters_count(counters) && !page->failed; i++) {
    begin_series(page, labels, label_count);
    add_series(page, counters->series[i]);
  }
}

void ds_prometheus_add_gauge(ds_prometheus *page, const char *name, const char *help,
                             const ds_tag *labels, size_t label_count, double value) {
  begin_series(page, labels, label_count);
  ds__put_words(&page->name, name);
  ds__buffer *out = place_series(page, "gauge", help);
  if (out)
    put_sample(page, out, "", value);
}

ds_status ds_prometheus_write(const ds_prometheus *page, ds_output *output, ds_error *error) {
  if (page->failed)
    return ds__no_memory(error);
  for (uint32_t i = 0; i < page->names.count; i++)
    ds_output_write(output, page->families[i].text.data, page->families[i].text.size);
  return ds_output_flush(output, error);
}
