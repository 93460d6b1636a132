/* What a session asks of its runtime once it has begun. Three facts shape it:
 *
 * - Session ids are reused at once, so StopTracing is sent at most once and never after the end.
 * - A session whose reader has gone lives on until its next event, so it is stopped even then.
 * - A suspended runtime sends nothing, and a stop makes it crash at the resume. So no stop goes out
 *   before the stream has begun; the runtime ends a session whose first write fails. */
#include "lib/client/session_state.h"

enum {
  STOP_TIMEOUTS = 20,
  /* A target that takes longer to answer may have stood still, and is given time to catch up. */
  PROMPT_MS = 500,
  CATCH_UP_MS = 1000,
  RETRY_MS = 100
};

/* Any answer will do: OK proves nothing for a stop, and a runtime too old to resume is running. */
static void on_answered(ds__task *task, const ds__ipc_reply *reply) {
  (void)reply;
  ds__session_advance((ds__session *)task);
}

static void on_sent(ds__task *task) {
  ds__session *self = (ds__session *)task;
  self->stop_sent |= task->request.command == DS__IPC_STOP_TRACING;
  self->stop_failure.status = DS_OK;
  ds__session_advance(self);
}

static bool is_our_own_lack(const ds_error *failure) {
  return failure->status == DS_ERROR_MEMORY || failure->os_error == UV_EMFILE ||
         failure->os_error == UV_ENFILE;
}

/* If the target is on its way out, the stream will still end properly. */
static void on_request_failed(ds__task *task, const ds_error *failure) {
  ds__session *self = (ds__session *)task;
  bool was_stopping = self->stop_queued || task->request.command == DS__IPC_INFO2;
  self->stop_failure = *failure;
  self->stop_wanted = true;
  self->stop_queued = was_stopping && (self->stop_sent || !is_our_own_lack(failure));
  if (self->stop_queued || !self->streaming)
    ds__session_hurry(self, 4 * DS__FAREWELL_MS);
  else if (was_stopping)
    self->tick_at = self->stop_not_before = ds__session_now(self) + RETRY_MS;
  ds__session_advance(self);
}

static bool may_stop_now(ds__session *self) {
  uint64_t time = ds__session_now(self);
  return time >= self->stop_not_before &&
         (!self->may_stop || self->may_stop(self->sink.user, time - self->start_time));
}

static void prepare_stop(ds__session *self) {
  self->stop_queued = true;
  ds__ipc_stop_tracing(&self->task.request, self->id);
}

/* A guard speaks for the present, but a frozen target would carry the stop out whenever it wakes,
 * along with all that has fallen due. So a guarded stop goes straight after a prompt answer. */
static void on_probed(ds__task *task, const ds__ipc_reply *reply) {
  (void)reply;
  ds__session *self = (ds__session *)task;
  uint64_t time = ds__session_now(self);
  if (time - self->probed_at > PROMPT_MS)
    self->stop_not_before = time + CATCH_UP_MS;
  if (!self->ended && may_stop_now(self)) {
    prepare_stop(self);
    ds__task_send_first(task, on_answered);
  }
  ds__session_advance(self);
}

static void send_next_request(ds__session *self) {
  ds__task *task = &self->task;
  bool stop_due = (self->stop_wanted || self->aborting) && self->streaming && !self->stop_queued &&
                  may_stop_now(self);
  if (self->resume_wanted) {
    self->resume_wanted = false;
    ds__ipc_begin(&task->request, DS__IPC_RESUME);
    ds__task_send(task, on_answered);
  } else if (stop_due && self->may_stop) {
    self->probed_at = ds__session_now(self);
    ds__ipc_begin(&task->request, DS__IPC_INFO2);
    ds__task_send(task, on_probed);
  } else if (stop_due) {
    prepare_stop(self);
    ds__task_send(task, on_answered);
  }
}

void ds__session_drive_requests(ds__session *self) {
  ds__task *task = &self->task;
  task->on_sent = on_sent;
  task->on_failure = on_request_failed;
  if ((self->stop_wanted || self->aborting) && self->deadline == DS__NEVER) {
    task->purpose = "stop the session";
    self->deadline = ds__session_now(self) + task->timeout_ms;
    self->last_deadline = self->deadline + (uint64_t)task->timeout_ms * (STOP_TIMEOUTS - 1);
  }
  if (self->ended && task->state == DS__QUEUED)
    ds__task_abandon(task);
  /* Twice, as a resume may fail at once. */
  for (int i = 0; i < 2 && !self->ended && task->state == DS__IDLE; i++)
    send_next_request(self);
}

static void on_suspension_known(ds__task *task, const ds__ipc_reply *reply) {
  ds__session *self = (ds__session *)task;
  if (ds__reply_is(reply, DS__HR_NOT_YET_AVAILABLE) && !self->streaming)
    ds__session_close_stream(self);
  ds__session_advance(self);
}

void ds__session_check_suspension(ds__session *self) {
  if (self->stop_wanted && !self->streaming && self->may_be_suspended) {
    self->may_be_suspended = false;
    ds__task_probe_suspension(&self->task, on_suspension_known);
  }
}

void ds__session_leave_stop(ds__session *self) {
  ds__task *task = &self->task;
  bool is_out = task->state > DS__QUEUED && task->request.command == DS__IPC_STOP_TRACING;
  if (!self->streaming || self->ended || (!is_out && (self->stop_sent || self->may_stop)))
    return;
  if (!is_out) {
    ds__task_abandon(task);
    prepare_stop(self);
  }
  ds__task_leave(task);
}

void ds__session_guard_stop(ds_op *op, ds__stop_guard may_stop) {
  ((ds__session *)op)->may_stop = may_stop;
}
