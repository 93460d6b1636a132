/* Rows that events refer to by id: kinds, stacks and label lists. All zeros is an empty table. */
#ifndef DS_NETTRACE_TABLE_H
#define DS_NETTRACE_TABLE_H

#include "protocol/base/error.h"
#include "protocol/base/hints.h"
#include "protocol/base/map.h"

enum {
  DS__MAX_TABLE_SIZE = 256 * 1024 * 1024
};

typedef struct ds__table_page ds__table_page;

typedef struct ds__table {
  /* Writers number rows one after another, so most are found at `id - first_id`. */
  void **rows;
  uint32_t first_id;
  size_t count;
  size_t capacity;
  ds__map scattered;

  ds__table_page *first_page;
  ds__table_page *page;
  size_t size; /* Bytes given out, and those that index them. */
} ds__table;

void *ds__table_find_scattered(ds__table *table, uint32_t id);

/* The row, or NULL. */
static inline void *ds__table_find(ds__table *table, uint32_t id) {
  uint32_t position = id - table->first_id;
  if (DS__LIKELY(position < table->count && table->rows[position]))
    return table->rows[position];
  return table->scattered.count != 0 ? ds__table_find_scattered(table, id) : NULL;
}

/* Gives `id` to `row`, in place of any other. Errors: DS_ERROR_LIMIT past DS__MAX_TABLE_SIZE. */
ds_status ds__table_put(ds__table *table, uint32_t id, void *row, ds_error *error);

/* Memory for a row, aligned to 8, that stays where it is until the table is cleared; or NULL. */
void *ds__table_allocate(ds__table *table, size_t size);

/* Forgets all rows, keeping their memory for the next ones. */
void ds__table_clear(ds__table *table);
void ds__table_free(ds__table *table);

#endif
