#include "protocol/nettrace/layout.h"

#include "protocol/nettrace/calendar.h"
#include "protocol/nettrace/frame.h"

#include <stdlib.h>
#include <string.h>

enum {
  NARROW_BOOLS = 1, /* From a self-describing source. */
  SPELT_TIMES = 2,  /* As the specification has them. */
  /* From here on, one bit for each small integer that may be an enum written as 4 bytes. */
  FIRST_WIDENING = 3,
  MAX_WIDENED = 6
};

static const struct {
  uint8_t type;
  uint8_t size;
} codes[] = {
    [DS__STRUCT] = {DS_TYPE_STRUCT, 0},
    [DS__BOOL32] = {DS_TYPE_BOOL, 4},
    [DS__UTF16_UNIT] = {DS_TYPE_STRING, 2},
    [DS__I8] = {DS_TYPE_INT, 1},
    [DS__U8] = {DS_TYPE_UINT, 1},
    [DS__I16] = {DS_TYPE_INT, 2},
    [DS__U16] = {DS_TYPE_UINT, 2},
    [DS__I32] = {DS_TYPE_INT, 4},
    [DS__U32] = {DS_TYPE_UINT, 4},
    [DS__I64] = {DS_TYPE_INT, 8},
    [DS__U64] = {DS_TYPE_UINT, 8},
    [DS__FLOAT] = {DS_TYPE_DOUBLE, 4},
    [DS__DOUBLE] = {DS_TYPE_DOUBLE, 8},
    [DS__DECIMAL] = {DS_TYPE_DOUBLE, 8}, /* EventSource writes a double. */
    [DS__TIME] = {DS_TYPE_TIME, 8},
    [DS__GUID] = {DS_TYPE_GUID, 16},
    [DS__STRING] = {DS_TYPE_STRING, 0},
    [DS__ARRAY] = {DS_TYPE_ARRAY, 0},
    [DS__VARINT] = {DS_TYPE_INT, 0},
    [DS__VARUINT] = {DS_TYPE_UINT, 0},
    [DS__FIXED_ARRAY] = {DS_TYPE_ARRAY, 0},
    [DS__UTF8_UNIT] = {DS_TYPE_STRING, 1},
    [DS__RELATIVE_ARRAY] = {DS_TYPE_ARRAY, 0},
    [DS__ABSOLUTE_ARRAY] = {DS_TYPE_ARRAY, 0},
    [DS__BOOL8] = {DS_TYPE_BOOL, 1},
    [DS__COUNTED_ARRAY] = {DS_TYPE_ARRAY, 0},
    [DS__OMISSIBLE_STRING] = {DS_TYPE_STRING, 0},
};

uint32_t ds__code_size(ds__code code) {
  return codes[code].size;
}

static void describe_integer(ds__field *field) {
  if (field->type != DS_TYPE_INT && field->type != DS_TYPE_UINT && field->type != DS_TYPE_TIME)
    return;
  field->shift = (uint8_t)((64 - 8 * ds__code_size(field->code)) % 64);
  field->mask = field->type == DS_TYPE_INT ? UINT64_MAX : UINT64_MAX >> field->shift;
}

bool ds__layout_add(ds__layout *layout, ds__code code, size_t name_offset, uint32_t *index) {
  if (codes[code].type == DS_TYPE_NONE || layout->count == DS__MAX_FIELDS)
    return false;
  ds__field *fields =
      ds__grow(layout->fields, &layout->capacity, layout->count + 1, sizeof *fields);
  if (!fields) {
    layout->failed = true;
    return false;
  }
  layout->fields = fields;
  *index = layout->count++;
  fields[*index] = (ds__field){.code = code,
                               .type = (ds_type)codes[code].type,
                               .span = 1,
                               .name_offset = (uint32_t)name_offset};
  describe_integer(&fields[*index]);
  layout->open_ended |= code == DS__RELATIVE_ARRAY || code == DS__ABSOLUTE_ARRAY;
  return true;
}

