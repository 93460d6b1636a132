/* Reads a payload into a tree of values, by its kind's layout. */
#include "protocol/base/number.h"
#include "protocol/base/unicode.h"
#include "protocol/nettrace/calendar.h"
#include "protocol/nettrace/format.h"
#include "protocol/nettrace/frame.h"
#include "protocol/nettrace/values.h"

#include <stdlib.h>

static DS__NEVER_INLINE bool grow_values(ds__values *values, size_t count) {
  if (count > DS__MAX_VALUES)
    return false;
  ds__value *items = ds__grow(values->items, &values->capacity, count, sizeof *items);
  values->failed |= !items;
  values->items = items ? items : values->items;
  return items != NULL;
}

static bool reserve_values(ds__values *values, size_t count) {
  return count <= values->capacity || grow_values(values, count);
}

/* Sets aside `count` values as the items of the one at `parent`. */
static bool add_items(ds__values *values, size_t parent, size_t count) {
  if (!reserve_values(values, values->count + count))
    return false;
  values->items[parent].link = (uint32_t)(values->count - parent);
  values->count += count;
  return true;
}

/* The integer in the `size` bytes at `at`. Loading the eight bytes that end there serves every
 * width without a branch, and stays inside the block, whose header comes before any payload. */
static DS__ALWAYS_INLINE uint64_t load_integer(const ds__field *field, const uint8_t *at,
                                               size_t size) {
  return (uint64_t)((int64_t)ds__load_u64(at + size - 8) >> field->shift) & field->mask;
}

/* Member by member, as gcc builds a compound literal on the stack and stalls in copying it. */
static DS__ALWAYS_INLINE void set_value(ds__value *value, const ds__field *field,
                                        const uint8_t *data, uint32_t size, uint64_t integer) {
  value->head.type = field->type;
  value->head.count = 0;
  value->head.integer = integer;
  value->field = field;
  value->data = data;
  value->size = size;
  value->link = 0;
}

/* Returns the size. */
static DS__ALWAYS_INLINE uint32_t read_plain(ds__value *value, const ds__field *field,
                                             const uint8_t *at) {
  uint32_t size = field->size;
  set_value(value, field, at, size, load_integer(field, at, size));
  return size;
}

static bool is_string(const ds__field *field) {
  return field->code == DS__STRING || field->code == DS__OMISSIBLE_STRING;
}

static DS__ALWAYS_INLINE bool read_string(ds__value *value, const ds__field *field,
                                          ds__cursor *cursor) {
  const uint8_t *start = cursor->at;
  bool omitted = field->code == DS__OMISSIBLE_STRING && cursor->left == field->count;
  size_t units = omitted ? 0 : ds__take_terminated_utf16(cursor);
  set_value(value, field, start, (uint32_t)(2 * units), 0);
  return !cursor->failed;
}

static bool read_value(ds__values *values, const ds__field *field, size_t slot, size_t first_member,
                       ds__cursor *cursor);

static DS__ALWAYS_INLINE bool read_struct(ds__values *values, const ds__field *field, size_t slot,
                                          ds__cursor *cursor) {
  size_t first = values->count;
  set_value(&values->items[slot], field, cursor->at, 0, 0);
  if (!add_items(values, slot, field->count))
    return false;
  /* A copy that can stay in registers while the members are numbers and strings, as most are. */
  ds__cursor rest = ds__cursor_over(cursor->at, cursor->left);
  ds__value *value = values->items + first;
  const ds__field *end = field + field->span;
  for (const ds__field *member = field + 1; member < end; member++, value++) {
    if (DS__LIKELY(member->plain && member->size <= rest.left)) {
      uint32_t size = read_plain(value, member, rest.at);
      rest.at += size;
      rest.left -= size;
    } else if (rest.left == 0 && member->optional) {
      break;
    } else if (is_string(member)) {
      if (!read_string(value, member, &rest))
        return false;
    } else {
      size_t index = (size_t)(value - values->items);
      ds__cursor lent = rest;
      if (!read_value(values, member, index, first, &lent))
        return false;
      rest = ds__cursor_over(lent.at, lent.left);
      value = values->items + index;
      member += member->span - 1;
    }
  }
  values->items[slot].head.count = (uint32_t)(value - (values->items + first));
  values->items[slot].size = (uint32_t)(cursor->left - rest.left);
  cursor->at = rest.at;
  cursor->left = rest.left;
  return true;
}

