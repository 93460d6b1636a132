/* Takes a heap snapshot, in two sessions. The runtime names each type once, and forgets that it did
 * only when its provider is set anew with no type events on. The prelude does that. Starting the
 * trigger sets off the walk.
 *
 * One of the two is the carrier, which gets the objects and the modules, and is stopped first. A
 * session streams only once it has started, so with the prelude as carrier the walk leaves the
 * target as it is made. Before .NET 10 a stop sets off another walk, which would land there too, so
 * the trigger carries.
 *
 * Each stop takes the runtime up to 100 ms, in which the graph is linked and written. */
#include "lib/live/heap.h"

#include "lib/analysis/heap_walk.h"
#include "lib/client/task.h"
#include "lib/export/gcdump.h"
#include "protocol/ipc/providers.h"

#include <dsclient/session.h>

#include <inttypes.h>

enum {
  COLLECTION_KEYWORD = 0x1,
  OBJECT_KEYWORD = 0x100000,
  TRIGGER_KEYWORDS = 0x1880000, /* Types, their names, and a forced collection. */
  MODULE_RUNDOWN = 0x108,
  FIRST_TO_WALK_ONCE = 10,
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

typedef struct part {
  ds_op *op;
  ds_session_stats stats;
} part;

typedef struct snapshot {
  ds__task task;
  ds_heap_options options;
  ds__gcdump_file file;
  ds_heap **result;
  ds__heap_walk walk;

  part prelude;
  part trigger;
  part *carrier;
  uint32_t buffer_mb;
  unsigned attempts;
  bool types_seen;
  bool collection_seen;
  bool cancelled;
  uint64_t objects_seen;
  uint64_t seen_at_ms; /* In the trigger's own time. */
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
  uint32_t pid = ds__client_local_pid(self->task.client);
  bool known = pid != 0 && ds__os_read_memory(pid, &memory) == 0;
  uint32_t size = ds__heap_plan_buffer(self->options.buffer_mb, known ? &memory : NULL, &warning);
  if (warning.status != DS_OK && self->options.on_notice)
    self->options.on_notice(self->options.user, &warning);
  return size;
}

static void explain(const snapshot *self, ds_error *failure) {
  ds__target_name target = ds__client_describe(self->task.client);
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

static void conclude(snapshot *self) {
  ds_error *outcome = &self->task.op.outcome;
  ds_heap *heap = NULL;
  uint64_t lost = self->prelude.stats.lost + self->trigger.stats.lost;
  if (ds__heap_walk_finish(&self->walk, outcome->status, lost, &heap, outcome) == DS_OK) {
    *outcome = (ds_error){0};
    ds__heap_walk_free(&self->walk);
    ds__heap_deliver(heap, &self->file, self->result, outcome);
  }
  explain(self, outcome);
}

/* Keeps the first failure of a step, stops the other session, and ends after the last. */
static void note_end(void *user, const ds_error *outcome) {
  snapshot *self = user;
  if (self->task.op.outcome.status == DS_OK)
    self->task.op.outcome = *outcome;
  if (self->prelude.op || self->trigger.op) {
    ds_op_stop(self->prelude.op ? self->prelude.op : self->trigger.op);
    ds__op_wake_in(&self->task.op, 0);
    return;
  }
  if (self->cancelled)
    ds__error_set(&self->task.op.outcome, DS_ERROR_CANCELLED, "cancelled");
  else if (self->attempts > 0)
    conclude(self);
  ds__op_finish(&self->task.op);
}

/* Runs once a stop has gone out. A failure is kept for the end. */
static void work_while_stopping(snapshot *self) {
  ds__heap_walk *walk = &self->walk;
  if (self->cancelled || walk->stage != DS__WALK_OVER)
    return;
  if (self->carrier->op && self->carrier == &self->trigger)
    ds__heap_walk_link(walk, &walk->failure);
  else if (self->carrier->stats.complete && ds__heap_walk_has_names(walk) &&
           ds__heap_walk_build(walk, &walk->failure) == DS_OK && self->file.output)
    ds__gcdump_begin(&self->file, walk->heap, &walk->failure);
}

static ds_flow on_carrier_event(void *user, const ds_event *event) {
  snapshot *self = user;
  ds__walk_stage before = self->walk.stage;
  ds_flow flow = ds__heap_walk_add(&self->walk, event);
  if (flow != DS_CONTINUE || self->walk.stage != DS__WALK_OVER || before == DS__WALK_OVER)
    return flow;
  ds__op_wake_in(&self->task.op, 0);
  return DS_STOP;
}

static ds_status start_part(snapshot *self, part *which, ds_session_options options, ds_call call,
                            ds_error *error) {
  bool carries = which == self->carrier;
  bool triggers = which == &self->trigger;
  uint64_t keywords =
      COLLECTION_KEYWORD | (carries ? OBJECT_KEYWORD : 0) | (triggers ? TRIGGER_KEYWORDS : 0);
  ds_providers *providers;
  ds_status status = ds_providers_new(&providers, error);
  if (status == DS_OK)
    status = ds_providers_add(providers, DS_RUNTIME_PROVIDER, keywords,
                              carries || triggers ? DS_LEVEL_VERBOSE : DS_LEVEL_CRITICAL, error);
  if (status == DS_OK) {
    providers->rundown_keywords = MODULE_RUNDOWN;
    options.size = sizeof options;
    options.buffer_mb = self->buffer_mb;
    options.provider_set = providers;
    options.rundown = carries ? DS_RUNDOWN_DEFAULT : DS_RUNDOWN_OFF;
    options.file_order = !carries;
    options.on_event = carries ? on_carrier_event : options.on_event;
    options.user = call.user = self;
    call.size = sizeof call;
    call.op = &which->op;
    which->stats.size = sizeof which->stats;
    status = ds_trace(self->task.client, &options, &which->stats, &call, error);
  }
  ds_providers_free(providers);
  return status;
}

/* The trigger ---------------------------------------------------------------------------------- */

/* Here the end of the walk shows at once. Stopping the carrier then spares its last pause. */
static ds_flow on_trigger_event(void *user, const ds_event *event) {
  snapshot *self = user;
  self->types_seen |= event->kind->known == DS_EVENT_TYPE_BULK_TYPE;
  self->collection_seen |= event->kind->known == DS_EVENT_GC_STOP;
  if (self->types_seen && self->collection_seen)
    ds_op_stop(self->carrier->op);
  return ds__heap_walk_add_names(&self->walk, event);
}

static void on_trigger_progress(void *user, const ds_session_stats *stats) {
  snapshot *self = user;
  if (self->walk.objects != self->objects_seen) {
    self->objects_seen = self->walk.objects;
    self->seen_at_ms = stats->elapsed_ms;
  }
  if (stats->elapsed_ms - self->seen_at_ms >= (self->objects_seen != 0 ? SILENCE_MS : PATIENCE_MS))
    ds_op_stop(self->trigger.op);
}

static ds_status start_trigger(snapshot *self, ds_error *error);

static void on_trigger_done(void *user, const ds_error *outcome) {
  snapshot *self = user;
  /* A runtime that was still starting ignored the request, and has had time to start since. */
  bool ignored = outcome->status == DS_OK && !self->types_seen && self->walk.objects == 0 &&
                 self->trigger.stats.lost == 0 && !self->trigger.stats.target_ended;
  if (!ignored || self->attempts > 1 || !self->prelude.op || self->cancelled ||
      start_trigger(self, NULL) != DS_OK)
    note_end(self, outcome);
}

/* The runtime answers the request for this session only once it has walked the heap. */
static ds_status start_trigger(snapshot *self, ds_error *error) {
  ds_session_options options = {.on_event = on_trigger_event, .on_progress = on_trigger_progress};
  ds_call call = {.timeout_ms = self->task.op.call.timeout_ms, .done = on_trigger_done};
  if (call.timeout_ms == 0 && self->task.client->timeout_ms == 0)
    call.timeout_ms = WALK_TIMEOUT_MS;
  self->attempts++;
  return start_part(self, &self->trigger, options, call, error);
}

/* The prelude ---------------------------------------------------------------------------------- */

/* The first bytes show that the runtime has come far enough to stream. */
static ds_flow on_prelude_bytes(void *user, const uint8_t *data, size_t size) {
  snapshot *self = user;
  (void)data;
  (void)size;
  if (self->attempts > 0)
    return DS_CONTINUE;
  bool started = !self->cancelled && start_trigger(self, &self->task.op.outcome) == DS_OK;
  return started ? DS_CONTINUE : DS_STOP;
}

static ds_status start_prelude(snapshot *self, ds_error *error) {
  ds_session_options options = {.on_bytes = on_prelude_bytes};
  ds_call call = {.timeout_ms = self->task.op.call.timeout_ms, .done = note_end};
  self->buffer_mb = choose_buffer(self);
  return start_part(self, &self->prelude, options, call, error);
}

/* The operation -------------------------------------------------------------------------------- */

static void on_started(ds__task *task, const ds__ipc_reply *reply) {
  (void)reply;
  snapshot *self = (snapshot *)task;
  self->carrier = task->runtime_major >= FIRST_TO_WALK_ONCE ? &self->prelude : &self->trigger;
  if (start_prelude(self, &task->op.outcome) != DS_OK)
    ds__op_finish(&task->op);
}

/* The probe gives the version and, for an address, the process whose memory sizes the buffer. */
static void on_probed(ds__task *task, const ds__ipc_reply *reply) {
  (void)reply;
  ds__task_await_start(task, on_started);
}

/* The sessions have deadlines of their own. */
static void on_timer(ds_op *op) {
  if (((snapshot *)op)->carrier)
    work_while_stopping((snapshot *)op);
  else
    ds__task_time_out(op);
}

static void cancel(ds_op *op) {
  snapshot *self = (snapshot *)op;
  self->cancelled = true;
  if (!self->carrier)
    ds__op_fail(op, DS_ERROR_CANCELLED, "cancelled");
  ds_op_cancel(self->trigger.op);
  ds_op_cancel(self->prelude.op);
}

static void dispose(ds_op *op) {
  snapshot *self = (snapshot *)op;
  ds__heap_walk_free(&self->walk);
  ds_output_free(self->file.output);
  ds__task_dispose(op);
}

static const ds__op_class snapshot_class = {sizeof(snapshot), NULL,          cancel, NULL,
                                            on_timer,         ds__task_halt, dispose};

ds_status ds_heap_collect(ds_client *client, const ds_heap_options *options, ds_heap **heap,
                          const ds_call *call, ds_error *error) {
  ds_heap_options settings;
  ds_output *output;
  ds__task *task;
  ds_status status = ds__heap_begin(options, heap, &settings, &output, error);
  if (status == DS_OK)
    status = ds__task_new(client, &snapshot_class, "walk its heap", DS__DEFAULT_TIMEOUT_MS, call,
                          &task, error);
  if (status != DS_OK) {
    ds_output_free(output);
    return status;
  }
  snapshot *self = (snapshot *)task;
  self->options = settings;
  self->file.output = output;
  self->result = heap;
  if (ds__heap_walk_init(&self->walk, settings.counts_only, &task->op.outcome) == DS_OK)
    ds__task_probe(task, on_probed);
  else
    ds__op_finish(&task->op);
  return ds__op_run(&task->op, error);
}
