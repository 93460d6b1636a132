/* A session whose stacks can be named as they come. A side session gives the methods that were
 * there before it, and load events give those compiled later. Precompiled code is announced by
 * neither, so an address without a name brings another side session. */
#include "lib/analysis/names.h"
#include "lib/client/client.h"
#include "lib/client/session.h"
#include "lib/live/rundown.h"
#include "protocol/ipc/providers.h"

#include <string.h>

enum {
  /* A rundown costs the target, so the wait between two is at least this, and this many times what
   * the last one took. */
  LEAST_REST_MS = 1000,
  REST_FACTOR = 10
};

typedef struct named_trace {
  ds_op op;
  ds_client *client;
  ds_names *names;
  ds_session_options caller;
  ds__provider wanted; /* The keywords and level of the runtime's events that the caller chose. */

  ds_op *session;
  ds_op *side;
  bool primed; /* The first side session is over. */
  bool paused;
  bool wants_names;
  ds__map asked_for; /* Addresses that have brought a side session. */
  uint64_t side_start;
  uint64_t rest_until;
} named_trace;

static void settle(named_trace *self) {
  ds_op_pause(self->session, self->paused || !self->primed);
  if (self->names->failed)
    ds__error_set(&self->op.outcome, DS_ERROR_MEMORY, "out of memory");
  if (self->op.outcome.status != DS_OK) {
    ds_op_cancel(self->session);
    ds_op_cancel(self->side);
  }
  if (!self->session && !self->side)
    ds__op_finish(&self->op);
}

/* Any other failure leaves frames unnamed, and the session goes on. */
static void on_side_done(void *user, const ds_error *outcome) {
  named_trace *self = user;
  uint64_t now = ds__loop_now(self->op.loop);
  uint64_t rest = (now - self->side_start) * REST_FACTOR;
  self->rest_until = now + (rest > LEAST_REST_MS ? rest : LEAST_REST_MS);
  self->primed = true;
  self->names->failed |= outcome->status == DS_ERROR_MEMORY;
  settle(self);
}

static void fetch_names(named_trace *self) {
  ds_call call = {sizeof call, self->op.call.timeout_ms, on_side_done, self, &self->side};
  ds_error failure;
  self->wants_names = false;
  self->side_start = ds__loop_now(self->op.loop);
  if (ds__rundown(self->client, ds_names_add, self->names, &call, &failure) != DS_OK)
    on_side_done(self, &failure);
}

static void look_for_unnamed(named_trace *self, const ds_stack *stack) {
  for (uint32_t i = 0; i < stack->depth; i++) {
    if (ds__methods_find(&self->names->methods, stack->addresses[i]))
      continue;
    uint64_t *asked = ds__map_put(&self->asked_for, stack->addresses[i]);
    self->names->failed |= !asked;
    self->wants_names |= asked && *asked == 0;
    if (asked)
      *asked = 1;
  }
}

static bool is_wanted(const named_trace *self, const ds_event_kind *kind) {
  return strcmp(kind->provider, DS_RUNTIME_PROVIDER) != 0 ||
         (self->wanted.level != 0 && kind->level <= (uint32_t)self->wanted.level &&
          (kind->keywords == 0 || kind->keywords & self->wanted.keywords));
}

static ds_flow on_event(void *user, const ds_event *event) {
  named_trace *self = user;
  if (ds_names_add(self->names, event) != DS_CONTINUE)
    return DS_ABORT;
  if (!is_wanted(self, event->kind))
    return DS_CONTINUE;
  look_for_unnamed(self, event->stack);
  return self->caller.on_event(self->caller.user, event);
}

static ds_flow on_bytes(void *user, const uint8_t *data, size_t size) {
  named_trace *self = user;
  return self->caller.on_bytes(self->caller.user, data, size);
}

static void on_progress(void *user, const ds_session_stats *stats) {
  named_trace *self = user;
  bool due = self->wants_names && ds__loop_now(self->op.loop) >= self->rest_until;
  if (due && !self->side && !stats->stopping)
    fetch_names(self);
  if (self->caller.on_progress)
    self->caller.on_progress(self->caller.user, stats);
}

static void on_session_done(void *user, const ds_error *outcome) {
  named_trace *self = user;
  self->op.outcome = *outcome;
  ds_op_cancel(self->side);
  settle(self);
}

static void stop(ds_op *op) {
  ds_op_stop(((named_trace *)op)->session);
}

static void cancel(ds_op *op) {
  ds_op_cancel(((named_trace *)op)->session);
}

static void pause_events(ds_op *op, bool paused) {
  named_trace *self = (named_trace *)op;
  self->paused = paused;
  settle(self);
}

static void dispose(ds_op *op) {
  named_trace *self = (named_trace *)op;
  ds__map_free(&self->asked_for);
  ds__client_unref(self->client);
}

static const ds__op_class named_trace_class = {sizeof(named_trace), stop, cancel, pause_events,
                                               .dispose = dispose};

static void start(named_trace *self, ds_session_stats *stats) {
  ds_error *error = &self->op.outcome;
  ds_providers *set;
  ds_status status = ds__session_providers(&self->caller, &set, error);
  for (size_t i = 0; status == DS_OK && i < set->count; i++)
    if (strcmp(set->items[i].name, DS_RUNTIME_PROVIDER) == 0)
      self->wanted = (ds__provider){.keywords = set->items[i].keywords, set->items[i].level};
  /* Below this level, load events have no names. */
  if (status == DS_OK)
    status = ds_providers_add_clr_events(set, "loader+jit", "verbose", error);
  ds_session_options options = self->caller;
  options.providers = NULL;
  options.provider_set = set;
  options.on_event = on_event;
  options.on_bytes = options.on_bytes ? on_bytes : NULL;
  options.on_progress = on_progress;
  options.user = self;
  ds_call call = {sizeof call, self->op.call.timeout_ms, on_session_done, self, &self->session};
  if (status == DS_OK)
    ds_trace(self->client, &options, stats, &call, error);
  ds_providers_free(set);
  self->wants_names = true;
  settle(self);
}

ds_status ds_trace_with_names(ds_client *client, ds_names *names, const ds_session_options *options,
                              ds_session_stats *stats, const ds_call *call, ds_error *error) {
  ds_session_options settings;
  ds__result_write(stats, &(ds_session_stats){0}, sizeof *stats);
  if (ds__options_read(&settings, sizeof settings, options, error) != DS_OK)
    return DS_ERROR_ARGUMENT;
  if (!client || !names || !settings.on_event || settings.file_order)
    return ds__fail(error, DS_ERROR_ARGUMENT,
                    "naming needs a client, a ds_names, and on_event in time order");
  ds_op *op;
  ds_status status = ds__op_new(client->loop, &named_trace_class, call, &op, error);
  if (status != DS_OK)
    return status;
  named_trace *self = (named_trace *)op;
  op->owner = self->client = ds__client_ref(client);
  self->names = names;
  self->caller = settings;
  start(self, stats);
  return ds__op_run(op, error);
}
