/* Faults that a real runtime cannot be made to show, from a scripted peer; and the library's
 * conduct under failing allocations, many threads and re-entry, against a real one. */
#include "tests/support/allocation.h"
#include "tests/support/live/live.h"

#include "lib/client/loop.h"
#include "protocol/ipc/frame.h"

#include <dsclient/dsclient.h>
#include <dsclient/uv.h>

#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>
#include <uv.h>

typedef enum fault {
  CUT,
  STALL,
  DRIP,
  GARBLE
} fault;

/* A peer that passes each request on to a real runtime, and spoils the reply to one command. */
static struct {
  const char *address;
  const char *runtime;
  int listener;
  uv_thread_t thread;
  _Atomic int command;
  _Atomic fault kind;
  _Atomic size_t offset;
  _Atomic size_t reply_size;
  _Atomic int stops;
} proxy;

static child *target;

static int unix_socket(const char *path, bool listening) {
  struct sockaddr_un name = {.sun_family = AF_UNIX};
  snprintf(name.sun_path, sizeof name.sun_path, "%s", path);
  int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const struct sockaddr *address = (struct sockaddr *)&name;
  if (listening ? bind(fd, address, sizeof name) || listen(fd, 8)
                : connect(fd, address, sizeof name))
    abort();
  return fd;
}

static void spoil(int client, uint8_t *reply, size_t size) {
  size_t offset = proxy.offset < size ? proxy.offset : size;
  proxy.reply_size = size;
  reply[offset] ^= proxy.kind == GARBLE ? 0x81 : 0;
  send(client, reply, offset, MSG_NOSIGNAL);
  if (proxy.kind == DRIP)
    sleep_ms(1);
  if (proxy.kind == DRIP || proxy.kind == GARBLE)
    send(client, reply + offset, size - offset, MSG_NOSIGNAL);
  while (proxy.kind == STALL && read(client, reply, 1) > 0)
    continue;
}

static void relay(int client) {
  static uint8_t bytes[1 << 16];
  ssize_t size = read(client, bytes, sizeof bytes);
  if (size < DS__IPC_HEADER_SIZE)
    return;
  int command = bytes[16] << 8 | bytes[17];
  proxy.stops += command == DS__IPC_STOP_TRACING;
  int runtime = unix_socket(proxy.runtime, false);
  send(runtime, bytes, (size_t)size, MSG_NOSIGNAL);
  /* A session's stream is cut after its reply; anything else ends by itself. */
  size = recv(runtime, bytes, command == DS__IPC_COLLECT2 ? 28 : sizeof bytes - 1, MSG_WAITALL);
  close(runtime);
  if (command == proxy.command)
    spoil(client, bytes, (size_t)size);
  else
    send(client, bytes, (size_t)size, MSG_NOSIGNAL);
}

static void serve(void *unused) {
  (void)unused;
  for (int client; (client = accept4(proxy.listener, NULL, NULL, SOCK_CLOEXEC)) >= 0; close(client))
    relay(client);
}

static ds_client *open_target(ds_loop *loop) {
  ds_client *client;
  ds_client_options options = {.size = sizeof options, .loop = loop};
  assert_ok(ds_client_open_pid((uint32_t)target->pid, &options, &client, &last_error));
  return client;
}

static ds_client *start_proxy(void) {
  target = spawn("exec env -i TMPDIR=%s %s 2>/dev/null", scratch(""), target_command("Subject"));
  read_line(target);
  ds_client *client = open_target(NULL);
  proxy.runtime = text("%s", ds_client_address(client));
  ds_client_free(client);
  proxy.address = scratch(text("proxy-%d", target->pid));
  proxy.listener = unix_socket(proxy.address, true);
  proxy.stops = proxy.command = 0;
  assert_int_equal(uv_thread_create(&proxy.thread, serve, NULL), 0);
  assert_ok(ds_client_open_address(proxy.address, NULL, &client, &last_error));
  return client;
}

static void stop_proxy(ds_client *client) {
  ds_client_free(client);
  shutdown(proxy.listener, SHUT_RDWR);
  uv_thread_join(&proxy.thread);
  close(proxy.listener);
}

static ds_flow ignore_bytes(void *user, const uint8_t *data, size_t size) {
  (void)user;
  (void)data;
  (void)size;
  return DS_CONTINUE;
}

static const ds_session_options brief_session = {.size = sizeof brief_session,
                                                 .providers = "Subject",
                                                 .duration_ms = 1,
                                                 .rundown = DS_RUNDOWN_OFF,
                                                 .on_bytes = ignore_bytes};

