#include "lib/analysis/stacks.h"

#include <stdlib.h>
#include <string.h>

static uint32_t store_leaf(ds__stacks *stacks, uint64_t address) {
  if (stacks->surplus_frame == 0)
    stacks->surplus_frame = ds__names_new_frame(&stacks->names);
  uint8_t bytes[2 * DS__VARINT_MAX_SIZE];
  uint8_t *end = ds__write_varint(bytes, stacks->surplus_frame);
  end = ds__write_varint(end, ds__names_frame(&stacks->names, address));
  return ds__intern_add(&stacks->table, bytes, (size_t)(end - bytes));
}

static bool is_full(const ds__stacks *stacks) {
  return stacks->table.count >= DS__MAX_STACKS || stacks->table.bytes.size >= DS__MAX_STACKS_SIZE;
}

static uint32_t store(ds__stacks *stacks, const ds_stack *stack) {
  uint8_t *start =
      ds__buffer_reserve(&stacks->scratch, ((size_t)stack->depth + 1) * DS__VARINT_MAX_SIZE);
  uint8_t *end = start;
  for (uint32_t i = stack->depth; start && i-- > 0;)
    end = ds__write_varint(end, ds__names_frame(&stacks->names, stack->addresses[i]));
  if (!start || stacks->names.failed)
    return DS__NO_ID;
  if (stack->depth > stacks->max_depth)
    stacks->max_depth = stack->depth;
  if (!is_full(stacks) || stack->depth < 2)
    return ds__intern_add(&stacks->table, start, (size_t)(end - start));
  uint32_t known = ds__intern_find(&stacks->table, start, (size_t)(end - start));
  return known != DS__NO_ID ? known : store_leaf(stacks, stack->addresses[0]);
}

static bool make_room(ds__stacks *stacks, uint32_t index) {
  size_t known = stacks->recent_count;
  ds__recent_stack *recent =
      ds__grow(stacks->recent, &stacks->recent_count, (size_t)index + 1, sizeof *recent);
  if (!recent)
    return false;
  memset(recent + known, 0, (stacks->recent_count - known) * sizeof *recent);
  stacks->recent = recent;
  return true;
}

uint32_t ds__stacks_add(ds__stacks *stacks, const ds_stack *stack) {
  uint32_t number = DS__NO_ID;
  if (stack->index < stacks->recent_count || make_room(stacks, stack->index)) {
    ds__recent_stack *recent = &stacks->recent[stack->index];
    if (recent->id != stack->id + 1 || recent->epoch != stacks->names.epoch)
      *recent = (ds__recent_stack){stack->id + 1, stacks->names.epoch, store(stacks, stack)};
    number = recent->stack;
  }
  stacks->names.failed |= number == DS__NO_ID;
  return number;
}

ds_status ds__stacks_name(ds__stacks *stacks, ds_error *error) {
  ds_names *names = &stacks->names;
  ds__buffer *text = &stacks->scratch;
  stacks->label_by_frame = calloc((size_t)names->frame_count + 1, sizeof *stacks->label_by_frame);
  stacks->path = calloc((size_t)stacks->max_depth + 1, sizeof *stacks->path);
  if (names->failed || !stacks->label_by_frame || !stacks->path)
    return ds__no_memory(error);
  for (uint32_t frame = 0; frame < names->frame_count; frame++) {
    text->size = 0;
    if (frame != 0 && frame == stacks->surplus_frame)
      ds__put_text(text, DS__TOO_MANY_STACKS);
    else
      ds__names_put_frame(names, frame, text);
    uint32_t label =
        text->failed ? DS__NO_ID : ds__intern_add(&stacks->labels, text->data, text->size);
    if (label == DS__NO_ID)
      return ds__no_memory(error);
    stacks->label_by_frame[frame] = label;
  }
  /* Nothing is looked up from here on. */
  ds__names_clear(names);
  ds__map_free(&stacks->table.ids);
  return DS_OK;
}

uint32_t ds__stacks_labels(const ds__stacks *stacks, uint32_t stack, uint32_t *labels) {
  size_t size;
  const void *data = ds__intern_get(&stacks->table, stack, &size);
  uint32_t depth = 0;
  for (ds__cursor frames = ds__cursor_over(data, size); frames.left != 0;)
    labels[depth++] = stacks->label_by_frame[ds__take_varint(&frames)];
  return depth;
}

uint32_t ds__stacks_leaf(const ds__stacks *stacks, uint32_t stack) {
  size_t size;
  const uint8_t *data = ds__intern_get(&stacks->table, stack, &size);
  if (size == 0)
    return DS__NO_ID;
  size_t start = size - 1;
  while (start > 0 && data[start - 1] >= 0x80)
    start--;
  ds__cursor leaf = ds__cursor_over(data + start, size - start);
  return stacks->label_by_frame[ds__take_varint(&leaf)];
}

ds_frames ds__stacks_frames(const ds__stacks *stacks, uint32_t stack, const char **room) {
  uint32_t depth = ds__stacks_labels(stacks, stack, stacks->path);
  ds_frames frames = {room, depth, 0, depth == DS__RUNTIME_MAX_FRAMES};
  for (uint32_t i = 0; i < depth; i++) {
    room[i] = ds__stacks_label_text(stacks, stacks->path[depth - 1 - i]);
    frames.unnamed += strcmp(room[i], DS__UNNAMED) == 0;
  }
  return frames;
}

void ds__stacks_free(ds__stacks *stacks) {
  ds__names_clear(&stacks->names);
  ds__intern_free(&stacks->table);
  ds__intern_free(&stacks->labels);
  ds__buffer_free(&stacks->scratch);
  free(stacks->recent);
  free(stacks->label_by_frame);
  free(stacks->path);
}
