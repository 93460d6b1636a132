#include "protocol/ipc/requests.h"

#include "protocol/ipc/providers.h"

#include <string.h>

enum {
  STREAMING_SESSION = 0,
  NETTRACE_FORMAT = 1
};

ds__ipc_command ds__ipc_collect_version(const ds__ipc_tracing *tracing) {
  if (tracing->lossless)
    return DS__IPC_COLLECT6;
  for (size_t i = 0; i < tracing->providers->count; i++)
    if (tracing->providers->items[i].keep_ids || tracing->providers->items[i].ids.size > 0)
      return DS__IPC_COLLECT5;
  if (tracing->rundown_keywords != 0 && tracing->rundown_keywords != DS__USUAL_RUNDOWN)
    return DS__IPC_COLLECT4;
  if (!tracing->stacks)
    return DS__IPC_COLLECT3;
  return tracing->rundown_keywords == 0 ? DS__IPC_COLLECT2 : DS__IPC_COLLECT;
}

static void put_quoted(ds__buffer *text, const char *word) {
  ds__put_format(text, strpbrk(word, ";=") ? "\"%s\"" : "%s", word);
}

static void put_arguments(ds__ipc_request *request, const ds__provider *provider) {
  ds__buffer text = {0};
  for (size_t i = 0; i < provider->argument_count; i++) {
    ds__put_text(&text, i > 0 ? ";" : "");
    put_quoted(&text, provider->arguments[i].key);
    ds__put_u8(&text, '=');
    put_quoted(&text, provider->arguments[i].value);
  }
  ds__ipc_put_string(request, provider->argument_count > 0 ? ds__buffer_text(&text) : NULL);
  request->bytes.failed |= text.failed;
  ds__buffer_free(&text);
}

void ds__ipc_collect(ds__ipc_request *request, ds__ipc_command version,
                     const ds__ipc_tracing *tracing) {
  ds__buffer *bytes = &request->bytes;
  ds__ipc_begin(request, version);
  if (version >= DS__IPC_COLLECT5)
    ds__put_u32(bytes, STREAMING_SESSION);
  ds__put_u32(bytes, tracing->buffer_mb);
  ds__put_u32(bytes, NETTRACE_FORMAT);
  if (version >= DS__IPC_COLLECT4)
    ds__put_u64(bytes, tracing->rundown_keywords);
  else if (version >= DS__IPC_COLLECT2)
    ds__put_u8(bytes, tracing->rundown_keywords != 0);
  if (version >= DS__IPC_COLLECT3)
    ds__put_u8(bytes, tracing->stacks);

  ds__put_u32(bytes, (uint32_t)tracing->providers->count);
  for (size_t i = 0; i < tracing->providers->count; i++) {
    const ds__provider *provider = &tracing->providers->items[i];
    ds__put_u64(bytes, provider->keywords);
    ds__put_u32(bytes, (uint32_t)provider->level);
    ds__ipc_put_string(request, provider->name);
    put_arguments(request, provider);
    if (version >= DS__IPC_COLLECT5) {
      ds__put_u8(bytes, provider->keep_ids);
      ds__put_u32(bytes, (uint32_t)(provider->ids.size / 4));
      ds__put(bytes, provider->ids.data, provider->ids.size);
    }
  }
  if (version >= DS__IPC_COLLECT6)
    ds__put_u32(bytes, tracing->lossless);
}

void ds__ipc_stop_tracing(ds__ipc_request *request, uint64_t session) {
  ds__ipc_begin(request, DS__IPC_STOP_TRACING);
  ds__put_u64(&request->bytes, session);
}

void ds__ipc_dump(ds__ipc_request *request, ds__ipc_command version, const char *name,
                  const ds_dump_options *options) {
  static const uint32_t wire_types[] = {
      [DS_DUMP_MINI] = 1, [DS_DUMP_HEAP] = 2, [DS_DUMP_TRIAGE] = 3, [DS_DUMP_FULL] = 4};
  uint32_t flags = options->log || options->verbose_log;
  if (version != DS__IPC_DUMP)
    flags |= (options->verbose_log ? 2U : 0) | (options->crash_report ? 4U : 0);
  ds__ipc_begin(request, version);
  ds__ipc_put_string(request, name);
  ds__put_u32(&request->bytes, wire_types[options->type]);
  ds__put_u32(&request->bytes, flags);
}

void ds__ipc_attach_profiler(ds__ipc_request *request, uint32_t timeout_ms,
                             const uint8_t clsid[DS__GUID_SIZE], const char *path, const void *data,
                             size_t data_size) {
  ds__ipc_begin(request, DS__IPC_ATTACH_PROFILER);
  ds__put_u32(&request->bytes, timeout_ms);
  ds__put(&request->bytes, clsid, DS__GUID_SIZE);
  ds__ipc_put_string(request, path);
  ds__put_u32(&request->bytes, (uint32_t)data_size);
  /* A frame's worth is enough to have the request refused as too long. */
  ds__put(&request->bytes, data, data_size < DS__IPC_MAX_FRAME ? data_size : DS__IPC_MAX_FRAME);
}

void ds__ipc_startup_profiler(ds__ipc_request *request, const uint8_t clsid[DS__GUID_SIZE],
                              const char *path) {
  ds__ipc_begin(request, DS__IPC_STARTUP_PROFILER);
  ds__put(&request->bytes, clsid, DS__GUID_SIZE);
  ds__ipc_put_string(request, path);
}

void ds__ipc_set_variable(ds__ipc_request *request, const char *name, const char *value) {
  ds__ipc_begin(request, DS__IPC_SET_VARIABLE);
  ds__ipc_put_string(request, name);
  ds__ipc_put_string(request, value);
}

void ds__ipc_perf_map(ds__ipc_request *request, uint32_t kind) {
  ds__ipc_begin(request, kind != 0 ? DS__IPC_ENABLE_PERF_MAP : DS__IPC_DISABLE_PERF_MAP);
  if (kind != 0)
    ds__put_u32(&request->bytes, kind);
}

void ds__ipc_startup_hook(ds__ipc_request *request, const char *path) {
  ds__ipc_begin(request, DS__IPC_STARTUP_HOOK);
  ds__ipc_put_string(request, path);
}
