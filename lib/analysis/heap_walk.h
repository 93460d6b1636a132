/* Builds a snapshot from the events of a heap walk, which must come in order of time.
 *
 * Objects and references arrive as two separate runs: each object takes as many of the next
 * references as it says it has. Names come last, so everything is kept by address until the end. */
#ifndef DS_ANALYSIS_HEAP_WALK_H
#define DS_ANALYSIS_HEAP_WALK_H

#include "lib/analysis/heap.h"

#include <dsclient/events.h>

/* A reference that no object holds in a field. */
typedef struct ds__heap_link {
  uint64_t from; /* A label's number, or the address of a weak table's key. */
  uint64_t to;
} ds__heap_link;

typedef struct ds__heap_links {
  ds__heap_link *items;
  size_t count;
  size_t capacity;
} ds__heap_links;

/* The labels that every snapshot has. Each static field gets one more. */
typedef enum ds__root_label {
  DS__ALL_ROOTS,
  DS__STATIC_ROOTS,
  DS__THREAD_STATIC_ROOTS,
  DS__STACK_ROOTS,
  DS__STRONG_HANDLES,
  DS__PINNING_HANDLES,
  DS__COM_HANDLES,
  DS__FINALIZER_QUEUE,
  DS__OTHER_ROOTS,
  DS__FIXED_LABELS
} ds__root_label;

typedef enum ds__walk_stage {
  DS__WALK_AWAITED,
  DS__WALK_RUNNING,
  DS__WALK_OVER
} ds__walk_stage;

typedef struct ds__heap_walk {
  ds_heap *heap;
  ds__walk_stage stage;
  uint64_t collection; /* The number of the one that is being followed. */
  uint64_t objects;
  uint64_t nameless; /* Objects whose type got no name. */
  uint32_t next_node_event;
  uint32_t next_edge_event;
  bool nodes_missing;
  bool edges_missing;
  bool linked;
  bool built;
  ds_error failure;

  ds__map classes;       /* By type id. */
  ds__map class_modules; /* Module ids by class. */
  ds__map module_paths;  /* In the heap's texts, by module id. */
  ds__buffer text;

  size_t node_capacity;
  size_t address_capacity;
  size_t start_capacity;
  uint64_t claimed_edges; /* By the objects so far. */
  uint64_t *targets;      /* Addresses. */
  uint64_t target_count;
  size_t target_capacity;
  ds__heap_links roots;
  ds__heap_links dependents;
  ds__intern statics; /* A ds__root_label in one byte, then the field's name. */
} ds__heap_walk;

ds_status ds__heap_walk_init(ds__heap_walk *walk, bool counts_only, ds_error *error);

/* A ds_event_cb. Gives DS_ABORT after a failure, which is then in `failure`. */
ds_flow ds__heap_walk_add(void *user, const ds_event *event);

/* The same, for a stream that has the walk's types and modules but not its objects. */
ds_flow ds__heap_walk_add_names(ds__heap_walk *walk, const ds_event *event);

/* Whether every type that has been seen has its name. */
bool ds__heap_walk_has_names(const ds__heap_walk *walk);

/* Completes the heap but for its `gaps`. Finishing does so too; once the walk is over and the names
 * are in, it may be done sooner. Errors: DS_ERROR_LIMIT. */
ds_status ds__heap_walk_build(ds__heap_walk *walk, ds_error *error);

/* Hands over the heap, with its `gaps` noted. `stream` is how the events ended, with its detail
 * in `error`, and `lost` how many were lost. Errors: `stream`, DS_ERROR_NOT_FOUND, DS_ERROR_LIMIT.
 */
ds_status ds__heap_walk_finish(ds__heap_walk *walk, ds_status stream, uint64_t lost, ds_heap **heap,
                               ds_error *error);

/* Accepts all zeros. */
void ds__heap_walk_free(ds__heap_walk *walk);

/* heap_graph.c: turns addresses into node numbers, and adds the labels. Building does so too; once
 * the walk is over it may be done sooner. */
ds_status ds__heap_walk_link(ds__heap_walk *walk, ds_error *error);

/* Makes room for `more` nodes. Errors: DS_ERROR_LIMIT. */
ds_status ds__heap_walk_reserve(ds__heap_walk *walk, size_t more, ds_error *error);

#endif
