/* Starting a command on Windows. */
#include "lib/os/os.h"

#include <stdlib.h>

struct ds__child {
  uv_process_t process;
  ds__exit_cb on_exit;
  void *user;
};

static void on_exit_of(uv_process_t *process, int64_t code, int signal_number) {
  ds__child *child = process->data;
  child->on_exit(child->user, signal_number != 0 ? 128 + signal_number : (int32_t)code);
}

int ds__child_start(uv_loop_t *loop, const ds__command *command, ds__child **child) {
  ds__child *made = malloc(sizeof *made);
  if (!made)
    return UV_ENOMEM;
  *made = (ds__child){.on_exit = command->on_exit, .user = command->user};
  uv_stdio_container_t streams[] = {{UV_INHERIT_FD, .data.fd = 0},
                                    {UV_INHERIT_FD, .data.fd = command->output_to_stderr ? 2 : 1},
                                    {UV_INHERIT_FD, .data.fd = 2}};
  uv_process_options_t options = {.exit_cb = on_exit_of,
                                  .file = command->arguments[0],
                                  .args = command->arguments,
                                  .env = command->environment,
                                  .flags = command->own_session ? UV_PROCESS_DETACHED : 0,
                                  .stdio_count = DS__COUNT(streams),
                                  .stdio = streams};
  int result = uv_spawn(loop, &made->process, &options);
  made->process.data = made;
  if (result == 0)
    *child = made;
  else
    ds__child_close(made);
  return result;
}

uint32_t ds__child_pid(const ds__child *child) {
  return (uint32_t)uv_process_get_pid(&child->process);
}

int ds__child_signal(ds__child *child, int number) {
  return uv_process_kill(&child->process, number);
}

static void free_child(uv_handle_t *handle) {
  free(handle->data);
}

void ds__child_close(ds__child *child) {
  if (child)
    uv_close((uv_handle_t *)&child->process, free_child);
}
