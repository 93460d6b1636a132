/* The stated limits of commands, sessions and ports, each just past it. tests/limits.sh also runs
 * this under a cap on memory. */
#include "protocol/ipc/advertise.h"
#include "protocol/ipc/frame.h"
#include "tests/support/live/live.h"
#include "tests/support/trace_builder.h"

#include "lib/os/unix.h"

#include <dsclient/dsclient.h>

#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

static child *target;

static void assert_refused(const char *arguments, const char *cause) {
  outcome result = run(DSCTL " %s", arguments);
  assert_in_range(result.exit_code, 1, 2);
  assert_contains(result.err, cause);
}

TEST(flags_past_a_limit_are_refused_with_it) {
  static const char *const cases[][2] = {
      {"info --timeout 50d", "49d"},
      {"trace collect --duration 3651d", "ten years"},
      {"trace collect --providers $(seq -s, -f P%g 1001)", "1000 providers"},
      {"trace collect --providers \"P:::$(seq -s';' -f k%g=1 1001)\"", "1000 arguments"},
      {"trace collect -o x --max-size 255999", "256 kB"},
      {"counters monitor --counters $(seq -s, -f P%g 1001)", "1000 entries"},
      {"counters monitor --refresh-interval 99ms", "100"},
      {"counters monitor --refresh-interval 86401", "day"},
      {"counters monitor --maxTimeSeries 100001", "100"},
      {"counters monitor --maxHistograms 100001", "100"},
      {"watch -o x --keep-size 255999", "256 kB"},
      {"watch -o x $(seq -f --on-event=P/E%g 101)", "100 triggers"},
      {"env set A=$(printf %032760d)", "65"}};
  target = start_target("Subject", "", "");
  for (size_t i = 0; i < DS__COUNT(cases); i++)
    assert_refused(text("%s -p %d", cases[i][0], target->pid), cases[i][1]);
  assert_refused("info --dport /$(printf %01022d),connect", "1022 bytes");
  assert_refused("router server-server --runtime-timeout 50d", "49d");
  assert_exit(run(DSCTL " env set A=$(printf %%032000d) --timeout 49d -p %d", target->pid), 0);
  assert_int_equal(strlen(ask(target, "getenv A")), 32000);
  assert_exit(run(DSCTL " trace collect --providers $(seq -s, -f P%%g 1000) --duration 1ms -p %d "
                        "-o /dev/null",
                  target->pid),
              0);
}

static void count_failure(void *user, const ds_error *ending) {
  if (ending->status != DS_OK) {
    last_error = *ending;
    ++*(int *)user;
  }
}

TEST(a_runtime_takes_64_sessions_and_a_watch_100_triggers) {
  target = start_target("Subject", "", "");
  ds_client *client;
  assert_ok(ds_client_open_pid((uint32_t)target->pid, NULL, &client, &last_error));
  ds_session_options options = {.size = sizeof options,
                                .providers = "Subject",
                                .rundown = DS_RUNDOWN_OFF,
                                .on_bytes = discard_bytes};
  int failures = 0;
  for (int i = 0; i < 65; i++)
    assert_ok(ds_trace(client, &options, NULL,
                       &(ds_call){sizeof(ds_call), 0, count_failure, &failures}, &last_error));
  wait_until((ds_loop_run(ds_client_loop(client), 10, NULL), failures > 0));
  assert_contains(last_error.message, "64 sessions");
  ds_loop_interrupt(ds_client_loop(client), DS_STOP);
  assert_ok(ds_loop_run(ds_client_loop(client), 0, &last_error));
  assert_int_equal(failures, 1);

  static const ds_trigger triggers[101];
  ds_watch_options watch = {sizeof watch, DS__COUNT(triggers), triggers, scratch("watch")};
  assert_status(ds_watch(client, NULL, &watch, NULL, NULL, &last_error), DS_ERROR_LIMIT);
  ds_client_free(client);
}

