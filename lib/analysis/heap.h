/* The inside of a heap snapshot, which a walk or a file fills in. */
#ifndef DS_ANALYSIS_HEAP_H
#define DS_ANALYSIS_HEAP_H

#include "protocol/base/intern.h"

#include <dsclient/heap.h>

enum {
  /* A .gcdump numbers nodes with 31 bits, and types with 30. */
  DS__HEAP_MAX_NODES = INT32_MAX,
  DS__HEAP_MAX_TYPES = 1 << 24,
  /* A node with this size has its true one in `large_sizes`, if that is known. */
  DS__HEAP_LARGE = INT32_MAX
};

/* A type as the runtime or the file has it. Several may share a name. */
typedef struct ds__heap_class {
  uint32_t name;   /* In `texts`. */
  uint32_t module; /* The same, or DS__NO_ID. */
  uint64_t count;
  uint64_t bytes;
} ds__heap_class;

/* An object or, with size 0, a label that groups roots. */
typedef struct ds__heap_node {
  uint32_t class;
  uint32_t size;
} ds__heap_node;

struct ds_heap {
  ds__intern texts;
  ds__heap_class *classes;
  size_t class_capacity;
  uint32_t class_count;

  /* The graph, unless `counts_only`. Node N refers to edges[edge_starts[N]] and those after it, up
   * to edge_starts[N + 1]. */
  bool counts_only;
  ds__heap_node *nodes;
  uint64_t *addresses; /* By node. Apart, as few passes need them. */
  uint32_t node_count;
  uint32_t root;
  uint32_t *edge_starts;
  uint32_t *edges;
  ds__map large_sizes; /* By node. */

  uint32_t pointer_size;
  uint32_t pid;
  int64_t time;  /* Nanoseconds since 1970, or 0. */
  ds_error gaps; /* DS_OK or DS_ERROR_INCOMPLETE. */

  ds_heap_type *types;
  size_t type_count;
  ds_heap_type total;
};

/* Adds a class with no name yet. Errors: DS_ERROR_LIMIT. */
ds_status ds__heap_add_class(ds_heap *heap, uint32_t *class, ds_error *error);

/* Sums the classes into `types` and `total`. No text may be added afterwards. */
ds_status ds__heap_sum_up(ds_heap *heap, ds_error *error);

static inline const char *ds__heap_text(const ds_heap *heap, uint32_t id) {
  return id == DS__NO_ID ? NULL : ds__intern_get(&heap->texts, id, NULL);
}

static inline uint64_t ds__heap_node_size(const ds_heap *heap, uint32_t node) {
  uint32_t size = heap->nodes[node].size;
  if (size != DS__HEAP_LARGE)
    return size;
  ds__map sizes = heap->large_sizes;
  const uint64_t *large = ds__map_find(&sizes, node);
  return large ? *large : size;
}

/* Orders the larger first, for qsort(). */
static inline int ds__falling(uint64_t a, uint64_t b) {
  return (a < b) - (a > b);
}

#endif
