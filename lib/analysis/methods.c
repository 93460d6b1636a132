/* Methods are kept in buckets by start address, on the finest of a few grids whose cells are at
 * least as large as the method. An address therefore lies in a method of its own cell or of the one
 * before, on one of the grids. */
#include "lib/analysis/methods.h"

#include <stdlib.h>

enum {
  FINEST_SHIFT = 11,
  SHIFT_STEP = 6,
  GRIDS = 3
};

_Static_assert(DS__METHOD_MAX_SIZE <= 1 << (FINEST_SHIFT + SHIFT_STEP * (GRIDS - 1)),
               "the coarsest grid must hold the largest method");

static unsigned shift_of(unsigned grid) {
  return FINEST_SHIFT + SHIFT_STEP * grid;
}

static uint64_t bucket_key(uint64_t cell, unsigned grid) {
  return cell * GRIDS + grid;
}

static uint64_t key_of(const ds__method *method) {
  unsigned grid = 0;
  while (method->size > UINT32_C(1) << shift_of(grid))
    grid++;
  return bucket_key(method->start >> shift_of(grid), grid);
}

static ds__method *first_in(const uint64_t *bucket) {
  return bucket ? (ds__method *)(uintptr_t)*bucket : NULL; /* NOLINT(performance-no-int-to-ptr) */
}

bool ds__methods_add(ds__methods *methods, ds__method *method) {
  uint64_t *bucket = ds__map_put(&methods->buckets, key_of(method));
  if (!bucket) {
    free(method);
    return false;
  }
  method->next = first_in(bucket);
  *bucket = (uintptr_t)method;
  return true;
}

ds__method *ds__methods_find(ds__methods *methods, uint64_t address) {
  ds__method *best = NULL;
  for (unsigned grid = 0; grid < GRIDS; grid++)
    for (uint64_t back = 0; back < 2; back++) {
      uint64_t key = bucket_key((address >> shift_of(grid)) - back, grid);
      for (ds__method *at = first_in(ds__map_find(&methods->buckets, key)); at; at = at->next)
        if (address - at->start < at->size && (!best || at->rank > best->rank))
          best = at;
    }
  return best;
}

ds__method *ds__methods_rival(ds__methods *methods, const ds__method *method) {
  ds__method *at = first_in(ds__map_find(&methods->buckets, key_of(method)));
  while (at && method->start - at->start >= at->size && at->start - method->start >= method->size)
    at = at->next;
  return at;
}

void ds__methods_remove(ds__methods *methods, ds__method *method) {
  uint64_t key = key_of(method);
  uint64_t *bucket = ds__map_find(&methods->buckets, key);
  ds__method *first = first_in(bucket);
  for (ds__method **link = &first; *link; link = &(*link)->next)
    if (*link == method) {
      *link = method->next;
      break;
    }
  if (first)
    *bucket = (uintptr_t)first;
  else
    ds__map_remove(&methods->buckets, key);
  free(method);
}

void ds__methods_free(ds__methods *methods) {
  ds__map_slot bucket;
  for (size_t position = 0; ds__map_next(&methods->buckets, &position, &bucket);)
    for (ds__method *at = first_in(&bucket.value), *next; at; at = next) {
      next = at->next;
      free(at);
    }
  ds__map_free(&methods->buckets);
}
