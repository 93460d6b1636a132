/* Dumps. The target always writes under a temporary name, beside the destination if it can and in
 * its own temporary directory if not. Only a dump that proves whole is renamed or copied into
 * place. */
#include "lib/client/task.h"

#include "lib/file/output.h"
#include "lib/os/file.h"
#include "protocol/ipc/dumpfile.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define REPORT_SUFFIX ".crashreport.json"

enum {
  DUMP_TIMEOUT_MS = 10 * 60 * 1000,
  /* Copied in one turn of the loop. */
  SLICE_SIZE = 8 * 1024 * 1024,
  PIECE_SIZE = 256 * 1024
};

typedef struct dump_file {
  char *path;        /* Where the caller wants it. */
  char *written;     /* Where the target writes it. */
  ds_output *output; /* Opened first, so that a bad path costs the target nothing. */
  uv_file source;
} dump_file;

typedef struct dump {
  ds__task task;
  ds_dump_options options;
  char *staging_directory;
  dump_file files[2]; /* The dump, and perhaps the crash report. */
  size_t file_count;
  size_t delivered;
  bool beside;    /* `written` is in our directory too. */
  bool renamable; /* The destination is a plain file. */
  bool requested;
  bool copying;
  ds__buffer piece;
} dump;

static void fail_os(dump *self, int code, const char *action, const char *subject) {
  ds__os_error_set(&self->task.op.outcome, code, action, subject);
  ds__op_finish(&self->task.op);
}

static void copy_slice(dump *self) {
  ds_op *op = &self->task.op;
  uint8_t *piece = ds__buffer_reserve(&self->piece, PIECE_SIZE);
  if (!piece)
    ds__op_fail(op, DS_ERROR_MEMORY, "out of memory");
  for (size_t copied = 0; !op->finished && copied < SLICE_SIZE; copied += PIECE_SIZE) {
    dump_file *file = &self->files[self->delivered];
    int64_t got = ds__file_read(file->source, piece, PIECE_SIZE, -1);
    if (got < 0) {
      fail_os(self, (int)got, "read the target's", file->written);
      return;
    }
    ds_output_write(file->output, piece, (size_t)got);
    if ((got == 0 || ds_output_status(file->output) != DS_OK) &&
        (ds_output_commit(file->output, &op->outcome) != DS_OK ||
         ++self->delivered == self->file_count))
      ds__op_finish(op);
  }
  ds__op_wake_in(op, 0);
}

static void rename_files(dump *self) {
  for (; self->delivered < self->file_count; self->delivered++) {
    dump_file *file = &self->files[self->delivered];
    ds__file_close(file->source);
    file->source = -1;
    int result = ds__file_rename(file->written, file->path);
    if (result != 0) {
      fail_os(self, result, "move the dump to", file->path);
      return;
    }
  }
  ds__op_finish(&self->task.op);
}

static int open_written(const dump *self, dump_file *file) {
  uint32_t pid = ds__client_local_pid(self->task.client);
  int result = pid != 0 ? ds__os_open_as(pid, file->written, &file->source) : UV_EPERM;
  if ((result != UV_EPERM && result != UV_ESRCH) || !self->beside)
    return result;
  file->source = ds__file_open(file->written, UV_FS_O_RDONLY | UV_FS_O_NOFOLLOW | UV_FS_O_NONBLOCK);
  return file->source < 0 ? file->source : 0;
}

static void check_whole(dump *self, uv_file file) {
  uv_stat_t info;
  uint8_t *head = ds__buffer_reserve(&self->piece, DS__DUMP_HEAD_SIZE);
  int64_t got = head ? ds__file_fstat(file, &info) : UV_ENOMEM;
  if (got == 0)
    got = ds__file_read(file, head, DS__DUMP_HEAD_SIZE, 0);
  if (got < 0) {
    fail_os(self, (int)got, "read the target's", self->files[0].written);
    return;
  }
  uint64_t promised = ds__dump_promised_size(head, (size_t)got);
  if (promised == 0 || promised > info.st_size)
    ds__op_fail(&self->task.op, DS_ERROR_DAMAGED,
                "the runtime answered OK, but its dump is cut short at %" PRIu64
                " bytes; createdump "
                "was probably killed, perhaps for lack of memory, or the disk is full",
                info.st_size);
}

