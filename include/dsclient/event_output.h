/* Writes events to a ds_output, whose error and thread rules apply. */
#ifndef DSCLIENT_EVENT_OUTPUT_H
#define DSCLIENT_EVENT_OUTPUT_H

#include "events.h"
#include "json.h"

DS_BEGIN_DECLS

/* One line that is safe in a terminal: seconds, thread, provider, name, then NAME=VALUE pairs. */
DS_API void ds_output_event(ds_output *output, const ds_event *event);

/* Adds the event to a JSON object that the caller has begun: `time` in seconds, `provider`, `id`,
 * `name`, `thread` and `fields`, and `activity_id` and `related_activity_id` if it has them. An
 * undecoded payload gives empty `fields`, `undecoded` and its bytes in hexadecimal as `payload`. */
DS_API void ds_json_event(ds_output *output, const ds_event *event);

/* A field's value, or null for NULL. Bytes, GUIDs and times are strings as in ds_value_text(). */
DS_API void ds_json_value(ds_output *output, const char *key, const ds_value *value);

DS_END_DECLS

#endif
