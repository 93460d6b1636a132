#include "lib/client/listener.h"

#include "lib/client/endpoint.h"
#include "lib/client/task.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
  ENDING_TICK_MS = 10,
  CLOSING_TICK_MS = 1,
  /* Well before the close, which a host that is on its way out may not wait for. */
  DIVERT_MS = 100,
  CLOSING_MS = 2000
};

typedef struct ds__accept {
  ds_op op;
  struct ds__accept *next;
  ds_listener *listener;
  uint32_t timeout_ms;
  ds_client *client;
  ds_client **result;
} ds__accept;

static void on_closed(uv_handle_t *clock) {
  ds_listener *listener = clock->data;
  if (listener->closed)
    *listener->closed = true;
  ds__buffer_free(&listener->resume.bytes);
  free(listener->address);
  free(listener);
}

static void close_now(ds_listener *listener) {
  ds__acceptor_close(listener->acceptor);
  ds__listener_drop_silent(listener, true);
  for (ds__runtime *runtime; (runtime = listener->runtimes);) {
    listener->runtimes = runtime->next;
    ds__runtime_free(runtime);
  }
  uv_close((uv_handle_t *)&listener->clock, on_closed);
}

/* A runtime drops a request whose sender has hung up, so each resume is seen through. The first
 * ticks give those that dialled while the loop stood still the time to be accepted. */
static bool may_close(ds_listener *listener) {
  if (uv_now(listener->clock.loop) >= listener->close_by)
    return true;
  for (const ds__runtime *runtime = listener->runtimes; runtime; runtime = runtime->next)
    if (ds__runtime_is_busy(runtime))
      return false;
  return listener->options.leave_suspended ||
         (++listener->closing_ticks > 2 && !listener->greeting);
}

/* What an ended runtime wrote last may still be on its way to a session. */
static bool may_forget(const ds_listener *listener, const ds__runtime *runtime) {
  if (runtime->client)
    for (const ds_op *op = listener->loop->ops; op; op = op->next)
      if (op->owner == runtime->client)
        return false;
  return true;
}

/* Returns the time until the next sweep is due. */
static uint64_t sweep(ds_listener *listener) {
  uint64_t delay_ms = DS__LISTENER_TICK_MS;
  for (ds__runtime **link = &listener->runtimes, *runtime; (runtime = *link);) {
    ds__runtime_check(runtime);
    if (runtime->ended && !listener->closing && may_forget(listener, runtime)) {
      *link = runtime->next;
      if (runtime->handed_out && listener->options.on_gone)
        listener->options.on_gone(listener->options.user, &runtime->arrival);
      ds__runtime_free(runtime);
    } else {
      delay_ms = runtime->ended ? ENDING_TICK_MS : delay_ms;
      link = &runtime->next;
    }
  }
  return delay_ms;
}

static void divert_if_due(ds_listener *listener) {
  if (listener->divert_at == 0 || uv_now(listener->clock.loop) < listener->divert_at)
    return;
  listener->divert_at = 0;
  for (ds__runtime *runtime = listener->runtimes; runtime; runtime = runtime->next)
    ds__runtime_divert(runtime);
}

static void on_tick(uv_timer_t *clock) {
  ds_listener *listener = clock->data;
  ds__listener_drop_silent(listener, false);
  uint64_t delay_ms = sweep(listener);
  divert_if_due(listener);
  if (listener->closing && may_close(listener))
    close_now(listener);
  else if (listener->closing || listener->runtimes || listener->greeting)
    ds__listener_wake_in(listener, listener->closing ? CLOSING_TICK_MS : delay_ms);
}

void ds__listener_wake_in(ds_listener *listener, uint64_t delay_ms) {
  uv_timer_t *clock = &listener->clock;
  if (!uv_is_active((uv_handle_t *)clock) || uv_timer_get_due_in(clock) > delay_ms)
    uv_timer_start(clock, on_tick, delay_ms, 0);
}

void ds__listener_hand_out(ds_listener *listener) {
  for (ds__runtime *runtime = listener->runtimes; runtime && !listener->closing;
       runtime = runtime->next) {
    if (runtime->handed_out || runtime->ended)
      continue;
    if (!listener->options.on_arrived && !listener->accepts)
      return;
    runtime->handed_out = true;
    if (listener->options.on_arrived) {
      listener->options.on_arrived(listener->options.user, runtime->client, &runtime->arrival);
    } else {
      listener->accepts->client = runtime->client;
      ds__op_finish(&listener->accepts->op);
    }
  }
}

static void time_out_accept(ds_op *op) {
  const ds__accept *self = (ds__accept *)op;
  if (ds__op_postpone(op))
    return;
  ds__op_fail(op, DS_ERROR_TIMEOUT,
              "no runtime dialled %.500s within %" PRIu32
              " ms; it must be .NET 5 or later, and have that address in DOTNET_DiagnosticPorts",
              self->listener->address, self->timeout_ms);
}

