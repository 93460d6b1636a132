/* Gives each distinct byte string (a name, a stack) a number, counting from 0 in order of first
 * sight. All zeros is an empty table. */
#ifndef DS_BASE_INTERN_H
#define DS_BASE_INTERN_H

#include "protocol/base/buffer.h"
#include "protocol/base/map.h"

#define DS__NO_ID UINT32_MAX

typedef struct ds__intern_entry {
  size_t offset;
  size_t size;
} ds__intern_entry;

typedef struct ds__intern {
  ds__map ids; /* By hash. */
  uint64_t seed;
  ds__buffer bytes;
  ds__intern_entry *entries;
  size_t capacity;
  uint32_t count;
} ds__intern;

/* The string's number, which equals the earlier `count` if it is new. DS__NO_ID when out of memory.
 */
uint32_t ds__intern_add(ds__intern *table, const void *data, size_t size);

/* The string's number, or DS__NO_ID. */
uint32_t ds__intern_find(ds__intern *table, const void *data, size_t size);

/* The bytes, aligned to 8 and followed by a NUL, valid until the next add. `size` may be NULL. */
const void *ds__intern_get(const ds__intern *table, uint32_t id, size_t *size);

void ds__intern_free(ds__intern *table);

#endif
