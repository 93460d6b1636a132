/* Runtimes that dial a listener. */
#include "tests/support/allocation.h"
#include "tests/support/live/live.h"

#include "lib/client/listener.h"
#include "lib/os/unix.h"
#include "protocol/ipc/advertise.h"

#include <dsclient/dsclient.h>
#include <dsclient/listener.h>
#include <dsclient/uv.h>

#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#define PORT scratch("port")
#define MONITOR BUILD_DIR "/bin/example-monitor"

static child *start_dialling(const char *ports) {
  return spawn("DOTNET_DiagnosticPorts='%s' exec %s", ports, target_command("Subject"));
}

/* Skips the notice that a runtime prints if it has been kept waiting. */
static void await_ready(child *target) {
  while (strncmp(read_line(target), "ready", 5) != 0)
    continue;
}

static bool has_printed(const child *target) {
  return poll(&(struct pollfd){.fd = target->output, .events = POLLIN}, 1, 0) == 1;
}

static ds_listener *listen_with(ds_listener_options options) {
  ds_listener *listener;
  options.size = sizeof options;
  assert_ok(ds_listener_open(PORT, &options, &listener, &last_error));
  return listener;
}

static ds_client *accept_one(ds_listener *listener) {
  ds_client *client;
  assert_ok(ds_listener_accept(listener, &client, NULL, &last_error));
  return client;
}

static bool turn(ds_listener *listener) {
  ds_call call = {.size = sizeof call, .timeout_ms = 5};
  return ds_listener_run(listener, &call, NULL) == DS_ERROR_TIMEOUT;
}

static void count_gone(void *user, ds_arrival *arrival) {
  (void)arrival;
  ++*(int *)user;
}

static ds_flow stop_at_first_tick(void *user, const ds_event *event) {
  *(bool *)user |= strcmp(event->kind->provider, "Subject") == 0 && event->kind->id == 1;
  return *(bool *)user ? DS_STOP : DS_CONTINUE;
}

TEST(an_arrival_is_set_up_traced_and_reported_gone) {
  int gone = 0;
  ds_listener *listener = listen_with((ds_listener_options){.on_gone = count_gone, .user = &gone});
  child *target = start_dialling(PORT);
  ds_client *client = accept_one(listener);
  assert_int_equal(ds_client_pid(client), target->pid);
  if (runtime_major >= 6)
    assert_ok(ds_set_variable(client, "GREETING", "early", NULL, &last_error));
  bool seen = false;
  ds_session_options session = {.size = sizeof session,
                                .providers = "Subject",
                                .resume = true,
                                .on_event = stop_at_first_tick,
                                .user = &seen};
  assert_ok(ds_trace(client, &session, NULL, NULL, &last_error));
  assert_true(seen);
  await_ready(target);
  assert_string_equal(ask(target, "getenv GREETING"), runtime_major >= 6 ? "early" : "(unset)");

  /* On .NET 5 this child holds the parked connection open. */
  ask(target, "spawn");
  send_line(target, "exit 0");
  wait_until(turn(listener) && gone == 1);
  assert_status(ds_resume(client, NULL, &last_error), DS_ERROR_NO_PROCESS);
  ds_client_free(client);
  ds_listener_free(listener);
  assert_false(file_exists(PORT));
}

TEST(freeing_resumes_whoever_waits) {
  ds_listener *listener = listen_with((ds_listener_options){0});
  child *dropped = start_dialling(PORT);
  ds_client_free(accept_one(listener));
  await_ready(dropped);

  child *held = start_dialling(text("%s;%s", PORT, PORT));
  ds_client *client = accept_one(listener);
  /* This one has dialled, as it answers, but the loop has not turned since. */
  child *unseen = start_dialling(PORT);
  wait_until(run(DSCTL " env -p %d", unseen->pid).exit_code == 0);
  ds_listener_free(listener);
  await_ready(held);
  await_ready(unseen);
  ds_client_free(client);
}

