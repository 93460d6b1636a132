#include "lib/live/recording.h"

#include "lib/client/session.h"
#include "lib/live/rundown.h"
#include "protocol/ipc/providers.h"

#include <stdlib.h>

/* The runtime reports method loads only while some session is verbose, and then to all that have
 * the JIT keyword. Making the caller's session verbose would add costly events to it, such as a
 * stack for every 100 kB allocated, so a second one is. */
#define VERBOSE_JIT DS_RUNTIME_PROVIDER ":0x10:5"

enum {
  LOADER_AND_JIT = 0x8 | 0x10,
  MAX_UNKNOWN = 64 * 1024,
  SUSPENDED_SILENCE_MS = 200,
  /* A rundown keeps a thread of the target busy, so each uses up this many times its length, from
   * an allowance that grows with the clock. What is saved up lets a few follow at once. */
  RUNDOWN_SPACING = 10,
  RUNDOWN_SAVINGS_MS = 10 * 1000
};

static const ds__recording_class *class_of(const ds__recording *self) {
  return (const ds__recording_class *)self->op.type;
}

ds_call ds__recording_child(ds__recording *self, ds_done_cb done, ds_op **child) {
  return (ds_call){sizeof(ds_call), self->op.call.timeout_ms, done, self, child};
}

void ds__recording_fail(ds__recording *self, const ds_error *failure) {
  if (self->failure.status == DS_OK && failure->status != DS_OK) {
    self->failure = *failure;
    ds__op_wake_in(&self->op, 0);
  }
}

static bool is_rundown(const ds_event *event) {
  ds_known_event known = event->kind->known;
  return known == DS_EVENT_PROCESS_INFO || (known > DS_RUNDOWN_EVENTS && known < DS_SAMPLER_EVENTS);
}

/* False when out of memory. */
static bool count_misses(ds__recording *self, const ds_stack *stack) {
  uint64_t *checked = &self->checked_stacks[stack->index % DS__CHECKED_STACKS];
  if (*checked == stack->id)
    return true;
  *checked = stack->id;
  if (self->unknown.count > MAX_UNKNOWN)
    ds__map_free(&self->unknown);
  for (uint32_t i = 0; i < stack->depth; i++) {
    if (ds__methods_find(self->methods, stack->addresses[i]))
      continue;
    uint64_t *seen = ds__map_put(&self->unknown, stack->addresses[i]);
    if (!seen)
      return false;
    self->misses += !*seen;
    *seen = true;
  }
  return true;
}

static ds_status take_event(ds__recording *self, const ds_event *event, ds_error *error) {
  const ds__recording_class *type = class_of(self);
  ds_status status = type->learn(self->names, event, error);
  if (status != DS_OK || is_rundown(event))
    return status;
  if (self->wants_names && !count_misses(self, event->stack))
    return ds__no_memory(error);
  uint64_t lost = event->trace->lost - self->lost;
  self->lost = event->trace->lost;
  return type->event ? type->event(self, event, lost, error) : DS_OK;
}

static ds_flow on_event(void *user, const ds_event *event) {
  ds__recording *self = user;
  if (self->failure.status != DS_OK || take_event(self, event, &self->failure) != DS_OK)
    return DS_ABORT;
  if (!self->options.on_event ||
      (class_of(self)->hides && class_of(self)->hides(self, event->kind)))
    return DS_CONTINUE;
  return self->options.on_event(self->options.user, event);
}

static ds_flow on_bytes(void *user, const uint8_t *data, size_t size) {
  ds__recording *self = user;
  return self->options.on_bytes(self->options.user, data, size);
}

static void on_progress(void *user, const ds_session_stats *stats) {
  ds__recording *self = user;
  self->started = true;
  if (self->options.on_progress)
    self->options.on_progress(self->options.user, stats);
}

static void on_session_done(void *user, const ds_error *outcome) {
  ds__recording *self = user;
  self->ended = true;
  self->session_outcome = *outcome;
  ds__recording_advance(self);
}

static void start_session(ds__recording *self) {
  ds_session_options options = self->options;
  options.size = sizeof options;
  options.providers = NULL;
  options.path = self->path;
  options.provider_set = self->providers;
  options.file_order = false;
  options.on_bytes = options.on_bytes ? on_bytes : NULL;
  options.on_event = on_event;
  options.on_progress = on_progress;
  options.user = self;
  ds_call call = ds__recording_child(self, on_session_done, &self->session);
  ds_trace(self->client, &options, &self->stats, &call, &self->failure);
  ds_op_pause(self->session, self->paused);
}

static ds_flow on_rundown_event(void *user, const ds_event *event) {
  ds__recording *self = user;
  bool learned = self->failure.status == DS_OK &&
                 class_of(self)->learn(self->names, event, &self->failure) == DS_OK;
  return learned ? DS_CONTINUE : DS_ABORT;
}

/* One that fails costs names and nothing else. */
static void on_rundown_done(void *user, const ds_error *outcome) {
  ds__recording *self = user;
  uint64_t now = ds__loop_now(self->op.loop);
  if (outcome->status == DS_ERROR_MEMORY)
    ds__recording_fail(self, outcome);
  self->explained = self->asked;
  self->rundowns_paid_at = (self->rundowns_paid_at > now ? self->rundowns_paid_at : now) +
                           RUNDOWN_SPACING * (now - self->rundown_began);
  ds__recording_advance(self);
}

static void start_rundown(ds__recording *self) {
  self->asked = self->misses;
  self->rundown_began = ds__loop_now(self->op.loop);
  ds_call call = ds__recording_child(self, on_rundown_done, &self->rundown);
  ds__rundown(self->client, on_rundown_event, self, &call, &self->failure);
}

/* The first bytes show that the runtime is running. A session that is stopped while it is suspended
 * at start-up spoils the next one, so no rundown may be asked for until then. */
