/* From a session's options to what the runtime is asked for. */
#include "lib/client/session.h"

#include "protocol/ipc/providers.h"

enum {
  DEFAULT_BUFFER_MB = 256
};

ds_status ds__session_providers(const ds_session_options *options, ds_providers **set,
                                ds_error *error) {
  ds_status status = ds_providers_new(set, error);
  if (status == DS_OK && options->provider_set)
    status = ds__providers_copy(*set, options->provider_set, error);
  if (status == DS_OK && options->providers)
    status = ds_providers_parse(*set, options->providers, error);
  if (status == DS_OK && !options->providers && !options->provider_set)
    status = ds_providers_add_profiles(*set, "dotnet-common,dotnet-sampled-thread-time", error);
  if (status == DS_OK && (*set)->count == 0)
    status = ds__fail(error, DS_ERROR_ARGUMENT, "the set of providers is empty");
  return status;
}

ds__ipc_tracing ds__session_tracing(const ds_session_options *options, const ds_providers *set,
                                    bool *rundown_may_grow) {
  uint64_t rundown = options->rundown_keywords;
  *rundown_may_grow = false;
  if (rundown == 0 && options->rundown == DS_RUNDOWN_DEFAULT) {
    rundown = set->rundown_keywords;
    *rundown_may_grow = rundown != 0 && rundown != DS__USUAL_RUNDOWN;
  }
  if (rundown == 0 && options->rundown != DS_RUNDOWN_OFF)
    rundown = DS__USUAL_RUNDOWN;
  return (ds__ipc_tracing){set, options->buffer_mb != 0 ? options->buffer_mb : DEFAULT_BUFFER_MB,
                           rundown, !options->no_stacks, options->lossless};
}