static void halt_accept(ds_op *op) {
  ds__accept *self = (ds__accept *)op;
  ds__accept **link = &self->listener->accepts;
  while (*link != self)
    link = &(*link)->next;
  *link = self->next;
}

static void dispose_accept(ds_op *op) {
  const ds__accept *self = (ds__accept *)op;
  *self->result = self->client;
}

static const ds__op_class accept_class = {.size = sizeof(ds__accept),
                                          .timer = time_out_accept,
                                          .halt = halt_accept,
                                          .dispose = dispose_accept};

ds_status ds_listener_accept(ds_listener *listener, ds_client **client, const ds_call *call,
                             ds_error *error) {
  *client = NULL;
  if (listener->options.on_arrived)
    return ds__fail(error, DS_ERROR_STATE, "this listener gives its arrivals to `on_arrived`");
  ds_op *op;
  ds_status status = ds__op_new(listener->loop, &accept_class, call, &op, error);
  if (status != DS_OK)
    return status;
  ds__accept *self = (ds__accept *)op;
  op->owner = self->listener = listener;
  self->result = client;
  self->timeout_ms = op->call.timeout_ms            ? op->call.timeout_ms
                     : listener->options.timeout_ms ? listener->options.timeout_ms
                                                    : DS__DEFAULT_TIMEOUT_MS;
  ds__op_wake_in(op, self->timeout_ms);
  ds__accept **link = &listener->accepts;
  while (*link)
    link = &(*link)->next;
  *link = self;
  ds__listener_hand_out(listener);
  return ds__op_run(op, error);
}

static void time_out_run(ds_op *op) {
  if (!ds__op_postpone(op))
    ds__op_fail(op, DS_ERROR_TIMEOUT, "the time to listen is over");
}

static const ds__op_class run_class = {
    .size = sizeof(ds_op), .stop = ds__op_finish, .timer = time_out_run};

ds_status ds_listener_run(ds_listener *listener, const ds_call *call, ds_error *error) {
  ds_op *op;
  ds_status status = ds__op_new(listener->loop, &run_class, call, &op, error);
  if (status != DS_OK)
    return status;
  op->owner = listener;
  if (op->call.timeout_ms != 0)
    ds__op_wake_in(op, op->call.timeout_ms);
  return ds__op_run(op, error);
}

const char *ds_listener_address(const ds_listener *listener) {
  return listener->address;
}

ds_loop *ds_listener_loop(const ds_listener *listener) {
  return listener->loop;
}

ds_status ds_listener_open(const char *address, const ds_listener_options *options,
                           ds_listener **listener, ds_error *error) {
  *listener = NULL;
  ds_listener_options settings;
  if (ds__options_read(&settings, sizeof settings, options, error) != DS_OK)
    return DS_ERROR_ARGUMENT;
  ds_listener *made = calloc(1, sizeof *made);
  ds_loop *loop = settings.loop;
  ds_status status = !made ? ds__no_memory(error) : loop ? DS_OK : ds_loop_new(&loop, error);
  if (status != DS_OK) {
    free(made);
    return status;
  }
  made->loop = ds__loop_ref(loop);
  made->options = settings;
  uv_timer_init(loop->uv, &made->clock);
  made->clock.data = made;
  ds__ipc_begin(&made->resume, DS__IPC_RESUME);
  status = ds__ipc_end(&made->resume, error);
  if (status == DS_OK)
    status = ds__listen(loop->uv, address, settings.mode, ds__listener_greet, made, &made->acceptor,
                        &made->address, error);
  if (status == DS_OK)
    *listener = made;
  else
    ds_listener_free(made);
  return status;
}

static void say_farewell(ds_listener *listener) {
  for (ds__runtime *runtime = listener->runtimes; runtime; runtime = runtime->next)
    if (runtime->client && !runtime->handed_out)
      ds_client_free(runtime->client);
    else if (runtime->client)
      ds__runtime_let_go(runtime);
  uint64_t now = ds__loop_now(listener->loop);
  listener->divert_at = now + DIVERT_MS;
  listener->close_by = now + CLOSING_MS;
  if (listener->options.leave_suspended && may_close(listener)) {
    ds__acceptor_close(listener->acceptor);
    listener->acceptor = NULL;
  }
  ds__listener_wake_in(listener, CLOSING_TICK_MS);
}

/* What is left of the work holds no reference to the loop, whose own end sees it through. */
void ds_listener_free(ds_listener *listener) {
  if (!listener)
    return;
  ds_loop *loop = listener->loop;
  bool owns_loop = !listener->options.loop;
  bool closed = false;
  bool waits = ds__loop_may_block(loop) && listener->acceptor;
  listener->closing = true;
  listener->closed = waits ? &closed : NULL;
  ds__loop_cancel_owned(loop, listener);
  if (listener->acceptor)
    say_farewell(listener);
  else
    close_now(listener);
  if (owns_loop)
    ds_loop_free(loop);
  if (waits)
    ds__loop_turn_until(loop, &closed);
  ds__loop_unref(loop);
}
