/* The commands that change a runtime, and the checks that keep them from killing it. */
#include "lib/client/task.h"

#include "lib/os/file.h"

#include <dsclient/commands.h>

#include <stdlib.h>
#include <string.h>

enum {
  /* A runtime that has only just dialled may refuse a startup profiler for a moment. */
  PROFILER_RETRIES = 50,
  PROFILER_RETRY_MS = 10
};

typedef struct change {
  ds__task task;
  ds__ipc_request request; /* Waits here while the task's own is used for checks. */
  char *path;
  bool unchecked;
  unsigned retries;
  uint64_t deadline;
} change;

static void send_change(change *self);

static void on_timer(ds_op *op) {
  change *self = (change *)op;
  uint64_t now = ds__loop_now(op->loop);
  if (self->task.state != DS__IDLE || now >= self->deadline) {
    ds__task_time_out(op);
    return;
  }
  ds__op_wake_in(op, self->deadline - now);
  send_change(self);
}

static void dispose(ds_op *op) {
  change *self = (change *)op;
  ds__buffer_free(&self->request.bytes);
  free(self->path);
  ds__task_dispose(op);
}

static const ds__op_class change_class = {
    .size = sizeof(change), .timer = on_timer, .halt = ds__task_halt, .dispose = dispose};

static void on_changed(ds__task *task, const ds__ipc_reply *reply) {
  change *self = (change *)task;
  if (task->request.command == DS__IPC_SET_VARIABLE && ds__reply_is(reply, DS__HR_NO_SUCH_VARIABLE))
    ds__op_finish(&task->op);
  else if (task->request.command == DS__IPC_STARTUP_PROFILER &&
           ds__reply_is(reply, DS__HR_INVALID_ARGUMENT) && self->retries++ < PROFILER_RETRIES)
    ds__op_wake_in(&task->op, PROFILER_RETRY_MS);
  else
    ds__task_conclude(task, reply);
}

static void send_change(change *self) {
  ds__ipc_request *request = &self->task.request;
  request->command = self->request.command;
  ds__buffer_clear(&request->bytes);
  ds__put(&request->bytes, self->request.bytes.data, self->request.bytes.size);
  ds__task_send(&self->task, on_changed);
}

/* Opens the file as the target would, or as we do if the target's files cannot be seen. */
static int open_path(const change *self, uv_file *file) {
  uint32_t pid = ds__client_local_pid(self->task.client);
  int result = pid != 0 ? ds__os_open_as(pid, self->path, file) : UV_EPERM;
  if (result != UV_EPERM)
    return result;
  *file = ds__file_open(self->path, UV_FS_O_RDONLY | UV_FS_O_NONBLOCK);
  return *file < 0 ? *file : 0;
}

static bool file_holds(uv_file file, const void *wanted, size_t size, bool at_start) {
  uint8_t window[16 * 1024];
  for (int64_t offset = 0, got;
       (got = ds__file_read(file, window, sizeof window, offset)) >= (int64_t)size;
       offset += got - (int64_t)size + 1)
    for (size_t at = 0; at + size <= (size_t)got; at++) {
      bool matches =
          window[at] == *(const uint8_t *)wanted && memcmp(window + at, wanted, size) == 0;
      if (matches || at_start)
        return matches;
    }
  return false;
}

/* Looks for the names in the assembly's metadata, which catches a wrong file if not a wrong hook.
 */
static bool is_hook(uv_file file) {
  return file_holds(file, "MZ", 2, true) && file_holds(file, "BSJB", 4, false) &&
         file_holds(file, "StartupHook", sizeof "StartupHook", false) &&
         file_holds(file, "Initialize", sizeof "Initialize", false);
}

static void check_file_and_send(change *self) {
  bool hook = self->request.command == DS__IPC_STARTUP_HOOK;
  ds_op *op = &self->task.op;
  uv_file file;
  char cause[128];
  int result = open_path(self, &file);
  if (result == UV_ENOMEM)
    ds__op_fail(op, DS_ERROR_MEMORY, "out of memory");
  else if (result != 0)
    ds__op_fail(op, hook ? DS_ERROR_UNSAFE : DS_ERROR_NOT_FOUND,
                "%s cannot read %.500s (%s), %s; give a path that it can",
                ds__client_describe(self->task.client).text, self->path,
                uv_strerror_r(result, cause, sizeof cause),
                hook ? "and being asked to would abort it" : "and would start without it");
  else if (hook && !is_hook(file))
    ds__op_fail(op, DS_ERROR_UNSAFE,
                "%.500s is not an assembly with a StartupHook class and its Initialize method, and "
                "would abort the target",
                self->path);
  if (result == 0)
    ds__file_close(file);
  send_change(self);
}

static void on_suspension_known(ds__task *task, const ds__ipc_reply *reply) {
  change *self = (change *)task;
  bool suspended = ds__reply_is(reply, DS__HR_NOT_YET_AVAILABLE);
  bool profiler = self->request.command == DS__IPC_STARTUP_PROFILER;
  if (profiler && suspended)
    check_file_and_send(self);
  else if (profiler)
    ds__op_fail(
        &task->op, DS_ERROR_STATE,
        "%s is not suspended at start-up, so it would never load a startup profiler; attach "
        "the profiler instead",
        ds__client_describe(task->client).text);
  else if (suspended)
    ds__op_fail(&task->op, DS_ERROR_UNSAFE,
                "%s is suspended at start-up, where this crashes .NET 8 and 9; resume it first",
                ds__client_describe(task->client).text);
  else
    send_change(self);
}

