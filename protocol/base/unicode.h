/* UTF-8 and UTF-16. UTF-16 is little-endian bytes at any alignment, as it is on the wire. */
#ifndef DS_BASE_UNICODE_H
#define DS_BASE_UNICODE_H

#include "protocol/base/buffer.h"

enum {
  DS__UTF8_PER_UNIT = 3,
  DS__REPLACEMENT = 0xFFFD
};

/* Reads one character from `size` (at least 1) bytes. Returns its length, or 0 if it is not UTF-8.
 */
size_t ds__utf8_decode(const char *text, size_t size, uint32_t *code);

/* Whether a terminal would act on the character instead of showing it. */
bool ds__is_control(uint32_t code);

/* Converts `count` units into `out`, which has room for DS__UTF8_PER_UNIT bytes each, and returns
 * the length. Adds no terminator. A lone surrogate becomes U+FFFD. */
size_t ds__utf16_to_utf8(const uint8_t *units, size_t count, char *out);

/* The same, appended to a buffer. */
void ds__put_utf8(ds__buffer *buffer, const uint8_t *units, size_t count);

/* Appends `size` bytes of text as UTF-16. Returns false if some were not UTF-8 and became U+FFFD.
 */
bool ds__put_utf16(ds__buffer *buffer, const char *text, size_t size);

#endif
