#include "lib/export/prometheus_name.h"

#include "protocol/base/span.h"

#include <string.h>

typedef struct unit {
  const char *symbol;
  const char *base;
  ds__scale scale;
} unit;

/* UCUM's symbols, which Meters use, and those of the built-in EventCounters. */
static const unit units[] = {{"ns", "seconds", {1, 1e9}},    {"us", "seconds", {1, 1e6}},
                             {"ms", "seconds", {1, 1e3}},    {"milliseconds", "seconds", {1, 1e3}},
                             {"s", "seconds", {1, 1}},       {"sec", "seconds", {1, 1}},
                             {"min", "seconds", {60, 1}},    {"h", "seconds", {3600, 1}},
                             {"d", "seconds", {86400, 1}},   {"By", "bytes", {1, 1}},
                             {"B", "bytes", {1, 1}},         {"bit", "bytes", {1, 8}},
                             {"kBy", "bytes", {1e3, 1}},     {"KB", "bytes", {1e3, 1}},
                             {"MBy", "bytes", {1e6, 1}},     {"MB", "bytes", {1e6, 1}},
                             {"GBy", "bytes", {1e9, 1}},     {"GB", "bytes", {1e9, 1}},
                             {"KiBy", "bytes", {0x1p10, 1}}, {"KiB", "bytes", {0x1p10, 1}},
                             {"MiBy", "bytes", {0x1p20, 1}}, {"MiB", "bytes", {0x1p20, 1}},
                             {"GiBy", "bytes", {0x1p30, 1}}, {"GiB", "bytes", {0x1p30, 1}},
                             {"%", "ratio", {1, 100}},       {"By/s", "bytes_per_second", {1, 1}},
                             {"Cel", "celsius", {1, 1}},     {"Hz", "hertz", {1, 1}},
                             {"m", "meters", {1, 1}},        {"g", "grams", {1, 1}},
                             {"kg", "grams", {1e3, 1}},      {"V", "volts", {1, 1}},
                             {"A", "amperes", {1, 1}},       {"J", "joules", {1, 1}},
                             {"W", "watts", {1, 1}},         {"1", "", {1, 1}},
                             {"count", "", {1, 1}}};

static bool is_upper(char c) {
  return c >= 'A' && c <= 'Z';
}

static bool is_lower(char c) {
  return c >= 'a' && c <= 'z';
}

static bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

static void put_words(ds__buffer *name, ds__span text) {
  uint8_t *room = ds__buffer_reserve(name, 2 * text.size + 1);
  uint8_t *at = room;
  char previous = '\0';
  for (size_t i = 0; room && i < text.size; previous = text.text[i++]) {
    char c = text.text[i];
    if (!is_upper(c) && !is_lower(c) && !is_digit(c))
      continue;
    bool continues =
        is_upper(previous) || is_digit(previous) || (is_lower(previous) && !is_upper(c));
    if (!continues && (at > name->data || is_digit(c)))
      *at++ = '_';
    *at++ = (uint8_t)(is_upper(c) ? c | 0x20 : c);
  }
  if (room)
    name->size += (size_t)(at - room);
}

void ds__put_words(ds__buffer *name, const char *text) {
  put_words(name, ds__span_of(text));
}

static ds__span span_of(const ds__buffer *name) {
  return (ds__span){(const char *)name->data, name->size};
}

/* Whether the name has more before these, its last words. */
static bool ends_in(const ds__buffer *name, const char *words) {
  ds__span rest = span_of(name);
  return ds__span_strip_suffix(&rest, words) && ds__span_strip_suffix(&rest, "_") && rest.size > 0;
}

static void drop_ending(ds__buffer *name, const char *words) {
  if (ends_in(name, words))
    name->size -= strlen(words) + 1;
}

static ds__scale put_unit(ds__buffer *name, const char *symbol) {
  unit found = {symbol, symbol, {1, 1}};
  for (size_t i = 0; i < DS__COUNT(units); i++)
    if (units[i].symbol[0] == symbol[0] && strcmp(units[i].symbol, symbol) == 0)
      found = units[i];
  /* What is in braces, such as {request}, is a remark. */
  ds__span base = {found.base, strcspn(found.base, "{")};
  if (base.size > 0 && !ds__span_is(span_of(name), found.base)) {
    drop_ending(name, found.symbol);
    drop_ending(name, found.base);
    put_words(name, base);
  }
  return found.scale;
}

/* Prometheus makes these itself for each target. */
static bool is_reserved(const char *name) {
  ds__span text = ds__span_of(name);
  return ds__span_is(text, "up") || ds__span_strip_prefix(&text, "scrape");
}

ds__scale ds__put_metric_name(ds__buffer *name, const ds_counter *counter, ds_counter_kind kind) {
  if (!counter->is_meter || is_reserved(counter->name))
    ds__put_words(name, counter->provider);
  ds__put_words(name, counter->name);
  if (name->size == 0)
    ds__put_text(name, "unnamed");
  if (kind == DS_COUNTER_TOTAL)
    drop_ending(name, "total");
  ds__scale scale = put_unit(name, counter->unit);
  if (kind == DS_COUNTER_TOTAL)
    ds__put_words(name, "total");
  /* These endings would pass it off as another type, or as part of one. */
  else if (ends_in(name, "total") || ends_in(name, "count") || ends_in(name, "sum") ||
           ends_in(name, "bucket"))
    ds__put_words(name, kind == DS_COUNTER_HISTOGRAM ? "observed" : "current");
  return scale;
}