TEST(one_resume_serves_an_address_that_is_listed_twice) {
  ds_listener *listener = listen_with((ds_listener_options){.leave_suspended = true});
  child *target = start_dialling(text("%s;%s", PORT, PORT));
  ds_client *client = accept_one(listener);
  assert_ok(ds_resume(client, NULL, &last_error));
  wait_until(turn(listener) && has_printed(target));
  assert_contains(read_line(target), "ready");
  ds_client_free(client);
  ds_listener_free(listener);
}

TEST(frozen_is_not_gone) {
  int gone = 0;
  ds_listener *listener = listen_with((ds_listener_options){.on_gone = count_gone, .user = &gone});
  child *target = start_dialling(PORT);
  ds_client *client = accept_one(listener);
  freeze(target->pid);
  wait_until(strstr(read_file(text("/proc/%d/stat", target->pid), NULL), ") T "));
  ds_info *info;
  ds_call brief = {.size = sizeof brief, .timeout_ms = 600};
  for (int i = 0; i < 2; i++)
    assert_status(ds_get_info(client, &info, &brief, &last_error), DS_ERROR_TIMEOUT);
  assert_int_equal(gone, 0);
  /* It has no connection with us now, whose end could tell. */
  kill(target->pid, SIGKILL);
  assert_status(ds_get_info(client, &info, NULL, &last_error), DS_ERROR_NO_PROCESS);
  wait_until(turn(listener) && gone == 1);
  ds_client_free(client);
  ds_listener_free(listener);
}

static int dial_and_say(const char *path, const void *bytes, size_t size) {
  int fd = ds__unix_socket(AF_UNIX);
  assert_int_equal(ds__unix_connect(fd, path), 0);
  assert_int_equal(write(fd, bytes, size), size);
  return fd;
}

/* The mock's pid is not its own, as with a runtime behind a router or in another container. */
TEST(a_runtime_is_not_absent_while_the_loop_stands_still) {
  static const uint8_t advertise[DS__ADVERTISE_SIZE] = "ADVR_V1";
  int gone = 0;
  ds_listener *listener = listen_with((ds_listener_options){.on_gone = count_gone, .user = &gone});
  int first = dial_and_say(PORT, advertise, sizeof advertise);
  ds_client *client = accept_one(listener);
  ds_info *info;
  ds_call brief = {.size = sizeof brief, .timeout_ms = 1};
  assert_status(ds_get_info(client, &info, &brief, &last_error), DS_ERROR_TIMEOUT);
  int second = dial_and_say(PORT, advertise, sizeof advertise);
  /* With this, the pause counts as one of more than a minute. */
  listener->runtimes->seen_at -= UINT64_C(60000);
  sleep_ms(3 * DS__LISTENER_TICK_MS);
  wait_until(turn(listener) && (gone > 0 || listener->runtimes->callers));
  assert_int_equal(gone, 0);
  close(first);
  close(second);
  wait_until(turn(listener) && gone == 1);
  ds_client_free(client);
  ds_listener_free(listener);
}

TEST(a_runtime_that_proc_hides_is_served) {
  if (geteuid() != 0 || run("unshare -m true").exit_code != 0)
    skip_for_lack_of("root with namespaces");
  child *target = start_dialling(PORT);
  const char *hiding =
      text("unshare -m sh -c 'mount -t tmpfs none /proc/%d && exec \"$@\"' -", target->pid);
  assert_exit(run("%s " DSCTL " info --timeout 20s --diagnostic-port %s", hiding, PORT), 0);
  await_ready(target);
  assert_contains(run("%s " DSCTL " info -p %d", hiding, target->pid).err, "permission denied");
}

