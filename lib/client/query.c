/* The commands that change nothing: process info and the environment. */
#include "lib/client/task.h"

#include "protocol/base/unicode.h"
#include "protocol/ipc/replies.h"

typedef struct query {
  ds__task task;
  void *result; /* The caller's out-pointer. */
} query;

static const ds__op_class query_class = {.size = sizeof(query),
                                         .timer = ds__task_time_out,
                                         .halt = ds__task_halt,
                                         .dispose = ds__task_dispose};

/* .NET 5 aborts if its answer does not fit a frame. */
static bool answer_would_overflow(const ds_client *client) {
  enum {
    /* The rest of the answer, and the host's full path in place of the first argument. */
    MARGIN = 2048
  };
  ds__buffer arguments = {0};
  ds__buffer units = {0};
  uint32_t pid = ds__client_local_pid(client);
  if (pid != 0 && ds__os_arguments(pid, &arguments) == 0)
    ds__put_utf16(&units, (const char *)arguments.data, arguments.size);
  bool overflows = arguments.failed || units.failed || units.size > DS__IPC_MAX_FRAME - MARGIN;
  ds__buffer_free(&arguments);
  ds__buffer_free(&units);
  return overflows;
}

static void on_info(ds__task *task, const ds__ipc_reply *reply) {
  ds__ipc_command asked = task->request.command;
  if (!ds__reply_is(reply, DS__HR_UNKNOWN_COMMAND) || asked == DS__IPC_INFO) {
    if (!reply->refused)
      ds__ipc_read_info(asked, reply->payload, ((query *)task)->result, &task->op.outcome);
    ds__task_conclude(task, reply);
  } else if (asked == DS__IPC_INFO2 && answer_would_overflow(task->client)) {
    ds__op_fail(&task->op, DS_ERROR_UNSAFE,
                "the command line of %s is so long that asking would abort it; that needs .NET 6",
                ds__client_describe(task->client).text);
  } else {
    ds__ipc_begin(&task->request, asked == DS__IPC_INFO3 ? DS__IPC_INFO2 : DS__IPC_INFO);
    ds__task_send(task, on_info);
  }
}

static void on_environment(ds__task *task, const ds__ipc_reply *reply) {
  if (!reply->refused)
    ds__ipc_read_environment(reply->rest, ((query *)task)->result, &task->op.outcome);
  ds__task_conclude(task, reply);
}

static ds_status ask(ds_client *client, const char *purpose, ds__ipc_command command, ds__step step,
                     void *result, const ds_call *call, ds_error *error) {
  ds__task *task;
  ds_status status =
      ds__task_new(client, &query_class, purpose, DS__DEFAULT_TIMEOUT_MS, call, &task, error);
  if (status != DS_OK)
    return status;
  ((query *)task)->result = result;
  ds__ipc_begin(&task->request, command);
  ds__task_send(task, step);
  return ds__op_run(&task->op, error);
}

ds_status ds_get_info(ds_client *client, ds_info **info, const ds_call *call, ds_error *error) {
  *info = NULL;
  return ask(client, "give process info", DS__IPC_INFO3, on_info, info, call, error);
}

ds_status ds_get_environment(ds_client *client, ds_environment **environment, const ds_call *call,
                             ds_error *error) {
  *environment = NULL;
  return ask(client, "give the environment", DS__IPC_ENVIRONMENT, on_environment, environment, call,
             error);
}
