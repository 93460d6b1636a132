#include "protocol/base/unicode.h"

#include "protocol/base/cursor.h"
#include "protocol/base/plain_text.h"

#include <stdio.h>
#include <string.h>

enum {
  ASCII_RUN = 16
};

static bool is_surrogate(uint32_t code) {
  return code >= 0xD800 && code <= 0xDFFF;
}

size_t ds__utf8_decode(const char *text, size_t size, uint32_t *code) {
  static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
  const uint8_t *bytes = (const uint8_t *)text;
  *code = bytes[0];
  if (bytes[0] < 0x80)
    return 1;
  size_t length = bytes[0] >= 0xF0 ? 4 : bytes[0] >= 0xE0 ? 3 : 2;
  if (bytes[0] < 0xC0 || bytes[0] > 0xF4 || length > size)
    return 0;
  uint32_t value = bytes[0] & (0x7FU >> length);
  for (size_t i = 1; i < length; i++) {
    if ((bytes[i] & 0xC0) != 0x80)
      return 0;
    value = value << 6 | (bytes[i] & 0x3FU);
  }
  if (value < smallest[length] || value > 0x10FFFF || is_surrogate(value))
    return 0;
  *code = value;
  return length;
}

static char *utf8_encode(uint32_t code, char *out) {
  static const uint8_t lead[] = {0, 0xC0, 0xE0, 0xF0};
  int trailing = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  *out++ = (char)(lead[trailing] | code >> 6 * trailing);
  while (trailing-- > 0)
    *out++ = (char)(0x80 | (code >> 6 * trailing & 0x3F));
  return out;
}

/* Converts ASCII_RUN units if all are ASCII. Compilers turn the loop into vector instructions. */
static bool narrow_ascii(const uint8_t *units, char *out) {
  uint8_t wide[2 * ASCII_RUN];
  uint8_t narrow[ASCII_RUN];
  uint64_t bits = 0;
  memcpy(wide, units, sizeof wide);
  for (size_t i = 0; i < sizeof wide; i += 8)
    bits |= ds__load_u64(units + i);
  for (size_t i = 0; i < ASCII_RUN; i++)
    narrow[i] = wide[2 * i];
  memcpy(out, narrow, sizeof narrow);
  return (bits & 0xFF80FF80FF80FF80) == 0;
}

size_t ds__utf16_to_utf8(const uint8_t *units, size_t count, char *out) {
  /* Nearly all text in a trace is ASCII. The last run overlaps the one before it. */
  size_t i = 0;
  while (count - i >= ASCII_RUN && narrow_ascii(units + 2 * i, out + i))
    i += ASCII_RUN;
  size_t last = count - ASCII_RUN;
  if (count >= ASCII_RUN && i > last && narrow_ascii(units + 2 * last, out + last))
    return count;

  char *at = out + i;
  while (i < count) {
    uint64_t four = count - i >= 4 ? ds__load_u64(units + 2 * i) : UINT64_MAX;
    if ((four & 0xFF80FF80FF80FF80) == 0) {
      for (int k = 0; k < 4; k++)
        *at++ = (char)(four >> 16 * k);
      i += 4;
      continue;
    }
    uint32_t code = ds__load_u16(units + 2 * i++);
    if (is_surrogate(code)) {
      uint32_t low = i < count ? ds__load_u16(units + 2 * i) : 0;
      bool paired = code < 0xDC00 && low >= 0xDC00 && low <= 0xDFFF;
      code = paired ? 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00) : DS__REPLACEMENT;
      i += paired;
    }
    at = utf8_encode(code, at);
  }
  return (size_t)(at - out);
}

void ds__put_utf8(ds__buffer *buffer, const uint8_t *units, size_t count) {
  size_t most = count > SIZE_MAX / DS__UTF8_PER_UNIT ? SIZE_MAX : count * DS__UTF8_PER_UNIT;
  uint8_t *room = ds__buffer_reserve(buffer, most);
  if (room)
    buffer->size += ds__utf16_to_utf8(units, count, (char *)room);
}

bool ds__put_utf16(ds__buffer *buffer, const char *text, size_t size) {
  bool valid = true;
  for (size_t at = 0; at < size;) {
    uint32_t code;
    size_t length = ds__utf8_decode(text + at, size - at, &code);
    if (length == 0) {
      valid = false;
      code = DS__REPLACEMENT;
      length = 1;
    }
    if (code >= 0x10000) {
      ds__put_u16(buffer, (uint16_t)(0xD800 + ((code - 0x10000) >> 10)));
      code = 0xDC00 + (code & 0x3FF);
    }
    ds__put_u16(buffer, (uint16_t)code);
    at += length;
  }
  return valid;
}

bool ds__is_control(uint32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

size_t ds_text_escape(const char *text, char *buffer, size_t capacity) {
  size_t left = strlen(text);
  size_t written = left < capacity ? ds__copy_plain(buffer, text, left, false) : 0;
  size_t needed = written;
  for (text += written, left -= written; left > 0;) {
    uint32_t code;
    char escape[12];
    size_t length = ds__utf8_decode(text, left, &code);
    const char *piece = text;
    size_t piece_size = length;
    if (length == 0 || ds__is_control(code)) {
      const char *brief = code == '\n' ? "\\n" : code == '\r' ? "\\r" : code == '\t' ? "\\t" : NULL;
      snprintf(escape, sizeof escape, length > 1 ? "\\u%04x" : "\\x%02x", (unsigned)code);
      piece = brief ? brief : escape;
      piece_size = strlen(piece);
      length += length == 0;
    }
    if (needed + piece_size < capacity) {
      memcpy(buffer + written, piece, piece_size);
      written += piece_size;
    }
    needed += piece_size;
    text += length;
    left -= length;
  }
  if (capacity > 0)
    buffer[written] = '\0';
  return needed;
}