TEST(silent_and_garbled_peers_stall_nobody) {
  ds_listener *listener = listen_with((ds_listener_options){0});
  int peers[400];
  const char *sayings[] = {"", "ADVR", "GET / HTTP/1.1\r\n", "ADVR_V2"};
  for (size_t i = 0; i < DS__COUNT(peers); i++) {
    peers[i] = dial_and_say(PORT, sayings[i % 4], strlen(sayings[i % 4]));
    if (i % 100 == 0)
      turn(listener);
  }
  child *target = start_dialling(PORT);
  ds_client *client = accept_one(listener);
  assert_int_equal(ds_client_pid(client), target->pid);
  assert_ok(ds_resume(client, NULL, &last_error));
  await_ready(target);
  char byte;
  assert_int_equal(read(peers[2], &byte, 1), 0);
  for (size_t i = 0; i < DS__COUNT(peers); i++)
    close(peers[i]);
  ds_client_free(client);
  ds_listener_free(listener);
}

static unsigned mode_of(const char *path) {
  struct stat info;
  assert_int_equal(lstat(path, &info), 0);
  return info.st_mode & 0777;
}

TEST(the_socket_is_private_and_replaces_only_a_stale_one) {
  mode_t mask = umask(0);
  ds_listener *listener = listen_with((ds_listener_options){0});
  assert_int_equal(mode_of(PORT), 0600);
  ds_listener *other;
  assert_status(ds_listener_open(PORT, NULL, &other, &last_error), DS_ERROR_CONFLICT);
  umask(077);
  assert_int_equal(rename(PORT, scratch("stale")), 0);
  other = listen_with((ds_listener_options){.mode = 0666});
  umask(mask);
  ds_listener_free(listener);
  assert_int_equal(mode_of(PORT), 0666);
  ds_listener_free(other);

  assert_int_equal(symlink(scratch("stale"), scratch("link")), 0);
  write_file(scratch("file"), "kept", 4);
  const char *taken[] = {scratch("link"), scratch("file"), scratch("")};
  for (size_t i = 0; i < DS__COUNT(taken); i++)
    assert_status(ds_listener_open(taken[i], NULL, &other, &last_error), DS_ERROR_CONFLICT);
  assert_string_equal(read_file(scratch("file"), NULL), "kept");
  assert_ok(ds_listener_open(scratch("stale"), NULL, &other, &last_error));
  ds_client *client;
  ds_call brief = {.size = sizeof brief, .timeout_ms = 1};
  assert_status(ds_listener_accept(other, &client, &brief, &last_error), DS_ERROR_TIMEOUT);
  ds_listener_free(other);

  assert_status(ds_listener_open(scratch("no/such"), NULL, &other, &last_error),
                DS_ERROR_NOT_FOUND);
  assert_status(ds_listener_open(text("/%0107d", 0), NULL, &other, &last_error), DS_ERROR_LIMIT);
  assert_status(ds_listener_open("127.0.0.1:99999", NULL, &other, &last_error), DS_ERROR_ARGUMENT);
  assert_status(ds_listener_open("", NULL, &other, &last_error), DS_ERROR_ARGUMENT);
}

enum {
  CROWD = 30
};

/* Reads a line that starts with `word` for each of the first `count` targets, in any order. */
static void expect_each(child *monitor, const char *word, child **targets, size_t count) {
  bool seen[CROWD] = {0};
  for (size_t lines = 0; lines < count; lines++) {
    const char *line = read_line(monitor);
    assert_contains(line, word);
    size_t at = 0;
    while (at < count && targets[at]->pid != strtol(line + strlen(word), NULL, 10))
      at++;
    assert_true(at < count && !seen[at]);
    seen[at] = true;
  }
}

static child *start_monitor(void) {
  child *monitor = spawn("exec " MONITOR " %s", PORT);
  assert_contains(read_line(monitor), "listening");
  return monitor;
}

