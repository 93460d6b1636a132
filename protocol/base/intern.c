#include "protocol/base/intern.h"

#include "protocol/base/cursor.h"

#include <stdlib.h>
#include <string.h>

static uint64_t hash_bytes(uint64_t seed, const uint8_t *data, size_t size) {
  uint64_t hash = ds__mix(seed + size);
  for (; size >= 8; data += 8, size -= 8)
    hash = ds__mix(hash ^ ds__load_u64(data));
  uint64_t tail = 0;
  while (size > 0)
    tail = tail << 8 | data[--size];
  return ds__mix(hash ^ tail);
}

const void *ds__intern_get(const ds__intern *table, uint32_t id, size_t *size) {
  if (size)
    *size = table->entries[id].size;
  return table->bytes.data + table->entries[id].offset;
}

/* Strings with equal hashes take consecutive keys. Leaves `*key` at the first free one. */
static uint32_t look_up(ds__intern *table, const void *data, size_t size, uint64_t *key) {
  const uint64_t *found;
  for (*key = hash_bytes(table->seed, data, size); (found = ds__map_find(&table->ids, *key));
       ++*key) {
    size_t known_size;
    const void *known = ds__intern_get(table, (uint32_t)*found, &known_size);
    if (known_size == size && (size == 0 || memcmp(known, data, size) == 0))
      return (uint32_t)*found;
  }
  return DS__NO_ID;
}

uint32_t ds__intern_find(ds__intern *table, const void *data, size_t size) {
  uint64_t key;
  return look_up(table, data, size, &key);
}

uint32_t ds__intern_add(ds__intern *table, const void *data, size_t size) {
  static const uint8_t padding[8];
  if (table->count == 0)
    table->seed = (uintptr_t)table;
  uint64_t key;
  uint32_t id = look_up(table, data, size, &key);
  if (id != DS__NO_ID || table->count == DS__NO_ID)
    return id;

  ds__intern_entry *entries =
      ds__grow(table->entries, &table->capacity, (size_t)table->count + 1, sizeof *entries);
  if (!entries)
    return DS__NO_ID;
  table->entries = entries;
  entries[table->count] = (ds__intern_entry){table->bytes.size, size};
  ds__put(&table->bytes, data, size);
  ds__put(&table->bytes, padding, sizeof padding - size % sizeof padding);
  uint64_t *value = table->bytes.failed ? NULL : ds__map_put(&table->ids, key);
  if (!value)
    return DS__NO_ID;
  *value = table->count;
  return table->count++;
}

void ds__intern_free(ds__intern *table) {
  ds__map_free(&table->ids);
  ds__buffer_free(&table->bytes);
  free(table->entries);
  *table = (ds__intern){0};
}
