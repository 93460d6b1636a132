/* Writes counters to a ds_output, whose error and thread rules apply. */
#ifndef DSCLIENT_COUNTER_OUTPUT_H
#define DSCLIENT_COUNTER_OUTPUT_H

#include "counters.h"
#include "json.h"

DS_BEGIN_DECLS

/* One line that is safe in a terminal: time, provider, NAME[TAGS], then KEY=VALUE pairs. */
DS_API void ds_output_counter(ds_output *output, const ds_counter *counter);

/* Adds the counter to a JSON object that the caller has begun: `time`, `provider`, `name`, `kind`,
 * `unit`, `tags`, `interval`, and what it has of `value`, `change`, `rate`, `count`, `quantiles`.
 */
DS_API void ds_json_counter(ds_output *output, const ds_counter *counter);

/* The files of dotnet-counters, with times in UTC. A total is written as its change over the period
 * that its name states. */
typedef enum ds_counter_format {
  DS_COUNTER_FORMAT_CSV = 0,
  DS_COUNTER_FORMAT_JSON = 1
} ds_counter_format;

/* Starts a file about the process called `target`. Like the next, it flushes, and leaves a growing
 * file whole even if nothing follows. Errors: those of ds_output_flush(). */
DS_API ds_status ds_counter_file_begin(ds_output *output, ds_counter_format format,
                                       const char *target, ds_error *error);

/* Appends the counters that are fresh. */
DS_API ds_status ds_counter_file_add(ds_output *output, ds_counter_format format,
                                     const ds_counters *counters, ds_error *error);

/* Ends the file, which the caller then commits. */
DS_API void ds_counter_file_end(ds_output *output, ds_counter_format format);

DS_END_DECLS

#endif
