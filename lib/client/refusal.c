/* Putting a task's refusals and timeouts into words. */
#include "lib/client/task.h"

#include "protocol/base/number.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void ds__task_fail_old(ds__task *task, ds__ipc_command command) {
  char has[32] = "an older one";
  if (task->runtime_major > DS__BEFORE_6)
    snprintf(has, sizeof has, ".NET %u", task->runtime_major);
  ds__op_fail(&task->op, DS_ERROR_OLD_RUNTIME, "to %s needs .NET %u or later, and %s runs %s",
              task->purpose, ds__ipc_since(command), ds__client_describe(task->client).text, has);
  task->op.outcome.hresult = DS__HR_UNKNOWN_COMMAND;
}

static const char *likely_cause(ds__ipc_command command, uint32_t hresult) {
  bool vague = hresult == DS__HR_FAIL || hresult == 0;
  if (vague && command <= DS__IPC_DUMP3)
    return "createdump failed; see the target's console, and check that its disk has room and that "
           "no debugger is attached";
  if (vague && command >= DS__IPC_COLLECT && command <= DS__IPC_COLLECT6)
    return "it may have its limit of 64 sessions";
  if (vague && (command == DS__IPC_INFO2 || command == DS__IPC_INFO3))
    return "its command line may be too long for one message";
  const char *text = ds__ipc_hresult_text(hresult);
  return text ? text : "it gave no reason";
}

/* createdump's lines, joined into one. */
static const char *runtime_text(ds__cursor payload, ds__buffer *text) {
  ds__ipc_take_string(&payload, text);
  char *all = ds__buffer_text(text);
  if (!all)
    return "";
  ds__span trimmed = ds__span_trim(ds__span_of(all));
  all += trimmed.text - all;
  all[trimmed.size] = '\0';
  for (char *end = all; (end = strpbrk(end, "\r\n"));)
    *end = ' ';
  return all;
}

void ds__task_conclude(ds__task *task, const ds__ipc_reply *reply) {
  if (ds__reply_is(reply, DS__HR_UNKNOWN_COMMAND)) {
    ds__task_fail_old(task, task->request.command);
  } else if (reply->refused) {
    ds__buffer buffer = {0};
    const char *text = runtime_text(reply->payload, &buffer);
    ds__op_fail(&task->op, DS_ERROR_REFUSED, "%s refused to %s (HRESULT 0x%08" PRIX32 "): %s",
                ds__client_describe(task->client).text, task->purpose, reply->hresult,
                text[0] ? text : likely_cause(task->request.command, reply->hresult));
    task->op.outcome.hresult = reply->hresult;
    ds__buffer_free(&buffer);
  }
  ds__op_finish(&task->op);
}

void ds__task_describe_timeout(const ds__task *task, ds_error *error) {
  ds__target_name target = ds__client_describe(task->client);
  /* On .NET 5 and before, a child keeps its dead parent's port open. */
  if (ds__client_target_gone(task->client)) {
    ds__error_set(error, DS_ERROR_NO_PROCESS, "%s ended before it could %s", target.text,
                  task->purpose);
    return;
  }
  const char *step = task->state == DS__SENDING    ? "sending the request to"
                     : task->state != DS__QUEUED   ? "waiting for an answer from"
                     : task->client->queue == task ? "connecting to"
                                                   : "queued behind another request to";
  char seconds[DS__NUMBER_SIZE];
  ds__format_fixed(task->timeout_ms, 3, seconds);
  ds__error_set(error, DS_ERROR_TIMEOUT,
                "timed out after %s s %s %s, which was to %s; it may be stopped, or busy with a "
                "dump or another client",
                seconds, step, target.text, task->purpose);
}
