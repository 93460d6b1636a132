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

/* Writes at least `width` digits, with no terminator, and returns how many. */
static size_t write_digits(uint64_t value, size_t width, char *out) {
  size_t size = 1;
  for (uint64_t power = 1, most = value / 10; power <= most; power *= 10)
    size++;
  size = size < width ? width : size;
  size_t left = size;
  for (; left >= 2; left -= 2, value /= 100) {
    unsigned pair = (unsigned)(value % 100);
    out[left - 2] = (char)('0' + pair / 10);
    out[left - 1] = (char)('0' + pair % 10);
  }
  if (left != 0)
    out[0] = (char)('0' + value);
  return size;
}

size_t ds__format_uint(uint64_t value, char out[DS__NUMBER_SIZE]) {
  size_t size = write_digits(value, 1, out);
  out[size] = '\0';
  return size;
}

size_t ds__format_fixed(int64_t units, unsigned decimals, char out[DS__NUMBER_SIZE]) {
  uint64_t magnitude = units < 0 ? 0 - (uint64_t)units : (uint64_t)units;
  size_t places = decimals < 18 ? decimals : 18;
  for (; places > 0 && magnitude % 10 == 0; places--)
    magnitude /= 10;
  size_t size = 0;
  if (units < 0)
    out[size++] = '-';
  size += write_digits(magnitude, places + 1, out + size);
  if (places > 0) {
    for (size_t at = size++; at >= size - places; at--)
      out[at] = out[at - 1];
    out[size - places - 1] = '.';
  }
  out[size] = '\0';
  return size;
}

size_t ds__format_double(double value, char out[DS__NUMBER_SIZE]) {
  if (!isfinite(value)) {
    const char *word = isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity";
    return (size_t)snprintf(out, DS__NUMBER_SIZE, "%s", word);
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
