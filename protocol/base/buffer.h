/* Growing arrays and byte strings. All zeros is an empty buffer. Once an allocation fails, `failed`
 * stays set and appends do nothing, so a writer checks once at its end. */
#ifndef DS_BASE_BUFFER_H
#define DS_BASE_BUFFER_H

#include "protocol/base/error.h"

typedef struct ds__buffer {
  uint8_t *data;
  size_t size;
  size_t capacity;
  bool failed;
} ds__buffer;

/* Returns `items` with room for `wanted` (at least 1) of them, perhaps moved. On failure returns
 * NULL and leaves the array as it was. */
void *ds__grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

/* Returns room for `size` more bytes, or NULL. The caller adds what it used to `buffer->size`. */
uint8_t *ds__buffer_reserve(ds__buffer *buffer, size_t size);

void ds__put(ds__buffer *buffer, const void *data, size_t size);
void ds__put_u8(ds__buffer *buffer, uint8_t value);
void ds__put_u16(ds__buffer *buffer, uint16_t value);
void ds__put_u32(ds__buffer *buffer, uint32_t value);
void ds__put_u64(ds__buffer *buffer, uint64_t value);
void ds__put_text(ds__buffer *buffer, const char *text);

/* Not for floating point, which follows the locale: see number.h. */
void ds__put_format(ds__buffer *buffer, const char *format, ...) DS__PRINTF(2, 3);

/* Overwrites `width` bytes at `offset`, for a length that is known only afterwards. */
void ds__buffer_patch(ds__buffer *buffer, size_t offset, uint64_t value, size_t width);

/* The contents as a C string, valid until the next change; NULL if the buffer has failed. */
char *ds__buffer_text(ds__buffer *buffer);

/* Empties the buffer and forgets a failure, keeping the memory. */
void ds__buffer_clear(ds__buffer *buffer);
void ds__buffer_free(ds__buffer *buffer);

/* New strings for free(), or NULL when out of memory. */
char *ds__copy_text(const char *text);
char *ds__format(const char *format, ...) DS__PRINTF(1, 2);

#endif
