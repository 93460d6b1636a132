/* Blocking and asynchronous calls.
 *
 * Every operation that waits for a target takes a `call` parameter, and one engine serves both ways
 * of using it:
 *
 *   blocking      `call` is NULL, or has no `done`. The function returns the outcome.
 *   asynchronous  `call` has a `done`. If the function returns DS_OK, `done` runs exactly once,
 *                 later, from the loop; otherwise it never runs. Out-pointers must stay valid until
 *                 then, and are filled by then.
 *
 * Any operation may end in DS_ERROR_TIMEOUT or DS_ERROR_CANCELLED. A blocking call gives
 * DS_ERROR_STATE on a loop that belongs to the caller (see uv.h), or from inside a callback. All
 * other calls, the free functions among them, may be made from callbacks. */
#ifndef DSCLIENT_LOOP_H
#define DSCLIENT_LOOP_H

#include "base.h"

DS_BEGIN_DECLS

/* What operations run on. Each client has its own unless it is given one to share. A loop and all
 * that is on it belong to one thread at a time; only ds_loop_interrupt() is exempt. */
typedef struct ds_loop ds_loop;

/* An asynchronous operation under way. The library owns it, and frees it when its `done` returns.
 */
typedef struct ds_op ds_op;

/* `outcome` is never NULL; its status is DS_OK on success. */
typedef void (*ds_done_cb)(void *user, const ds_error *outcome);

typedef struct ds_call {
  uint32_t size;
  uint32_t timeout_ms; /* 0 for the client's. */
  ds_done_cb done;
  void *user;
  ds_op *
      *op; /* If not NULL, receives the operation, and is set to NULL just before it completes. */
} ds_call;

/* Makes a loop that blocking calls and ds_loop_run() turn. Free `*loop` with ds_loop_free().
 * Errors: DS_ERROR_IO when out of descriptors. */
DS_API ds_status ds_loop_new(ds_loop **loop, ds_error *error);

/* Turns the loop until no operation is left, or for at most `timeout_ms` unless that is 0.
 * Errors: DS_ERROR_TIMEOUT, which leaves the operations running; DS_ERROR_STATE. */
DS_API ds_status ds_loop_run(ds_loop *loop, uint32_t timeout_ms, ds_error *error);

/* Stops (DS_STOP) or cancels (DS_ABORT) every operation that is on the loop when it next turns.
 * Safe from any thread and from a signal handler, until ds_loop_free(). Cannot fail. */
DS_API void ds_loop_interrupt(ds_loop *loop, ds_flow how);

/* Cancels the loop's operations and lets go of it. Objects made on it still need freeing, in any
 * order. On a loop from ds_loop_new(), the operations complete before this returns, or if it is
 * called from a callback, before the call that turns the loop does. */
DS_API void ds_loop_free(ds_loop *loop);

/* Ends an operation cleanly: a session gets its rundown and succeeds. One that has nothing to
 * deliver yet is cancelled. Like the next two, it cannot fail, accepts NULL and may be repeated. */
DS_API void ds_op_stop(ds_op *op);

/* Ends an operation with DS_ERROR_CANCELLED, as soon as that is safe for the target. */
DS_API void ds_op_cancel(ds_op *op);

/* Holds back or releases an operation's data. Meanwhile the runtime buffers events, then drops
 * them, and cannot exit if it has a rundown to write. Stopping releases the data for good. */
DS_API void ds_op_pause(ds_op *op, bool paused);

DS_END_DECLS

#endif
