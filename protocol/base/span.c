#include "protocol/base/span.h"

#include <stdlib.h>
#include <string.h>

ds__span ds__span_of(const char *text) {
  return (ds__span){text, strlen(text)};
}

static bool is_space(char c) {
  return c == ' ' || (c >= '\t' && c <= '\r');
}

ds__span ds__span_trim(ds__span span) {
  while (span.size > 0 && is_space(span.text[0]))
    span = (ds__span){span.text + 1, span.size - 1};
  while (span.size > 0 && is_space(span.text[span.size - 1]))
    span.size--;
  return span;
}

bool ds__span_split(ds__span *rest, char separator, ds__span *piece) {
  if (!rest->text)
    return false;
  const char *found = memchr(rest->text, separator, rest->size);
  *piece = (ds__span){rest->text, found ? (size_t)(found - rest->text) : rest->size};
  *rest = found ? (ds__span){found + 1, rest->size - piece->size - 1} : (ds__span){NULL, 0};
  return true;
}

static int lower(char c) {
  return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

bool ds__span_equals(ds__span span, ds__span other) {
  for (size_t i = 0; i < span.size && i < other.size; i++)
    if (lower(span.text[i]) != lower(other.text[i]))
      return false;
  return span.size == other.size;
}

bool ds__span_is(ds__span span, const char *word) {
  for (size_t i = 0; i < span.size; i++)
    if (word[i] == '\0' || lower(span.text[i]) != lower(word[i]))
      return false;
  return word[span.size] == '\0';
}

bool ds__span_strip_prefix(ds__span *span, const char *prefix) {
  size_t size = strlen(prefix);
  if (size > span->size || !ds__span_is((ds__span){span->text, size}, prefix))
    return false;
  *span = (ds__span){span->text + size, span->size - size};
  return true;
}

bool ds__span_strip_suffix(ds__span *span, const char *suffix) {
  size_t size = strlen(suffix);
  if (size > span->size || !ds__span_is((ds__span){span->text + span->size - size, size}, suffix))
    return false;
  span->size -= size;
  return true;
}

char *ds__span_copy(ds__span span) {
  char *copy = calloc(span.size + 1, 1);
  return copy && span.size != 0 ? memcpy(copy, span.text, span.size) : copy;
}
