/* A stack report is a very short session of the sampler. On a saturated target the sampler may not
 * get its turn in that time, so the session is repeated, longer each time. */
#include "lib/analysis/thread_stacks.h"
#include "lib/client/task.h"
#include "lib/live/rundown.h"

#include <stdlib.h>

static const uint32_t attempt_ms[] = {10, 100, 1000, 5000};

typedef struct reporting {
  ds__task task;
  ds_stack_report **result;
  ds_stack_report *report;
  ds_op *session;
  ds_session_stats stats;
  size_t attempts;
  bool cancelled;
} reporting;

static void attempt(reporting *self);

static void conclude(reporting *self) {
  uint32_t pid = ds__client_local_pid(self->task.client);
  if (pid != 0 && ds__os_name_threads(pid, ds__stack_report_name_thread, self->report) == UV_ENOMEM)
    self->report->stacks.names.failed = true;
  if (ds__stack_report_finish(self->report, &self->task.op.outcome) == DS_OK) {
    *self->result = self->report;
    self->report = NULL;
  }
  ds__op_finish(&self->task.op);
}

static void on_session_done(void *user, const ds_error *outcome) {
  reporting *self = user;
  if (self->report->stacks.names.failed) {
    ds__op_fail(&self->task.op, DS_ERROR_MEMORY, "out of memory");
  } else if (self->cancelled) {
    ds__op_fail(&self->task.op, DS_ERROR_CANCELLED, "cancelled");
  } else if (outcome->status != DS_OK) {
    self->task.op.outcome = *outcome;
    ds__op_finish(&self->task.op);
  } else if (self->report->whole && self->stats.lost == 0 && self->stats.has_rundown) {
    conclude(self);
  } else if (self->attempts < DS__COUNT(attempt_ms)) {
    attempt(self);
  } else {
    ds__op_fail(&self->task.op, DS_ERROR_INCOMPLETE,
                "%s did not sample all of its threads in %u s: it runs no managed code, or cannot "
                "be paused; a dump shows where it is",
                ds__client_describe(self->task.client).text,
                (unsigned)attempt_ms[DS__COUNT(attempt_ms) - 1] / 1000);
  }
}

static void attempt(reporting *self) {
  ds_stack_report_free(self->report);
  self->report = calloc(1, sizeof *self->report);
  if (!self->report) {
    ds__op_fail(&self->task.op, DS_ERROR_MEMORY, "out of memory");
    return;
  }
  ds_session_options options = {.size = sizeof options,
                                .duration_ms = attempt_ms[self->attempts++],
                                .on_event = ds__stack_report_add,
                                .user = self->report};
  ds_call call = {sizeof call, self->task.op.call.timeout_ms, on_session_done, self,
                  &self->session};
  self->stats.size = sizeof self->stats;
  if (ds__trace_for_names(self->task.client, DS_SAMPLE_PROVIDER, &options, &self->stats, &call,
                          &self->task.op.outcome) != DS_OK)
    ds__op_finish(&self->task.op);
}

static void on_started(ds__task *task, const ds__ipc_reply *reply) {
  (void)reply;
  attempt((reporting *)task);
}

/* A session has a deadline of its own. */
static void time_out(ds_op *op) {
  if (!((reporting *)op)->session)
    ds__task_time_out(op);
}

static void cancel(ds_op *op) {
  reporting *self = (reporting *)op;
  self->cancelled = true;
  if (self->session)
    ds_op_cancel(self->session);
  else
    ds__op_fail(op, DS_ERROR_CANCELLED, "cancelled");
}

static void dispose(ds_op *op) {
  ds_stack_report_free(((reporting *)op)->report);
  ds__task_dispose(op);
}

static const ds__op_class reporting_class = {sizeof(reporting), NULL,          cancel, NULL,
                                             time_out,          ds__task_halt, dispose};

ds_status ds_stack_report_collect(ds_client *client, ds_stack_report **report, const ds_call *call,
                                  ds_error *error) {
  if (!report)
    return ds__fail(error, DS_ERROR_ARGUMENT, "there is no place for the report");
  *report = NULL;
  ds__task *task;
  ds_status status = ds__task_new(client, &reporting_class, "report its stacks",
                                  DS__DEFAULT_TIMEOUT_MS, call, &task, error);
  if (status != DS_OK)
    return status;
  ((reporting *)task)->result = report;
  ds__task_await_start(task, on_started);
  return ds__op_run(&task->op, error);
}