static void on_probed(ds__task *task, const ds__ipc_reply *reply) {
  (void)reply;
  change *self = (change *)task;
  ds__ipc_command command = self->request.command;
  bool perf_map = command == DS__IPC_ENABLE_PERF_MAP || command == DS__IPC_DISABLE_PERF_MAP;
  if (task->runtime_major != 0 && task->runtime_major < ds__ipc_since(command))
    ds__task_fail_old(task, command);
  else if (command == DS__IPC_STARTUP_PROFILER || (perf_map && task->runtime_major < 10))
    ds__task_probe_suspension(task, on_suspension_known);
  else if (command == DS__IPC_STARTUP_HOOK && !self->unchecked)
    check_file_and_send(self);
  else
    send_change(self);
}

static ds_status create(ds_client *client, const char *purpose, const char *path,
                        const ds_call *call, change **self, ds_error *error) {
  char *absolute = NULL;
  int result = path ? ds__os_absolute_path(path, &absolute) : 0;
  if (result != 0)
    return ds__os_fail(error, result, "resolve", path);
  ds__task *task;
  ds_status status =
      ds__task_new(client, &change_class, purpose, DS__DEFAULT_TIMEOUT_MS, call, &task, error);
  if (status != DS_OK) {
    free(absolute);
    return status;
  }
  *self = (change *)task;
  (*self)->path = absolute;
  (*self)->deadline = ds__loop_now(client->loop) + task->timeout_ms;
  return DS_OK;
}

static ds_status start(change *self, ds_error *error) {
  ds_op *op = &self->task.op;
  if (ds__ipc_end(&self->request, &op->outcome) != DS_OK)
    ds__op_finish(op);
  else if (self->request.command == DS__IPC_RESUME)
    send_change(self);
  else
    ds__task_probe(&self->task, on_probed);
  return ds__op_run(op, error);
}

ds_status ds_set_variable(ds_client *client, const char *name, const char *value,
                          const ds_call *call, ds_error *error) {
  if (!name || name[0] == '\0' || strchr(name, '='))
    return ds__fail(error, DS_ERROR_ARGUMENT,
                    "\"%.200s\" cannot be a variable's name, which is not empty and has no =",
                    name ? name : "");
  change *self;
  ds_status status = create(client, "change a variable", NULL, call, &self, error);
  if (status != DS_OK)
    return status;
  ds__ipc_set_variable(&self->request, name, value);
  return start(self, error);
}

ds_status ds_resume(ds_client *client, const ds_call *call, ds_error *error) {
  change *self;
  ds_status status = create(client, "resume", NULL, call, &self, error);
  if (status != DS_OK)
    return status;
  ds__ipc_begin(&self->request, DS__IPC_RESUME);
  return start(self, error);
}

ds_status ds_set_perf_map(ds_client *client, ds_perf_map kind, const ds_call *call,
                          ds_error *error) {
  if ((unsigned)kind > DS_PERF_MAP_MAP)
    return ds__fail(error, DS_ERROR_ARGUMENT, "%d is not a kind of perf map", (int)kind);
  change *self;
  ds_status status = create(client, "switch perf maps", NULL, call, &self, error);
  if (status != DS_OK)
    return status;
  ds__ipc_perf_map(&self->request, (uint32_t)kind);
  return start(self, error);
}

ds_status ds_load_profiler(ds_client *client, const ds_profiler_options *options,
                           const ds_call *call, ds_error *error) {
  ds_profiler_options profiler;
  uint8_t clsid[DS__GUID_SIZE];
  if (ds__options_read(&profiler, sizeof profiler, options, error) != DS_OK)
    return DS_ERROR_ARGUMENT;
  if (!profiler.path || profiler.path[0] == '\0' || !profiler.clsid)
    return ds__fail(error, DS_ERROR_ARGUMENT, "a profiler needs a path and a CLSID");
  if (!ds__guid_parse(ds__span_of(profiler.clsid), clsid))
    return ds__fail(error, DS_ERROR_ARGUMENT,
                    "the CLSID \"%.200s\" is not a GUID of 32 hexadecimal digits", profiler.clsid);
  if (profiler.data_size > 0 && (profiler.at_startup || !profiler.data))
    return ds__fail(error, DS_ERROR_ARGUMENT, "only a profiler that is attached can be given data");

  change *self;
  const char *purpose = profiler.at_startup ? "set a startup profiler" : "attach a profiler";
  ds_status status = create(client, purpose, profiler.path, call, &self, error);
  if (status != DS_OK)
    return status;
  if (profiler.at_startup)
    ds__ipc_startup_profiler(&self->request, clsid, self->path);
  else
    ds__ipc_attach_profiler(&self->request, self->task.timeout_ms, clsid, self->path, profiler.data,
                            profiler.data_size);
  return start(self, error);
}

ds_status ds_apply_startup_hook(ds_client *client, const ds_hook_options *options,
                                const ds_call *call, ds_error *error) {
  ds_hook_options hook;
  if (ds__options_read(&hook, sizeof hook, options, error) != DS_OK)
    return DS_ERROR_ARGUMENT;
  if (!hook.path || hook.path[0] == '\0')
    return ds__fail(error, DS_ERROR_ARGUMENT, "a startup hook needs a path");
  change *self;
  ds_status status = create(client, "apply a startup hook", hook.path, call, &self, error);
  if (status != DS_OK)
    return status;
  self->unchecked = hook.unchecked;
  ds__ipc_startup_hook(&self->request, self->path);
  return start(self, error);
}