static void collect_files(dump *self) {
  ds_op *op = &self->task.op;
  char cause[128];
  const char *advice =
      ds__client_local_pid(self->task.client) != 0
          ? "createdump crashed or was killed. If the runtime is suspended at start-up, take a "
            "full dump"
          : "if it has files of its own, the dump is there, so write to a directory that you share";
  for (size_t i = 0; i < self->file_count && !op->finished; i++) {
    int result = open_written(self, &self->files[i]);
    if (result != 0)
      ds__op_fail(op, result == UV_ENOMEM ? DS_ERROR_MEMORY : DS_ERROR_DAMAGED,
                  "the runtime answered OK, but its %.500s cannot be read from here (%s); %s",
                  self->files[i].written, uv_strerror_r(result, cause, sizeof cause), advice);
  }
  if (!op->finished)
    check_whole(self, self->files[0].source);
  if (op->finished)
    return;
  self->copying = !self->beside || !self->renamable;
  if (self->copying)
    copy_slice(self);
  else
    rename_files(self);
}

static void on_dumped(ds__task *task, const ds__ipc_reply *reply);

static void request(dump *self, ds__ipc_command version) {
  if (version == DS__IPC_DUMP && (self->options.verbose_log || self->options.crash_report)) {
    self->task.purpose = "write a crash report or a verbose log";
    ds__task_fail_old(&self->task, DS__IPC_DUMP2);
    return;
  }
  ds__buffer name = {0};
  ds__os_put_dump_path(&name, self->files[0].written);
  if (ds__buffer_text(&name)) {
    ds__ipc_dump(&self->task.request, version, (const char *)name.data, &self->options);
    self->requested = true;
    ds__task_send(&self->task, on_dumped);
  } else {
    ds__op_fail(&self->task.op, DS_ERROR_MEMORY, "out of memory");
  }
  ds__buffer_free(&name);
}

static void on_dumped(ds__task *task, const ds__ipc_reply *reply) {
  if (ds__reply_is(reply, DS__HR_UNKNOWN_COMMAND) && task->request.command != DS__IPC_DUMP)
    request((dump *)task, (ds__ipc_command)(task->request.command - 1));
  else if (reply->refused)
    ds__task_conclude(task, reply);
  else
    collect_files((dump *)task);
}

/* Sets `beside`, and gives the directory in which the target is to write. */
static int choose_directory(dump *self, char **directory) {
  uint32_t pid = ds__client_local_pid(self->task.client);
  const char *path = self->files[0].path;
  *directory = ds__span_copy((ds__span){path, (size_t)(ds__os_base_name(path) - path)});
  if (!*directory)
    return UV_ENOMEM;
  self->beside = pid == 0 || (self->renamable && ds__os_shares_directory(pid, *directory));
  if (self->beside && (self->renamable || !self->staging_directory))
    return 0;
  free(*directory);
  if (!self->staging_directory)
    return ds__os_temp_directory(pid, directory);
  *directory = ds__copy_text(self->staging_directory);
  return *directory ? 0 : UV_ENOMEM;
}

static int name_written_files(dump *self) {
  char *directory;
  int result = choose_directory(self, &directory);
  if (result != 0)
    return result;
  char *inside = ds__format("%s%s", directory, *ds__os_base_name(directory) ? "/" : "");
  result = inside ? ds__file_temporary_name(inside, &self->files[0].written) : UV_ENOMEM;
  free(inside);
  free(directory);
  if (result == 0 && self->options.crash_report &&
      !(self->files[1].written = ds__format("%s" REPORT_SUFFIX, self->files[0].written)))
    return UV_ENOMEM;
  return result;
}

