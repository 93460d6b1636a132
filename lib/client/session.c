/* An EventPipe session as an operation: its start, its hooks and its verdict. */
#include "lib/client/session_state.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
  /* How long past its timeout or its cancelling a request to start is still waited for. */
  OVERTIME_MS = 2000
};

/* Once the request is out we stay for the answer: hanging up crashes .NET Core 3.1. The
 * probe has shown that it will not be long. */
static bool is_committed(const ds__session *self) {
  return self->started ||
         (self->task.state > DS__QUEUED && self->task.request.command != DS__IPC_INFO2);
}

static void begin_overtime(ds__session *self) {
  self->in_overtime = true;
  ds__op_wake_in(&self->task.op, OVERTIME_MS);
}

static void on_timer(ds_op *op) {
  ds__session *self = (ds__session *)op;
  if (self->started) {
    ds__session_wake(self);
  } else if (is_committed(self) && !self->in_overtime) {
    begin_overtime(self);
  } else {
    ds__task_time_out(op);
  }
}

static void request_session(ds__session *self);

static void on_started(ds__task *task, const ds__ipc_reply *reply) {
  ds__session *self = (ds__session *)task;
  ds__cursor payload = reply->payload;
  self->id = ds__take_u64(&payload);
  if (ds__reply_is(reply, DS__HR_UNKNOWN_COMMAND) && self->rundown_may_grow && !self->aborting) {
    self->rundown_may_grow = false;
    self->tracing.rundown_keywords = DS__USUAL_RUNDOWN;
    request_session(self);
    return;
  }
  if (reply->refused || payload.failed) {
    if (!reply->refused)
      ds__error_set(&task->op.outcome, DS_ERROR_PROTOCOL, "the answer has no session id");
    ds__task_conclude(task, reply);
    return;
  }
  ds__session_begin(self, reply->rest);
}

static void request_session(ds__session *self) {
  ds__ipc_command version = ds__ipc_collect_version(&self->tracing);
  self->task.purpose = version == DS__IPC_COLLECT6   ? "trace without losing events"
                       : version == DS__IPC_COLLECT5 ? "filter events by id"
                       : version == DS__IPC_COLLECT4 ? "trace with a choice of rundown keywords"
                       : version == DS__IPC_COLLECT3 ? "trace without stacks"
                                                     : "start a session";
  ds__ipc_collect(&self->task.request, version, &self->tracing);
  ds__task_send(&self->task, on_started);
}

static void on_probed(ds__task *task, const ds__ipc_reply *reply) {
  (void)reply;
  request_session((ds__session *)task);
}

static void cancel(ds_op *op) {
  ds__session *self = (ds__session *)op;
  ds__session_cancel(self);
  if (!is_committed(self))
    ds__op_finish(op);
  else if (self->started)
    ds__session_advance(self);
  else if (!self->in_overtime && self->task.runtime_major > DS__BEFORE_6)
    begin_overtime(self);
}

static void stop(ds_op *op) {
  ds__session *self = (ds__session *)op;
  self->stop_wanted = true;
  if (is_committed(self))
    ds__session_advance(self);
  else
    cancel(op);
}

/* In this order, the stream's descriptor is free for the stop. */
static void halt(ds_op *op) {
  ds__session_close_stream((ds__session *)op);
  ds__session_leave_stop((ds__session *)op);
  ds__task_halt(op);
}

static void judge(ds__session *self, ds_error *outcome) {
  ds_status status = self->started ? ds__sink_end(&self->sink, outcome) : DS_OK;
  if (self->aborting && status != DS_ERROR_IO)
    *outcome = self->failure;
  else if (status == DS_ERROR_TRUNCATED && self->sink.bytes == 0)
    ds__error_set(
        outcome, status,
        "the session ended before %s sent anything; if it is suspended at start-up, resume it",
        ds__client_describe(self->task.client).text);
  else if (status == DS_ERROR_TRUNCATED)
    ds__error_set(outcome, status,
                  "the trace is cut short after %" PRIu64
                  " bytes, as %s crashed or was killed; the "
                  "events before that are whole",
                  self->sink.bytes, ds__client_describe(self->task.client).text);
}

static void dispose(ds_op *op) {
  ds__session *self = (ds__session *)op;
  judge(self, &op->outcome);
  ds_session_stats stats = ds__session_stats(self);
  ds__result_write(self->result, &stats, sizeof stats);
  ds__sink_free(&self->sink);
  ds_providers_free(self->providers);
  free(self->buffer);
  ds__task_dispose(op);
}

static const ds__op_class session_class = {
    sizeof(ds__session), stop, cancel, ds__session_pause, on_timer, halt, dispose};

static ds_status prepare(ds__session *self, const ds_session_options *options, ds_error *error) {
  ds_status status = ds__session_providers(options, &self->providers, error);
  if (status != DS_OK)
    return status;
  self->tracing = ds__session_tracing(options, self->providers, &self->rundown_may_grow);
  self->duration_ms = ds__earliest(options->duration_ms, DS__NEVER / 2);
  self->on_progress = options->on_progress;
  self->resume_wanted = options->resume;
  self->may_be_suspended = !options->resume;
  self->buffer = malloc(self->buffer_size = DS__FIRST_READ_SIZE);
  return self->buffer ? ds__sink_open(&self->sink, options, error) : ds__no_memory(error);
}

ds_status ds_trace(ds_client *client, const ds_session_options *options, ds_session_stats *stats,
                   const ds_call *call, ds_error *error) {
  ds_session_options settings;
  ds__result_write(stats, &(ds_session_stats){0}, sizeof *stats);
  if (ds__options_read(&settings, sizeof settings, options, error) != DS_OK)
    return DS_ERROR_ARGUMENT;
  if (stats && stats->size == 0)
    return ds__fail(error, DS_ERROR_ARGUMENT, "set the `size` of the stats to sizeof the struct");
  if (!settings.path && !settings.on_bytes && !settings.on_event)
    return ds__fail(error, DS_ERROR_ARGUMENT, "a session needs a path, on_bytes or on_event");
  if ((unsigned)settings.rundown > DS_RUNDOWN_OFF ||
      (settings.rundown == DS_RUNDOWN_OFF && settings.rundown_keywords != 0))
    return ds__fail(error, DS_ERROR_ARGUMENT,
                    "rundown is neither on nor off, or is off with keywords");
  ds__task *task;
  ds_status status = ds__task_new(client, &session_class, "start a session", DS__DEFAULT_TIMEOUT_MS,
                                  call, &task, error);
  if (status != DS_OK)
    return status;
  ds__session *self = (ds__session *)task;
  self->result = stats;
  if (prepare(self, &settings, &task->op.outcome) == DS_OK)
    ds__task_probe(task, on_probed);
  else
    ds__op_finish(&task->op);
  return ds__op_run(&task->op, error);
}
