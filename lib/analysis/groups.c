#include "lib/analysis/groups.h"

#include <stdlib.h>
#include <string.h>

ds_status ds__groups_new(ds__groups_counter counter, ds_groups **groups, ds_error *error) {
  if (!groups)
    return ds__fail(error, DS_ERROR_ARGUMENT, "there is no place for the groups");
  *groups = calloc(1, sizeof **groups);
  if (!*groups)
    return ds__no_memory(error);
  (*groups)->counter = counter;
  return DS_OK;
}

ds_flow ds_groups_add(void *user, const ds_event *event) {
  ds_groups *groups = user;
  if (groups->finished)
    return DS_STOP;
  if (groups->counter)
    groups->counter(groups, event);
  return ds_names_add(&groups->stacks.names, event);
}

static uint32_t key_of(ds_groups *groups, uint32_t name, uint32_t stack) {
  ds__group_tally *tallies = ds__grow(groups->tallies, &groups->tally_capacity,
                                      (size_t)groups->tally_count + 1, sizeof *tallies);
  if (!tallies)
    return DS__NO_ID;
  groups->tallies = tallies;
  uint64_t *known = ds__map_put(&groups->keys, (uint64_t)name << 32 | stack);
  if (!known)
    return DS__NO_ID;
  if (*known == 0) {
    tallies[groups->tally_count] = (ds__group_tally){name, stack};
    *known = ++groups->tally_count;
  }
  return (uint32_t)*known - 1;
}

uint32_t ds__groups_key(ds_groups *groups, ds__span name, const ds_stack *stack) {
  uint32_t name_id = ds__intern_add(&groups->names, name.text, name.size);
  uint32_t stack_id = ds__stacks_add(&groups->stacks, stack);
  uint32_t key =
      name_id != DS__NO_ID && stack_id != DS__NO_ID ? key_of(groups, name_id, stack_id) : DS__NO_ID;
  if (key == DS__NO_ID)
    ds__groups_out_of_memory(groups);
  return key;
}

void ds__groups_tally(ds_groups *groups, uint32_t key, uint64_t count, uint64_t bytes,
                      uint64_t time) {
  if (key == DS__NO_ID)
    return;
  groups->tallies[key].count += count;
  groups->tallies[key].bytes += bytes;
  groups->tallies[key].time += time;
}

/* Whether the frame is the runtime's own way to an event, rather than a cause of it. */
static bool only_reports(const char *frame) {
  static const char *const prefixes[] = {"System.Diagnostics.Tracing.", "System.Runtime.EH.",
                                         "System.Runtime.ExceptionServices.InternalCalls."};
  return ds__frame_is_among(frame, prefixes, DS__COUNT(prefixes));
}

/* Adds a tally to the row that has its name and its frames. `room` holds the deepest stack and one
 * more. Equal texts are one pointer, so rows are told apart by their pointers. */
static bool merge(ds_groups *groups, const ds__group_tally *tally, const char **room) {
  ds_frames stack = ds__stacks_frames(&groups->stacks, tally->stack, room + 1);
  for (; stack.depth > 1 && only_reports(room[1]); stack.depth--)
    room++;
  room[0] = ds__intern_get(&groups->names, tally->name, NULL);
  uint32_t row = ds__intern_add(&groups->distinct, room, ((size_t)stack.depth + 1) * sizeof *room);
  if (row == DS__NO_ID)
    return false;
  ds_group *group = &groups->rows[row];
  *group = (ds_group){room[0], group->count + tally->count, group->bytes + tally->bytes,
                      group->time + tally->time, stack};
  return true;
}

static int descending(uint64_t a, uint64_t b) {
  return (a < b) - (a > b);
}

static int compare_rows(const void *left, const void *right) {
  const ds_group *a = left;
  const ds_group *b = right;
  int order = a->bytes != b->bytes   ? descending(a->bytes, b->bytes)
              : a->count != b->count ? descending(a->count, b->count)
              : a->time != b->time   ? descending(a->time, b->time)
                                     : strcmp(a->name, b->name);
  for (uint32_t i = 0; order == 0 && i < a->stack.depth && i < b->stack.depth; i++)
    order = strcmp(a->stack.names[i], b->stack.names[i]);
  return order != 0 ? order : descending(a->stack.depth, b->stack.depth);
}

ds_status ds_groups_finish(ds_groups *groups, ds_error *error) {
  if (groups->finished)
    return ds__fail(error, DS_ERROR_STATE, "the groups are finished already");
  groups->finished = true;
  if (ds__stacks_name(&groups->stacks, error) != DS_OK)
    return DS_ERROR_MEMORY;
  const char **room = calloc((size_t)groups->stacks.max_depth + 2, sizeof *room);
  groups->rows = calloc((size_t)groups->tally_count + 1, sizeof *groups->rows);
  bool whole = room && groups->rows;
  for (uint32_t key = 0; whole && key < groups->tally_count; key++)
    whole = groups->tallies[key].count == 0 || merge(groups, &groups->tallies[key], room);
  free(room);
  if (!whole)
    return ds__no_memory(error);
  groups->row_count = groups->distinct.count;
  for (uint32_t row = 0; row < groups->row_count; row++)
    groups->rows[row].stack.names =
        (const char *const *)ds__intern_get(&groups->distinct, row, NULL) + 1;
  qsort(groups->rows, groups->row_count, sizeof *groups->rows, compare_rows);
  return DS_OK;
}

size_t ds_groups_count(const ds_groups *groups) {
  return groups ? groups->row_count : 0;
}

const ds_group *ds_groups_at(const ds_groups *groups, size_t index) {
  return index < ds_groups_count(groups) ? &groups->rows[index] : NULL;
}

void ds_groups_free(ds_groups *groups) {
  if (!groups)
    return;
  ds__map_free(&groups->began);
  ds__map_free(&groups->waiting);
  ds__map_free(&groups->keys);
  ds__stacks_free(&groups->stacks);
  ds__intern_free(&groups->names);
  ds__intern_free(&groups->distinct);
  free(groups->tallies);
  free(groups->rows);
  free(groups);
}
