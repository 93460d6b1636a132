/* Memory for the stream's bytes. Events that wait for their turn point into it, so a chunk is used
 * again only when the last of them has gone. All zeros is an empty pool. */
#ifndef DS_NETTRACE_CHUNK_H
#define DS_NETTRACE_CHUNK_H

#include <stddef.h>
#include <stdint.h>

typedef struct ds__chunk {
  struct ds__chunk *next_spare;
  size_t users;
  size_t capacity;
  uint8_t bytes[];
} ds__chunk;

typedef struct ds__chunks {
  ds__chunk *spares;
  size_t usual_capacity; /* That of the spares. */
  size_t bytes_in_use;
} ds__chunks;

/* A chunk with one user and room for `size` bytes at least, or NULL. */
ds__chunk *ds__chunk_take(ds__chunks *pool, size_t size);

/* Gives up one use of the chunk, which may be NULL. */
void ds__chunk_drop(ds__chunks *pool, ds__chunk *chunk);

/* Frees the spare chunks. */
void ds__chunks_free(ds__chunks *pool);

#endif