static void on_probed(ds__task *task, const ds__ipc_reply *reply) {
  (void)reply;
  dump *self = (dump *)task;
  uint32_t pid = ds__client_local_pid(task->client);
  int result = name_written_files(self);
  if (result != 0)
    fail_os(self, result, "name", "a temporary file");
  else if (pid != 0 && ds__os_check_dumpable(pid, &task->op.outcome) != DS_OK)
    ds__op_finish(&task->op);
  else
    request(self, task->runtime_major == DS__BEFORE_6 ? DS__IPC_DUMP : DS__IPC_DUMP3);
}

static void stop(ds_op *op) {
  if (!((dump *)op)->requested)
    ds_op_cancel(op);
}

static void on_timer(ds_op *op) {
  if (((dump *)op)->copying)
    copy_slice((dump *)op);
  else
    ds__task_time_out(op);
}

static void dispose(ds_op *op) {
  dump *self = (dump *)op;
  uint32_t pid = ds__client_local_pid(self->task.client);
  if (self->requested && self->files[0].source < 0 &&
      (op->outcome.status == DS_ERROR_TIMEOUT || op->outcome.status == DS_ERROR_CANCELLED))
    ds__error_set(&op->outcome, op->outcome.status,
                  "%s; the target has the request, so if it still writes %s, remove that",
                  op->outcome.message, self->files[0].written);
  for (size_t i = 0; i < self->file_count; i++) {
    dump_file *file = &self->files[i];
    if (file->source >= 0)
      ds__file_close(file->source);
    if (file->written && self->beside)
      ds__file_remove(file->written);
    else if (file->written)
      ds__os_remove_as(pid, file->written);
    ds_output_free(file->output);
    free(file->written);
    free(file->path);
  }
  free(self->staging_directory);
  ds__buffer_free(&self->piece);
  ds__task_dispose(op);
}

static const ds__op_class dump_class = {.size = sizeof(dump),
                                        .stop = stop,
                                        .timer = on_timer,
                                        .halt = ds__task_halt,
                                        .dispose = dispose};

static ds_status open_destination(dump *self, const char *path, const char *suffix,
                                  ds_error *error) {
  dump_file *file = &self->files[self->file_count++];
  file->source = -1;
  char *name = ds__format("%s%s", path, suffix);
  ds_status status = name ? ds_output_open(name, NULL, &file->output, error) : ds__no_memory(error);
  if (status == DS_OK) {
    self->renamable &= ds__output_is_plain_file(file->output);
    char *destination = ds__file_destination(name);
    int result = destination ? ds__os_absolute_path(destination, &file->path) : UV_ENOMEM;
    free(destination);
    if (result != 0)
      status = ds__os_fail(error, result, "resolve", name);
  }
  free(name);
  return status;
}

ds_status ds_dump(ds_client *client, const char *path, const ds_dump_options *options,
                  const ds_call *call, ds_error *error) {
  ds_dump_options settings;
  if (ds__options_read(&settings, sizeof settings, options, error) != DS_OK)
    return DS_ERROR_ARGUMENT;
  if ((unsigned)settings.type > DS_DUMP_TRIAGE)
    return ds__fail(error, DS_ERROR_ARGUMENT, "%d is not a type of dump", (int)settings.type);
  if (!path || (settings.crash_report && strcmp(path, "-") == 0))
    return ds__fail(error, DS_ERROR_ARGUMENT, "a %s needs a file to go to",
                    path ? "crash report" : "dump");
  ds__task *task;
  ds_status status =
      ds__task_new(client, &dump_class, "write a dump", DUMP_TIMEOUT_MS, call, &task, error);
  if (status != DS_OK)
    return status;

  dump *self = (dump *)task;
  ds_error *outcome = &task->op.outcome;
  self->options = settings;
  self->renamable = true;
  status = open_destination(self, path, "", outcome);
  if (status == DS_OK && settings.crash_report)
    status = open_destination(self, path, REPORT_SUFFIX, outcome);
  if (status == DS_OK && settings.staging_directory &&
      !(self->staging_directory = ds__copy_text(settings.staging_directory)))
    status = ds__no_memory(outcome);
  if (status == DS_OK)
    ds__task_probe(task, on_probed);
  else
    ds__op_finish(&task->op);
  return ds__op_run(&task->op, error);
}