static ds_status perform(ds_client *client, int command, const ds_call *call) {
  ds_info *info = NULL;
  ds_environment *environment = NULL;
  ds_status status =
      command == DS__IPC_INFO3         ? ds_get_info(client, &info, call, &last_error)
      : command == DS__IPC_ENVIRONMENT ? ds_get_environment(client, &environment, call, &last_error)
      : command == DS__IPC_RESUME      ? ds_resume(client, call, &last_error)
      : command == DS__IPC_COLLECT2    ? ds_trace(client, &brief_session, NULL, call, &last_error)
                                       : ds_set_variable(client, "A", "b", call, &last_error);
  assert_true(status == DS_OK || (!info && !environment));
  ds_info_free(info);
  ds_environment_free(environment);
  return status;
}

TEST(a_reply_spoilt_at_any_byte_gives_a_clear_outcome) {
  static const int commands[] = {DS__IPC_INFO3, DS__IPC_INFO2, DS__IPC_ENVIRONMENT,
                                 DS__IPC_SET_VARIABLE, DS__IPC_RESUME};
  ds_client *client = start_proxy();
  ds_call impatient = {.size = sizeof impatient, .timeout_ms = 3};
  for (size_t i = 0; i < DS__COUNT(commands); i++) {
    proxy.command = commands[i];
    proxy.reply_size = 1;
    for (proxy.offset = 0; proxy.offset < proxy.reply_size; proxy.offset++) {
      proxy.kind = DRIP;
      assert_ok(perform(client, commands[i], NULL));
      proxy.kind = CUT;
      assert_status(perform(client, commands[i], NULL), DS_ERROR_DISCONNECTED);
      proxy.kind = GARBLE;
      ds_status status = perform(client, commands[i], NULL);
      if (proxy.offset < sizeof "DOTNET_IPC_V1")
        assert_int_equal(status, DS_ERROR_PROTOCOL);
      assert_true(status == DS_OK || status == DS_ERROR_PROTOCOL || status == DS_ERROR_REFUSED ||
                  status == DS_ERROR_DISCONNECTED || status == DS_ERROR_LIMIT);
      proxy.kind = STALL;
      assert_status(perform(client, commands[i], &impatient), DS_ERROR_TIMEOUT);
    }
  }
  stop_proxy(client);
}

TEST(no_stop_is_sent_after_the_stream_has_ended) {
  ds_client *client = start_proxy();
  ds_session_options options = brief_session;
  options.duration_ms = 0;
  assert_status(ds_trace(client, &options, NULL, NULL, &last_error), DS_ERROR_TRUNCATED);
  stop_proxy(client);
  assert_int_equal(proxy.stops, 0);
}

TEST(a_dump_whose_writer_is_killed_is_not_taken_as_whole) {
  target = start_target("Subject", "", "2>/dev/null");
  /* Past this limit the kernel kills createdump, and the runtime still answers OK. */
  assert_exit(run("prlimit --pid %d --fsize=1000000 --core=0", target->pid), 0);
  ds_client *client = open_target(NULL);
  assert_status(ds_dump(client, scratch("cut.dmp"), NULL, NULL, &last_error), DS_ERROR_DAMAGED);
  assert_false(file_exists(scratch("cut.dmp")));
  ds_client_free(client);
}

static ds_flow ignore_event(void *user, const ds_event *event) {
  (void)user;
  (void)event;
  return DS_CONTINUE;
}

static ds_status use_everything(void *path) {
  ds_client *client = NULL;
  ds_session_options session = brief_session;
  session.on_event = ignore_event;
  session.path = path;
  ds_hook_options hook = {.size = sizeof hook, .path = TARGETS_DIR "/Hook.dll"};
  ds_status status = ds_client_open_pid((uint32_t)target->pid, NULL, &client, &last_error);
  const ds_process *process;
  if (status == DS_OK)
    status = ds_client_process(client, &process, &last_error);
  static const int commands[] = {DS__IPC_INFO3, DS__IPC_ENVIRONMENT, DS__IPC_SET_VARIABLE};
  for (size_t i = 0; i < DS__COUNT(commands) && status == DS_OK; i++)
    status = perform(client, commands[i], NULL);
  if (status == DS_OK)
    status = ds_apply_startup_hook(client, &hook, NULL, &last_error);
  if (status == DS_OK)
    status = ds_trace(client, &session, NULL, NULL, &last_error);
  ds_client_free(client);
  return status;
}

static ds_status list_processes(void *unused) {
  (void)unused;
  ds_process_list *list;
  ds_status status = ds_list_processes(&list, &last_error);
  assert_true(status != DS_OK || ds_process_list_count(list) > 0);
  ds_process_list_free(list);
  return status;
}

static ds_status dump(void *client) {
  ds_dump_options options = {.size = sizeof options, .type = DS_DUMP_TRIAGE};
  return ds_dump(client, "/dev/null", &options, NULL, &last_error);
}

