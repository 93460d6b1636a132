/* An operation that sends requests to a client's runtime, one after another, each on a connection
 * of its own. It is written as steps: each sends a request and names the step that takes the reply.
 */
#ifndef DS_CLIENT_TASK_H
#define DS_CLIENT_TASK_H

#include "lib/client/client.h"
#include "protocol/ipc/requests.h"

typedef void (*ds__step)(ds__task *task, const ds__ipc_reply *reply);

typedef enum ds__exchange_state {
  DS__IDLE,
  DS__QUEUED,
  DS__SENDING,
  DS__AWAITING
} ds__exchange_state;

struct ds__task {
  ds_op op;
  ds_client *client;
  const char *purpose; /* For messages: "write a dump". */
  uint32_t timeout_ms;
  unsigned start_probes;
  bool awaits_start;      /* The timer is set for the next of those, not for the timeout. */
  unsigned runtime_major; /* After a probe: 0 if it did not say, DS__BEFORE_6, or the version. */

  ds__ipc_request request;
  ds__exchange_state state;
  ds__task *next_queued;
  ds__conn *conn; /* A step may take it over, leaving NULL. */
  ds__buffer received;
  ds__step step;
  ds__step after_probe;

  /* If set, these hear that the request has gone out, and that it failed in place of finishing. */
  void (*on_sent)(ds__task *task);
  void (*on_failure)(ds__task *task, const ds_error *failure);
};

enum {
  DS__BEFORE_6 = 5,
  DS__DEFAULT_TIMEOUT_MS = 30 * 1000
};

/* The hooks of a plain task, which a larger one calls from its own. */
void ds__task_time_out(ds_op *op);
void ds__task_halt(ds_op *op);
void ds__task_dispose(ds_op *op);

/* Like ds__op_new(), and starts the deadline. */
ds_status ds__task_new(ds_client *client, const ds__op_class *type, const char *purpose,
                       uint32_t default_timeout_ms, const ds_call *call, ds__task **task,
                       ds_error *error);

/* Ends `task->request` and sends it. `step` gets the reply, a refusal too. */
void ds__task_send(ds__task *task, ds__step step);

/* The same from a step, ahead of the requests that are queued. */
void ds__task_send_first(ds__task *task, ds__step step);

/* Drops the request under way, if any. Once it is sent the runtime still carries it out, unless the
 * connection is one that the runtime dialled. */
void ds__task_abandon(ds__task *task);

/* Has `task->request`, sent or not, carried out if that can be done with nobody to wait for it. */
void ds__task_leave(ds__task *task);

/* Asks something harmless, to learn that the runtime answers, its version and its pid. */
void ds__task_probe(ds__task *task, ds__step step);

/* Asks something harmless that only a suspended runtime refuses with DS__HR_NOT_YET_AVAILABLE. */
void ds__task_probe_suspension(ds__task *task, ds__step step);

/* Goes on to `step` once the runtime has started, which takes it a moment after a resume. Fails the
 * task with DS_ERROR_STATE if it stays suspended. The timer must lead to ds__task_time_out(). */
void ds__task_await_start(ds__task *task, ds__step step);

bool ds__reply_is(const ds__ipc_reply *reply, uint32_t hresult);

/* A last step: finishes with success or with the refusal. */
void ds__task_conclude(ds__task *task, const ds__ipc_reply *reply);

/* Finishes with DS_ERROR_OLD_RUNTIME, as `command` is needed. */
void ds__task_fail_old(ds__task *task, ds__ipc_command command);

/* Describes the timeout by the step that the task is in. */
void ds__task_describe_timeout(const ds__task *task, ds_error *error);

#endif
