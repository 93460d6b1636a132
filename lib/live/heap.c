/* Takes a heap snapshot, in two sessions. The runtime names each type once, and forgets that it did
 * only when its provider is set anew with no type events on. The prelude, which has no events, does
 * that. Starting the second session sets off the walk. A stop takes the runtime up to 100 ms, so
 * the graph is linked during that of the second session, and written during that of the prelude. */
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

  ds_op *prelude;
  ds_op *session;
  ds_session_stats stats;
  uint32_t buffer_mb;
  unsigned attempts;
  bool begun;
  bool concluded;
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
  if (warning.status != DS_OK && self->options.on_notice)
    self->options.on_notice(self->options.user, &warning);
  return size;
}

static void finish_if_idle(snapshot *self) {
  if (self->prelude || self->session)
    return;
  if (self->cancelled && !self->concluded)
    ds__error_set(&self->op.outcome, DS_ERROR_CANCELLED, "cancelled");
  ds__op_finish(&self->op);
}

static ds_flow on_event(void *user, const ds_event *event) {
  snapshot *self = user;
  ds__walk_stage before = self->walk.stage;
  ds_flow flow = ds__heap_walk_add(&self->walk, event);
  if (flow != DS_CONTINUE || self->walk.stage != DS__WALK_OVER || before == DS__WALK_OVER)
    return flow;
  ds__op_wake_in(&self->op, 0);
  return DS_STOP;
}

/* Runs once the stop has gone out. A failure is kept for the end. */
static void link_while_stopping(ds_op *op) {
  snapshot *self = (snapshot *)op;
  if (!self->cancelled && !self->concluded)
    ds__heap_walk_link(&self->walk, &self->walk.failure);
}

static void on_walk_progress(void *user, const ds_session_stats *stats) {
  snapshot *self = user;
  if (self->walk.objects != self->objects_seen) {
    self->objects_seen = self->walk.objects;
    self->seen_at_ms = stats->elapsed_ms;
  }
  if (stats->elapsed_ms - self->seen_at_ms >= (self->objects_seen != 0 ? SILENCE_MS : PATIENCE_MS))
    ds_op_stop(self->session);
}

static void explain(const snapshot *self, ds_error *failure) {
  ds__target_name target = ds__client_describe(self->client);
  if (failure->status == DS_ERROR_NOT_FOUND)
    ds__error_set(failure, failure->status,
                  "%s did not walk its heap; it may be starting or ending", target.text);
  else if (failure->status == DS_ERROR_DISCONNECTED)
    ds__error_set(
        failure, failure->status,
        "%s hung up while walking its heap; if it ran out of memory, use a smaller buffer",
        target.text);
  else if (failure->status == DS_ERROR_TIMEOUT)
    ds__error_set(failure, failure->status,
                  "%s did not walk its heap in time; give it a longer timeout", target.text);
}

static void conclude(snapshot *self, ds_error outcome) {
  ds_heap *heap = NULL;
  ds_status status =
      ds__heap_walk_finish(&self->walk, outcome.status, self->stats.lost, &heap, &outcome);
  ds__heap_walk_free(&self->walk);
  if (status == DS_OK)
    status = ds__heap_deliver(heap, self->output, self->result, &outcome);
  if (status != DS_OK) {
    explain(self, &outcome);
    self->op.outcome = outcome;
  }
  self->concluded = true;
}

static ds_status start_walk(snapshot *self, ds_error *error);

static void on_walked(void *user, const ds_error *outcome) {
  snapshot *self = user;
  /* A runtime that was still starting ignored the request, and has had time to start since. */
  bool ignored = outcome->status == DS_OK && self->walk.objects == 0 && self->stats.lost == 0;
  if (ignored && self->attempts == 1 && !self->cancelled && !self->stats.target_ended &&
      start_walk(self, NULL) == DS_OK)
    return;
  ds_op_stop(self->prelude);
  if (!self->cancelled)
    conclude(self, *outcome);
  finish_if_idle(self);
}

/* The runtime answers the request for this session only once it has walked the heap. */
static ds_status start_walk(snapshot *self, ds_error *error) {
  self->attempts++;
  ds_providers *providers;
  ds_status status = ds_providers_new(&providers, error);
  if (status == DS_OK)
    status =
        ds_providers_add(providers, DS_RUNTIME_PROVIDER, WALK_KEYWORDS, DS_LEVEL_VERBOSE, error);
  if (status == DS_OK) {
    providers->rundown_keywords = MODULE_RUNDOWN;
    ds_session_options options = {.size = sizeof options,
                                  .buffer_mb = self->buffer_mb,
                                  .provider_set = providers,
                                  .on_event = on_event,
                                  .on_progress = on_walk_progress,
                                  .user = self};
    ds_call call = {sizeof call, self->op.call.timeout_ms, on_walked, self, &self->session};
    if (call.timeout_ms == 0 && self->client->timeout_ms == 0)
      call.timeout_ms = WALK_TIMEOUT_MS;
    self->stats.size = sizeof self->stats;
    status = ds_trace(self->client, &options, &self->stats, &call, error);
  }
  ds_providers_free(providers);
  return status;
}

/* The first bytes show that the runtime is running, and not suspended at start-up. */
static ds_flow on_prelude_bytes(void *user, const uint8_t *data, size_t size) {
  snapshot *self = user;
  (void)data;
  (void)size;
  if (self->begun)
    return DS_CONTINUE;
  self->begun = true;
  self->buffer_mb = choose_buffer(self);
  return !self->cancelled && start_walk(self, &self->op.outcome) == DS_OK ? DS_CONTINUE : DS_STOP;
}

static void on_prelude_progress(void *user, const ds_session_stats *stats) {
  snapshot *self = user;
  if (!self->begun && stats->elapsed_ms >= PATIENCE_MS)
    ds_op_stop(self->prelude);
}

static void on_prelude_done(void *user, const ds_error *outcome) {
  snapshot *self = user;
  if (!self->begun)
    self->op.outcome = *outcome;
  finish_if_idle(self);
}

static ds_status start_prelude(snapshot *self, ds_error *error) {
  ds_session_options options = {.size = sizeof options,
                                .buffer_mb = 1,
                                .providers = DS_RUNTIME_PROVIDER ":0x1:1",
                                .rundown = DS_RUNDOWN_OFF,
                                .on_bytes = on_prelude_bytes,
                                .on_progress = on_prelude_progress,
                                .user = self};
  ds_call call = {sizeof call, self->op.call.timeout_ms, on_prelude_done, self, &self->prelude};
  return ds_trace(self->client, &options, NULL, &call, error);
}

static void cancel(ds_op *op) {
  snapshot *self = (snapshot *)op;
  self->cancelled = true;
  ds_op_cancel(self->session);
  ds_op_cancel(self->prelude);
}

static void dispose(ds_op *op) {
  snapshot *self = (snapshot *)op;
  ds__heap_walk_free(&self->walk);
  ds_output_free(self->output);
  ds__client_unref(self->client);
}

static const ds__op_class snapshot_class = {.size = sizeof(snapshot),
                                            .stop = cancel,
                                            .cancel = cancel,
                                            .timer = link_while_stopping,
                                            .dispose = dispose};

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
  if (ds__heap_walk_init(&self->walk, settings.counts_only, &op->outcome) != DS_OK ||
      start_prelude(self, &op->outcome) != DS_OK)
    ds__op_finish(op);
  return ds__op_run(op, error);
}
