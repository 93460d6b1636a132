#include "protocol/nettrace/chunk.h"

#include <stdlib.h>

enum {
  USUAL_CAPACITY = 512 * 1024 /* Five of a runtime's blocks. */
};

ds__chunk *ds__chunk_take(ds__chunks *pool, size_t size) {
  ds__chunk *chunk = size <= USUAL_CAPACITY ? pool->spares : NULL;
  if (chunk) {
    pool->spares = chunk->next_spare;
  } else {
    size_t capacity = size > USUAL_CAPACITY ? size : USUAL_CAPACITY;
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
  if (chunk->capacity != USUAL_CAPACITY) {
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
