/* The distinct stacks of one decoder's events, numbered from 0 as they come and named at the end.
 * Every event goes to ds_names_add() on `names`, in time order. All zeros is an empty table. */
#ifndef DS_ANALYSIS_STACKS_H
#define DS_ANALYSIS_STACKS_H

#include "lib/analysis/names.h"
#include "protocol/base/varint.h"

/* Once a table has this many stacks, or bytes of them, a new one keeps only its leaf, below a frame
 * named DS__TOO_MANY_STACKS. */
enum {
  DS__MAX_STACKS = 2 * 1000 * 1000,
  DS__MAX_STACKS_SIZE = 256 * 1024 * 1024
};

#define DS__TOO_MANY_STACKS "[too many stacks]"

typedef struct ds__recent_stack {
  uint64_t id; /* The decoder's, plus 1. */
  uint64_t epoch;
  uint32_t stack;
} ds__recent_stack;

typedef struct ds__stacks {
  ds_names names;
  ds__intern table; /* Each is its frames as varints, root first. */
  ds__recent_stack *recent;
  size_t recent_count;
  ds__buffer scratch;
  uint32_t surplus_frame; /* That of DS__TOO_MANY_STACKS, or 0 while no stack has needed it. */

  /* From ds__stacks_name() on. A label is the number of a distinct name. */
  ds__intern labels;
  uint32_t *label_by_frame;
  uint32_t *path; /* Has room for the deepest stack and one more. */
  uint32_t max_depth;
} ds__stacks;

/* The stack's number, for good. DS__NO_ID when out of memory, which also sets `names.failed`. */
uint32_t ds__stacks_add(ds__stacks *stacks, const ds_stack *stack);

/* Gives every frame its label, once all events are in. Stacks that differ only in their addresses
 * keep their own numbers. Fails if anything before it ran out of memory. */
ds_status ds__stacks_name(ds__stacks *stacks, ds_error *error);

/* Writes a stack's labels, root first, to `labels`, which has room for `max_depth` of them, as
 * `path` does. Returns their number. */
uint32_t ds__stacks_labels(const ds__stacks *stacks, uint32_t stack, uint32_t *labels);

/* The label of a stack's leaf, or DS__NO_ID if it is empty. */
uint32_t ds__stacks_leaf(const ds__stacks *stacks, uint32_t stack);

static inline const char *ds__stacks_label_text(const ds__stacks *stacks, uint32_t label) {
  return ds__intern_get(&stacks->labels, label, NULL);
}

/* Lists a stack's names in `room`, which holds `max_depth` of them. */
ds_frames ds__stacks_frames(const ds__stacks *stacks, uint32_t stack, const char **room);

void ds__stacks_free(ds__stacks *stacks);

#endif
