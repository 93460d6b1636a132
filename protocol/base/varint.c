#include "protocol/base/varint.h"

ds__varint ds__read_varint(const uint8_t *data, size_t size) {
  uint64_t value = 0;
  for (size_t i = 0; i < DS__VARINT_MAX_SIZE && i < size; i++) {
    value |= (uint64_t)(data[i] & 0x7F) << 7 * i;
    if (data[i] < 0x80)
      return (ds__varint){value, i + 1};
  }
  return (ds__varint){0, SIZE_MAX};
}

void ds__put_varint(ds__buffer *buffer, uint64_t value) {
  uint8_t *at = ds__buffer_reserve(buffer, DS__VARINT_MAX_SIZE);
  if (at)
    buffer->size = (size_t)(ds__write_varint(at, value) - buffer->data);
}
