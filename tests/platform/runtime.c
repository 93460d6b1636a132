/* The library against a real runtime, on any platform: what depends on lib/os, once each. */
#include "tests/platform/support/program.h"

#include "tests/support/allocation.h"

#include <dsclient/dsclient.h>
#include <dsclient/launch.h>
#include <dsclient/router.h>

#include <signal.h>

#ifdef _WIN32
#define OS "Windows"
#define PORT(name) text("ds-test-%d-%s", (int)uv_os_getpid(), (name))
#else
#define OS "Linux"
#define PORT(name) scratch(name)
#endif

static ds_client *open_client(const program *target) {
  ds_client *client;
  assert_ok(ds_client_open_pid(pid_of(target), NULL, &client, &last_error));
  return client;
}

static void assert_reaches(ds_client *client, uint32_t pid) {
  ds_info *info;
  assert_ok(ds_get_info(client, &info, NULL, &last_error));
  assert_int_equal(info->pid, pid);
  assert_string_equal(info->os, OS);
  ds_info_free(info);
}

static ds_status find_and_ask(void *target) {
  ds_process_list *list;
  ds_client *client = NULL;
  ds_info *info = NULL;
  ds_status status = ds_list_processes(&list, &last_error);
  if (status == DS_OK)
    status = ds_client_open_pid(pid_of(target), NULL, &client, &last_error);
  if (status == DS_OK)
    status = ds_get_info(client, &info, NULL, &last_error);
  ds_info_free(info);
  ds_client_free(client);
  ds_process_list_free(list);
  return status;
}

TEST(lists_and_describes_a_process) {
  program *subject = start_subject(NULL);
  ds_process_list *list;
  assert_ok(ds_list_processes(&list, &last_error));
  const ds_process *found;
  for (size_t i = 0; (found = ds_process_list_at(list, i)) && found->pid != pid_of(subject);)
    i++;
  assert_non_null(found);
  assert_string_equal(found->name, "dotnet");
  assert_string_equal(found->app, "Subject");
  assert_true(found->start_time != 0);

  ds_client *client;
  assert_ok(ds_client_open_address(found->address, NULL, &client, &last_error));
  for (int i = 0; i < 50; i++)
    assert_reaches(client, pid_of(subject));
  assert_int_equal(ds_client_pid(client), pid_of(subject));
  ds_client_free(client);
  ds_process_list_free(list);
  fail_each_allocation(find_and_ask, subject);
}

TEST(reads_and_sets_variables) {
  program *subject = start_subject("GREETING=grüß 世界");
  ds_client *client = open_client(subject);
  ds_environment *environment;
  assert_ok(ds_get_environment(client, &environment, NULL, &last_error));
  assert_string_equal(ds_environment_find(environment, "GREETING"), "grüß 世界");
  assert_ok(ds_set_variable(client, "ADDED", "later", NULL, &last_error));
  assert_string_equal(ask(subject, "getenv ADDED"), "later");
  ds_environment_free(environment);
  ds_client_free(client);
}

TEST(says_why_there_is_no_port) {
  ds_client *client;
  assert_status(ds_client_open_pid((uint32_t)uv_os_getpid(), NULL, &client, &last_error),
                DS_ERROR_NOT_DOTNET);
  program *off = start_subject("DOTNET_EnableDiagnostics=0");
  assert_status(ds_client_open_pid(pid_of(off), NULL, &client, &last_error),
                DS_ERROR_DIAGNOSTICS_OFF);

  program *subject = start_subject(NULL);
  client = open_client(subject);
  send_bytes(subject, text("exit 0\n"), 7);
  finish(subject, 0);
  assert_status(ds_resume(client, NULL, &last_error), DS_ERROR_NO_PROCESS);
  ds_client_free(client);
  assert_status(ds_client_open_pid(pid_of(subject), NULL, &client, &last_error),
                DS_ERROR_NO_PROCESS);

  assert_ok(ds_client_open_address(PORT("nothing"), NULL, &client, &last_error));
  assert_status(ds_resume(client, NULL, &last_error), DS_ERROR_UNREACHABLE);
  ds_client_free(client);
}

