#include "protocol/base/map.h"

#include <stdlib.h>

static bool grow(ds__map *map) {
  ds__map old = *map;
  size_t capacity = old.capacity != 0 ? old.capacity * 2 : 16;
  ds__map_slot *slots = calloc(capacity, sizeof *slots);
  if (!slots)
    return false;
  map->slots = slots;
  map->capacity = capacity;
  for (size_t i = 0; i < old.capacity; i++)
    if (old.slots[i].key != 0)
      *ds__map_probe(map, old.slots[i].key) = old.slots[i];
  free(old.slots);
  return true;
}

uint64_t *ds__map_put(ds__map *map, uint64_t key) {
  uint64_t *value = ds__map_find(map, key);
  if (value)
    return value;
  if (key == 0) {
    map->count++;
    map->has_zero = true;
    map->zero_value = 0;
    return &map->zero_value;
  }
  if (map->count >= map->capacity / 4 * 3 && !grow(map))
    return NULL;
  ds__map_slot *slot = ds__map_probe(map, key);
  *slot = (ds__map_slot){key, 0};
  map->count++;
  return &slot->value;
}

void ds__map_remove(ds__map *map, uint64_t key) {
  if (!ds__map_find(map, key))
    return;
  map->count--;
  if (key == 0) {
    map->has_zero = false;
    return;
  }
  /* Close the gap instead of leaving a marker, so that long-lived maps do not silt up. */
  size_t mask = map->capacity - 1;
  size_t gap = (size_t)(ds__map_probe(map, key) - map->slots);
  for (size_t at = (gap + 1) & mask; map->slots[at].key != 0; at = (at + 1) & mask)
    if (((at - ds__map_home(map, map->slots[at].key)) & mask) >= ((at - gap) & mask)) {
      map->slots[gap] = map->slots[at];
      gap = at;
    }
  map->slots[gap].key = 0;
}

bool ds__map_next(const ds__map *map, size_t *position, ds__map_slot *entry) {
  while (*position < map->capacity) {
    *entry = map->slots[(*position)++];
    if (entry->key != 0)
      return true;
  }
  *entry = (ds__map_slot){0, map->zero_value};
  return (*position)++ == map->capacity && map->has_zero;
}

void ds__map_free(ds__map *map) {
  free(map->slots);
  *map = (ds__map){0};
}
