/* Integers in groups of seven bits, lowest first, as nettrace and protobuf write them. */
#ifndef DS_BASE_VARINT_H
#define DS_BASE_VARINT_H

#include "protocol/base/buffer.h"
#include "protocol/base/cursor.h"

enum {
  DS__VARINT_MAX_SIZE = 10
};

typedef struct ds__varint {
  uint64_t value;
  size_t size; /* SIZE_MAX if it does not end in time. */
} ds__varint;

ds__varint ds__read_varint(const uint8_t *data, size_t size);

/* Most have one or two bytes. The rest are read out of line, and without the cursor, so that it can
 * stay in registers. */
static inline uint64_t ds__take_varint(ds__cursor *cursor) {
  const uint8_t *at = cursor->at;
  if (DS__LIKELY(cursor->left >= 2) && at[0] < 0x80) {
    ds__take(cursor, 1);
    return at[0];
  }
  if (DS__LIKELY(cursor->left >= 2 && at[1] < 0x80)) {
    ds__take(cursor, 2);
    return (at[0] & 0x7FU) | (uint64_t)at[1] << 7;
  }
  ds__varint varint = ds__read_varint(at, cursor->left);
  ds__take(cursor, varint.size);
  return varint.value;
}

/* Writes to room for DS__VARINT_MAX_SIZE bytes, and returns the end. */
static inline uint8_t *ds__write_varint(uint8_t *at, uint64_t value) {
  for (; value >= 0x80; value >>= 7)
    *at++ = (uint8_t)(value | 0x80);
  *at++ = (uint8_t)value;
  return at;
}

void ds__put_varint(ds__buffer *buffer, uint64_t value);

#endif
