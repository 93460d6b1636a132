/* The engine: loops, and the life of an operation.
 *
 * An operation is a struct that starts with a ds_op. Its public function makes it with
 * ds__op_new(), begins the work, and returns ds__op_run(). It ends through ds__op_finish(), at any
 * time; the caller hears of that on a later turn of the loop, so nothing is freed under a caller.
 */
#ifndef DS_CLIENT_LOOP_H
#define DS_CLIENT_LOOP_H

#include "protocol/base/error.h"

#include <dsclient/loop.h>

#include <uv.h>

struct ds_loop {
  uv_loop_t *uv;
  uv_async_t stop_request;
  uv_async_t cancel_request;
  uv_timer_t run_limit;
  unsigned open_handles;
  size_t references;
  ds_op *ops;
  bool turning;
  bool released; /* By ds_loop_free(). */
  uv_loop_t own;
};

/* Every hook may be NULL, and none runs after ds__op_finish() but `halt` and `dispose`. */
typedef struct ds__op_class {
  size_t size;
  void (*stop)(ds_op *op);   /* The default is to cancel. */
  void (*cancel)(ds_op *op); /* The default is to finish with DS_ERROR_CANCELLED. */
  void (*pause)(ds_op *op, bool paused);
  void (*timer)(ds_op *op);
  void (*halt)(ds_op *op); /* At the finish: make sure that nothing calls back. Free nothing. */
  void (*dispose)(
      ds_op *op); /* Just before `done`: write results and free. May change `outcome`. */
} ds__op_class;

struct ds_op {
  const ds__op_class *type;
  ds_loop *loop;
  const void *owner; /* For ds__loop_cancel_owned(). */
  ds_op *previous;
  ds_op *next;
  ds_call call;
  uv_timer_t timer;
  uint64_t wake_at;
  uint64_t late_ms; /* When the timer last ran. */
  unsigned graces;
  bool finished;
  ds_error outcome;
};

ds_loop *ds__loop_ref(ds_loop *loop);
void ds__loop_unref(ds_loop *loop);

/* Cancels the operations that have this owner. */
void ds__loop_cancel_owned(ds_loop *loop, const void *owner);

/* Whether a blocking call could be made now. */
bool ds__loop_may_block(const ds_loop *loop);

/* Turns such a loop for the sake of handles that are no operation's. */
void ds__loop_turn_until(ds_loop *loop, const bool *done);

/* Milliseconds on a steady clock, read afresh. */
uint64_t ds__loop_now(ds_loop *loop);

/* Makes a zeroed operation of `type->size` bytes. From here on it must be finished and run. */
ds_status ds__op_new(ds_loop *loop, const ds__op_class *type, const ds_call *call, ds_op **op,
                     ds_error *error);

/* Waits for a blocking operation and returns its outcome, or hands an asynchronous one over. */
ds_status ds__op_run(ds_op *op, ds_error *error);

/* Has the `timer` hook run once after `delay_ms`, in place of any earlier request. */
void ds__op_wake_in(ds_op *op, uint64_t delay_ms);

/* For a `timer` hook that is about to give up. If it runs late the loop has stood still, and what
 * it waits for may be there unread: then this gives the time to wait on, a few times, and else 0.
 */
uint64_t ds__op_grace(ds_op *op);

/* Has the hook run again after that grace. False if there is none. */
bool ds__op_postpone(ds_op *op);

/* Ends the operation with `op->outcome` as it stands. Repeats do nothing. */
void ds__op_finish(ds_op *op);

#define ds__op_fail(op, status, ...)                                                               \
  ((op)->finished ? (void)0                                                                        \
                  : (ds__error_set(&(op)->outcome, status, __VA_ARGS__), ds__op_finish(op)))

#endif
