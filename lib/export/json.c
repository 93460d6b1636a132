#include <dsclient/json.h>

#include "lib/file/output.h"
#include "protocol/base/number.h"
#include "protocol/base/plain_text.h"
#include "protocol/base/unicode.h"

#include <math.h>
#include <stdio.h>

enum {
  LONGEST_ESCAPE = 8,
  RUN_SIZE = 1024
};

/* Writes one character that is not plain ASCII, and returns how many bytes of `text` it took. */
static size_t write_special(ds_output *output, const char *text, size_t size) {
  static const char escaped[] = "\"\\\n\r\t";
  char *room = ds__output_room(output, LONGEST_ESCAPE);
  uint32_t code;
  size_t length = ds__utf8_decode(text, size, &code);
  const char *brief = memchr(escaped, text[0], sizeof escaped - 1);
  if (brief) {
    room[0] = '\\';
    room[1] = "\"\\nrt"[brief - escaped];
    output->used += 2;
  } else if (length > 1 && !ds__is_control(code)) {
    memcpy(room, text, length);
    output->used += length;
  } else {
    output->used += (size_t)snprintf(room, LONGEST_ESCAPE, "\\u%04x",
                                     length == 0 ? DS__REPLACEMENT : code & 0xFFFF);
  }
  return length == 0 ? 1 : length;
}

static void write_string(ds_output *output, const char *text, size_t size) {
  ds__output_byte(output, '"');
  while (size > 0) {
    size_t most = size < RUN_SIZE ? size : RUN_SIZE;
    size_t taken = ds__copy_plain(ds__output_room(output, most), text, most, true);
    output->used += taken;
    if (taken < most)
      taken += write_special(output, text + taken, size - taken);
    text += taken;
    size -= taken;
  }
  ds__output_byte(output, '"');
}

static void begin_value(ds_output *output, const char *key) {
  if (output->json_needs_comma)
    ds__output_byte(output, ',');
  if (key) {
    write_string(output, key, strlen(key));
    ds__output_byte(output, ':');
  }
}

static void end_value(ds_output *output) {
  output->json_needs_comma = output->json_depth > 0;
  if (output->json_depth == 0)
    ds__output_byte(output, '\n');
}

static void open_container(ds_output *output, const char *key, char bracket) {
  begin_value(output, key);
  ds__output_byte(output, bracket);
  output->json_depth++;
  output->json_needs_comma = false;
}

static void close_container(ds_output *output, char bracket) {
  ds__output_byte(output, bracket);
  output->json_depth--;
  end_value(output);
}

static void write_word(ds_output *output, const char *key, const char *word) {
  begin_value(output, key);
  ds__output_literal(output, word);
  end_value(output);
}

static char *begin_number(ds_output *output, const char *key) {
  begin_value(output, key);
  return ds__output_room(output, DS__NUMBER_SIZE);
}

static void end_number(ds_output *output, size_t length) {
  output->used += length;
  end_value(output);
}

void ds_json_begin_object(ds_output *output, const char *key) {
  open_container(output, key, '{');
}

void ds_json_end_object(ds_output *output) {
  close_container(output, '}');
}

void ds_json_begin_array(ds_output *output, const char *key) {
  open_container(output, key, '[');
}

void ds_json_end_array(ds_output *output) {
  close_container(output, ']');
}

void ds_json_string_n(ds_output *output, const char *key, const char *value, size_t size) {
  begin_value(output, key);
  write_string(output, value, size);
  end_value(output);
}

void ds_json_string(ds_output *output, const char *key, const char *value) {
  if (value)
    ds_json_string_n(output, key, value, strlen(value));
  else
    ds_json_null(output, key);
}

void ds_json_int(ds_output *output, const char *key, int64_t value) {
  ds_json_fixed(output, key, value, 0);
}

void ds_json_uint(ds_output *output, const char *key, uint64_t value) {
  end_number(output, ds__format_uint(value, begin_number(output, key)));
}

void ds_json_fixed(ds_output *output, const char *key, int64_t units, uint32_t decimals) {
  end_number(output, ds__format_fixed(units, decimals, begin_number(output, key)));
}

void ds_json_double(ds_output *output, const char *key, double value) {
  char text[DS__NUMBER_SIZE];
  ds__format_double(value, text);
  if (isfinite(value))
    write_word(output, key, text);
  else
    ds_json_string(output, key, text);
}

void ds_json_bool(ds_output *output, const char *key, bool value) {
  write_word(output, key, value ? "true" : "false");
}

void ds_json_null(ds_output *output, const char *key) {
  write_word(output, key, "null");
}
