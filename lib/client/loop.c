#include "lib/client/loop.h"

#include "lib/os/file.h"

#include <dsclient/uv.h>

#include <errno.h>
#include <stdlib.h>

enum {
  STANDSTILL_MS = 5,
  LONGEST_GRACE_MS = 1000,
  MAX_GRACES = 8
};

static bool is_private(const ds_loop *loop) {
  return loop->uv == &loop->own;
}

/* An operation stays in the list until its completion, so its hooks may finish any of them. */
static void for_each_op(ds_loop *loop, const void *owner, void (*action)(ds_op *op)) {
  for (ds_op *op = loop->ops; op; op = op->next)
    if (!owner || op->owner == owner)
      action(op);
}

static void on_interrupt(uv_async_t *request) {
  ds_loop *loop = request->data;
  for_each_op(loop, NULL, request == &loop->stop_request ? ds_op_stop : ds_op_cancel);
}

static void on_handle_closed(uv_handle_t *handle) {
  ds_loop *loop = handle->data;
  if (--loop->open_handles == 0 && !is_private(loop))
    free(loop);
}

static void keep_handle(ds_loop *loop, void *handle) {
  ((uv_handle_t *)handle)->data = loop;
  uv_unref(handle);
  loop->open_handles++;
}

static void destroy(ds_loop *loop) {
  void *handles[] = {&loop->run_limit, &loop->stop_request, &loop->cancel_request};
  for (unsigned i = 0; i < DS__COUNT(handles) && i < loop->open_handles; i++)
    uv_close(handles[i], on_handle_closed);
  if (is_private(loop)) {
    uv_run(loop->uv, UV_RUN_DEFAULT);
    uv_loop_close(loop->uv);
    free(loop);
  }
}

static ds_status create(uv_loop_t *uv, ds_loop **made, ds_error *error) {
  *made = NULL;
  ds_loop *loop = calloc(1, sizeof *loop);
  int result = !loop ? UV_ENOMEM : uv ? 0 : uv_loop_init(&loop->own);
  if (result != 0) {
    free(loop);
    return ds__os_fail(error, result, "make", "an event loop");
  }
  loop->uv = uv ? uv : &loop->own;
  loop->references = 1;
  uv_timer_init(loop->uv, &loop->run_limit);
  keep_handle(loop, &loop->run_limit);
  uv_async_t *requests[] = {&loop->stop_request, &loop->cancel_request};
  for (size_t i = 0; i < DS__COUNT(requests); i++) {
    result = uv_async_init(loop->uv, requests[i], on_interrupt);
    if (result != 0) {
      destroy(loop);
      return ds__os_fail(error, result, "make", "an event loop");
    }
    keep_handle(loop, requests[i]);
  }
  *made = loop;
  return DS_OK;
}

ds_status ds_loop_new(ds_loop **loop, ds_error *error) {
  return create(NULL, loop, error);
}

ds_status ds_loop_from_uv(struct uv_loop_s *uv_loop, ds_loop **loop, ds_error *error) {
  *loop = NULL;
  return uv_loop ? create(uv_loop, loop, error)
                 : ds__fail(error, DS_ERROR_ARGUMENT, "the libuv loop is NULL");
}

ds_loop *ds__loop_ref(ds_loop *loop) {
  loop->references++;
  return loop;
}

void ds__loop_unref(ds_loop *loop) {
  if (--loop->references == 0)
    destroy(loop);
}

uint64_t ds__loop_now(ds_loop *loop) {
  uv_update_time(loop->uv);
  return uv_now(loop->uv);
}

/* Turns a private loop until `*done` or until no operation is left. */
static void turn(ds_loop *loop, const bool *done) {
  loop->turning = true;
  while (loop->ops && (!*done || loop->released))
    uv_run(loop->uv, UV_RUN_ONCE);
  loop->turning = false;
}

static ds_status check_may_block(const ds_loop *loop, ds_error *error) {
  if (!is_private(loop))
    return ds__fail(error, DS_ERROR_STATE,
                    "a blocking call cannot run on the caller's libuv loop; give it a `done`");
  if (loop->turning)
    return ds__fail(error, DS_ERROR_STATE,
                    "a blocking call cannot be made from a callback; give it a `done`");
  return DS_OK;
}

bool ds__loop_may_block(const ds_loop *loop) {
  return check_may_block(loop, NULL) == DS_OK;
}

void ds__loop_turn_until(ds_loop *loop, const bool *done) {
  loop->turning = true;
  while (!*done)
    uv_run(loop->uv, UV_RUN_ONCE);
  loop->turning = false;
}

static void on_run_limit(uv_timer_t *timer) {
  *(bool *)timer->data = true;
  /* Older libuv runs timers before it waits, and would then wait on. */
  uv_stop(timer->loop);
}

ds_status ds_loop_run(ds_loop *loop, uint32_t timeout_ms, ds_error *error) {
  if (check_may_block(loop, error) != DS_OK)
    return DS_ERROR_STATE;
  bool expired = false;
  ds__loop_ref(loop);
  loop->run_limit.data = &expired;
  uv_update_time(loop->uv);
  if (timeout_ms != 0)
    uv_timer_start(&loop->run_limit, on_run_limit, timeout_ms, 0);
  turn(loop, &expired);
  uv_timer_stop(&loop->run_limit);
  loop->run_limit.data = loop;
  bool unfinished = loop->ops != NULL;
  ds__loop_unref(loop);
  return unfinished ? ds__fail(error, DS_ERROR_TIMEOUT, "operations are still running") : DS_OK;
}

