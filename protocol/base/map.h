/* The one hash table: 64-bit keys to 64-bit values. All zeros is an empty map. Its seed comes from
 * its address, so that input cannot be made to collide; never let its order reach an output. */
#ifndef DS_BASE_MAP_H
#define DS_BASE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct ds__map_slot {
  uint64_t key; /* 0 marks a free slot. */
  uint64_t value;
} ds__map_slot;

typedef struct ds__map {
  ds__map_slot *slots;
  size_t capacity; /* 0 or a power of two. */
  size_t count;
  bool has_zero; /* Key 0 is kept apart. */
  uint64_t zero_value;
} ds__map;

static inline uint64_t ds__mix(uint64_t bits) {
  bits = (bits ^ bits >> 32) * 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 29) * 0xBF58476D1CE4E5B9;
  return bits ^ bits >> 32;
}

static inline size_t ds__map_home(const ds__map *map, uint64_t key) {
  return (size_t)ds__mix(key + (uintptr_t)map->slots) & (map->capacity - 1);
}

/* The slot that holds `key`, or the free one where it belongs. The map must have slots. */
static inline ds__map_slot *ds__map_probe(const ds__map *map, uint64_t key) {
  size_t at = ds__map_home(map, key);
  while (map->slots[at].key != key && map->slots[at].key != 0)
    at = (at + 1) & (map->capacity - 1);
  return &map->slots[at];
}

/* The key's value, valid until the next put or remove, or NULL. */
static inline uint64_t *ds__map_find(ds__map *map, uint64_t key) {
  if (key == 0)
    return map->has_zero ? &map->zero_value : NULL;
  ds__map_slot *slot = map->capacity != 0 ? ds__map_probe(map, key) : NULL;
  return slot && slot->key != 0 ? &slot->value : NULL;
}

/* The same, adding the key with the value 0 if it is new. NULL when out of memory. */
uint64_t *ds__map_put(ds__map *map, uint64_t key);

void ds__map_remove(ds__map *map, uint64_t key);

/* Visits each entry of an unchanging map, starting from `*position` 0. */
bool ds__map_next(const ds__map *map, size_t *position, ds__map_slot *entry);

void ds__map_free(ds__map *map);

#endif
