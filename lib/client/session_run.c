/* A session that has begun: its stream, its consumer and its clock.
 *
 * The runtime answers StopTracing only after writing the rest of the stream, so reading goes on
 * while stopping, whatever the consumer wants. */
#include "lib/client/session_state.h"

#include <stdlib.h>

enum {
  LARGEST_READ_SIZE = 256 * 1024,
  PROGRESS_MS = 250,
  LIVENESS_MS = 1000,
  /* The runtime writes in bursts 100 ms apart, so this much silence means that one is over. */
  QUIET_MS = 20
};

ds_session_stats ds__session_stats(ds__session *self) {
  ds_session_stats stats = {.size = sizeof stats,
                            .stopping = self->stop_wanted,
                            .target_ended = self->ended && !self->stop_sent,
                            .elapsed_ms =
                                self->started ? ds__session_now(self) - self->start_time : 0};
  ds__sink_count(&self->sink, &stats);
  return stats;
}

void ds__session_hurry(ds__session *self, uint64_t delay_ms) {
  self->deadline = self->last_deadline =
      ds__earliest(self->deadline, ds__session_now(self) + delay_ms);
}

static void abort_with(ds__session *self, const ds_error *failure) {
  if (!self->aborting)
    self->failure = *failure;
  self->aborting = true;
}

void ds__session_cancel(ds__session *self) {
  ds_error failure;
  ds__error_set(&failure, DS_ERROR_CANCELLED, "cancelled");
  abort_with(self, &failure);
  self->sink.wish = DS_ABORT;
  if (self->started)
    ds__session_hurry(self, DS__FAREWELL_MS);
}

void ds__session_close_stream(ds__session *self) {
  ds__conn_close(self->stream);
  self->stream = NULL;
  self->reading = false;
}

/* Hands bytes to the consumer, or with NULL what is held back. */
static void consume(ds__session *self, const uint8_t *data, size_t size) {
  ds_error failure;
  self->busy = true;
  ds_status status = data ? ds__sink_write(&self->sink, data, size, &failure)
                          : ds__sink_flush(&self->sink, &failure);
  self->busy = false;
  if (self->sink.wish == DS_ABORT)
    ds__session_cancel(self);
  else if (status != DS_OK)
    abort_with(self, &failure);
  self->stop_wanted |= self->sink.wish == DS_STOP;
  self->flush_at = data ? ds__session_now(self) + QUIET_MS : DS__NEVER;
  if (data && self->stop_queued)
    self->deadline =
        ds__earliest(ds__session_now(self) + self->task.timeout_ms, self->last_deadline);
}

/* An agent has many quiet sessions, so only a busy one gets a large buffer. */
static void grow_buffer(ds__session *self) {
  uint8_t *larger = malloc(LARGEST_READ_SIZE);
  if (!larger)
    return;
  free(self->buffer);
  self->buffer = larger;
  self->buffer_size = LARGEST_READ_SIZE;
}

static void on_data(void *user, int64_t result) {
  ds__session *self = user;
  self->reading = false;
  self->streaming |= result > 0;
  if (result < 0) {
    self->ended = true;
    ds__session_close_stream(self);
  } else if (!self->aborting) {
    consume(self, self->buffer, (size_t)result);
    if (result == DS__FIRST_READ_SIZE && self->buffer_size == DS__FIRST_READ_SIZE)
      grow_buffer(self);
  }
  ds__session_advance(self);
}

static void report_progress(ds__session *self) {
  self->tick_at = ds__session_now(self) + (self->on_progress ? PROGRESS_MS : LIVENESS_MS);
  if (!self->on_progress || self->aborting)
    return;
  ds_session_stats stats = ds__session_stats(self);
  self->busy = true;
  self->on_progress(self->sink.user, &stats);
  self->busy = false;
}

static void drive_stream(ds__session *self) {
  /* An aborted session is read to its end too. A runtime whose write fails ends the session a
   * second time, and by then the id may be that of the next one. */
  bool wanted = self->stream && (!self->paused || self->stop_wanted || self->aborting);
  if (wanted && !self->reading)
    ds__conn_read(self->stream, self->buffer, self->buffer_size, on_data, self);
  else if (!wanted && self->reading)
    ds__conn_cancel_read(self->stream);
  self->reading = wanted;
}