typedef struct ticks {
  program *subject;
  const char *command; /* For the subject, once the session has begun. */
  ds_op *op;
  int64_t next;
  int64_t last;
} ticks;

static ds_flow count_tick(void *user, const ds_event *event) {
  ticks *seen = user;
  if (strcmp(event->kind->name, "Tick") == 0 &&
      ds_value_int(ds_event_field(event, "number")) == seen->next)
    seen->next++;
  return seen->next > seen->last ? DS_STOP : DS_CONTINUE;
}

/* Events wait in the pipe during a pause, and none may be lost to it. */
static void drive_subject(void *user, const ds_session_stats *stats) {
  (void)stats;
  ticks *seen = user;
  ds_op_pause(seen->op, seen->command != NULL);
  if (seen->command)
    assert_string_equal(ask(seen->subject, seen->command), "done");
  seen->command = NULL;
}

static void assert_traces(ds_client *client, ticks seen, const char *path) {
  ds_session_options options = {.size = sizeof options,
                                .providers = "Subject",
                                .duration_ms = 60000,
                                .resume = true,
                                .path = path,
                                .on_event = count_tick,
                                .on_progress = drive_subject,
                                .user = &seen};
  ds_session_stats stats = {.size = sizeof stats};
  ds_call call = {.size = sizeof call, .op = &seen.op};
  assert_ok(ds_trace(client, &options, &stats, &call, &last_error));
  assert_int_equal(seen.next, seen.last + 1);
  assert_true(stats.complete && stats.has_rundown && stats.lost == 0);
}

static ds_flow ignore_event(void *user, const ds_event *event) {
  (void)user;
  (void)event;
  return DS_CONTINUE;
}

TEST(traces_to_a_file) {
  program *subject = start_subject(NULL);
  ds_client *client = open_client(subject);
  const char *path = scratch("spür 跡.nettrace");
  /* The second replaces the first. */
  assert_traces(client, (ticks){subject, "emit 10", .last = 9}, path);
  assert_traces(client, (ticks){subject, "emit 20000", .last = 19999}, path);
  assert_string_equal(ask(subject, "enabled"), "off");

  ds_decoder_options options = {.size = sizeof options, .on_event = ignore_event};
  ds_trace_info info = {.size = sizeof info};
  assert_ok(ds_trace_read(path, &options, &info, &last_error));
  assert_int_equal(info.pid, pid_of(subject));
  assert_true(info.events > 20000);
  ds_client_free(client);
}

static void kill_subject(void *subject, const ds_session_stats *stats) {
  if (stats->bytes > 0)
    uv_process_kill(&((program *)subject)->process, SIGKILL);
}

TEST(notices_a_target_that_dies_in_a_session) {
  program *subject = start_subject(NULL);
  ds_client *client = open_client(subject);
  ds_session_options options = {.size = sizeof options,
                                .on_event = ignore_event,
                                .on_progress = kill_subject,
                                .user = subject};
  assert_status(ds_trace(client, &options, NULL, NULL, &last_error), DS_ERROR_TRUNCATED);
  ds_client_free(client);
}

TEST(resumes_runtimes_that_dial_in) {
  ds_listener *listener;
  const char *port = PORT("reverse");
  assert_ok(ds_listener_open(port, NULL, &listener, &last_error));
  /* More than a Windows listener has pipes waiting. */
  for (int i = 0; i < 5; i++) {
    program *subject =
        start(text("DOTNET_DiagnosticPorts=%s", port), dotnet(), assembly("Subject"));
    ds_client *client;
    assert_ok(ds_listener_accept(listener, &client, NULL, &last_error));
    assert_int_equal(ds_client_pid(client), pid_of(subject));
    assert_reaches(client, pid_of(subject));
    /* Main() begins by writing tick -1, which only a session that was there before it can see. */
    if (i == 0)
      assert_traces(client, (ticks){.next = -1, .last = -1}, NULL);
    else
      assert_ok(ds_resume(client, NULL, &last_error));
    assert_contains(read_line(subject), "ready");
    ds_client_free(client);
  }
  ds_listener_free(listener);
}

