#include "protocol/base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *ds__grow(void *items, size_t *capacity, size_t wanted, size_t item_size) {
  if (wanted <= *capacity)
    return items;
  if (wanted > SIZE_MAX / 4 / item_size)
    return NULL;
  size_t grown = *capacity * 2 > wanted ? *capacity * 2 : wanted;
  if (grown * item_size < 128)
    grown = 128 / item_size;
  void *moved = realloc(items, grown * item_size);
  if (moved)
    *capacity = grown;
  return moved;
}

uint8_t *ds__buffer_reserve(ds__buffer *buffer, size_t size) {
  uint8_t *data = NULL;
  /* One byte more, so that an empty buffer has memory and a terminator always fits. */
  if (!buffer->failed && size < SIZE_MAX - buffer->size)
    data = ds__grow(buffer->data, &buffer->capacity, buffer->size + size + 1, 1);
  if (!data) {
    buffer->failed = true;
    return NULL;
  }
  buffer->data = data;
  return data + buffer->size;
}

void ds__put(ds__buffer *buffer, const void *data, size_t size) {
  uint8_t *room = ds__buffer_reserve(buffer, size);
  if (room && size != 0) {
    memcpy(room, data, size);
    buffer->size += size;
  }
}

void ds__buffer_patch(ds__buffer *buffer, size_t offset, uint64_t value, size_t width) {
  for (size_t i = 0; i < width && !buffer->failed; i++)
    buffer->data[offset + i] = (uint8_t)(value >> 8 * i);
}

static void put_integer(ds__buffer *buffer, uint64_t value, size_t width) {
  if (ds__buffer_reserve(buffer, width)) {
    ds__buffer_patch(buffer, buffer->size, value, width);
    buffer->size += width;
  }
}

void ds__put_u8(ds__buffer *buffer, uint8_t value) {
  put_integer(buffer, value, sizeof value);
}

void ds__put_u16(ds__buffer *buffer, uint16_t value) {
  put_integer(buffer, value, sizeof value);
}

void ds__put_u32(ds__buffer *buffer, uint32_t value) {
  put_integer(buffer, value, sizeof value);
}

void ds__put_u64(ds__buffer *buffer, uint64_t value) {
  put_integer(buffer, value, sizeof value);
}

void ds__put_text(ds__buffer *buffer, const char *text) {
  ds__put(buffer, text, strlen(text));
}

DS__PRINTF(2, 0)
static void put_formatted(ds__buffer *buffer, const char *format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  int length = vsnprintf(NULL, 0, format, arguments);
  uint8_t *room = ds__buffer_reserve(buffer, length < 0 ? SIZE_MAX : (size_t)length);
  if (room) {
    vsnprintf((char *)room, (size_t)length + 1, format, again);
    buffer->size += (size_t)length;
  }
  va_end(again);
}

void ds__put_format(ds__buffer *buffer, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  put_formatted(buffer, format, arguments);
  va_end(arguments);
}

char *ds__buffer_text(ds__buffer *buffer) {
  uint8_t *end = ds__buffer_reserve(buffer, 0);
  if (!end)
    return NULL;
  *end = '\0';
  return (char *)buffer->data;
}

void ds__buffer_clear(ds__buffer *buffer) {
  buffer->size = 0;
  buffer->failed = false;
}

void ds__buffer_free(ds__buffer *buffer) {
  free(buffer->data);
  *buffer = (ds__buffer){0};
}

char *ds__copy_text(const char *text) {
  size_t size = strlen(text) + 1;
  char *copy = malloc(size);
  return copy ? memcpy(copy, text, size) : NULL;
}

char *ds__format(const char *format, ...) {
  ds__buffer buffer = {0};
  va_list arguments;
  va_start(arguments, format);
  put_formatted(&buffer, format, arguments);
  va_end(arguments);
  return (char *)buffer.data;
}