TEST(thirty_runtimes_outlive_a_killed_listener) {
  child *monitor = start_monitor();
  size_t descriptors = count_descriptors(monitor->pid);
  child *targets[CROWD];
  for (size_t i = 0; i < CROWD / 2; i++)
    targets[i] = start_dialling(PORT);
  expect_each(monitor, "hello", targets, CROWD / 2);
  kill(monitor->pid, SIGKILL);
  wait_for_exit(monitor);
  for (size_t i = CROWD / 2; i < CROWD; i++)
    targets[i] = start_dialling(PORT);

  monitor = start_monitor();
  expect_each(monitor, "hello", targets, CROWD);
  for (size_t i = 0; i < CROWD; i++)
    await_ready(targets[i]);
  for (size_t i = 0; i < CROWD; i++)
    if (i % 2 == 0)
      kill(targets[i]->pid, SIGKILL);
    else
      send_line(targets[i], "exit 0");
  expect_each(monitor, "goodbye", targets, CROWD);
  wait_until(count_descriptors(monitor->pid) == descriptors);
  kill(monitor->pid, SIGINT);
  assert_int_equal(wait_for_exit(monitor), 0);
  assert_false(file_exists(PORT));
}

static void free_everything(void *user, ds_client *client, ds_arrival *arrival) {
  (void)arrival;
  ds_listener_free(*(ds_listener **)user);
  ds_client_free(client);
}

TEST(it_can_be_freed_from_its_callback_on_any_loop) {
  ds_listener *listener =
      listen_with((ds_listener_options){.on_arrived = free_everything, .user = (void *)&listener});
  child *target = start_dialling(PORT);
  assert_status(ds_listener_run(listener, NULL, &last_error), DS_ERROR_CANCELLED);
  await_ready(target);
  kill_children();

  uv_loop_t uv;
  ds_loop *loop;
  uv_loop_init(&uv);
  assert_ok(ds_loop_from_uv(&uv, &loop, &last_error));
  listener = listen_with((ds_listener_options){
      .loop = loop, .on_arrived = free_everything, .user = (void *)&listener});
  target = start_dialling(PORT);
  uv_run(&uv, UV_RUN_DEFAULT);
  await_ready(target);
  ds_loop_free(loop);
  uv_run(&uv, UV_RUN_DEFAULT);
  assert_int_equal(uv_loop_close(&uv), 0);
  assert_false(file_exists(PORT));
}

TEST(a_client_outlives_its_listener) {
  ds_loop *loop;
  assert_ok(ds_loop_new(&loop, &last_error));
  ds_listener *listener = listen_with((ds_listener_options){.loop = loop});
  start_dialling(PORT);
  ds_client *client = accept_one(listener);
  ds_listener_free(listener);
  assert_status(ds_resume(client, NULL, &last_error), DS_ERROR_UNREACHABLE);
  ds_loop_free(loop);
  ds_client_free(client);
}

/* The peer is a mock that has dialled twice, as a failure may cost it a connection. */
static ds_status accept_a_mock(void *path) {
  static const uint8_t advertise[DS__ADVERTISE_SIZE] = "ADVR_V1";
  ds_listener_options options = {.size = sizeof options, .timeout_ms = 50, .leave_suspended = true};
  ds_listener *listener;
  ds_client *client = NULL;
  ds_status status = ds_listener_open(path, &options, &listener, NULL);
  if (status != DS_OK)
    return status;
  int first = dial_and_say(path, advertise, sizeof advertise);
  int second = dial_and_say(path, advertise, sizeof advertise);
  while ((status = ds_listener_accept(listener, &client, NULL, NULL)) == DS_ERROR_TIMEOUT)
    continue;
  ds_client_free(client);
  ds_listener_free(listener);
  close(first);
  close(second);
  return status;
}

TEST(any_allocation_may_fail) {
  size_t descriptors = count_descriptors(getpid());
  fail_each_allocation(accept_a_mock, PORT);
  assert_int_equal(count_descriptors(getpid()), descriptors);
}

