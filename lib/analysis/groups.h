/* The inside of a ds_groups, for the analyses that fill one. Such an analysis gives ds_groups_add()
 * every event, takes a key while it has the event whose stack it wants, and counts under that key
 * at any time before ds_groups_finish(). Running out of memory is remembered until then. */
#ifndef DS_ANALYSIS_GROUPS_H
#define DS_ANALYSIS_GROUPS_H

#include "lib/analysis/stacks.h"
#include "protocol/base/span.h"

#include <dsclient/groups.h>

typedef void (*ds__groups_counter)(ds_groups *groups, const ds_event *event);

typedef struct ds__group_tally {
  uint32_t name;
  uint32_t stack;
  uint64_t count;
  uint64_t bytes;
  uint64_t time;
} ds__group_tally;

struct ds_groups {
  ds__groups_counter counter; /* Sees each event. May be NULL. */
  ds__map began;              /* The counter's: when something that has not ended began. */
  ds__map waiting;            /* The counter's: the key that its end counts under. */

  ds__stacks stacks;
  ds__intern names;
  ds__map keys;
  ds__group_tally *tallies; /* By key. */
  size_t tally_capacity;
  uint32_t tally_count;

  bool finished;
  ds_group *rows;
  size_t row_count;
  ds__intern distinct; /* Each row's name and frames, as pointers. */
};

ds_status ds__groups_new(ds__groups_counter counter, ds_groups **groups, ds_error *error);

/* A small number that stands for the name with the stack. DS__NO_ID when out of memory. */
uint32_t ds__groups_key(ds_groups *groups, ds__span name, const ds_stack *stack);

/* Adds to a group, or does nothing for DS__NO_ID. One whose count stays 0 is left out. */
void ds__groups_tally(ds_groups *groups, uint32_t key, uint64_t count, uint64_t bytes,
                      uint64_t time);

static inline void ds__groups_out_of_memory(ds_groups *groups) {
  groups->stacks.names.failed = true;
}

#endif
