/* Takes a heap snapshot, in two sessions. The runtime names each type once, and forgets that it did
 * only when its provider is enabled or disabled with no type events on. So a first, empty session
 * enables it without them. Starting the second sets off the walk. */
#include "lib/live/heap.h"

#include "lib/analysis/heap_walk.h"
#include "lib/client/client.h"
#include "lib/export/gcdump.h"
#include "protocol/ipc/providers.h"

#include <dsclient/session.h>

#include <inttypes.h>

enum {
  /* Collections, types, the heap's objects, a forced collection, and the names of types. */
  WALK_KEYWORDS = 0x1980001,
  MODULE_RUNDOWN = 0x108,
  WALK_TIMEOUT_MS = 10 * 60 * 1000,
  /* The end of a walk is lost when the buffer is full, so silence ends one too. */
  SILENCE_MS = 1000,
  PATIENCE_MS = 5000,

  MB_SHIFT = 20,
  BLIND_BUFFER_MB = 1024,
  MAX_BUFFER_MB = 4095,
  /* An object of 24 bytes with one reference takes 44 in the walk. */
  WALK_BYTES_PER_HEAP_BYTE = 2
};

typedef struct snapshot {
  ds_op op;
  ds_client *client;
  ds_heap_options options;
  ds_output *output;
  ds_heap **result;
  ds__heap_walk walk;

  ds_op *session;
  ds_session_stats stats;
  bool cancelled;
  uint64_t objects_seen;
  uint64_t seen_at_ms; /* In the session's own time. */
} snapshot;

uint32_t ds__heap_plan_buffer(uint32_t wanted_mb, const ds__os_memory *memory, ds_error *warning) {
  if (!memory)
    return wanted_mb != 0 ? wanted_mb : BLIND_BUFFER_MB;
  uint64_t room_mb = memory->room >> MB_SHIFT;
  uint64_t needed_mb = (memory->used >> MB_SHIFT) * WALK_BYTES_PER_HEAP_BYTE;
  if (wanted_mb != 0) {
    if (wanted_mb > room_mb && needed_mb > room_mb)
      ds__error_set(warning, DS_ERROR_LIMIT,
                    "the walk may take up to %" PRIu64
                    " MB of the target's memory, and only %" PRIu64
                    " MB are left under its limit, so it may be killed; use a smaller buffer",
                    needed_mb < wanted_mb ? needed_mb : wanted_mb, room_mb);
    return wanted_mb;
  }
  /* The other half is for the target's own work, and for ours if we share its limit. */
  uint64_t buffer_mb = room_mb / 2 < MAX_BUFFER_MB ? room_mb / 2 : MAX_BUFFER_MB;
  buffer_mb += buffer_mb == 0;
  if (needed_mb > buffer_mb && buffer_mb < MAX_BUFFER_MB)
    ds__error_set(warning, DS_ERROR_LIMIT,
                  "the walk may need up to %" PRIu64 " MB of the target's memory, and only %" PRIu64
                  " MB are left under its limit; with a buffer of %" PRIu64
                  " MB the snapshot may be incomplete",
                  needed_mb, room_mb, buffer_mb);
  return (uint32_t)buffer_mb;
}

static uint32_t choose_buffer(snapshot *self) {
  ds__os_memory memory;
  ds_error warning = {0};
  uint32_t pid = ds__client_local_pid(self->client);
  bool known = pid != 0 && ds__os_read_memory(pid, &memory) == 0;
  uint32_t size = ds__heap_plan_buffer(self->options.buffer_mb, known ? &memory : NULL, &warning);
  if (warning.status != DS_OK && self->options.on_warning)
    self->options.on_warning(self->options.user, warning.message);
  return size;
}

static void start_session(snapshot *self, ds_session_options *options, uint32_t timeout_ms,
                          ds_done_cb done) {
  ds_call call = {sizeof call, timeout_ms, done, self, &self->session};
  options->size = sizeof *options;
  options->user = self;
  self->stats.size = sizeof self->stats;
  if (ds_trace(self->client, options, &self->stats, &call, &self->op.outcome) != DS_OK)
    ds__op_finish(&self->op);
}

static ds_flow on_event(void *user, const ds_event *event) {
  snapshot *self = user;
  ds_flow flow = ds__heap_walk_add(&self->walk, event);
  return flow == DS_CONTINUE && self->walk.stage == DS__WALK_OVER ? DS_STOP : flow;
}

