/* An EventPipe session, from its request to the end of its stream. Four facts shape it:
 *
 * - The runtime answers StopTracing only after writing the rest of the stream, so reading goes on
 *   while stopping, whatever the consumer wants.
 * - Session ids are reused at once, so StopTracing is sent at most once and never after the end.
 * - A session whose reader has gone lives on until its next event, so it is stopped even then.
 * - A suspended runtime sends nothing, and a stop makes it crash at the resume. So no stop goes out
 *   before the stream has begun.
 *
 * Callbacks only note what has happened and call advance(), which decides what to do next. */
#include "lib/client/session.h"

#include "lib/client/sink.h"
#include "lib/client/task.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
  FIRST_READ_SIZE = 16 * 1024,
  LARGEST_READ_SIZE = 256 * 1024,
  PROGRESS_MS = 250,
  LIVENESS_MS = 1000,
  /* The runtime writes in bursts 100 ms apart, so this much silence means that one is over. */
  QUIET_MS = 20,
  /* How long a cancelled session waits for the runtime to confirm. */
  FAREWELL_MS = 500,
  /* How long past its timeout a request to start is still waited for. */
  OVERTIME_MS = 2000,
  STOP_TIMEOUTS = 20
};

#define NEVER UINT64_MAX

typedef struct session {
  ds__task task;
  ds__sink sink;
  ds_providers *providers;
  ds__ipc_tracing tracing;
  bool rundown_may_grow; /* The keywords are the profiles' choice, not the caller's. */
  uint64_t duration_ms;
  ds_progress_cb on_progress;
  ds_session_stats *result;
  ds__stop_guard may_stop;

  uint64_t id;
  ds__conn *stream;
  uint8_t *buffer;
  size_t buffer_size;
  bool in_overtime;
  bool started;
  bool streaming; /* The runtime has sent something. */
  bool ended;     /* The runtime has closed the stream. */
  bool reading;
  bool paused;
  bool resume_wanted;
  bool may_be_suspended; /* We neither resume it nor have asked. */
  bool stop_wanted;
  bool stop_queued;
  bool stop_sent;
  bool aborting;
  bool busy;             /* In advance() or in a consumer's callback. */
  ds_error failure;      /* Why it is aborting. */
  ds_error stop_failure; /* Matters only if the stream does not end by itself. */

  uint64_t start_time;
  uint64_t stop_at;
  uint64_t tick_at;
  uint64_t flush_at;
  uint64_t deadline;
  uint64_t last_deadline; /* Data extends `deadline` up to this. */
  uint64_t bytes_at_tick;
  uint64_t bytes_at_deadline;
} session;

static void advance(session *self);

static uint64_t now(session *self) {
  return ds__loop_now(self->task.op.loop);
}

static uint64_t earliest(uint64_t first, uint64_t second) {
  return first < second ? first : second;
}

static ds_session_stats stats_of(session *self) {
  ds_session_stats stats = {.size = sizeof stats,
                            .stopping = self->stop_wanted,
                            .target_ended = self->ended && !self->stop_sent,
                            .elapsed_ms = self->started ? now(self) - self->start_time : 0};
  ds__sink_count(&self->sink, &stats);
  return stats;
}

static void shorten_deadline(session *self, uint64_t delay_ms) {
  self->deadline = self->last_deadline = earliest(self->deadline, now(self) + delay_ms);
}

static void abort_with(session *self, const ds_error *failure) {
  if (!self->aborting)
    self->failure = *failure;
  self->aborting = true;
}

static void abort_as_cancelled(session *self) {
  ds_error failure;
  ds__error_set(&failure, DS_ERROR_CANCELLED, "cancelled");
  abort_with(self, &failure);
  self->sink.wish = DS_ABORT;
  if (self->started)
    shorten_deadline(self, FAREWELL_MS);
}

static void close_stream(session *self) {
  ds__conn_close(self->stream);
  self->stream = NULL;
  self->reading = false;
}

/* Hands bytes to the consumer, or with NULL what is held back. */
static void consume(session *self, const uint8_t *data, size_t size) {
  ds_error failure;
  self->busy = true;
  ds_status status = data ? ds__sink_write(&self->sink, data, size, &failure)
                          : ds__sink_flush(&self->sink, &failure);
  self->busy = false;
  if (self->sink.wish == DS_ABORT)
    abort_as_cancelled(self);
  else if (status != DS_OK)
    abort_with(self, &failure);
  self->stop_wanted |= self->sink.wish == DS_STOP;
  self->flush_at = data ? now(self) + QUIET_MS : NEVER;
  if (data && self->stop_queued)
    self->deadline = earliest(now(self) + self->task.timeout_ms, self->last_deadline);
}

/* An agent has many quiet sessions, so only a busy one gets a large buffer. */
static void grow_buffer(session *self) {
  uint8_t *larger = malloc(LARGEST_READ_SIZE);
  if (!larger)
    return;
  free(self->buffer);
  self->buffer = larger;
  self->buffer_size = LARGEST_READ_SIZE;
}