void ds__session_advance(ds__session *self) {
  ds_op *op = &self->task.op;
  if (self->busy || op->finished || !self->started)
    return;
  self->busy = true;
  ds__session_drive_requests(self);
  drive_stream(self);
  self->busy = false;
  if (!self->stream && self->task.state == DS__IDLE) {
    ds__op_finish(op);
    return;
  }
  uint64_t next = ds__earliest(ds__earliest(self->stop_at, self->tick_at), self->deadline);
  if (self->reading)
    next = ds__earliest(next, self->flush_at);
  uint64_t time = ds__session_now(self);
  ds__op_wake_in(op, next > time ? next - time : 0);
}

static void give_up(ds__session *self) {
  ds_error failure = self->stop_failure;
  if (failure.status == DS_OK)
    ds__task_describe_timeout(&self->task, &failure);
  if (!self->ended)
    abort_with(self, &failure);
  ds__op_finish(&self->task.op);
}

static void tick(ds__session *self) {
  /* On .NET 5 and before, children inherit the stream, so it outlives the target. */
  if (self->reading && self->sink.bytes == self->bytes_at_tick && self->flush_at == DS__NEVER &&
      ds__client_target_gone(self->task.client))
    ds__session_hurry(self, DS__FAREWELL_MS);
  self->bytes_at_tick = self->sink.bytes;
  /* Waiting behind another of this client's requests, which has its own deadline, is not silence.
   */
  if (self->task.state == DS__QUEUED && self->task.client->queue != &self->task &&
      self->deadline < self->last_deadline)
    self->deadline = self->last_deadline = DS__NEVER;
  report_progress(self);
  ds__session_check_suspension(self);
}

/* What an ended target has left in the stream is read at the consumer's pace. */
static void pass_deadline(ds__session *self) {
  bool gone = ds__client_target_gone(self->task.client);
  bool may_hold_more = !self->reading || self->sink.bytes != self->bytes_at_deadline;
  self->bytes_at_deadline = self->reading ? self->sink.bytes : DS__NEVER;
  uint64_t grace_ms = self->aborting ? 0 : ds__op_grace(&self->task.op);
  if (grace_ms != 0) {
    self->deadline = ds__session_now(self) + grace_ms;
    self->last_deadline =
        self->deadline > self->last_deadline ? self->deadline : self->last_deadline;
  } else if (gone && may_hold_more && self->stream && !self->aborting) {
    self->deadline = self->last_deadline = ds__session_now(self) + DS__FAREWELL_MS;
  } else {
    self->ended |= gone;
    give_up(self);
  }
}

void ds__session_wake(ds__session *self) {
  uint64_t time = ds__session_now(self);
  if (time >= self->deadline)
    pass_deadline(self);
  if (self->task.op.finished)
    return;
  if (time >= self->stop_at) {
    self->stop_at = DS__NEVER;
    self->stop_wanted = true;
  }
  if (time >= self->flush_at && self->reading && !self->aborting)
    consume(self, NULL, 0);
  if (time >= self->tick_at)
    tick(self);
  ds__session_advance(self);
}

void ds__session_pause(ds_op *op, bool paused) {
  ds__session *self = (ds__session *)op;
  self->paused = paused;
  if (!paused && self->started && self->flush_at != DS__NEVER)
    self->flush_at = ds__session_now(self) + QUIET_MS;
  ds__session_advance(self);
}

void ds__session_begin(ds__session *self, ds__cursor first) {
  self->stream = self->task.conn;
  self->task.conn = NULL;
  self->started = true;
  self->streaming = first.left > 0;
  self->start_time = ds__session_now(self);
  self->stop_at = self->duration_ms != 0 ? self->start_time + self->duration_ms : DS__NEVER;
  self->flush_at = self->deadline = self->last_deadline = DS__NEVER;
  report_progress(self);
  if (!self->aborting)
    consume(self, first.at, first.left);
  ds__session_advance(self);
}
