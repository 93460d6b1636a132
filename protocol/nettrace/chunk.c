#include "protocol/nettrace/chunk.h"

#include <stdlib.h>

enum {
  FIRST_CAPACITY = 16 * 1024,
  FULL_CAPACITY = 512 * 1024 /* Five of a runtime's largest blocks. */
};

/* Chunks start small, as an agent may have hundreds of quiet sessions. */
static void fit_capacity(ds__chunks *pool, size_t size) {
  while (pool->usual_capacity < FULL_CAPACITY && pool->usual_capacity / 4 <= size) {
    pool->usual_capacity = pool->usual_capacity != 0 ? 2 * pool->usual_capacity : FIRST_CAPACITY;
    ds__chunks_free(pool);
  }
}

ds__chunk *ds__chunk_take(ds__chunks *pool, size_t size) {
  fit_capacity(pool, size);
  ds__chunk *chunk = size <= pool->usual_capacity ? pool->spares : NULL;
  if (chunk) {
    pool->spares = chunk->next_spare;
  } else {
    size_t capacity = size > pool->usual_capacity ? size : pool->usual_capacity;
    chunk = malloc(sizeof *chunk + capacity);
    if (!chunk)
      return NULL;
    chunk->capacity = capacity;
  }
  chunk->users = 1;
  pool->bytes_in_use += chunk->capacity;
  return chunk;
}

void ds__chunk_drop(ds__chunks *pool, ds__chunk *chunk) {
  if (!chunk || --chunk->users > 0)
    return;
  pool->bytes_in_use -= chunk->capacity;
  if (chunk->capacity != pool->usual_capacity) {
    free(chunk);
    return;
  }
  chunk->next_spare = pool->spares;
  pool->spares = chunk;
}

void ds__chunks_free(ds__chunks *pool) {
  while (pool->spares) {
    ds__chunk *chunk = pool->spares;
    pool->spares = chunk->next_spare;
    free(chunk);
  }
}
