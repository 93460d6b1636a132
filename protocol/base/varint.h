/* Integers in groups of seven bits, lowest first, as nettrace and protobuf write them. */
#ifndef DS_BASE_VARINT_H
#define DS_BASE_VARINT_H

#include "protocol/base/buffer.h"
#include "protocol/base/cursor.h"

enum {
  DS__VARINT_MAX_SIZE = 10
};

static inline uint64_t ds__take_varint(ds__cursor *cursor) {
  uint64_t value = 0;
  for (size_t i = 0; i < DS__VARINT_MAX_SIZE && i < cursor->left; i++) {
    value |= (uint64_t)(cursor->at[i] & 0x7F) << 7 * i;
    if (cursor->at[i] < 0x80) {
      ds__take(cursor, i + 1);
      return value;
    }
  }
  ds__take(cursor, SIZE_MAX);
  return 0;
}

static inline void ds__put_varint(ds__buffer *buffer, uint64_t value) {
  uint8_t *at = ds__buffer_reserve(buffer, DS__VARINT_MAX_SIZE);
  if (!at)
    return;
  for (; value >= 0x80; value >>= 7)
    *at++ = (uint8_t)(value | 0x80);
  *at++ = (uint8_t)value;
  buffer->size = (size_t)(at - buffer->data);
}

#endif