TEST(each_allocation_may_fail) {
  target = start_target("Subject", "", "2>/dev/null");
  ds_client *client = open_target(NULL);
  size_t descriptors = count_descriptors(getpid());
  fail_each_allocation(use_everything, scratch("trace"));
  fail_each_allocation(list_processes, NULL);
  assert_int_equal(count_descriptors(getpid()), descriptors);
  wait_until(strcmp(ask(target, "enabled"), "off") == 0);
  fail_each_allocation(dump, client);
  assert_string_equal(run("ls -A %s | grep -c dsclient-", scratch("")).out, "0\n");
  ds_client_free(client);
}

static void query_repeatedly(void *failures) {
  for (int i = 0; i < 25; i++) {
    ds_client *client;
    ds_info *info = NULL;
    if (ds_client_open_pid((uint32_t)target->pid, NULL, &client, NULL) != DS_OK ||
        ds_get_info(client, &info, NULL, NULL) != DS_OK || info->pid != (uint64_t)target->pid ||
        (i == 0 && ds_trace(client, &brief_session, NULL, NULL, NULL) != DS_OK))
      ++*(int *)failures;
    ds_info_free(info);
    ds_client_free(client);
  }
}

TEST(threads_with_their_own_clients_do_not_meet) {
  uv_thread_t threads[8];
  int failures[DS__COUNT(threads)] = {0};
  target = start_target("Subject", "", "");
  for (size_t i = 0; i < DS__COUNT(threads); i++)
    uv_thread_create(&threads[i], query_repeatedly, &failures[i]);
  for (size_t i = 0; i < DS__COUNT(threads); i++) {
    uv_thread_join(&threads[i]);
    assert_int_equal(failures[i], 0);
  }
}

typedef struct tally {
  ds_client *client; /* Freed by the first completion, if set. */
  int outcomes[32];
} tally;

static void count_outcome(void *user, const ds_error *ending) {
  tally *self = user;
  self->outcomes[ending->status]++;
  if (self->client)
    assert_status(ds_resume(self->client, NULL, &last_error), DS_ERROR_STATE);
  ds_client_free(self->client);
  self->client = NULL;
}

TEST(a_full_backlog_is_waited_out) {
  ds_client *clients[300];
  ds_loop *loop;
  tally counts = {0};
  ds_call call = {.size = sizeof call, .done = count_outcome, .user = &counts};
  target = start_target("Subject", "", "");
  assert_ok(ds_loop_new(&loop, &last_error));
  freeze(target->pid);
  for (size_t i = 0; i < DS__COUNT(clients); i++)
    assert_ok(ds_resume(clients[i] = open_target(loop), &call, &last_error));
  assert_status(ds_loop_run(loop, 20, &last_error), DS_ERROR_TIMEOUT);
  kill(target->pid, SIGCONT);
  assert_ok(ds_loop_run(loop, 0, &last_error));
  assert_int_equal(counts.outcomes[DS_OK], DS__COUNT(clients));
  ds_loop_free(loop);
  for (size_t i = 0; i < DS__COUNT(clients); i++)
    ds_client_free(clients[i]);
}

TEST(a_client_may_be_freed_from_its_own_callback) {
  uv_loop_t uv;
  ds_loop *loop;
  target = start_target("Subject", "", "");
  uv_loop_init(&uv);
  assert_ok(ds_loop_from_uv(&uv, &loop, &last_error));
  for (int own = 0; own < 2; own++) {
    tally counts = {open_target(own ? NULL : loop)};
    ds_call call = {.size = sizeof call, .done = count_outcome, .user = &counts};
    for (int i = 0; i < 20; i++)
      assert_ok(ds_resume(counts.client, &call, &last_error));
    assert_ok(ds_trace(counts.client, &brief_session, NULL, &call, &last_error));
    if (own)
      assert_ok(ds_loop_run(ds_client_loop(counts.client), 0, &last_error));
    uv_run(&uv, UV_RUN_DEFAULT);
    assert_true(counts.outcomes[DS_OK] > 0 && counts.outcomes[DS_ERROR_CANCELLED] > 0);
    assert_int_equal(counts.outcomes[DS_OK] + counts.outcomes[DS_ERROR_CANCELLED], 21);
  }
  ds_loop_free(loop);
  uv_run(&uv, UV_RUN_DEFAULT);
  assert_int_equal(uv_loop_close(&uv), 0);
}

static void interrupt(void *loop) {
  ds_loop_interrupt(loop, DS_STOP);
}

TEST(another_thread_can_interrupt_a_blocking_call) {
  uv_thread_t thread;
  target = start_target("Subject", "", "");
  ds_client *client = open_target(NULL);
  freeze(target->pid);
  uv_thread_create(&thread, interrupt, ds_client_loop(client));
  assert_status(ds_resume(client, NULL, &last_error), DS_ERROR_CANCELLED);
  uv_thread_join(&thread);
  ds_client_free(client);
}