static void on_data(void *user, int64_t result) {
  session *self = user;
  self->reading = false;
  self->streaming |= result > 0;
  if (result < 0) {
    self->ended = true;
    close_stream(self);
  } else if (!self->aborting) {
    consume(self, self->buffer, (size_t)result);
    if (result == FIRST_READ_SIZE && self->buffer_size == FIRST_READ_SIZE)
      grow_buffer(self);
  }
  advance(self);
}

static void report_progress(session *self) {
  self->tick_at = now(self) + (self->on_progress ? PROGRESS_MS : LIVENESS_MS);
  if (!self->on_progress || self->aborting)
    return;
  ds_session_stats stats = stats_of(self);
  self->busy = true;
  self->on_progress(self->sink.user, &stats);
  self->busy = false;
}

/* Any answer will do: OK proves nothing for a stop, and a runtime too old to resume is running. */
static void on_answered(ds__task *task, const ds__ipc_reply *reply) {
  (void)reply;
  advance((session *)task);
}

static void on_sent(ds__task *task) {
  session *self = (session *)task;
  self->stop_sent |= task->request.command == DS__IPC_STOP_TRACING;
  advance(self);
}

/* If the target is on its way out, the stream will still end properly. */
static void on_request_failed(ds__task *task, const ds_error *failure) {
  session *self = (session *)task;
  self->stop_failure = *failure;
  self->stop_wanted = true;
  if (self->stop_queued || !self->streaming)
    shorten_deadline(self, 4 * FAREWELL_MS);
  advance(self);
}

static void send_next_request(session *self) {
  ds__task *task = &self->task;
  if (self->resume_wanted) {
    self->resume_wanted = false;
    ds__ipc_begin(&task->request, DS__IPC_RESUME);
  } else if ((self->stop_wanted || self->aborting) && self->streaming && !self->stop_queued &&
             (!self->may_stop || self->may_stop(self->sink.user, now(self) - self->start_time))) {
    self->stop_queued = true;
    ds__ipc_stop_tracing(&task->request, self->id);
  } else {
    return;
  }
  ds__task_send(task, on_answered);
}

static void drive_requests(session *self) {
  ds__task *task = &self->task;
  if ((self->stop_wanted || self->aborting) && self->deadline == NEVER) {
    task->purpose = "stop the session";
    self->deadline = now(self) + task->timeout_ms;
    self->last_deadline = self->deadline + (uint64_t)task->timeout_ms * (STOP_TIMEOUTS - 1);
  }
  if (self->ended && task->state == DS__QUEUED)
    ds__task_abandon(task);
  /* Twice, as a resume may fail at once. */
  for (int i = 0; i < 2 && !self->ended && task->state == DS__IDLE; i++)
    send_next_request(self);
}

static void drive_stream(session *self) {
  /* An aborted session is read to its end too. A runtime whose write fails ends the session a
   * second time, and by then the id may be that of the next one. */
  bool wanted = self->stream && (!self->paused || self->stop_wanted || self->aborting);
  if (wanted && !self->reading)
    ds__conn_read(self->stream, self->buffer, self->buffer_size, on_data, self);
  else if (!wanted && self->reading)
    ds__conn_cancel_read(self->stream);
  self->reading = wanted;
}

static void advance(session *self) {
  ds_op *op = &self->task.op;
  if (self->busy || op->finished || !self->started)
    return;
  self->busy = true;
  drive_requests(self);
  drive_stream(self);
  self->busy = false;
  if (!self->stream && self->task.state == DS__IDLE) {
    ds__op_finish(op);
    return;
  }
  uint64_t next = earliest(earliest(self->stop_at, self->tick_at), self->deadline);
  if (self->reading)
    next = earliest(next, self->flush_at);
  uint64_t time = now(self);
  ds__op_wake_in(op, next > time ? next - time : 0);
}

static void give_up(session *self) {
  ds_error failure = self->stop_failure;
  if (failure.status == DS_OK)
    ds__task_describe_timeout(&self->task, &failure);
  if (!self->ended)
    abort_with(self, &failure);
  ds__op_finish(&self->task.op);
}

static void on_suspension_known(ds__task *task, const ds__ipc_reply *reply) {
  session *self = (session *)task;
  if (ds__reply_is(reply, DS__HR_NOT_YET_AVAILABLE) && !self->streaming)
    close_stream(self);
  advance(self);
}

static void tick(session *self) {
  /* On .NET 5 and before, children inherit the stream, so it outlives the target. */
  if (self->reading && self->sink.bytes == self->bytes_at_tick && self->flush_at == NEVER &&
      ds__client_target_gone(self->task.client))
    shorten_deadline(self, FAREWELL_MS);
  self->bytes_at_tick = self->sink.bytes;
  /* Waiting behind another of this client's requests, which has its own deadline, is not silence.
   */
  if (self->task.state == DS__QUEUED && self->task.client->queue != &self->task &&
      self->deadline < self->last_deadline)
    self->deadline = self->last_deadline = NEVER;
  report_progress(self);
  if (self->stop_wanted && !self->streaming && self->may_be_suspended) {
    self->may_be_suspended = false;
    ds__task_probe_suspension(&self->task, on_suspension_known);
  }
}

