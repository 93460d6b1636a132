/* A streaming JSON writer on a ds_output, whose ownership, error and thread rules apply.
 *
 * `key` names the value inside an object, and is NULL in an array and at the top. Each top-level
 * value ends with a newline, so several make JSON lines. Strings come out as valid UTF-8 that is
 * safe in a terminal and inside an HTML script element. */
#ifndef DSCLIENT_JSON_H
#define DSCLIENT_JSON_H

#include "output.h"

DS_BEGIN_DECLS

/* Containers. The caller pairs each begin with its end. */
DS_API void ds_json_begin_object(ds_output *output, const char *key);
DS_API void ds_json_end_object(ds_output *output);
DS_API void ds_json_begin_array(ds_output *output, const char *key);
DS_API void ds_json_end_array(ds_output *output);

/* A string, or null for NULL. */
DS_API void ds_json_string(ds_output *output, const char *key, const char *value);

/* A string of `size` bytes, which may hold NULs. */
DS_API void ds_json_string_n(ds_output *output, const char *key, const char *value, size_t size);

/* Integers, written in full. */
DS_API void ds_json_int(ds_output *output, const char *key, int64_t value);
DS_API void ds_json_uint(ds_output *output, const char *key, uint64_t value);

/* A number that reads back exactly. What JSON cannot hold becomes the string "NaN", "Infinity" or
 * "-Infinity". */
DS_API void ds_json_double(ds_output *output, const char *key, double value);

/* The number `units` / 10^`decimals`, without going through a double. `decimals` is at most 18. */
DS_API void ds_json_fixed(ds_output *output, const char *key, int64_t units, uint32_t decimals);

/* Literals. */
DS_API void ds_json_bool(ds_output *output, const char *key, bool value);
DS_API void ds_json_null(ds_output *output, const char *key);

DS_END_DECLS

#endif
