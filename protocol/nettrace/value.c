/* The getters of a value, which convert its bytes when asked. */
#define DS_INLINE DS_API extern inline

#include "protocol/base/unicode.h"
#include "protocol/nettrace/calendar.h"
#include "protocol/nettrace/format.h"
#include "protocol/nettrace/values.h"

#include <string.h>

static const ds__value *whole(const ds_value *value) {
  return (const ds__value *)value;
}

const char *ds_value_name(const ds_value *value) {
  return value ? whole(value)->field->name : "";
}

const uint8_t *ds_value_bytes(const ds_value *value, size_t *size) {
  *size = value ? whole(value)->size : 0;
  return value ? whole(value)->data : NULL;
}

const ds_value *ds_value_at(const ds_value *value, uint32_t index) {
  if (!value || index >= value->count)
    return NULL;
  const ds__value *parent = whole(value);
  return parent->link != 0 ? &parent[parent->link + index].head : ds__open_array(parent, index);
}

const ds_value *ds_value_field(const ds_value *value, const char *name) {
  if (ds_value_type(value) != DS_TYPE_STRUCT)
    return NULL;
  const ds__value *members = whole(value) + whole(value)->link;
  for (uint32_t i = 0; i < value->count; i++)
    if (members[i].field->name[0] == name[0] && strcmp(members[i].field->name, name) == 0)
      return &members[i].head;
  return NULL;
}

const ds_value *ds_event_field(const ds_event *event, const char *name) {
  return ds_value_field(ds_event_fields(event), name);
}

double ds_value_double(const ds_value *value) {
  if (ds_value_type(value) == DS_TYPE_INT)
    return (double)ds_value_int(value);
  if (ds_value_type(value) != DS_TYPE_DOUBLE)
    return (double)ds_value_uint(value);
  if (whole(value)->size == sizeof(float)) {
    union {
      uint32_t bits;
      float number;
    } narrow = {ds__load_u32(whole(value)->data)};
    return narrow.number;
  }
  union {
    uint64_t bits;
    double number;
  } wide = {ds__load_u64(whole(value)->data)};
  return wide.number;
}

double ds__value_shortest_double(const ds_value *value) {
  double exact = ds_value_double(value);
  double magnitude = exact < 0 ? -exact : exact;
  /* Powers of ten up to the 22nd are exact, and a float has at most nine digits. */
  double scale = 1;
  for (int decimals = 0; whole(value)->field->code == DS__FLOAT && decimals <= 22; decimals++) {
    if (!(magnitude * scale < 1e9))
      break;
    double rounded = (double)(uint64_t)(magnitude * scale + 0.5) / scale;
    if ((float)rounded == (float)magnitude)
      return exact < 0 ? -rounded : rounded;
    scale *= 10;
  }
  return exact;
}

static size_t format_string(const ds__value *value, char *out) {
  const ds__field *unit = value->field + (value->field->span > 1);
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

static DS__NEVER_INLINE size_t format_other(const ds__value *value, char *out) {
  const ds_value *head = &value->head;
  switch (head->type) {
  case DS_TYPE_BYTES:
    return ds__format_hex(value->data, value->size, out);
  case DS_TYPE_INT:
    return ds__format_fixed(ds_value_int(head), 0, out);
  case DS_TYPE_DOUBLE:
    return ds__format_double(ds__value_shortest_double(head), out);
  case DS_TYPE_GUID:
    ds__guid_format(value->data, out);
    return strlen(out);
  case DS_TYPE_TIME:
    ds__format_moment(head->integer, out);
    return strlen(out);
  default:
    return ds__format_uint(head->integer, out);
  }
}

const char *ds_value_text(const ds_value *value) {
  if (!value || value->type == DS_TYPE_ARRAY || value->type == DS_TYPE_STRUCT)
    return "";
  if (value->type == DS_TYPE_BOOL)
    return value->integer ? "true" : "false";
  ds__values *values = whole(value)->field->values;
  if (whole(value)->link != 0)
    return values->text + whole(value)->link;
  ds__value *own = &values->items[whole(value) - values->items];
  char *text = values->text + values->text_size;
  size_t size = value->type == DS_TYPE_STRING ? format_string(own, text) : format_other(own, text);
  text[size] = '\0';
  own->link = (uint32_t)values->text_size;
  values->text_size += size + 1;
  return text;
}
