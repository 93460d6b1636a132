/* The inside of an EventPipe session. session.c starts it and gives the verdict, session_run.c
 * reads its stream and keeps its clock, and session_requests.c resumes and stops it.
 *
 * Callbacks only note what has happened and call ds__session_advance(), which decides what to do
 * next. */
#ifndef DS_CLIENT_SESSION_STATE_H
#define DS_CLIENT_SESSION_STATE_H

#include "lib/client/session.h"
#include "lib/client/sink.h"
#include "lib/client/task.h"

enum {
  DS__FIRST_READ_SIZE = 16 * 1024,
  /* How long a cancelled session waits for the runtime to confirm. */
  DS__FAREWELL_MS = 500
};

#define DS__NEVER UINT64_MAX

typedef struct ds__session {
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
  bool busy;             /* In ds__session_advance() or in a consumer's callback. */
  ds_error failure;      /* Why it is aborting. */
  ds_error stop_failure; /* Matters only if the stream does not end by itself. */

  uint64_t start_time;
  uint64_t stop_at;
  uint64_t tick_at;
  uint64_t flush_at;
  uint64_t probed_at; /* When the target was last asked to answer, before a guarded stop. */
  uint64_t stop_not_before;
  uint64_t deadline;
  uint64_t last_deadline; /* Data extends `deadline` up to this. */
  uint64_t bytes_at_tick;
  uint64_t bytes_at_deadline;
} ds__session;

static inline uint64_t ds__session_now(ds__session *self) {
  return ds__loop_now(self->task.op.loop);
}

static inline uint64_t ds__earliest(uint64_t first, uint64_t second) {
  return first < second ? first : second;
}

/* session_run.c */

/* Takes over the task's connection as the stream, of which `first` has come with the reply. */
void ds__session_begin(ds__session *self, ds__cursor first);

void ds__session_advance(ds__session *self);

/* The timer of a session that has begun. */
void ds__session_wake(ds__session *self);

void ds__session_pause(ds_op *op, bool paused);

/* Silences the consumer, and leaves the runtime only DS__FAREWELL_MS. */
void ds__session_cancel(ds__session *self);

/* Brings the deadline forward. */
void ds__session_hurry(ds__session *self, uint64_t delay_ms);

void ds__session_close_stream(ds__session *self);
ds_session_stats ds__session_stats(ds__session *self);

/* session_requests.c */

/* Sends the resume or the stop that is due, if any. */
void ds__session_drive_requests(ds__session *self);

/* Closes the stream if a stop waits for it to begin, and the runtime proves to be suspended. */
void ds__session_check_suspension(ds__session *self);

/* At the finish: has a session that is still running stopped without us. */
void ds__session_leave_stop(ds__session *self);

#endif