TEST(the_runtime_drops_an_event_of_over_64_kb) {
  target = start_target("Emitter", "", "");
  child *tool =
      spawn("exec " DSCTL " trace events -p %d --provider Emitter --event Said", target->pid);
  wait_until((ask(target, "say 1"), poll(&(struct pollfd){tool->output, POLLIN}, 1, 200) == 1));
  ask(target, text("say %033000d", 2));
  ask(target, text("say %032000d", 3));
  const char *line;
  while (strlen(line = read_line(tool)) < 1000)
    continue;
  assert_contains(line, "03\"");
}

/* A peer that is no runtime */

static struct {
  int listener;
  uv_thread_t thread;
  bool (*answer)(int connection, int command); /* False to refuse the command as unknown. */
  char commands[256];
  ds_client *client;
} peer;

static void reply(int connection, const char *status, const char *payload) {
  ds__buffer frame = {0};
  ds__put(&frame, "DOTNET_IPC_V1", sizeof "DOTNET_IPC_V1");
  put_hex(&frame, "0000 ff");
  put_hex(&frame, status);
  put_hex(&frame, "0000");
  put_hex(&frame, payload);
  ds__buffer_patch(&frame, sizeof "DOTNET_IPC_V1", frame.size, 2);
  send(connection, frame.data, frame.size, MSG_NOSIGNAL);
  ds__buffer_free(&frame);
}

static void serve(void *unused) {
  (void)unused;
  uint8_t request[4096];
  for (int fd; (fd = accept4(peer.listener, NULL, NULL, SOCK_CLOEXEC)) >= 0; close(fd)) {
    if (read(fd, request, sizeof request) < DS__IPC_HEADER_SIZE)
      continue;
    int command = request[16] << 8 | request[17];
    size_t used = strlen(peer.commands);
    snprintf(peer.commands + used, sizeof peer.commands - used, "%x ", command);
    if (!peer.answer || !peer.answer(fd, command))
      reply(fd, "ff", "85131380");
  }
}

static void start_peer(bool (*answer)(int connection, int command)) {
  struct sockaddr_un name = {.sun_family = AF_UNIX};
  snprintf(name.sun_path, sizeof name.sun_path, "%s", scratch("peer"));
  unlink(name.sun_path);
  peer.listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  assert_int_equal(bind(peer.listener, (struct sockaddr *)&name, sizeof name), 0);
  assert_int_equal(listen(peer.listener, 8), 0);
  peer.answer = answer;
  peer.commands[0] = '\0';
  assert_int_equal(uv_thread_create(&peer.thread, serve, NULL), 0);
  assert_ok(ds_client_open_address(name.sun_path, NULL, &peer.client, &last_error));
}

static void stop_peer(void) {
  ds_client_free(peer.client);
  shutdown(peer.listener, SHUT_RDWR);
  uv_thread_join(&peer.thread);
  close(peer.listener);
}

TEST(each_version_of_a_command_is_tried_once_and_no_option_is_dropped) {
  ds_info *info;
  ds_session_options lossless = {
      .size = sizeof lossless, .lossless = true, .on_bytes = discard_bytes};
  start_peer(NULL);
  assert_status(ds_get_info(peer.client, &info, NULL, &last_error), DS_ERROR_OLD_RUNTIME);
  assert_status(ds_trace(peer.client, &lossless, NULL, NULL, &last_error), DS_ERROR_OLD_RUNTIME);
  stop_peer();
  assert_int_equal(last_error.hresult, DS__HR_UNKNOWN_COMMAND);
  assert_contains(last_error.message, "without losing events");
  assert_string_equal(peer.commands, "408 404 400 404 207 ");
}

static bool announce_too_much(int connection, int command) {
  if (command == DS__IPC_ENVIRONMENT)
    reply(connection, "00", "01000004 0000");
  return command == DS__IPC_ENVIRONMENT;
}

TEST(a_reply_of_over_64_mib_is_refused_unread) {
  ds_environment *environment;
  start_peer(announce_too_much);
  assert_status(ds_get_environment(peer.client, &environment, NULL, &last_error), DS_ERROR_LIMIT);
  stop_peer();
  assert_contains(last_error.message, "64 MiB");
}