void ds_loop_interrupt(ds_loop *loop, ds_flow how) {
  int saved_errno = errno; /* For a signal handler: libuv does not keep it. */
  if (how != DS_CONTINUE)
    uv_async_send(how == DS_STOP ? &loop->stop_request : &loop->cancel_request);
  errno = saved_errno;
}

void ds__loop_cancel_owned(ds_loop *loop, const void *owner) {
  for_each_op(loop, owner, ds_op_cancel);
}

void ds_loop_free(ds_loop *loop) {
  if (!loop)
    return;
  loop->released = true;
  for_each_op(loop, NULL, ds_op_cancel);
  if (is_private(loop) && !loop->turning)
    turn(loop, &(bool){false});
  ds__loop_unref(loop);
}

ds_status ds__op_new(ds_loop *loop, const ds__op_class *type, const ds_call *call, ds_op **op,
                     ds_error *error) {
  ds_call settings;
  *op = NULL;
  if (ds__options_read(&settings, sizeof settings, call, error) != DS_OK)
    return DS_ERROR_ARGUMENT;
  if (settings.op)
    *settings.op = NULL;
  if (loop->released)
    return ds__fail(error, DS_ERROR_STATE, "the loop has been freed");
  if (!settings.done && check_may_block(loop, error) != DS_OK)
    return DS_ERROR_STATE;
  ds_op *made = calloc(1, type->size);
  if (!made)
    return ds__no_memory(error);

  made->type = type;
  made->loop = ds__loop_ref(loop);
  made->call = settings;
  made->next = loop->ops;
  if (loop->ops)
    loop->ops->previous = made;
  loop->ops = made;
  uv_timer_init(loop->uv, &made->timer);
  made->timer.data = made;
  *op = made;
  return DS_OK;
}

typedef struct blocking_wait {
  bool done;
  ds_status status;
  ds_error *error;
} blocking_wait;

static void on_blocking_done(void *user, const ds_error *outcome) {
  blocking_wait *wait = user;
  wait->done = true;
  wait->status = ds__error_copy(wait->error, outcome);
}

ds_status ds__op_run(ds_op *op, ds_error *error) {
  if (op->call.op)
    *op->call.op = op;
  if (op->call.done)
    return DS_OK;
  blocking_wait wait = {.error = error};
  op->call.done = on_blocking_done;
  op->call.user = &wait;
  ds_loop *loop = ds__loop_ref(op->loop);
  turn(loop, &wait.done);
  ds__loop_unref(loop);
  return wait.status; /* NOLINT(clang-analyzer-core.StackAddressEscape): `op` is gone by now. */
}

static void on_timer(uv_timer_t *timer) {
  ds_op *op = timer->data;
  op->late_ms = ds__loop_now(op->loop) - op->wake_at;
  op->type->timer(op);
}

void ds__op_wake_in(ds_op *op, uint64_t delay_ms) {
  if (op->finished)
    return;
  uint64_t wake_at = ds__loop_now(op->loop) + delay_ms;
  /* Or asking on every turn of the loop would put it off for ever. */
  if (delay_ms == 0 && uv_is_active((uv_handle_t *)&op->timer) && op->wake_at <= wake_at)
    return;
  op->wake_at = wake_at;
  /* libuv before 1.45 never leaves its timers while one keeps asking for no delay. */
  uv_timer_start(&op->timer, on_timer, delay_ms != 0 ? delay_ms : 1, 0);
}

uint64_t ds__op_grace(ds_op *op) {
  if (op->late_ms < STANDSTILL_MS || op->graces == MAX_GRACES)
    return 0;
  op->graces++;
  return op->late_ms < LONGEST_GRACE_MS ? op->late_ms : LONGEST_GRACE_MS;
}

bool ds__op_postpone(ds_op *op) {
  uint64_t grace_ms = ds__op_grace(op);
  if (grace_ms != 0)
    ds__op_wake_in(op, grace_ms);
  return grace_ms != 0;
}

static void complete(uv_handle_t *timer) {
  ds_op *op = timer->data;
  ds_loop *loop = op->loop;
  *(op->previous ? &op->previous->next : &loop->ops) = op->next;
  if (op->next)
    op->next->previous = op->previous;
  if (op->type->dispose)
    op->type->dispose(op);
  if (op->call.op)
    *op->call.op = NULL;
  op->call.done(op->call.user, &op->outcome);
  free(op);
  ds__loop_unref(loop);
}

void ds__op_finish(ds_op *op) {
  if (op->finished)
    return;
  op->finished = true;
  if (op->type->halt)
    op->type->halt(op);
  uv_close((uv_handle_t *)&op->timer, complete);
}

void ds_op_stop(ds_op *op) {
  if (op && !op->finished && op->type->stop)
    op->type->stop(op);
  else
    ds_op_cancel(op);
}

void ds_op_cancel(ds_op *op) {
  if (op && !op->finished && op->type->cancel)
    op->type->cancel(op);
  else if (op)
    ds__op_fail(op, DS_ERROR_CANCELLED, "cancelled");
}

void ds_op_pause(ds_op *op, bool paused) {
  if (op && !op->finished && op->type->pause)
    op->type->pause(op, paused);
}
