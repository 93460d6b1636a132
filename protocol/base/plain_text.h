/* Copying the text that needs no escapes, which is nearly all, eight bytes at a time. */
#ifndef DS_BASE_PLAIN_TEXT_H
#define DS_BASE_PLAIN_TEXT_H

#include "protocol/base/hints.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define DS__EACH_BYTE UINT64_C(0x0101010101010101)

/* Whether all are printable ASCII and, for JSON, neither " nor \ nor <. The last is escaped so that
 * no string can close a script element. Each term sets the top bit of a byte that fails it. */
static DS__ALWAYS_INLINE bool ds__are_plain(uint64_t bytes, bool json) {
  uint64_t marks = bytes | (bytes - ' ' * DS__EACH_BYTE) | (bytes + DS__EACH_BYTE);
  if (json)
    marks |= ((bytes ^ '"' * DS__EACH_BYTE) - DS__EACH_BYTE) |
             ((bytes ^ '\\' * DS__EACH_BYTE) - DS__EACH_BYTE) |
             ((bytes ^ '<' * DS__EACH_BYTE) - DS__EACH_BYTE);
  return (marks & 0x80 * DS__EACH_BYTE) == 0;
}

/* Copies `width` bytes, at most eight, if all are plain. */
static DS__ALWAYS_INLINE bool ds__copy_if_plain(char *out, const char *text, size_t width,
                                                bool json) {
  uint64_t bytes = ' ' * DS__EACH_BYTE;
  memcpy(&bytes, text, width);
  if (!ds__are_plain(bytes, json))
    return false;
  memcpy(out, text, width);
  return true;
}

/* Copies the plain bytes at the start of `text`, and returns how many there are. */
static DS__ALWAYS_INLINE size_t ds__copy_plain(char *out, const char *text, size_t size,
                                               bool json) {
  size_t at = 0;
  while (at + 8 <= size && ds__copy_if_plain(out + at, text + at, 8, json))
    at += 8;
  /* The last piece overlaps the one before it. */
  if (size >= 8 && at + 8 > size && ds__copy_if_plain(out + size - 8, text + size - 8, 8, json))
    return size;
  if (at + 4 <= size && ds__copy_if_plain(out + at, text + at, 4, json))
    at += 4;
  while (at < size && ds__copy_if_plain(out + at, text + at, 1, json))
    at++;
  return at;
}

#endif