static bool never_fall_silent(int connection, int command) {
  if (command != DS__IPC_COLLECT)
    return false;
  reply(connection, "00", "0100000000000000");
  trace_builder builder = {6, 8, 1000};
  begin_trace(&builder);
  while (send(connection, builder.bytes.data, builder.bytes.size, MSG_NOSIGNAL) > 0)
    for (builder.bytes.size = 0; builder.bytes.size < 100000;)
      add_sequence_point(&builder, NULL, 0, 0);
  ds__buffer_free(&builder.bytes);
  return true;
}

static ds_flow stop_and_read_slowly(void *user, const uint8_t *data, size_t size) {
  (void)data;
  (void)size;
  sleep_ms(5);
  return now() < *(double *)user ? DS_STOP : DS_ABORT;
}

TEST(a_stop_ends_after_20_timeouts_though_data_never_pauses) {
  double give_up = now() + 30;
  ds_session_options options = {
      .size = sizeof options, .on_bytes = stop_and_read_slowly, .user = &give_up};
  start_peer(never_fall_silent);
  ds_status status =
      ds_trace(peer.client, &options, NULL, &(ds_call){sizeof(ds_call), 100}, &last_error);
  stop_peer();
  assert_status(status, DS_ERROR_TIMEOUT);
}

/* Crowds */

static int crowd[4097];
static size_t crowd_size;

static void allow_a_crowd(void) {
  struct rlimit files;
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = 3 * DS__COUNT(crowd);
  if (setrlimit(RLIMIT_NOFILE, &files) != 0)
    skip_for_lack_of("12,291 descriptors");
}

/* With a `cookie` of 0 it says nothing. */
static void join_crowd(ds_loop *loop, const char *path, uint32_t cookie) {
  int fd = crowd[crowd_size++] = ds__unix_socket(AF_UNIX);
  wait_until(ds__unix_connect(fd, path) == 0);
  ds__advertise identity = {.pid = 1};
  ds__buffer bytes = {0};
  memcpy(identity.cookie, &cookie, sizeof cookie);
  ds__advertise_write(&bytes, &identity);
  assert_true(cookie == 0 || write(fd, bytes.data, bytes.size) > 0);
  ds__buffer_free(&bytes);
  if (crowd_size % 50 == 0)
    ds_loop_run(loop, 2, NULL);
}

static size_t count_hung_up(ds_loop *loop) {
  size_t count = 0;
  char byte;
  ds_loop_run(loop, 10, NULL);
  for (size_t i = 0; i < crowd_size; i++)
    count += recv(crowd[i], &byte, 1, MSG_DONTWAIT) == 0;
  return count;
}

static void disperse(void) {
  while (crowd_size > 0)
    close(crowd[--crowd_size]);
}

static void count_arrival(void *user, ds_client *client, ds_arrival *arrival) {
  (void)arrival;
  ++*(int *)user;
  ds_client_free(client);
}

TEST(a_listener_turns_away_what_is_past_its_limits) {
  int arrivals = 0;
  int failures = 0;
  ds_listener *listener;
  ds_listener_options options = {.size = sizeof options,
                                 .leave_suspended = true,
                                 .on_arrived = count_arrival,
                                 .user = &arrivals};
  const char *path = scratch("crowded");
  allow_a_crowd();
  assert_ok(ds_listener_open(path, &options, &listener, &last_error));
  ds_loop *loop = ds_listener_loop(listener);
  assert_ok(ds_listener_run(listener, &(ds_call){sizeof(ds_call), 0, count_failure, &failures},
                            &last_error));
  for (int i = 0; i < 257; i++)
    join_crowd(loop, path, 0);
  wait_until(count_hung_up(loop) > 0);
  assert_int_equal(count_hung_up(loop), 1);
  disperse();

  for (uint32_t cookie = 1; cookie <= 4097; cookie++)
    join_crowd(loop, path, cookie);
  wait_until(count_hung_up(loop) > 0);
  assert_true(count_hung_up(loop) == 1 && arrivals == 4096);
  close(crowd[--crowd_size]);
  disperse();

  for (int i = 0; i < 17; i++)
    join_crowd(loop, path, 5000);
  wait_until(count_hung_up(loop) > 0);
  disperse();
  ds_listener_free(listener);
}

