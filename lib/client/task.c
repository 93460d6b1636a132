/* Carrying a task's requests and replies. What goes wrong is put into words in refusal.c. */
#include "lib/client/task.h"

#include "lib/os/file.h"
#include "protocol/base/number.h"
#include "protocol/ipc/replies.h"

#include <string.h>

enum {
  READ_SIZE = 1000,
  START_PROBES = 60,
  START_PROBE_MS = 50
};

ds_status ds__task_new(ds_client *client, const ds__op_class *type, const char *purpose,
                       uint32_t default_timeout_ms, const ds_call *call, ds__task **task,
                       ds_error *error) {
  *task = NULL;
  if (!client)
    return ds__fail(error, DS_ERROR_ARGUMENT, "the client is NULL");
  ds_op *op;
  ds_status status = ds__op_new(client->loop, type, call, &op, error);
  if (status != DS_OK)
    return status;
  ds__task *made = (ds__task *)op;
  op->owner = made->client = ds__client_ref(client);
  made->purpose = purpose;
  made->timeout_ms = op->call.timeout_ms  ? op->call.timeout_ms
                     : client->timeout_ms ? client->timeout_ms
                                          : default_timeout_ms;
  ds__op_wake_in(op, made->timeout_ms);
  *task = made;
  return DS_OK;
}

static void leave_queue(ds__task *task) {
  ds__task **link = &task->client->queue;
  while (*link && *link != task)
    link = &(*link)->next_queued;
  if (*link)
    *link = task->next_queued;
  task->next_queued = NULL;
  task->state = DS__IDLE;
}

void ds__task_abandon(ds__task *task) {
  ds__conn_close(task->conn);
  task->conn = NULL;
  if (task->state != DS__IDLE) {
    leave_queue(task);
    ds__client_pump(task->client);
  }
}

static void fail(ds__task *task, const ds_error *failure) {
  ds__task_abandon(task);
  if (task->on_failure) {
    task->on_failure(task, failure);
  } else {
    ds__error_copy(&task->op.outcome, failure);
    ds__op_finish(&task->op);
  }
}

static void fail_hung_up(ds__task *task, int code) {
  ds_error failure;
  const ds_client *client = task->client;
  if (code == UV_EOF || code == UV_EPIPE || code == UV_ECONNRESET)
    ds__error_set(&failure, DS_ERROR_DISCONNECTED,
                  "%s hung up when asked to %s; it has most likely ended",
                  ds__client_describe(client).text, task->purpose);
  else
    ds__os_error_set(&failure, code, "talk to", client->process.address);
  failure.os_error = code;
  fail(task, &failure);
}

static void on_received(void *user, int64_t result);

/* Memory follows what has arrived, not what the peer has announced. */
static void read_more(ds__task *task) {
  size_t room_size = task->received.size + READ_SIZE;
  uint8_t *room = ds__buffer_reserve(&task->received, room_size);
  ds_error failure;
  if (room) {
    ds__conn_read(task->conn, room, room_size, on_received, task);
  } else {
    (void)ds__no_memory(&failure);
    fail(task, &failure);
  }
}

static void deliver(ds__task *task, const ds__ipc_reply *reply) {
  ds_client *client = task->client;
  leave_queue(task);
  /* Held back so that the step's own request cannot start while it reads the reply. */
  client->pumping = true;
  task->step(task, reply);
  ds__conn_close(task->conn);
  task->conn = NULL;
  client->pumping = false;
  ds__client_pump(client);
}

static void on_received(void *user, int64_t result) {
  ds__task *task = user;
  if (result < 0) {
    fail_hung_up(task, (int)result);
    return;
  }
  task->received.size += (size_t)result;
  ds__ipc_reply reply;
  size_t missing;
  ds_error failure;
  if (ds__ipc_read_reply(task->request.command, task->received.data, task->received.size, &reply,
                         &missing, &failure) != DS_OK)
    fail(task, &failure);
  else if (missing > 0)
    read_more(task);
  else
    deliver(task, &reply);
}

static void on_written(void *user, int64_t result) {
  ds__task *task = user;
  if (result < 0) {
    fail_hung_up(task, (int)result);
    return;
  }
  task->state = DS__AWAITING;
  read_more(task);
  if (task->on_sent && task->state == DS__AWAITING)
    task->on_sent(task);
}

/* One request at a time: the runtime serves no more, and on Windows a second connection made too
 * early can wedge its pipe. */
