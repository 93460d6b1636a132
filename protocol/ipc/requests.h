/* The requests that have a payload. Each begins `request` afresh; the caller ends it. */
#ifndef DS_IPC_REQUESTS_H
#define DS_IPC_REQUESTS_H

#include "protocol/base/guid.h"
#include "protocol/ipc/frame.h"

#include <dsclient/dump.h>
#include <dsclient/providers.h>

#define DS__USUAL_RUNDOWN UINT64_C(0x80020139)

typedef struct ds__ipc_tracing {
  const ds_providers *providers;
  uint32_t buffer_mb;        /* Not 0, which crashes .NET 6 to 9. */
  uint64_t rundown_keywords; /* 0 for no rundown. */
  bool stacks;
  bool lossless;
} ds__ipc_tracing;

/* The oldest command that can say all of `tracing`. */
ds__ipc_command ds__ipc_collect_version(const ds__ipc_tracing *tracing);

void ds__ipc_collect(ds__ipc_request *request, ds__ipc_command version,
                     const ds__ipc_tracing *tracing);
void ds__ipc_stop_tracing(ds__ipc_request *request, uint64_t session);

/* `name` is as the runtime is to get it, and not NULL, which crashes it. */
void ds__ipc_dump(ds__ipc_request *request, ds__ipc_command version, const char *name,
                  const ds_dump_options *options);

void ds__ipc_attach_profiler(ds__ipc_request *request, uint32_t timeout_ms,
                             const uint8_t clsid[DS__GUID_SIZE], const char *path, const void *data,
                             size_t data_size);
void ds__ipc_startup_profiler(ds__ipc_request *request, const uint8_t clsid[DS__GUID_SIZE],
                              const char *path);
void ds__ipc_set_variable(ds__ipc_request *request, const char *name, const char *value);

/* `kind` 0 switches it off. */
void ds__ipc_perf_map(ds__ipc_request *request, uint32_t kind);
void ds__ipc_startup_hook(ds__ipc_request *request, const char *path);

#endif
