#include "tests/platform/support/program.h"

#include <signal.h>

enum {
  PATIENCE_MS = 60 * 1000,
  MOMENT_MS = 5,
  READ_SIZE = 64 * 1024
};

static program programs[32];
static size_t program_count;
static uint64_t first_wait;

static const char *setting(const char *name) {
  const char *value = getenv(name);
  if (!value)
    fail_msg("%s is not set; .ci/windows.sh and .ci/cross.sh show how", name);
  return text("%s", value);
}

const char *dotnet(void) {
  return setting("DOTNET_HOST");
}

const char *assembly(const char *name) {
  return text("%s/%s.dll", setting("DOTNET_TARGETS"), name);
}

static ds__buffer *buffer_of(const void *pipe) {
  program *self = ((const uv_handle_t *)pipe)->data;
  return pipe == &self->pipes[1] ? &self->output : &self->errors;
}

static void give_room(uv_handle_t *pipe, size_t suggested, uv_buf_t *room) {
  (void)suggested;
  *room = uv_buf_init((char *)ds__buffer_reserve(buffer_of(pipe), READ_SIZE), READ_SIZE);
}

static void on_output(uv_stream_t *pipe, ssize_t size, const uv_buf_t *room) {
  (void)room;
  if (size >= 0)
    buffer_of(pipe)->size += (size_t)size;
  else
    ((program *)pipe->data)->open_outputs--;
}

static void on_ended(uv_process_t *process, int64_t exit_code, int signal_number) {
  program *self = process->data;
  self->exited = true;
  self->exit_code = signal_number != 0 ? 128 + signal_number : exit_code;
}

program *start_program(const char *variable, const char **arguments) {
  assert_true(program_count < DS__COUNT(programs));
  program *self = &programs[program_count++];
  *self = (program){.open_outputs = 2};
  uv_stdio_container_t streams[3];
  for (size_t i = 0; i < 3; i++) {
    uv_pipe_init(uv_default_loop(), &self->pipes[i], false);
    self->pipes[i].data = self;
    streams[i].flags = UV_CREATE_PIPE | (i == 0 ? UV_READABLE_PIPE : UV_WRITABLE_PIPE);
    streams[i].data.stream = (uv_stream_t *)&self->pipes[i];
  }
  uv_process_options_t options = {
      .exit_cb = on_ended,
      .file = arguments[0],
      /* NOLINTNEXTLINE(performance-no-int-to-ptr): libuv only reads them. */
      .args = (char **)(uintptr_t)arguments,
      .stdio_count = 3,
      .stdio = streams};
  const char *name = variable ? text("%.*s", (int)strcspn(variable, "="), variable) : NULL;
  if (name)
    uv_os_setenv(name, variable + strlen(name) + 1);
  int result = uv_spawn(uv_default_loop(), &self->process, &options);
  if (name)
    uv_os_unsetenv(name);
  self->process.data = self;
  self->exited = result != 0;
  if (result != 0)
    fail_msg("cannot start %s: %s", arguments[0], uv_strerror(result));
  uv_read_start(streams[1].data.stream, give_room, on_output);
  uv_read_start(streams[2].data.stream, give_room, on_output);
  return self;
}

uint32_t pid_of(const program *self) {
  return (uint32_t)uv_process_get_pid(&self->process);
}

program *start_subject(const char *variable) {
  program *subject = start(variable, dotnet(), assembly("Subject"));
  assert_string_equal(read_line(subject), text("ready %u", (unsigned)pid_of(subject)));
  return subject;
}

static uint64_t now_ms(void) {
  return uv_hrtime() / 1000000;
}

void wait_a_moment(void) {
  if (first_wait == 0)
    first_wait = now_ms();
  if (now_ms() - first_wait > PATIENCE_MS)
    fail_msg("gave up waiting");
  uv_sleep(MOMENT_MS);
  uv_run(uv_default_loop(), UV_RUN_NOWAIT);
}

static void on_sent(uv_write_t *request, int result) {
  (void)result;
  request->data = request;
}

void send_bytes(program *self, void *data, size_t size) {
  static uv_write_t request;
  uv_buf_t bytes = uv_buf_init(data, (unsigned)size);
  request.data = NULL;
  assert_int_equal(uv_write(&request, (uv_stream_t *)&self->pipes[0], &bytes, 1, on_sent), 0);
  while (!request.data)
    wait_a_moment();
}

static void close_handle(void *handle) {
  if (!uv_is_closing(handle))
    uv_close(handle, NULL);
}

void close_input(program *self) {
  close_handle(&self->pipes[0]);
}

const char *read_line(program *self) {
  char *end;
  while (!(end = strchr(ds__buffer_text(&self->output), '\n'))) {
    if (self->open_outputs == 0)
      fail_msg("no line came, but this: %s", ds__buffer_text(&self->errors));
    wait_a_moment();
  }
  char *all = (char *)self->output.data;
  const char *line = text("%.*s", (int)strcspn(all, "\r\n"), all);
  self->output.size -= (size_t)(end + 1 - all);
  memmove(all, end + 1, self->output.size);
  return line;
}

const char *ask(program *self, const char *line) {
  send_bytes(self, text("%s\n", line), strlen(line) + 1);
  return read_line(self);
}

const char *finish(program *self, int64_t exit_code) {
  while (!self->exited || self->open_outputs > 0)
    wait_a_moment();
  if (self->exit_code != exit_code)
    fail_msg("exit code %d: %s", (int)self->exit_code, ds__buffer_text(&self->errors));
  return ds__buffer_text(&self->output);
}

int end_programs(void **state) {
  (void)state;
  for (; program_count > 0; program_count--) {
    program *self = &programs[program_count - 1];
    if (!self->exited)
      uv_process_kill(&self->process, SIGKILL);
    while (!self->exited)
      uv_run(uv_default_loop(), UV_RUN_ONCE);
    close_handle(&self->process);
    for (size_t i = 0; i < 3; i++)
      close_handle(&self->pipes[i]);
    ds__buffer_free(&self->output);
    ds__buffer_free(&self->errors);
  }
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  first_wait = 0;
  return 0;
}