static ds_status listen_briefly(void *address) {
  ds_listener *listener;
  ds_status status = ds_listener_open(address, NULL, &listener, &last_error);
  ds_listener_free(listener);
  return status;
}

TEST(listens_with_any_allocation_failing) {
  fail_each_allocation(listen_briefly, PORT("brief"));
  fail_each_allocation(listen_briefly, text("127.0.0.1:0"));
}

TEST(launches_a_program) {
  const char *arguments[] = {dotnet(), assembly("Subject"), NULL};
  ds_launch *launch;
  ds_client *client;
  int32_t exit_code;
  assert_ok(ds_launch_start(arguments, NULL, &launch, &last_error));
  assert_ok(ds_launch_accept(launch, &client, NULL, &last_error));
  assert_reaches(client, ds_launch_pid(launch));
  assert_traces(client, (ticks){.next = -1, .last = -1}, NULL);
  assert_ok(ds_launch_signal(launch, SIGKILL, &last_error));
  assert_ok(ds_launch_wait(launch, &exit_code, NULL, &last_error));
  assert_int_equal(exit_code, 128 + SIGKILL);
  ds_client_free(client);
  ds_launch_free(launch);
}

static void note_address(void *address, const char *tool_address, const char *runtime_address) {
  (void)runtime_address;
  *(const char **)address = text("%s", tool_address);
}

static void ignore_outcome(void *user, const ds_error *outcome) {
  (void)user;
  (void)outcome;
}

TEST(traces_over_tcp_through_a_router) {
  program *subject = start_subject(NULL);
  ds_client *direct = open_client(subject);
  const char *address = NULL;
  ds_router_options routing = {.size = sizeof routing,
                               .tool_address = "127.0.0.1:0",
                               .runtime_address = ds_client_address(direct),
                               .dial_runtime = true,
                               .on_ready = note_address,
                               .user = (void *)&address};
  ds_client_options options = {.size = sizeof options, .loop = ds_client_loop(direct)};
  ds_call call = {.size = sizeof call, .done = ignore_outcome};
  assert_ok(ds_router_run(options.loop, &routing, &call, &last_error));
  while (!address)
    assert_status(ds_loop_run(options.loop, 10, &last_error), DS_ERROR_TIMEOUT);

  ds_client *routed;
  assert_ok(ds_client_open_address(address, &options, &routed, &last_error));
  assert_reaches(routed, pid_of(subject));
  assert_traces(routed, (ticks){subject, "emit 5000", .last = 4999}, NULL);
  ds_client_free(routed);
  ds_client_free(direct);
}

TEST(dumps_to_a_name_that_looks_like_a_template) {
  program *subject = start_subject(NULL);
  ds_client *client = open_client(subject);
  uv_fs_t request;
  assert_int_equal(uv_fs_mkdir(NULL, &request, scratch("100%p"), 0700, NULL), 0);
  uv_fs_req_cleanup(&request);
  ds_dump_options options = {.size = sizeof options, .type = DS_DUMP_MINI};
  assert_ok(ds_dump(client, scratch("100%p/dump"), &options, NULL, &last_error));
  assert_memory_equal(read_file(scratch("100%p/dump"), NULL), OS[0] == 'W' ? "MDMP" : "\177ELF", 4);
  assert_reaches(client, pid_of(subject));
  ds_client_free(client);
}

int main(void) {
  const struct CMUnitTest tests[] = {program_test(lists_and_describes_a_process),
                                     program_test(reads_and_sets_variables),
                                     program_test(says_why_there_is_no_port),
                                     program_test(traces_to_a_file),
                                     program_test(notices_a_target_that_dies_in_a_session),
                                     program_test(resumes_runtimes_that_dial_in),
                                     program_test(listens_with_any_allocation_failing),
                                     program_test(launches_a_program),
                                     program_test(traces_over_tcp_through_a_router),
                                     program_test(dumps_to_a_name_that_looks_like_a_template)};
  cmocka_set_test_filter(getenv("TEST"));
  return cmocka_run_group_tests(tests, NULL, NULL);
}
