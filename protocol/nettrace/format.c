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

/* A loop without exits, which compilers turn into vector instructions. */
static bool has_terminator(const uint8_t *bytes) {
  uint16_t units[STRIDE / 2];
  uint16_t found[STRIDE / 4];
  uint64_t halves[STRIDE / 16];
  memcpy(units, bytes, sizeof units);
  for (size_t i = 0; i < DS__COUNT(found); i++)
    found[i] = (units[i] == 0) | (units[i + DS__COUNT(found)] == 0);
  memcpy(halves, found, sizeof halves);
  return (halves[0] | halves[1]) != 0;
}

size_t ds__take_terminated_utf16(ds__cursor *cursor) {
  size_t size = 0;
  while (cursor->left - size >= STRIDE && !has_terminator(cursor->at + size))
    size += STRIDE;
  while (cursor->left - size >= 2 && ds__load_u16(cursor->at + size) != 0)
    size += 2;
  return ds__take(cursor, size + 2) ? size / 2 : 0;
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