/* Once the request is out we stay for the answer: hanging up crashes .NET Core 3.1, and leaves a
 * session running in the others. The probe has shown that it will not be long. */
static bool is_committed(const session *self) {
  return self->started ||
         (self->task.state > DS__QUEUED && self->task.request.command != DS__IPC_INFO2);
}

static void time_out_start(session *self) {
  if (is_committed(self) && !self->in_overtime)
    ds__op_wake_in(&self->task.op, OVERTIME_MS);
  else
    ds__task_time_out(&self->task.op);
  self->in_overtime = true;
}

/* What an ended target has left in the stream is read at the consumer's pace. */
static void pass_deadline(session *self) {
  bool gone = ds__client_target_gone(self->task.client);
  bool may_hold_more = !self->reading || self->sink.bytes != self->bytes_at_deadline;
  self->bytes_at_deadline = self->reading ? self->sink.bytes : NEVER;
  if (gone && may_hold_more && self->stream && !self->aborting) {
    self->deadline = self->last_deadline = now(self) + FAREWELL_MS;
  } else {
    self->ended |= gone;
    give_up(self);
  }
}

static void on_timer(ds_op *op) {
  session *self = (session *)op;
  uint64_t time = now(self);
  if (!self->started) {
    time_out_start(self);
    return;
  }
  if (time >= self->deadline)
    pass_deadline(self);
  if (op->finished)
    return;
  if (time >= self->stop_at) {
    self->stop_at = NEVER;
    self->stop_wanted = true;
  }
  if (time >= self->flush_at && self->reading && !self->aborting)
    consume(self, NULL, 0);
  if (time >= self->tick_at)
    tick(self);
  advance(self);
}

static void request_session(session *self);

static void on_started(ds__task *task, const ds__ipc_reply *reply) {
  session *self = (session *)task;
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
  self->stream = task->conn;
  task->conn = NULL;
  task->on_sent = on_sent;
  task->on_failure = on_request_failed;
  self->started = true;
  self->streaming = reply->rest.left > 0;
  self->start_time = now(self);
  self->stop_at = self->duration_ms != 0 ? self->start_time + self->duration_ms : NEVER;
  self->flush_at = self->deadline = self->last_deadline = NEVER;
  report_progress(self);
  if (!self->aborting)
    consume(self, reply->rest.at, reply->rest.left);
  advance(self);
}

static void request_session(session *self) {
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
  request_session((session *)task);
}

static void cancel(ds_op *op) {
  session *self = (session *)op;
  abort_as_cancelled(self);
  if (is_committed(self))
    advance(self);
  else
    ds__op_finish(op);
}

static void stop(ds_op *op) {
  session *self = (session *)op;
  self->stop_wanted = true;
  if (is_committed(self))
    advance(self);
  else
    cancel(op);
}

static void pause_reading(ds_op *op, bool paused) {
  session *self = (session *)op;
  self->paused = paused;
  if (!paused && self->started && self->flush_at != NEVER)
    self->flush_at = now(self) + QUIET_MS;
  advance(self);
}

static void halt(ds_op *op) {
  close_stream((session *)op);
  ds__task_halt(op);
}

static void judge(session *self, ds_error *outcome) {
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
  session *self = (session *)op;
  judge(self, &op->outcome);
  ds_session_stats stats = stats_of(self);
  ds__result_write(self->result, &stats, sizeof stats);
  ds__sink_free(&self->sink);
  ds_providers_free(self->providers);
  free(self->buffer);
  ds__task_dispose(op);
}

static const ds__op_class session_class = {sizeof(session), stop, cancel, pause_reading,
                                           on_timer,        halt, dispose};

static ds_status prepare(session *self, const ds_session_options *options, ds_error *error) {
  ds_status status = ds__session_providers(options, &self->providers, error);
  if (status != DS_OK)
    return status;
  self->tracing = ds__session_tracing(options, self->providers, &self->rundown_may_grow);
  self->duration_ms = earliest(options->duration_ms, NEVER / 2);
  self->on_progress = options->on_progress;
  self->resume_wanted = options->resume;
  self->may_be_suspended = !options->resume;
  self->buffer = malloc(self->buffer_size = FIRST_READ_SIZE);
  return self->buffer ? ds__sink_open(&self->sink, options, error) : ds__no_memory(error);
}

void ds__session_guard_stop(ds_op *op, ds__stop_guard may_stop) {
  ((session *)op)->may_stop = may_stop;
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
  session *self = (session *)task;
  self->result = stats;
  if (prepare(self, &settings, &task->op.outcome) == DS_OK)
    ds__task_probe(task, on_probed);
  else
    ds__op_finish(&task->op);
  return ds__op_run(&task->op, error);
}
