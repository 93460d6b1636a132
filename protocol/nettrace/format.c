#include "protocol/nettrace/format.h"

#include "protocol/base/unicode.h"

#include <string.h>

enum {
  STRIDE = 32
};

const uint8_t ds__no_guid[DS__GUID_SIZE] = {0};

bool ds__take_event_block_header(ds__cursor *cursor) {
  size_t size = ds__take_u16(cursor);
  uint16_t flags = ds__take_u16(cursor);
  ds__take(cursor, size >= DS__EVENT_BLOCK_HEADER_SIZE ? size - 4 : SIZE_MAX);
  return flags & DS__COMPRESSED_HEADERS;
}

static void take_plain_event(ds__cursor *cursor, bool version_6, ds__event_header *header) {
  uint32_t size = ds__take_u32(cursor);
  ds__cursor row = ds__take_part(cursor, size);
  uint32_t kind_id = ds__take_u32(&row);
  header->kind_id = kind_id & INT32_MAX;
  header->sorted = kind_id <= INT32_MAX;
  header->sequence = ds__take_u32(&row);
  header->thread = ds__take_u64(&row);
  header->capture_thread = ds__take_u64(&row);
  header->processor = ds__take_u32(&row);
  header->stack_id = ds__take_u32(&row);
  header->ticks = ds__take_u64(&row);
  if (version_6) {
    header->labels_id = ds__take_u32(&row);
  } else {
    header->activity_id = ds__take(&row, DS__GUID_SIZE);
    header->related_activity_id = ds__take(&row, DS__GUID_SIZE);
    ds__take(cursor, (0 - size) % 4);
  }
  header->payload_size = ds__take_u32(&row);
  header->payload = ds__take(&row, header->payload_size);
  cursor->failed |= row.failed;
}

void ds__take_event(ds__cursor *cursor, bool compressed, bool version_6, ds__event_header *header) {
  if (compressed)
    ds__take_compressed_event(cursor, ds__take_u8(cursor), version_6, header);
  else
    take_plain_event(cursor, version_6, header);
}

ds__span ds__take_string(ds__cursor *cursor) {
  ds__cursor text = ds__take_part(cursor, (uint32_t)ds__take_varint(cursor));
  return (ds__span){text.failed ? "" : (const char *)text.at, text.left};
}

static bool has_zero_in_four(const uint8_t *bytes) {
  uint64_t units = ds__load_u64(bytes);
  return ((units - 0x0001000100010001) & ~units & 0x8000800080008000) != 0;
}

/* A loop without exits, which compilers turn into vector instructions. */
static bool has_terminator(const uint8_t *bytes) {
  uint16_t found[STRIDE / 4];
  uint64_t halves[STRIDE / 16];
  for (size_t i = 0; i < DS__COUNT(found); i++) {
    uint16_t low, high;
    memcpy(&low, bytes + 2 * i, 2);
    memcpy(&high, bytes + STRIDE / 2 + 2 * i, 2);
    found[i] = (uint16_t)(-(low == 0) | -(high == 0));
  }
  memcpy(halves, found, sizeof halves);
  return (halves[0] | halves[1]) != 0;
}

size_t ds__find_utf16_end(const uint8_t *bytes, size_t size) {
  size_t at = 0;
  while (at + STRIDE <= size && !has_terminator(bytes + at))
    at += STRIDE;
  while (at + 8 <= size && !has_zero_in_four(bytes + at))
    at += 8;
  while (at + 2 <= size && ds__load_u16(bytes + at) != 0)
    at += 2;
  return at;
}

size_t ds__copy_valid_utf8(const char *text, size_t size, char *out) {
  static const char replacement[] = {'\xEF', '\xBF', '\xBD'};
  size_t written = 0;
  for (size_t at = 0; at < size;) {
    uint32_t code;
    size_t length = ds__utf8_decode(text + at, size - at, &code);
    memcpy(out + written, length ? text + at : replacement, length ? length : sizeof replacement);
    written += length ? length : sizeof replacement;
    at += length ? length : 1;
  }
  return written;
}
