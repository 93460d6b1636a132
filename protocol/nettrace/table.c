#include "protocol/nettrace/table.h"

#include "protocol/base/buffer.h"

#include <stdlib.h>

enum {
  PAGE_WORDS = 2 * 1024,
  LONGEST_GAP = 16
};

struct ds__table_page {
  ds__table_page *next;
  size_t used;
  size_t capacity;
  uint64_t words[];
};

void *ds__table_find_scattered(ds__table *table, uint32_t id) {
  const uint64_t *row = ds__map_find(&table->scattered, id);
  return row ? (void *)(uintptr_t)*row : NULL; /* NOLINT(performance-no-int-to-ptr) */
}

ds_status ds__table_put(ds__table *table, uint32_t id, void *row, ds_error *error) {
  if (table->size > DS__MAX_TABLE_SIZE)
    return ds__fail(error, DS_ERROR_LIMIT,
                    "the trace defines more than %d MiB of stacks, labels or ids at a time",
                    DS__MAX_TABLE_SIZE >> 20);
  if (table->count == 0)
    table->first_id = id;
  size_t position = id - table->first_id;
  if (position > table->count + LONGEST_GAP) {
    uint64_t *slot = ds__map_put(&table->scattered, id);
    if (!slot)
      return ds__no_memory(error);
    table->size += *slot ? 0 : 2 * sizeof(ds__map_slot);
    *slot = (uintptr_t)row;
    return DS_OK;
  }
  void **rows = ds__grow(table->rows, &table->capacity, position + 1, sizeof *rows);
  if (!rows)
    return ds__no_memory(error);
  table->rows = rows;
  for (; table->count <= position; table->size += sizeof *rows)
    rows[table->count++] = NULL;
  rows[position] = row;
  return DS_OK;
}

/* Moves on to a page with room for `words`, which replaces the next spare one if that is small. */
static bool turn_page(ds__table *table, size_t words) {
  ds__table_page **link = table->page ? &table->page->next : &table->first_page;
  if (!*link || (*link)->capacity < words) {
    size_t capacity = words > PAGE_WORDS ? words : PAGE_WORDS;
    ds__table_page *page = malloc(sizeof *page + capacity * sizeof page->words[0]);
    if (!page)
      return false;
    page->next = *link ? (*link)->next : NULL;
    page->capacity = capacity;
    free(*link);
    *link = page;
  }
  table->page = *link;
  table->page->used = 0;
  return true;
}

void *ds__table_allocate(ds__table *table, size_t size) {
  size_t words = (size + 7) / 8;
  if ((!table->page || words > table->page->capacity - table->page->used) &&
      !turn_page(table, words))
    return NULL;
  table->size += size;
  table->page->used += words;
  return table->page->words + table->page->used - words;
}

void ds__table_clear(ds__table *table) {
  ds__map_free(&table->scattered);
  table->count = 0;
  table->page = NULL;
  table->size = 0;
  /* Pages of odd sizes go, or they could pile up over a long stream. */
  for (ds__table_page **link = &table->first_page; *link;) {
    ds__table_page *page = *link;
    if (page->capacity == PAGE_WORDS) {
      link = &page->next;
    } else {
      *link = page->next;
      free(page);
    }
  }
}

void ds__table_free(ds__table *table) {
  while (table->first_page) {
    ds__table_page *page = table->first_page;
    table->first_page = page->next;
    free(page);
  }
  ds__map_free(&table->scattered);
  free(table->rows);
  *table = (ds__table){0};
}