TEST(a_router_turns_away_the_1025th_connection) {
  int failures = 0;
  ds_loop *loop;
  ds_router_options options = {.size = sizeof options,
                               .tool_address = scratch("routed"),
                               .runtime_address = scratch("runtimes")};
  allow_a_crowd();
  assert_ok(ds_loop_new(&loop, &last_error));
  assert_ok(ds_router_run(loop, &options, &(ds_call){sizeof(ds_call), 0, count_failure, &failures},
                          &last_error));
  for (int i = 0; i < 1025; i++)
    join_crowd(loop, options.tool_address, 0);
  wait_until(count_hung_up(loop) > 0);
  assert_int_equal(count_hung_up(loop), 1);
  disperse();
  ds_loop_free(loop);
}

static size_t count_closed(void) {
  size_t count = 0;
  for (size_t i = 0; i < crowd_size; i++) {
    struct pollfd connection = {.fd = crowd[i]};
    count += poll(&connection, 1, 0) == 1;
  }
  return count;
}

TEST(a_launchs_helper_resumes_more_descendants_than_it_keeps) {
  ds_launch *launch;
  ds_loop *loop;
  allow_a_crowd();
  assert_ok(ds_loop_new(&loop, &last_error));
  assert_ok(ds_launch_start((const char *[]){"sleep", "60", NULL}, NULL, &launch, &last_error));
  pid_t command = (pid_t)ds_launch_pid(launch);
  const char *port =
      run("grep -zoP '^DOTNET_DiagnosticPorts=\\K[^,]*' /proc/%d/environ", command).out;
  ds_launch_free(launch);
  for (uint32_t cookie = 1; cookie <= 1001; cookie++)
    join_crowd(loop, port, cookie);
  wait_until(count_closed() == 3);
  char request[DS__IPC_HEADER_SIZE + 1];
  for (size_t i = 0; i < crowd_size; i++)
    assert_int_equal(recv(crowd[i], request, sizeof request, MSG_DONTWAIT), DS__IPC_HEADER_SIZE);
  disperse();
  kill(command, SIGKILL);
  waitpid(command, NULL, 0);
  ds_loop_free(loop);
}

TEST(a_tmpdir_is_followed_through_40_links) {
  const char *link = scratch("link");
  assert_exit(
      run("mkdir %s0 && for i in $(seq 40); do ln -s link$((i - 1)) %s$i; done", link, link), 0);
  target = start_target("Subject", text("TMPDIR=%s40", link), "");
  assert_exit(run(DSCTL " info -p %d", target->pid), 0);
  assert_exit(run("ln -sfn link-1 %s1 && ln -s link0 %s-1", link, link), 0);
  assert_refused(text("info -p %d", target->pid), "socket file");
}

int main(void) {
  struct CMUnitTest tests[] = {
      cmocka_unit_test(flags_past_a_limit_are_refused_with_it),
      cmocka_unit_test(a_runtime_takes_64_sessions_and_a_watch_100_triggers),
      cmocka_unit_test(the_runtime_drops_an_event_of_over_64_kb),
      cmocka_unit_test(each_version_of_a_command_is_tried_once_and_no_option_is_dropped),
      cmocka_unit_test(a_reply_of_over_64_mib_is_refused_unread),
      cmocka_unit_test(a_stop_ends_after_20_timeouts_though_data_never_pauses),
      cmocka_unit_test(a_listener_turns_away_what_is_past_its_limits),
      cmocka_unit_test(a_launchs_helper_resumes_more_descendants_than_it_keeps),
      cmocka_unit_test(a_tmpdir_is_followed_through_40_links),
      cmocka_unit_test(a_router_turns_away_the_1025th_connection)};
  return run_on_runtimes(tests, NEWEST, NEWEST);
}