void ds__client_pump(ds_client *client) {
  if (client->pumping)
    return;
  client->pumping = true;
  for (ds__task *task; (task = client->queue) && task->state == DS__QUEUED;) {
    ds_error failure;
    /* Before the request is out, as hanging up on it can harm the target. */
    ds__buffer_clear(&task->received);
    ds_status status = ds__buffer_reserve(&task->received, READ_SIZE)
                           ? client->transport->connect(client, &task->conn, &failure)
                           : ds__no_memory(&failure);
    if (status != DS_OK) {
      fail(task, &failure);
      continue;
    }
    if (!task->conn)
      break;
    task->state = DS__SENDING;
    const ds__buffer *bytes = &task->request.bytes;
    int result = ds__conn_write(task->conn, bytes->data, bytes->size, on_written, task);
    if (result != DS__WRITE_PENDING)
      on_written(task, result);
  }
  client->pumping = false;
}

static void enqueue(ds__task *task, ds__task **link, ds__step step) {
  ds_error failure;
  if (task->op.finished)
    return;
  if (ds__ipc_end(&task->request, &failure) != DS_OK) {
    fail(task, &failure);
    return;
  }
  task->next_queued = *link;
  *link = task;
  task->state = DS__QUEUED;
  task->step = step;
  ds__client_pump(task->client);
}

void ds__task_send(ds__task *task, ds__step step) {
  ds__task **link = &task->client->queue;
  while (*link)
    link = &(*link)->next_queued;
  enqueue(task, link, step);
}

void ds__task_send_first(ds__task *task, ds__step step) {
  enqueue(task, &task->client->queue, step);
}

void ds__task_leave(ds__task *task) {
  ds_client *client = task->client;
  if (client->transport->leave && task->state != DS__SENDING &&
      ds__ipc_end(&task->request, NULL) == DS_OK) {
    client->transport->leave(client, task->conn, &task->request.bytes);
    task->conn = NULL;
  }
  ds__task_abandon(task);
}

bool ds__reply_is(const ds__ipc_reply *reply, uint32_t hresult) {
  return reply->refused && reply->hresult == hresult;
}

static void on_probed(ds__task *task, const ds__ipc_reply *reply) {
  ds_info *info;
  if (ds__reply_is(reply, DS__HR_UNKNOWN_COMMAND)) {
    task->runtime_major = DS__BEFORE_6;
  } else if (!reply->refused) {
    if (ds__ipc_read_info(DS__IPC_INFO2, reply->payload, &info, &task->op.outcome) != DS_OK) {
      ds__op_finish(&task->op);
      return;
    }
    uint64_t major;
    ds__span digits = {info->runtime_version, strcspn(info->runtime_version, ".")};
    task->runtime_major = ds__parse_uint(digits, 10, &major) ? (unsigned)major : 0;
    ds_info_free(info);
  }
  task->after_probe(task, reply);
}

/* Not the first ProcessInfo, which can abort .NET 5. */
void ds__task_probe(ds__task *task, ds__step step) {
  task->after_probe = step;
  ds__ipc_begin(&task->request, DS__IPC_INFO2);
  ds__task_send(task, on_probed);
}

/* Attaches a profiler that cannot exist; the runtime checks its own state before the path. */
void ds__task_probe_suspension(ds__task *task, ds__step step) {
  static const uint8_t no_clsid[DS__GUID_SIZE];
  ds__ipc_attach_profiler(&task->request, 1, no_clsid, "/dev/null/|", NULL, 0);
  ds__task_send(task, step);
}

static void on_start_probed(ds__task *task, const ds__ipc_reply *reply) {
  if (!ds__reply_is(reply, DS__HR_NOT_YET_AVAILABLE)) {
    task->after_probe(task, reply);
  } else if (++task->start_probes < START_PROBES) {
    task->awaits_start = true;
    ds__op_wake_in(&task->op, START_PROBE_MS);
  } else {
    ds__op_fail(&task->op, DS_ERROR_STATE,
                "%s is suspended at start-up and cannot %s yet; resume it first",
                ds__client_describe(task->client).text, task->purpose);
  }
}

void ds__task_await_start(ds__task *task, ds__step step) {
  task->after_probe = step;
  ds__task_probe_suspension(task, on_start_probed);
}

void ds__task_time_out(ds_op *op) {
  ds__task *task = (ds__task *)op;
  if (task->awaits_start) {
    task->awaits_start = false;
    ds__op_wake_in(op, task->timeout_ms);
    ds__task_probe_suspension(task, on_start_probed);
    return;
  }
  if (ds__op_postpone(op))
    return;
  ds__task_describe_timeout(task, &op->outcome);
  ds__op_finish(op);
}

void ds__task_halt(ds_op *op) {
  ds__task_abandon((ds__task *)op);
}

void ds__task_dispose(ds_op *op) {
  ds__task *task = (ds__task *)op;
  ds__buffer_free(&task->request.bytes);
  ds__buffer_free(&task->received);
  ds__client_unref(task->client);
}
