/* Bounds-checked reading of little-endian bytes. A read past the end gives zeros and sets `failed`,
 * which stays set, so a parser checks once after a run of reads. */
#ifndef DS_BASE_CURSOR_H
#define DS_BASE_CURSOR_H

#include "protocol/base/hints.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Compilers turn each of these into one load. */
static inline uint16_t ds__load_u16(const uint8_t *at) {
  return (uint16_t)(at[0] | at[1] << 8);
}

static inline uint32_t ds__load_u32(const uint8_t *at) {
  return at[0] | (uint32_t)at[1] << 8 | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24;
}

static inline uint64_t ds__load_u64(const uint8_t *at) {
  return ds__load_u32(at) | (uint64_t)ds__load_u32(at + 4) << 32;
}

typedef struct ds__cursor {
  const uint8_t *at;
  size_t left;
  bool failed;
} ds__cursor;

static inline ds__cursor ds__cursor_over(const void *data, size_t size) {
  return (ds__cursor){data, size, false};
}

/* Steps over `size` bytes and returns where they start, or NULL if they are not all there. */
static inline const uint8_t *ds__take(ds__cursor *cursor, size_t size) {
  if (DS__UNLIKELY(size > cursor->left)) {
    cursor->left = 0;
    cursor->failed = true;
    return NULL;
  }
  const uint8_t *start = cursor->at;
  if (size != 0)
    cursor->at += size;
  cursor->left -= size;
  return start;
}

static inline uint8_t ds__take_u8(ds__cursor *cursor) {
  const uint8_t *at = ds__take(cursor, 1);
  return at ? *at : 0;
}

static inline uint16_t ds__take_u16(ds__cursor *cursor) {
  const uint8_t *at = ds__take(cursor, 2);
  return at ? ds__load_u16(at) : 0;
}

static inline uint32_t ds__take_u32(ds__cursor *cursor) {
  const uint8_t *at = ds__take(cursor, 4);
  return at ? ds__load_u32(at) : 0;
}

static inline uint64_t ds__take_u64(ds__cursor *cursor) {
  const uint8_t *at = ds__take(cursor, 8);
  return at ? ds__load_u64(at) : 0;
}

#endif
