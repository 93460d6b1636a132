/* The getters of a value, which convert its bytes when asked. */
#include "protocol/base/unicode.h"
#include "protocol/nettrace/calendar.h"
#include "protocol/nettrace/format.h"
#include "protocol/nettrace/values.h"

#include <string.h>

ds_type ds_value_type(const ds_value *value) {
  return value ? value->field->type : DS_TYPE_NONE;
}

const char *ds_value_name(const ds_value *value) {
  return value ? value->field->name : "";
}

uint32_t ds_value_count(const ds_value *value) {
  return value ? value->count : 0;
}

const uint8_t *ds_value_bytes(const ds_value *value, size_t *size) {
  *size = value ? value->size : 0;
  return value ? value->data : NULL;
}

const ds_value *ds_value_at(const ds_value *value, uint32_t index) {
  if (!value || index >= value->count)
    return NULL;
  if (value->link == 0)
    ds__values_open(value->field->values, (size_t)(value - value->field->values->items));
  return value + value->link + index;
}

const ds_value *ds_value_field(const ds_value *value, const char *name) {
  if (ds_value_type(value) != DS_TYPE_STRUCT)
    return NULL;
  const ds_value *members = value + value->link;
  for (uint32_t i = 0; i < value->count; i++)
    if (members[i].field->name[0] == name[0] && strcmp(members[i].field->name, name) == 0)
      return &members[i];
  return NULL;
}

const ds_value *ds_event_field(const ds_event *event, const char *name) {
  return ds_value_field(ds_event_fields(event), name);
}

/* Out of line, so that ds_value_uint() needs no stack frame. */
static DS__NEVER_INLINE uint64_t read_rare_integer(const ds_value *value) {
  if (value->field->code == DS__TIME)
    return value->size == DS__DATE_SIZE ? ds__date_read(value->data) : ds__load_u64(value->data);
  uint64_t bits = ds__read_varint(value->data, value->size).value;
  return value->field->code == DS__VARINT ? bits >> 1 ^ (0 - (bits & 1)) : bits;
}

/* A widened enum has its value in its first bytes, so the declared type reads it too. */
uint64_t ds_value_uint(const ds_value *value) {
  switch (value ? value->field->code : DS__STRUCT) {
  case DS__BOOL8:
    return value->data[0] != 0;
  case DS__BOOL32:
    return value->size == 1 ? value->data[0] : ds__load_u32(value->data) != 0;
  case DS__I8:
    return (uint64_t)(int8_t)value->data[0];
  case DS__U8:
    return value->data[0];
  case DS__I16:
    return (uint64_t)(int16_t)ds__load_u16(value->data);
  case DS__U16:
    return ds__load_u16(value->data);
  case DS__I32:
    return (uint64_t)(int32_t)ds__load_u32(value->data);
  case DS__U32:
    return ds__load_u32(value->data);
  case DS__I64:
  case DS__U64:
    return ds__load_u64(value->data);
  case DS__TIME:
  case DS__VARUINT:
  case DS__VARINT:
    return read_rare_integer(value);
  default:
    return 0;
  }
}

int64_t ds_value_int(const ds_value *value) {
  return (int64_t)ds_value_uint(value);
}

double ds_value_double(const ds_value *value) {
  if (ds_value_type(value) == DS_TYPE_INT)
    return (double)ds_value_int(value);
  if (ds_value_type(value) != DS_TYPE_DOUBLE)
    return (double)ds_value_uint(value);
  if (value->size == sizeof(float)) {
    union {
      uint32_t bits;
      float number;
    } narrow = {ds__load_u32(value->data)};
    return narrow.number;
  }
  union {
    uint64_t bits;
    double number;
  } wide = {ds__load_u64(value->data)};
  return wide.number;
}

double ds__value_shortest_double(const ds_value *value) {
  double exact = ds_value_double(value);
  double magnitude = exact < 0 ? -exact : exact;
  /* Powers of ten up to the 22nd are exact, and a float has at most nine digits. */
  double scale = 1;
  for (int decimals = 0; value->field->code == DS__FLOAT && decimals <= 22; decimals++) {
    if (!(magnitude * scale < 1e9))
      break;
    double rounded = (double)(uint64_t)(magnitude * scale + 0.5) / scale;
    if ((float)rounded == (float)magnitude)
      return exact < 0 ? -rounded : rounded;
    scale *= 10;
  }
  return exact;
}

static size_t format_string(const ds_value *value, char *out) {
  const ds__field *unit = value->field + ds__is_array(value->field->code);
  if (unit->code == DS__UTF8_UNIT)
    return ds__copy_valid_utf8((const char *)value->data, value->size, out);
  return ds__utf16_to_utf8(value->data, value->size / 2, out);
}

size_t ds__format_hex(const uint8_t *bytes, size_t size, char *out) {
  for (size_t i = 0; i < size; i++) {
    out[2 * i] = "0123456789abcdef"[bytes[i] >> 4];
    out[2 * i + 1] = "0123456789abcdef"[bytes[i] & 15];
  }
  return 2 * size;
}

static size_t format_value(const ds_value *value, char *out) {
  switch (value->field->type) {
  case DS_TYPE_STRING:
    return format_string(value, out);
  case DS_TYPE_BYTES:
    return ds__format_hex(value->data, value->size, out);
  case DS_TYPE_INT:
    return ds__format_fixed(ds_value_int(value), 0, out);
  case DS_TYPE_DOUBLE:
    return ds__format_double(ds__value_shortest_double(value), out);
  case DS_TYPE_GUID:
    ds__guid_format(value->data, out);
    return strlen(out);
  case DS_TYPE_TIME:
    ds__format_moment(ds_value_uint(value), out);
    return strlen(out);
  default:
    return ds__format_uint(ds_value_uint(value), out);
  }
}

const char *ds_value_text(const ds_value *value) {
  ds_type type = ds_value_type(value);
  if (type == DS_TYPE_NONE || type == DS_TYPE_ARRAY || type == DS_TYPE_STRUCT)
    return "";
  if (type == DS_TYPE_BOOL)
    return ds_value_uint(value) ? "true" : "false";
  ds__values *values = value->field->values;
  if (value->link == 0) {
    values->items[value - values->items].link = (uint32_t)values->text_size;
    values->text_size += format_value(value, values->text + values->text_size);
    values->text[values->text_size++] = '\0';
  }
  return values->text + value->link;
}
