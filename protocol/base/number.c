#include "protocol/base/number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned digit_value(char c) {
  if (c >= '0' && c <= '9')
    return (unsigned)(c - '0');
  unsigned letter = (unsigned)(c | 0x20) - 'a';
  return letter < 6 ? 10 + letter : 16;
}

bool ds__parse_uint(ds__span text, unsigned base, uint64_t *value) {
  *value = 0;
  for (size_t i = 0; i < text.size; i++) {
    unsigned digit = digit_value(text.text[i]);
    if (digit >= base || *value > (UINT64_MAX - digit) / base)
      return false;
    *value = *value * base + digit;
  }
  return text.size > 0;
}

static bool strip_sign(ds__span *text) {
  return !ds__span_strip_prefix(text, "+") && ds__span_strip_prefix(text, "-");
}

/* The point is all that a locale changes for strtod, so it is folded into the exponent. */
bool ds__parse_double(ds__span text, double *value) {
  char plain[128];
  size_t digits = 0;
  int exponent = 0;
  bool negative = strip_sign(&text);
  for (bool fraction = false; text.size > 0; text = (ds__span){text.text + 1, text.size - 1}) {
    if (text.text[0] == '.' && !fraction) {
      fraction = true;
    } else if (digit_value(text.text[0]) < 10 && digits < sizeof plain - 16) {
      plain[digits++] = text.text[0];
      exponent -= fraction;
    } else {
      break;
    }
  }
  if (ds__span_strip_prefix(&text, "e")) {
    uint64_t power;
    bool down = strip_sign(&text);
    if (!ds__parse_uint(text, 10, &power) || power > 9999)
      return false;
    exponent += down ? -(int)power : (int)power;
  } else if (text.size != 0) {
    return false;
  }
  snprintf(plain + digits, sizeof plain - digits, "e%d", exponent);
  *value = (negative ? -1 : 1) * strtod(plain, NULL);
  return digits > 0 && isfinite(*value);
}

/* Writes backwards from `end`, with at least `width` digits, and returns the start. */
static char *digits_before(char *end, uint64_t value, unsigned width) {
  char *at = end;
  for (; value != 0 || (unsigned)(end - at) < width; value /= 10)
    *--at = (char)('0' + value % 10);
  return at;
}

static size_t copy_out(const char *start, size_t size, char *out) {
  memcpy(out, start, size);
  out[size] = '\0';
  return size;
}

size_t ds__format_uint(uint64_t value, char out[DS__NUMBER_SIZE]) {
  char text[20];
  char *end = text + sizeof text;
  char *start = digits_before(end, value, 1);
  return copy_out(start, (size_t)(end - start), out);
}

size_t ds__format_fixed(int64_t units, unsigned decimals, char out[DS__NUMBER_SIZE]) {
  char text[24];
  char *end = text + sizeof text;
  if (decimals > 18)
    decimals = 18;
  char *start = digits_before(end, units < 0 ? 0 - (uint64_t)units : (uint64_t)units, decimals + 1);
  if (units < 0)
    *--start = '-';
  char *point = end - decimals;
  while (end > point && end[-1] == '0')
    end--;
  size_t size = copy_out(start, (size_t)(point - start), out);
  if (end == point)
    return size;
  out[size++] = '.';
  return size + copy_out(point, (size_t)(end - point), out + size);
}

size_t ds__format_double(double value, char out[DS__NUMBER_SIZE]) {
  if (!isfinite(value)) {
    const char *word = isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity";
    return copy_out(word, strlen(word), out);
  }
  if (value > -1e15 && value < 1e15 && value == (double)(int64_t)value)
    return ds__format_fixed((int64_t)value, 0, out);
  char local[DS__NUMBER_SIZE];
  for (int precision = 15; precision <= 17; precision++) {
    snprintf(local, sizeof local, "%.*g", precision, value);
    if (strtod(local, NULL) == value)
      break;
  }
  /* Whatever is not part of a number is the locale's point, which may be several bytes. */
  size_t size = 0;
  for (const char *at = local; *at; at++)
    if (strchr("0123456789e+-", *at))
      out[size++] = *at;
    else if (size > 0 && out[size - 1] != '.')
      out[size++] = '.';
  out[size] = '\0';
  return size;
}