void ds__layout_close(ds__layout *layout, uint32_t index, uint32_t count) {
  ds__field *field = &layout->fields[index];
  field->span = layout->count - index;
  field->count = count;
  if (!ds__is_array(field->code))
    return;
  if (field[1].code == DS__U8)
    field->type = DS_TYPE_BYTES;
  else if (field[1].code == DS__UTF8_UNIT || field[1].code == DS__UTF16_UNIT)
    field->type = DS_TYPE_STRING;
}

/* Works out the size of a struct or a fixed array from those of its parts. */
static void measure(ds__field *field) {
  uint64_t times = field->code == DS__STRUCT ? 1 : field->count;
  uint64_t size = 0;
  uint64_t slots = 1;
  for (const ds__field *part = field + 1; part < field + field->span; part += part->span) {
    size += part->size != 0 ? times * part->size : DS__MAX_BLOCK_SIZE;
    slots += times * part->slots;
  }
  bool fixed = size < DS__MAX_BLOCK_SIZE && slots < DS__MAX_BLOCK_SIZE;
  field->size = fixed ? (uint32_t)size : 0;
  field->slots = fixed ? (uint32_t)slots : 0;
}

static bool may_be_small_enum(const ds__field *field) {
  return field->code >= DS__I8 && field->code <= DS__U16;
}

bool ds__layout_vary(ds__layout *layout, uint32_t variant) {
  uint32_t widened = variant >= FIRST_WIDENING ? variant - FIRST_WIDENING + 1 : 0;
  bool differs = variant == 0 || widened != 0;
  layout->flat = true;
  for (uint32_t i = layout->count; i-- > 0;) {
    ds__field *field = &layout->fields[i];
    field->size = ds__code_size(field->code);
    field->slots = 1;
    field->plain = field->size != 0 && field->type != DS_TYPE_BOOL;
    field->doubtful = field->code == DS__BOOL32 && layout->variants > 1;
    if (field->code == DS__STRUCT || field->code == DS__FIXED_ARRAY) {
      measure(field);
    } else if (field->code == DS__BOOL32 && variant == NARROW_BOOLS) {
      field->size = 1;
      differs = true;
    } else if (field->code == DS__TIME && variant == SPELT_TIMES) {
      field->size = DS__DATE_SIZE;
      field->plain = false;
      differs = true;
    } else if (may_be_small_enum(field)) {
      field->doubtful = widened & 1;
      field->size = field->doubtful ? 4 : field->size;
      field->plain = !field->doubtful;
      widened >>= 1;
    }
    layout->flat &= field->plain || i == 0;
  }
  return differs;
}

static uint32_t count_variants(const ds__layout *layout) {
  bool doubtful = false;
  uint32_t small = 0;
  for (uint32_t i = 0; i < layout->count; i++) {
    doubtful |= layout->fields[i].code == DS__BOOL32 || layout->fields[i].code == DS__TIME;
    small += may_be_small_enum(&layout->fields[i]);
  }
  /* Only WriteEvent() widens enums, and it writes no structs or arrays. */
  bool flat = layout->fields[0].count == layout->count - 1;
  if (flat && small > 0 && small <= MAX_WIDENED)
    return FIRST_WIDENING + (1U << small) - 1;
  return doubtful ? FIRST_WIDENING : 1;
}

void ds__layout_finish(ds__layout *layout, const char *names, struct ds__values *values,
                       bool exact) {
  if (!layout->fields)
    return;
  for (uint32_t i = 0; i < layout->count; i++) {
    layout->fields[i].name = names + layout->fields[i].name_offset;
    layout->fields[i].values = values;
  }
  layout->variants = exact ? 1 : count_variants(layout);
  layout->settled = layout->variants == 1;

  /* EventSource.Write<T>() wraps its fields in a struct without a name. */
  ds__field *root = layout->fields;
  if (root->count == 1 && root[1].code == DS__STRUCT && root[1].name[0] == '\0')
    memmove(root, root + 1, --layout->count * sizeof *root);
  ds__layout_vary(layout, 0);
}

void ds__layout_free(ds__layout *layout) {
  free(layout->fields);
  *layout = (ds__layout){.failed = layout->failed};
}
