#include <dsclient/event_output.h>

#include "lib/file/output.h"
#include "protocol/base/number.h"
#include "protocol/nettrace/format.h"
#include "protocol/nettrace/values.h"

enum {
  HEX_RUN = 1024
};

static void write_hex(ds_output *output, const uint8_t *bytes, size_t size) {
  for (size_t at = 0; at < size; at += HEX_RUN) {
    size_t run = size - at < HEX_RUN ? size - at : HEX_RUN;
    output->used += ds__format_hex(bytes + at, run, ds__output_room(output, 2 * run));
  }
}

static void write_uint(ds_output *output, uint64_t number) {
  output->used += ds__format_uint(number, ds__output_room(output, DS__NUMBER_SIZE));
}

static void write_value(ds_output *output, const ds_value *value);

static void write_items(ds_output *output, const ds_value *value) {
  for (uint32_t i = 0; i < ds_value_count(value); i++) {
    const ds_value *item = ds_value_at(value, i);
    if (i > 0)
      ds__output_byte(output, ' ');
    if (ds_value_type(value) == DS_TYPE_STRUCT) {
      ds_output_escaped(output, ds_value_name(item));
      ds__output_byte(output, '=');
    }
    write_value(output, item);
  }
}

static void write_value(ds_output *output, const ds_value *value) {
  ds_type type = ds_value_type(value);
  if (type == DS_TYPE_STRUCT || type == DS_TYPE_ARRAY) {
    ds__output_byte(output, type == DS_TYPE_STRUCT ? '{' : '[');
    write_items(output, value);
    ds__output_byte(output, type == DS_TYPE_STRUCT ? '}' : ']');
  } else if (type == DS_TYPE_STRING) {
    ds__output_byte(output, '"');
    ds_output_escaped(output, ds_value_text(value));
    ds__output_byte(output, '"');
  } else {
    ds__output_literal(output, ds_value_text(value));
  }
}

/* Seconds with six decimals, lined up for the first few hours. */
static void write_time(ds_output *output, int64_t time) {
  const size_t width = 11;
  char text[DS__NUMBER_SIZE];
  /* A last digit of 1, which is then left out, keeps the zeros before it. */
  size_t size = ds__format_fixed(time / 1000 * 10 + (time < 0 ? -1 : 1), 7, text) - 1;
  for (size_t column = size; column < width; column++)
    ds__output_byte(output, ' ');
  ds_output_write(output, text, size);
}

void ds_output_event(ds_output *output, const ds_event *event) {
  write_time(output, event->time);
  ds__output_byte(output, ' ');
  write_uint(output, event->thread);
  ds__output_byte(output, ' ');
  ds_output_escaped(output, event->kind->provider);
  ds__output_byte(output, ' ');
  if (event->kind->name[0] != '\0')
    ds_output_escaped(output, event->kind->name);
  else
    write_uint(output, event->kind->id);
  const ds_value *fields = ds_event_fields(event);
  if (event->payload_size != 0)
    ds__output_literal(output, fields ? " " : " (undecoded) ");
  if (fields)
    write_items(output, fields);
  else
    write_hex(output, event->payload, event->payload_size);
  ds__output_byte(output, '\n');
}

static void json_items(ds_output *output, const ds_value *value) {
  bool named = ds_value_type(value) == DS_TYPE_STRUCT;
  for (uint32_t i = 0; i < ds_value_count(value); i++) {
    const ds_value *item = ds_value_at(value, i);
    ds_json_value(output, named ? ds_value_name(item) : NULL, item);
  }
}

void ds_json_value(ds_output *output, const char *key, const ds_value *value) {
  switch (ds_value_type(value)) {
  case DS_TYPE_NONE:
    ds_json_null(output, key);
    break;
  case DS_TYPE_BOOL:
    ds_json_bool(output, key, ds_value_uint(value));
    break;
  case DS_TYPE_INT:
    ds_json_int(output, key, ds_value_int(value));
    break;
  case DS_TYPE_UINT:
    ds_json_uint(output, key, ds_value_uint(value));
    break;
  case DS_TYPE_DOUBLE:
    ds_json_double(output, key, ds__value_shortest_double(value));
    break;
  case DS_TYPE_ARRAY:
    ds_json_begin_array(output, key);
    json_items(output, value);
    ds_json_end_array(output);
    break;
  case DS_TYPE_STRUCT:
    ds_json_begin_object(output, key);
    json_items(output, value);
    ds_json_end_object(output);
    break;
  default:
    ds_json_string(output, key, ds_value_text(value));
  }
}

static void json_guid(ds_output *output, const char *key, const uint8_t *guid) {
  char text[DS__GUID_TEXT_SIZE];
  if (memcmp(guid, ds__no_guid, DS__GUID_SIZE) == 0)
    return;
  ds__guid_format(guid, text);
  ds_json_string(output, key, text);
}

void ds_json_event(ds_output *output, const ds_event *event) {
  ds_json_fixed(output, "time", event->time, 9);
  ds_json_string(output, "provider", event->kind->provider);
  ds_json_uint(output, "id", event->kind->id);
  ds_json_string(output, "name", event->kind->name);
  ds_json_uint(output, "thread", event->thread);
  if (event->pid != event->trace->pid)
    ds_json_uint(output, "pid", event->pid);
  json_guid(output, "activity_id", event->activity_id);
  json_guid(output, "related_activity_id", event->related_activity_id);
  const ds_value *fields = ds_event_fields(event);
  ds_json_begin_object(output, "fields");
  json_items(output, fields);
  ds_json_end_object(output);
  if (fields)
    return;
  ds_json_bool(output, "undecoded", true);
  ds__output_literal(output, ",\"payload\":\"");
  write_hex(output, event->payload, event->payload_size);
  ds__output_byte(output, '"');
}