static void on_progress(void *user, const ds_session_stats *stats) {
  snapshot *self = user;
  if (self->walk.objects != self->objects_seen) {
    self->objects_seen = self->walk.objects;
    self->seen_at_ms = stats->elapsed_ms;
  }
  if (stats->elapsed_ms - self->seen_at_ms >= (self->objects_seen != 0 ? SILENCE_MS : PATIENCE_MS))
    ds_op_stop(self->session);
}

static void on_walked(void *user, const ds_error *outcome) {
  snapshot *self = user;
  ds_heap *heap = NULL;
  ds_error failure = *outcome;
  if (self->cancelled) {
    ds__op_fail(&self->op, DS_ERROR_CANCELLED, "cancelled");
    return;
  }
  ds_status status =
      ds__heap_walk_finish(&self->walk, outcome->status, self->stats.lost, &heap, &failure);
  ds__heap_walk_free(&self->walk);
  if (status == DS_OK)
    status = ds__heap_deliver(heap, self->output, self->result, &failure);
  if (status == DS_ERROR_NOT_FOUND)
    ds__error_set(&failure, status, "%s did not walk its heap; it may be starting or ending",
                  ds__client_describe(self->client).text);
  if (status != DS_OK)
    self->op.outcome = failure;
  ds__op_finish(&self->op);
}

/* The runtime answers the request for this session only once it has walked the heap. */
static void start_walk(snapshot *self, uint32_t buffer_mb) {
  ds_providers *providers;
  ds_error *error = &self->op.outcome;
  if (ds_providers_new(&providers, error) == DS_OK &&
      ds_providers_add(providers, DS_RUNTIME_PROVIDER, WALK_KEYWORDS, DS_LEVEL_VERBOSE, error) ==
          DS_OK) {
    providers->rundown_keywords = MODULE_RUNDOWN;
    ds_session_options options = {.buffer_mb = buffer_mb,
                                  .provider_set = providers,
                                  .on_event = on_event,
                                  .on_progress = on_progress};
    uint32_t timeout_ms = self->op.call.timeout_ms;
    if (timeout_ms == 0 && self->client->timeout_ms == 0)
      timeout_ms = WALK_TIMEOUT_MS;
    start_session(self, &options, timeout_ms, on_walked);
  } else {
    ds__op_finish(&self->op);
  }
  ds_providers_free(providers);
}

static void on_forgotten(void *user, const ds_error *outcome) {
  snapshot *self = user;
  uint32_t buffer_mb = outcome->status == DS_OK && !self->cancelled ? choose_buffer(self) : 0;
  if (self->cancelled) {
    ds__op_fail(&self->op, DS_ERROR_CANCELLED, "cancelled");
  } else if (outcome->status != DS_OK) {
    self->op.outcome = *outcome;
    ds__op_finish(&self->op);
  } else {
    start_walk(self, buffer_mb);
  }
}

static ds_flow discard(void *user, const uint8_t *data, size_t size) {
  (void)user;
  (void)data;
  (void)size;
  return DS_STOP;
}

static void cancel(ds_op *op) {
  snapshot *self = (snapshot *)op;
  self->cancelled = true;
  ds_op_cancel(self->session);
}

static void dispose(ds_op *op) {
  snapshot *self = (snapshot *)op;
  ds__heap_walk_free(&self->walk);
  ds_output_free(self->output);
  ds__client_unref(self->client);
}

static const ds__op_class snapshot_class = {
    .size = sizeof(snapshot), .stop = cancel, .cancel = cancel, .dispose = dispose};

ds_status ds_heap_collect(ds_client *client, const ds_heap_options *options, ds_heap **heap,
                          const ds_call *call, ds_error *error) {
  ds_heap_options settings;
  ds_output *output;
  ds_op *op;
  ds_status status = ds__heap_begin(options, heap, &settings, &output, error);
  if (status == DS_OK)
    status = client ? ds__op_new(client->loop, &snapshot_class, call, &op, error)
                    : ds__fail(error, DS_ERROR_ARGUMENT, "the client is NULL");
  if (status != DS_OK) {
    ds_output_free(output);
    return status;
  }
  snapshot *self = (snapshot *)op;
  op->owner = self->client = ds__client_ref(client);
  self->options = settings;
  self->output = output;
  self->result = heap;
  ds_session_options empty = {.providers = DS_RUNTIME_PROVIDER ":0x1:1",
                              .duration_ms = 1,
                              .rundown = DS_RUNDOWN_OFF,
                              .on_bytes = discard};
  if (ds__heap_walk_init(&self->walk, settings.counts_only, &op->outcome) == DS_OK)
    start_session(self, &empty, op->call.timeout_ms, on_forgotten);
  else
    ds__op_finish(op);
  return ds__op_run(op, error);
}