static bool read_items(ds__values *values, size_t array, ds__cursor *cursor) {
  const ds__field *item = values->items[array].field + 1;
  size_t count = values->items[array].head.count;
  size_t first = values->count;
  if (!add_items(values, array, count))
    return false;
  for (size_t slot = first; slot < first + count; slot++) {
    if (item->plain && item->size <= cursor->left)
      read_plain(&values->items[slot], item, ds__take(cursor, item->size));
    else if (!read_value(values, item, slot, 0, cursor))
      return false;
  }
  return true;
}

static bool read_array(ds__values *values, size_t slot, uint64_t count, ds__cursor *cursor) {
  ds__value *array = &values->items[slot];
  const ds__field *item = array->field + 1;
  if (cursor->failed || count > cursor->left || count * item->size > cursor->left)
    return false;
  const uint8_t *start = cursor->at;
  array->data = start;
  array->head.count = array->head.type == DS_TYPE_ARRAY ? (uint32_t)count : 0;
  if (array->head.count == 0 || (values->defer && item->size != 0)) {
    if (values->deferred + (uint64_t)array->head.count * item->slots > DS__MAX_VALUES)
      return false;
    values->deferred += (size_t)array->head.count * item->slots;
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

/* Reads a fixed-size value that is not plain. False if its declared type cannot hold it. */
static bool read_unusual(ds__value *value) {
  const ds__field *field = value->field;
  if (field->code == DS__TIME) {
    value->head.integer = ds__date_read(value->data);
    return true;
  }
  uint32_t bits = value->size == 1 ? value->data[0] : ds__load_u32(value->data);
  if (field->type == DS_TYPE_BOOL) {
    value->head.integer = bits != 0;
    return bits <= 1 || !field->doubtful;
  }
  /* An enum that was widened has its value in its first bytes. */
  value->head.integer = load_integer(field, value->data, ds__code_size(field->code));
  return (uint32_t)value->head.integer == bits;
}

static bool read_varint(ds__value *value, ds__cursor *cursor) {
  uint64_t bits = ds__take_varint(cursor);
  value->head.integer = value->head.type == DS_TYPE_INT ? bits >> 1 ^ (0 - (bits & 1)) : bits;
  value->size = (uint32_t)(cursor->at - value->data);
  return !cursor->failed;
}

/* A plain field comes here only if it does not fit. */
static bool read_value(ds__values *values, const ds__field *field, size_t slot, size_t first_member,
                       ds__cursor *cursor) {
  ds__value *value = &values->items[slot];
  set_value(value, field, cursor->at, field->size, 0);
  switch (field->code) {
  case DS__STRING:
  case DS__OMISSIBLE_STRING:
    return read_string(value, field, cursor);
  case DS__STRUCT:
    return read_struct(values, field, slot, cursor);
  case DS__VARINT:
  case DS__VARUINT:
    return read_varint(value, cursor);
  case DS__ARRAY:
    return read_array(values, slot, ds__take_u16(cursor), cursor);
  case DS__FIXED_ARRAY:
    return read_array(values, slot, field->count, cursor);
  case DS__COUNTED_ARRAY:
    return read_array(values, slot, values->items[first_member + field->count].head.integer,
                      cursor);
  case DS__RELATIVE_ARRAY:
  case DS__ABSOLUTE_ARRAY:
    return read_distant_array(values, slot, cursor);
  default:
    return ds__take(cursor, field->size) && read_unusual(value);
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
  return values->root = decoded && reserve_for_getters(values) ? &values->items->head : NULL;
}

/* Most events are a few numbers. Then one comparison of sizes is all the checking there is. */
static bool read_flat_payload(ds__values *values, const ds__layout *layout, const ds_event *event) {
  const ds__field *fields = layout->fields;
  uint32_t count = layout->count;
  if (!layout->flat || !layout->settled || event->payload_size != fields->size ||
      count > values->capacity || text_needed(fields->size, count) > values->text_capacity)
    return false;
  ds__value *items = values->items;
  const uint8_t *at = event->payload;
  set_value(items, fields, at, fields->size, 0);
  items->head.count = count - 1;
  items->link = 1;
  for (uint32_t i = 1; i < count; i++)
    at += read_plain(&items[i], &fields[i], at);
  values->root = &items->head;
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

const ds_value *ds__open_array(const ds__value *array, uint32_t index) {
  ds__values *values = array->field->values;
  ds__cursor cursor = ds__cursor_over(array->data, array->size);
  values->defer = false;
  read_items(values, (size_t)(array - values->items), &cursor);
  return &array[array->link + index].head;
}

void ds__values_free(ds__values *values) {
  free(values->items);
  free(values->text);
}