static ds_flow on_verbosity_bytes(void *user, const uint8_t *data, size_t size) {
  (void)data;
  (void)size;
  ds__recording *self = user;
  if (!self->prepared && !self->stopping)
    start_rundown(self);
  self->prepared = true;
  return DS_CONTINUE;
}

/* A runtime that stays silent is suspended, and has no methods to name yet. */
static void on_verbosity_progress(void *user, const ds_session_stats *stats) {
  ds__recording *self = user;
  self->prepared |= stats->elapsed_ms >= SUSPENDED_SILENCE_MS;
}

/* Being the first to speak to the target, this session finds out if that cannot be done. */
static void on_verbosity_done(void *user, const ds_error *outcome) {
  ds__recording *self = user;
  if (!self->prepared || outcome->status == DS_ERROR_MEMORY)
    ds__recording_fail(self, outcome);
  ds__recording_advance(self);
}

static void start_verbosity(ds__recording *self) {
  ds__provider *added;
  if (ds__providers_add(self->providers, ds__span_of(DS_RUNTIME_PROVIDER), LOADER_AND_JIT,
                        DS_LEVEL_INFORMATIONAL, DS__BY_MERGING, &added, &self->failure) != DS_OK)
    return;
  ds_session_options options = {.size = sizeof options,
                                .buffer_mb = 1,
                                .providers = VERBOSE_JIT,
                                .rundown = DS_RUNDOWN_OFF,
                                .on_bytes = on_verbosity_bytes,
                                .on_progress = on_verbosity_progress,
                                .user = self};
  ds_call call = ds__recording_child(self, on_verbosity_done, &self->verbosity);
  ds_trace(self->client, &options, NULL, &call, &self->failure);
}

static bool needs_rundown(ds__recording *self) {
  return self->urgent > self->explained ||
         (self->misses > self->explained &&
          ds__loop_now(self->op.loop) + RUNDOWN_SAVINGS_MS >= self->rundowns_paid_at);
}

static void start_what_is_due(ds__recording *self) {
  if (self->ended || self->stopping || self->rundown || self->failure.status != DS_OK)
    return;
  if (!self->session && self->prepared)
    start_session(self);
  else if (self->started && needs_rundown(self))
    start_rundown(self);
}

void ds__recording_advance(ds__recording *self) {
  if (self->op.finished)
    return;
  self->ended |= !self->session && self->failure.status != DS_OK;
  bool busy = class_of(self)->advance && class_of(self)->advance(self);
  start_what_is_due(self);
  if (self->failure.status != DS_OK)
    ds_op_cancel(self->session);
  if (self->ended) {
    ds_op_cancel(self->verbosity);
    ds_op_cancel(self->rundown);
  }
  if (self->ended && !busy && !self->verbosity && !self->rundown)
    ds__op_finish(&self->op);
  else
    ds__op_wake_in(&self->op, DS__RECORDING_TICK_MS);
}

void ds__recording_tick(ds_op *op) {
  ds__recording *self = (ds__recording *)op;
  self->ticks++;
  ds__recording_advance(self);
}

void ds__recording_cancel(ds_op *op) {
  ds__recording *self = (ds__recording *)op;
  if (self->failure.status == DS_OK)
    ds__error_set(&self->failure, DS_ERROR_CANCELLED, "cancelled");
  ds_op_cancel(self->session);
  ds__op_wake_in(op, 0);
}

void ds__recording_stop(ds_op *op) {
  ds__recording *self = (ds__recording *)op;
  self->stopping = true;
  if (self->started)
    ds_op_stop(self->session);
  else
    ds__recording_cancel(op);
}

void ds__recording_pause(ds_op *op, bool paused) {
  ds__recording *self = (ds__recording *)op;
  self->paused = paused;
  ds_op_pause(self->session, paused);
}

void ds__recording_dispose(ds_op *op) {
  ds__recording *self = (ds__recording *)op;
  op->outcome = self->failure.status != DS_OK ? self->failure : self->session_outcome;
  ds__result_write(self->result, &self->stats, sizeof self->stats);
  ds__map_free(&self->unknown);
  free(self->path);
  ds_providers_free(self->providers);
  ds__client_unref(self->client);
}

ds_status ds__recording_new(ds_client *client, const ds__recording_class *type,
                            const ds_session_options *options, ds_session_stats *stats,
                            const ds_call *call, ds__recording **recording, ds_error *error) {
  ds_session_options settings;
  ds__result_write(stats, &(ds_session_stats){0}, sizeof *stats);
  if (ds__options_read(&settings, sizeof settings, options, error) != DS_OK)
    return DS_ERROR_ARGUMENT;
  if (!client || (stats && stats->size == 0))
    return ds__fail(error, DS_ERROR_ARGUMENT, "the client is NULL, or the stats have no `size`");
  ds_op *op;
  ds_status status = ds__op_new(client->loop, &type->op, call, &op, error);
  if (status != DS_OK)
    return status;
  ds__recording *self = *recording = (ds__recording *)op;
  op->owner = self->client = ds__client_ref(client);
  self->options = settings;
  self->wants_names = settings.rundown != DS_RUNDOWN_OFF;
  self->result = stats;
  self->stats.size = sizeof self->stats;
  ds__session_providers(&settings, &self->providers, &self->failure);
  return DS_OK;
}

ds_status ds__recording_run(ds__recording *self, ds_error *error) {
  if (self->options.path && !(self->path = ds__copy_text(self->options.path)))
    (void)ds__no_memory(&self->failure);
  self->prepared = !self->wants_names;
  if (self->failure.status == DS_OK && self->wants_names)
    start_verbosity(self);
  ds__recording_advance(self);
  return ds__op_run(&self->op, error);
}
