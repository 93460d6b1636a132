#include "lib/analysis/counter_text.h"

#include "protocol/base/number.h"

#include <math.h>
#include <string.h>

#define MINUS_SIGN "\xE2\x88\x92"
#define INFINITY_SIGN "\xE2\x88\x9E"
#define ARABIC_POINT "\xD9\xAB"

/* Some releases write quantiles in the target's culture. None groups digits. */
static ds__span to_invariant(ds__span text, char *out, size_t capacity) {
  size_t size = 0;
  while (text.size > 0 && size < capacity) {
    bool ascii = (unsigned char)text.text[0] < 0x80;
    if (!ascii && ds__span_strip_prefix(&text, MINUS_SIGN)) {
      out[size++] = '-';
    } else if (!ascii && ds__span_strip_prefix(&text, ARABIC_POINT)) {
      out[size++] = '.';
    } else {
      out[size++] = (char)(text.text[0] == ',' ? '.' : text.text[0]);
      text = (ds__span){text.text + 1, text.size - 1};
    }
  }
  return (ds__span){out, text.size == 0 ? size : 0};
}

bool ds__parse_reading(ds__span text, double *value) {
  uint64_t whole;
  if (ds__parse_uint(text, 10, &whole)) {
    *value = (double)whole;
    return true;
  }
  char plain[64];
  text = to_invariant(text, plain, sizeof plain);
  if (ds__parse_double(text, value))
    return true;
  *value = NAN;
  if (ds__span_is(text, "NaN"))
    return true;
  *value = ds__span_strip_prefix(&text, "-") ? -INFINITY : INFINITY;
  return ds__span_is(text, "Infinity") || ds__span_is(text, INFINITY_SIGN);
}

uint32_t ds__parse_quantiles(const char *text, ds_quantile quantiles[DS__MAX_QUANTILES]) {
  uint32_t count = 0;
  ds__span rest = ds__span_of(text);
  for (ds__span pair, rank; count < DS__MAX_QUANTILES && ds__span_split(&rest, ';', &pair);) {
    ds_quantile *next = &quantiles[count];
    if (ds__span_split(&pair, '=', &rank) && pair.text && ds__parse_reading(rank, &next->rank) &&
        next->rank >= 0 && next->rank <= 1 && (count == 0 || next->rank > next[-1].rank) &&
        ds__parse_reading(pair, &next->value))
      count++;
  }
  return count;
}

size_t ds__most_tags(const char *text) {
  size_t count = *text != '\0';
  for (; *text; text++)
    count += *text == ',';
  return count;
}

/* A Meter's keys come in order, which rules out more of what only looks like one. */
static bool starts_with_key(const char *text, bool is_meter, const char *previous) {
  size_t size = strcspn(text, is_meter ? ",=\"'/?&\n" : ",:\"'/?&\n");
  if (size == 0 || text[0] == ' ' || text[size] != (is_meter ? '=' : ':'))
    return false;
  return !is_meter || strncmp(text, previous, size) >= 0;
}

uint32_t ds__split_tags(char *text, bool is_meter, ds_tag *tags) {
  uint32_t count = 0;
  for (char *key = *text ? text : NULL; key;) {
    char *value = key + strcspn(key, is_meter ? "=" : ":");
    if (*value)
      *value++ = '\0';
    tags[count++] = (ds_tag){key, value};
    char *comma = strchr(value, ',');
    while (comma && !starts_with_key(comma + 1, is_meter, key))
      comma = strchr(comma + 1, ',');
    if (comma)
      *comma++ = '\0';
    key = comma;
  }
  return count;
}
