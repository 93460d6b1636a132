/* Reads a payload into a tree of values, by its kind's layout. */
#include "protocol/base/number.h"
#include "protocol/base/unicode.h"
#include "protocol/nettrace/format.h"
#include "protocol/nettrace/frame.h"
#include "protocol/nettrace/values.h"

#include <stdlib.h>

static bool reserve_values(ds__values *values, size_t count) {
  if (count <= values->capacity)
    return true;
  if (count > DS__MAX_VALUES)
    return false;
  ds_value *items = ds__grow(values->items, &values->capacity, count, sizeof *items);
  values->failed |= !items;
  values->items = items ? items : values->items;
  return items != NULL;
}

/* Sets aside `count` values as the items of the one at `parent`. */
static bool add_items(ds__values *values, size_t parent, size_t count) {
  if (!reserve_values(values, values->count + count))
    return false;
  values->items[parent].link = (uint32_t)(values->count - parent);
  values->count += count;
  return true;
}

static bool read_value(ds__values *values, const ds__field *field, size_t slot, size_t first_member,
                       ds__cursor *cursor);

static DS__ALWAYS_INLINE bool read_member(ds__values *values, const ds__field *field, size_t slot,
                                          size_t first_member, ds__cursor *cursor) {
  if (!field->plain)
    return read_value(values, field, slot, first_member, cursor);
  values->items[slot] = (ds_value){field, ds__take(cursor, field->size), field->size, 0, 0};
  return !cursor->failed;
}

static DS__ALWAYS_INLINE bool read_struct(ds__values *values, const ds__field *field, size_t slot,
                                          ds__cursor *cursor) {
  const uint8_t *start = cursor->at;
  size_t first = values->count;
  values->items[slot] = (ds_value){.field = field, .data = start};
  if (!add_items(values, slot, field->count))
    return false;
  /* A copy that can stay in registers while the members are numbers, as most are. */
  ds__cursor rest = *cursor;
  ds_value *members = values->items + first;
  uint32_t count = 0;
  for (const ds__field *member = field + 1, *next; count < field->count; member = next, count++) {
    next = member + 1;
    if (member->plain && member->size <= rest.left) {
      members[count] = (ds_value){member, rest.at, member->size, 0, 0};
      rest.at += member->size;
      rest.left -= member->size;
      continue;
    }
    if (rest.left == 0 && member->optional)
      break;
    *cursor = rest;
    if (!read_member(values, member, first + count, first, cursor))
      return false;
    rest = *cursor;
    members = values->items + first;
    next = member + member->span;
  }
  *cursor = rest;
  values->items[slot].count = count;
  values->items[slot].size = (uint32_t)(cursor->at - start);
  return true;
}

static bool read_items(ds__values *values, size_t array, ds__cursor *cursor) {
  const ds__field *item = values->items[array].field + 1;
  size_t count = values->items[array].count;
  size_t first = values->count;
  if (!add_items(values, array, count))
    return false;
  for (size_t i = 0; i < count; i++)
    if (!read_member(values, item, first + i, 0, cursor))
      return false;
  return true;
}

static bool read_array(ds__values *values, size_t slot, uint64_t count, ds__cursor *cursor) {
  ds_value *array = &values->items[slot];
  const ds__field *item = array->field + 1;
  if (cursor->failed || count > cursor->left || count * item->size > cursor->left)
    return false;
  const uint8_t *start = cursor->at;
  array->data = start;
  array->count = array->field->type == DS_TYPE_ARRAY ? (uint32_t)count : 0;
  if (array->count == 0 || (values->defer && item->size != 0)) {
    if (values->deferred + (uint64_t)array->count * item->slots > DS__MAX_VALUES)
      return false;
    values->deferred += (size_t)array->count * item->slots;
    ds__take(cursor, (size_t)count * item->size);
  } else if (!read_items(values, slot, cursor)) {
    return false;
  }
  values->items[slot].size = (uint32_t)(cursor->at - start);
  return true;
}

/* Version 6's array that lies elsewhere in the payload, named by its position and size. */
static bool read_distant_array(ds__values *values, size_t slot, ds__cursor *cursor) {
  const ds__field *field = values->items[slot].field;
  uint16_t position = ds__take_u16(cursor);
  uint16_t size = ds__take_u16(cursor);
  ds__cursor rest = *cursor;
  if (field->code == DS__ABSOLUTE_ARRAY)
    rest = ds__cursor_over(values->event->payload, values->event->payload_size);
  ds__take(&rest, position);
  values->elsewhere += size;
  return !cursor->failed && field[1].size != 0 && size % field[1].size == 0 &&
         values->elsewhere <= DS__MAX_BLOCK_SIZE &&
         read_array(values, slot, size / field[1].size, &rest);
}

/* Whether a bool or a widened enum has a value that its declared type can hold. */
static bool is_plausible(const ds_value *value) {
  const ds__field *field = value->field;
  uint32_t bits = value->size == 1 ? value->data[0] : ds__load_u32(value->data);
  if (field->code == DS__BOOL32)
    return bits <= 1;
  uint32_t range = 1U << 8 * ds__code_size(field->code);
  return bits + (field->type == DS_TYPE_INT ? range / 2 : 0) < range;
}