TEST(a_wake_that_is_asked_for_on_every_turn_is_not_put_off) {
  static const ds__op_class type = {.size = sizeof(ds_op), .timer = ds__op_finish};
  tally counts = {0};
  ds_call call = {.size = sizeof call, .done = count_outcome, .user = &counts};
  ds_loop *loop;
  ds_op *op;
  assert_ok(ds_loop_new(&loop, &last_error));
  assert_ok(ds__op_new(loop, &type, &call, &op, &last_error));
  ds__op_wake_in(op, 0);
  sleep_ms(5);
  ds__op_wake_in(op, 0);
  uv_run(loop->uv, UV_RUN_NOWAIT);
  assert_true(counts.outcomes[DS_OK] == 1 || op->finished);
  ds_loop_free(loop);
}

static struct rlimit usual_limit;

/* Takes every descriptor away once the session has begun, and gives them back when it has stopped.
 */
static void starve(void *user, const ds_session_stats *stats) {
  (void)user;
  struct rlimit none = {0, usual_limit.rlim_max};
  setrlimit(RLIMIT_NOFILE, stats->stopping && stats->elapsed_ms > 300 ? &usual_limit : &none);
}

TEST(a_stop_that_finds_no_descriptor_is_tried_again) {
  target = start_target("Subject", "", "");
  ds_client *client = open_target(NULL);
  ds_session_options options = brief_session;
  options.on_progress = starve;
  getrlimit(RLIMIT_NOFILE, &usual_limit);
  ds_status status = ds_trace(client, &options, NULL, NULL, &last_error);
  setrlimit(RLIMIT_NOFILE, &usual_limit);
  assert_ok(status);
  ds_client_free(client);
}

static const char *record_briefly(void) {
  target = start_target("Subject", "", "");
  ds_client *client = open_target(NULL);
  ds_session_options options = brief_session;
  options.path = scratch("brief");
  assert_ok(ds_trace(client, &options, NULL, NULL, &last_error));
  ds_client_free(client);
  return options.path;
}

static void ignore_signal(int number) {
  (void)number;
}

TEST(input_is_read_through_signals_and_in_non_blocking_mode) {
  const char *path = record_briefly();
  int own_input = dup(STDIN_FILENO);
  sigaction(SIGWINCH, &(struct sigaction){.sa_handler = ignore_signal}, NULL);
  for (int blocking = 0; blocking < 2; blocking++) {
    child *writer =
        spawn("for i in 1 2 3; do sleep 0.05; kill -WINCH %d; done; cat %s", getpid(), path);
    fcntl(writer->output, F_SETFL, blocking ? 0 : O_NONBLOCK);
    dup2(writer->output, STDIN_FILENO);
    ds_status status = ds_trace_read("-", NULL, NULL, &last_error);
    dup2(own_input, STDIN_FILENO);
    assert_ok(status);
  }
  signal(SIGWINCH, SIG_DFL);
  close(own_input);
}

TEST(one_signal_ends_dsctls_wait_for_input) {
  size_t size;
  const char *trace = read_file(record_briefly(), &size);
  child *tool = spawn("exec " DSCTL " trace stats - 2>&1");
  assert_int_equal(write(tool->input, trace, size - 1), size - 1);
  int unread;
  wait_until(ioctl(tool->input, FIONREAD, &unread) == 0 && unread == 0);
  kill(tool->pid, SIGTERM);
  assert_int_equal(wait_for_exit(tool), 3);
}

int main(void) {
  struct CMUnitTest tests[] = {
      cmocka_unit_test(a_reply_spoilt_at_any_byte_gives_a_clear_outcome),
      cmocka_unit_test(no_stop_is_sent_after_the_stream_has_ended),
      cmocka_unit_test(a_dump_whose_writer_is_killed_is_not_taken_as_whole),
      cmocka_unit_test(each_allocation_may_fail),
      cmocka_unit_test(threads_with_their_own_clients_do_not_meet),
      cmocka_unit_test(a_full_backlog_is_waited_out),
      cmocka_unit_test(a_client_may_be_freed_from_its_own_callback),
      cmocka_unit_test(another_thread_can_interrupt_a_blocking_call),
      cmocka_unit_test(a_wake_that_is_asked_for_on_every_turn_is_not_put_off),
      cmocka_unit_test(a_stop_that_finds_no_descriptor_is_tried_again),
      cmocka_unit_test(input_is_read_through_signals_and_in_non_blocking_mode),
      cmocka_unit_test(one_signal_ends_dsctls_wait_for_input),
  };
  return run_on_runtimes(tests, NEWEST, NEWEST);
}