TEST(dsctl_listens_and_resumes_unless_told_not_to) {
  child *target = start_dialling(PORT);
  assert_exit(run(DSCTL " env set A=b --resume-runtime false --diagnostic-port %s", PORT), 0);
  /* Only a runtime that is still suspended takes a startup profiler. */
  outcome result = run(DSCTL " profiler startup " TARGETS_DIR "/Hook.dll --clsid "
                             "cf0d821e-299b-5307-a3d8-b283c03916db -p %d",
                       target->pid);
  assert_exit(result, 0);
  assert_exit(run(DSCTL " resume --diagnostic-port %s,listen", PORT), 0);
  await_ready(target);
  assert_string_equal(ask(target, "getenv A"), "b");
  kill_children();

  result = run(DSCTL " info --timeout 50ms --diagnostic-port %s", PORT);
  assert_exit(result, 1);
  assert_contains(result.err, "no runtime dialled");
}

TEST(dsctl_that_is_told_to_leave_at_once_still_stops_a_frozen_runtimes_session) {
  const char *path = scratch("frozen.nettrace");
  child *tool = spawn("exec " DSCTL " trace collect --providers Nobody -o %s --diagnostic-port %s",
                      path, PORT);
  child *target = start_dialling(PORT);
  await_ready(target);
  wait_until(read_file(path, NULL)[0] != '\0');
  /* Time for the session to write what it has, as a failed write would end it too. */
  sleep_ms(300);
  freeze(target->pid);
  kill(tool->pid, SIGTERM);
  sleep_ms(100);
  kill(tool->pid, SIGINT);
  assert_int_not_equal(wait_for_exit(tool), 0);
  kill(target->pid, SIGCONT);
  wait_until(count_sockets(target->pid) == 1);
}

TEST(dsctl_resumes_the_children_of_a_runtime_that_dials) {
  child *tool = spawn("exec " DSCTL " trace collect --providers Family -o %s --diagnostic-port %s",
                      scratch("a.nettrace"), PORT);
  outcome family = run("DOTNET_DiagnosticPorts=%s %s 3 0", PORT, target_command("Family"));
  assert_contains(family.out, "all done");
  assert_int_equal(wait_for_exit(tool), 0);
}

TEST(dsctl_lifts_the_default_ports_suspension) {
  child *target = spawn("DOTNET_DefaultDiagnosticPortSuspend=1 exec %s", target_command("Subject"));
  wait_until(run(DSCTL " env set A=b -p %d", target->pid).exit_code == 0);
  assert_exit(run(DSCTL " env set C=d --resume-runtime -p %d", target->pid), 0);
  await_ready(target);
  assert_string_equal(ask(target, "getenv C"), "d");
}

int main(void) {
  struct CMUnitTest on_each[] = {cmocka_unit_test(an_arrival_is_set_up_traced_and_reported_gone),
                                 cmocka_unit_test(freeing_resumes_whoever_waits)};
  struct CMUnitTest on_newest[] = {
      cmocka_unit_test(one_resume_serves_an_address_that_is_listed_twice),
      cmocka_unit_test(frozen_is_not_gone),
      cmocka_unit_test(a_runtime_is_not_absent_while_the_loop_stands_still),
      cmocka_unit_test(a_runtime_that_proc_hides_is_served),
      cmocka_unit_test(silent_and_garbled_peers_stall_nobody),
      cmocka_unit_test(the_socket_is_private_and_replaces_only_a_stale_one),
      cmocka_unit_test(thirty_runtimes_outlive_a_killed_listener),
      cmocka_unit_test(it_can_be_freed_from_its_callback_on_any_loop),
      cmocka_unit_test(a_client_outlives_its_listener),
      cmocka_unit_test(any_allocation_may_fail),
      cmocka_unit_test(dsctl_listens_and_resumes_unless_told_not_to),
      cmocka_unit_test(dsctl_that_is_told_to_leave_at_once_still_stops_a_frozen_runtimes_session),
      cmocka_unit_test(dsctl_resumes_the_children_of_a_runtime_that_dials),
      cmocka_unit_test(dsctl_lifts_the_default_ports_suspension)};
  return run_on_runtimes(on_each, 5, NEWEST) + run_on_runtimes(on_newest, NEWEST, NEWEST);
}
