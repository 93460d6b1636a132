/* A session whose stacks can be named as they come. */
#include "lib/analysis/names.h"
#include "lib/live/recording.h"
#include "protocol/ipc/providers.h"

#include <dsclient/named_trace.h>

#include <string.h>

typedef struct named_trace {
  ds__recording recording;
  ds__provider wanted; /* The keywords and level of the runtime's events that the caller chose. */
} named_trace;

static ds_status learn(void *names, const ds_event *event, ds_error *error) {
  return ds_names_add(names, event) == DS_CONTINUE ? DS_OK : ds__no_memory(error);
}

static bool is_unwanted(const ds__recording *recording, const ds_event_kind *kind) {
  const ds__provider *wanted = &((const named_trace *)recording)->wanted;
  return strcmp(kind->provider, DS_RUNTIME_PROVIDER) == 0 &&
         (wanted->level == 0 || kind->level > (uint32_t)wanted->level ||
          (kind->keywords != 0 && !(kind->keywords & wanted->keywords)));
}

static const ds__recording_class named_trace_class = {
    {sizeof(named_trace), ds__recording_stop, ds__recording_cancel, ds__recording_pause,
     ds__recording_tick, NULL, ds__recording_dispose},
    learn,
    .hides = is_unwanted};

ds_status ds_trace_with_names(ds_client *client, ds_names *names, const ds_session_options *options,
                              ds_session_stats *stats, const ds_call *call, ds_error *error) {
  ds_session_options settings;
  if (ds__options_read(&settings, sizeof settings, options, error) != DS_OK)
    return DS_ERROR_ARGUMENT;
  if (!names || !settings.on_event || settings.file_order)
    return ds__fail(error, DS_ERROR_ARGUMENT,
                    "naming needs a ds_names, and on_event in time order");
  ds__recording *recording;
  ds_status status =
      ds__recording_new(client, &named_trace_class, options, stats, call, &recording, error);
  if (status != DS_OK)
    return status;
  const ds_providers *set = recording->providers;
  for (size_t i = 0; set && i < set->count; i++)
    if (strcmp(set->items[i].name, DS_RUNTIME_PROVIDER) == 0)
      ((named_trace *)recording)->wanted =
          (ds__provider){.keywords = set->items[i].keywords, set->items[i].level};
  recording->wants_names = true;
  recording->names = names;
  recording->methods = &names->methods;
  return ds__recording_run(recording, error);
}