static bool read_value(ds__values *values, const ds__field *field, size_t slot, size_t first_member,
                       ds__cursor *cursor) {
  ds_value *value = &values->items[slot];
  *value = (ds_value){field, cursor->at, field->size, 0, 0};
  switch (field->code) {
  case DS__STRING:
  case DS__OMISSIBLE_STRING:
    if (field->code == DS__STRING || cursor->left != field->count)
      value->size = (uint32_t)(2 * ds__take_terminated_utf16(cursor));
    return !cursor->failed;
  case DS__STRUCT:
    return read_struct(values, field, slot, cursor);
  case DS__VARINT:
  case DS__VARUINT:
    ds__take_varint(cursor);
    value->size = (uint32_t)(cursor->at - value->data);
    return !cursor->failed;
  case DS__ARRAY:
    return read_array(values, slot, ds__take_u16(cursor), cursor);
  case DS__FIXED_ARRAY:
    return read_array(values, slot, field->count, cursor);
  case DS__COUNTED_ARRAY:
    return read_array(values, slot, ds_value_uint(&values->items[first_member + field->count]),
                      cursor);
  case DS__RELATIVE_ARRAY:
  case DS__ABSOLUTE_ARRAY:
    return read_distant_array(values, slot, cursor);
  default:
    return ds__take(cursor, field->size) && is_plausible(value);
  }
}

static bool fits(ds__values *values, const ds__layout *layout) {
  ds__cursor cursor = ds__cursor_over(values->event->payload, values->event->payload_size);
  values->count = 1;
  values->deferred = 0;
  values->elsewhere = 0;
  values->defer = layout->variants == 1; /* Otherwise the items help to tell which one fits. */
  return reserve_values(values, 1) && read_struct(values, layout->fields, 0, &cursor) &&
         (cursor.left == 0 || layout->open_ended);
}

/* Reads the payload by the one variant that fits it. With two that fit, either could be wrong. */
static bool fit_any_variant(ds__values *values, ds__layout *layout) {
  uint32_t found = 0;
  uint32_t fitting = 0;
  for (uint32_t variant = 0; variant < layout->variants; variant++) {
    if (ds__layout_vary(layout, variant) && fits(values, layout)) {
      found = variant;
      fitting++;
    }
  }
  if (fitting == 1) {
    layout->variant = found;
    layout->settled = true;
  }
  ds__layout_vary(layout, layout->variant);
  return fitting == 1 && fits(values, layout);
}

static size_t text_needed(size_t bytes, size_t count) {
  return bytes * DS__UTF8_PER_UNIT + count * DS__NUMBER_SIZE;
}

/* Makes room for every array to be opened and every value to be turned into text. */
static bool reserve_for_getters(ds__values *values) {
  size_t count = values->count + values->deferred;
  size_t size = text_needed(values->event->payload_size + values->elsewhere, count);
  if (!reserve_values(values, count))
    return false;
  if (size <= values->text_capacity)
    return true;
  char *text = ds__grow(values->text, &values->text_capacity, size, 1);
  values->failed |= !text;
  values->text = text ? text : values->text;
  return text != NULL;
}

static DS__NEVER_INLINE const ds_value *read_payload(ds__values *values, ds__layout *layout) {
  bool decoded = (layout->settled && fits(values, layout)) ||
                 (layout->variants > 1 && fit_any_variant(values, layout));
  return values->root = decoded && reserve_for_getters(values) ? values->items : NULL;
}

/* Most events are a few numbers. Then one comparison of sizes is all the checking there is. */
static bool read_flat_payload(ds__values *values, const ds__layout *layout, const ds_event *event) {
  const ds__field *fields = layout->fields;
  uint32_t count = layout->count;
  if (!layout->flat || !layout->settled || event->payload_size != fields->size ||
      count > values->capacity || text_needed(fields->size, count) > values->text_capacity)
    return false;
  ds_value *items = values->items;
  const uint8_t *at = event->payload;
  items[0] = (ds_value){fields, at, fields->size, count - 1, 1};
  for (uint32_t i = 1; i < count; at += fields[i++].size)
    items[i] = (ds_value){&fields[i], at, fields[i].size, 0, 0};
  values->root = items;
  return true;
}

const ds_value *ds_event_fields(const ds_event *event) {
  const ds__event *lent = (const ds__event *)event;
  ds__values *values = lent->values;
  ds__layout *layout = &lent->kind->layout;
  if (values->event == event)
    return values->root;
  values->event = event;
  values->text_size = 1; /* A link of 0 stands for no text yet. */
  return read_flat_payload(values, layout, event) ? values->root : read_payload(values, layout);
}

void ds__values_open(ds__values *values, size_t array) {
  ds__cursor cursor = ds__cursor_over(values->items[array].data, values->items[array].size);
  values->defer = false;
  read_items(values, array, &cursor);
}

void ds__values_free(ds__values *values) {
  free(values->items);
  free(values->text);
}
