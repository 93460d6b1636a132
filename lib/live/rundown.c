#include "lib/live/rundown.h"

#include "protocol/ipc/providers.h"

enum {
  /* Loader, JIT, precompiled code and end enumeration; the usual rundown adds large IL maps. */
  NAMES_RUNDOWN = 0x8 | 0x10 | 0x20 | 0x100
};

ds_status ds__trace_for_names(ds_client *client, const char *providers,
                              const ds_session_options *options, ds_session_stats *stats,
                              const ds_call *call, ds_error *error) {
  ds_providers *set;
  ds_status status = ds_providers_new(&set, error);
  if (status == DS_OK)
    status = ds_providers_parse(set, providers, error);
  if (status == DS_OK) {
    ds_session_options settings = *options;
    set->rundown_keywords = NAMES_RUNDOWN;
    settings.provider_set = set;
    status = ds_trace(client, &settings, stats, call, error);
  }
  ds_providers_free(set);
  return status;
}

ds_status ds__rundown(ds_client *client, ds_event_cb on_event, void *user, const ds_call *call,
                      ds_error *error) {
  ds_session_options options = {
      .size = sizeof options, .duration_ms = 1, .on_event = on_event, .user = user};
  return ds__trace_for_names(client, "Microsoft-DotNETCore-EventPipe", &options, NULL, call, error);
}
