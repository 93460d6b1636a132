/* TCP and the router. CoreCLR speaks no TCP, so a router that only copies bytes stands in front of
 * it, and makes it look as Mono does. */
#include "tests/support/allocation.h"
#include "tests/support/live/live.h"

#include "lib/os/unix.h"

#include <dsclient/commands.h>
#include <dsclient/listener.h>
#include <dsclient/router.h>
#include <dsclient/uv.h>

#include <signal.h>
#include <unistd.h>

typedef struct router {
  child *process;
  const char *ipc;
  const char *tcp;
} router;

static router start_router(const char *arguments) {
  child *process = spawn("exec " DSCTL " router %s --json -v warning", arguments);
  const char *line = read_line(process);
  return (router){process, jq(line, ".ipc"), jq(line, ".tcp")};
}

static void stop_router(router stopped) {
  kill(stopped.process->pid, SIGTERM);
  assert_int_equal(wait_for_exit(stopped.process), 0);
}

/* A suspended runtime that dials a TCP address. */
static child *start_dialling(const char *address, const char *program) {
  static int count;
  router near = start_router(
      text("server-client -ipcs %s -tcpc '%s'", scratch(text("near%d", count++)), address));
  return spawn("DOTNET_DiagnosticPorts=%s exec %s", near.ipc, program);
}

/* The TCP address on which a running target listens. */
static router expose(const child *target, const char *address) {
  const char *port =
      jq(run(DSCTL " ps --json").out, text(".[] | select(.pid == %d).address", target->pid));
  return start_router(text("server-client -rt 1ms -ipcs '%s' -tcpc %s", address, port));
}

static const char *pid_behind(const char *target_flags) {
  outcome info = run(DSCTL " info --json %s", target_flags);
  assert_exit(info, 0);
  return jq(info.out, ".pid");
}

static void assert_traced_from_the_start(const char *path) {
  outcome stats = run(DSCTL " trace stats %s --json", path);
  assert_exit(stats, 0);
  assert_string_equal(
      jq(stats.out, ".kinds[] | select(.provider == \"Family\" and .id == 1).count"), "1");
}

TEST(dotnet_trace_records_through_two_routers) {
  const char *tool = peer_tool("dotnet-trace");
  router far = start_router("server-server");
  size_t descriptors = count_descriptors(far.process->pid);
  child *target = start_dialling(far.tcp, text("%s 0 0 /never", target_command("Family")));
  assert_exit(run("%s collect -p %d --providers Family --duration 00:00:00:02 -o %s", tool,
                  far.process->pid, scratch("a.nettrace")),
              0);
  assert_traced_from_the_start(scratch("a.nettrace"));
  kill(target->pid, SIGKILL);
  wait_until(count_descriptors(far.process->pid) == descriptors);
  stop_router(far);
  assert_exit(run("ls %s | grep -e -%d-", scratch(""), far.process->pid), 1);
}

TEST(dotnet_trace_listens_behind_two_routers) {
  child *tool =
      spawn("exec %s collect --diagnostic-port %s --providers Family -o %s >%s",
            peer_tool("dotnet-trace"), scratch("tool"), scratch("b.nettrace"), scratch("log"));
  router far = start_router(text("client-server --ipc-client %s --tcp-server :0", scratch("tool")));
  child *target = start_dialling(far.tcp, text("%s 0 5", target_command("Family")));
  assert_int_equal(wait_for_exit(target), 5);
  assert_int_equal(wait_for_exit(tool), 0);
  assert_traced_from_the_start(scratch("b.nettrace"));
  stop_router(far);
}

TEST(each_router_leads_to_its_own_runtime) {
  router far[] = {start_router("server-server"), start_router("server-server -tcps localhost:0")};
  for (size_t i = 0; i < DS__COUNT(far); i++) {
    assert_contains(far[i].tcp, "127.0.0.1:");
    child *target = start_dialling(far[i].tcp, target_command("Subject"));
    assert_string_equal(pid_behind(text("-p %d", far[i].process->pid)), text("%d", target->pid));
    assert_contains(run(DSCTL " ps --json").out, far[i].ipc);
  }
  outcome taken = run(DSCTL " router server-server -tcps %s", far[0].tcp);
  assert_exit(taken, 1);
  assert_contains(taken.err, "another process listens");
}

TEST(silent_and_garbled_tools_stall_nobody) {
  router far = start_router("server-server");
  child *target = start_dialling(far.tcp, target_command("Subject"));
  const char *sayings[] = {"", "DOTNET_IPC", "GET / HTTP/1.1\r\n"};
  int tools[DS__COUNT(sayings)];
  for (size_t i = 0; i < DS__COUNT(tools); i++) {
    tools[i] = ds__unix_socket(AF_UNIX);
    assert_int_equal(ds__unix_connect(tools[i], far.ipc), 0);
    assert_int_equal(write(tools[i], sayings[i], strlen(sayings[i])), strlen(sayings[i]));
  }
  assert_string_equal(pid_behind(text("--diagnostic-port %s,connect", far.ipc)),
                      text("%d", target->pid));
  stop_router(far);
  for (size_t i = 0; i < DS__COUNT(tools); i++)
    close(tools[i]);
}

static void talk_both_ways(const char *any_port) {
  child *tool =
      spawn("exec " DSCTL " trace collect --providers Family -o %s --diagnostic-port '%s' 2>&1",
            scratch("c.nettrace"), any_port);
  const char *line = read_line(tool);
  if (strstr(line, "cannot listen on [::1]"))
    skip();
  assert_contains(line, "=");
  start_dialling(strchr(line, '=') + 1, text("%s 0 0", target_command("Family")));
  assert_int_equal(wait_for_exit(tool), 0);
  assert_traced_from_the_start(scratch("c.nettrace"));

  child *target = start_target("Subject", "", "");
  router exposed = expose(target, any_port);
  const char *flags = text("--diagnostic-port 'tcp://%s,connect'", exposed.ipc);
  assert_string_equal(pid_behind(flags), text("%d", target->pid));
  ask(target, "flood 20");
  assert_exit(run(DSCTL " trace collect --providers Subject --duration 300ms -o %s %s",
                  scratch("c.nettrace"), flags),
              0);
  stop_router(exposed);
  outcome refused = run(DSCTL " info %s", flags);
  assert_exit(refused, 1);
  assert_contains(refused.err, "connection refused");
}

TEST(dsctl_speaks_ipv4_both_ways) {
  talk_both_ways("127.0.0.1:0");
}

TEST(dsctl_speaks_ipv6_both_ways) {
  talk_both_ways("[::1]:0");
}

TEST(the_client_modes_dial_a_runtime_that_listens) {
  child *target = start_target("Subject", "", "");
  const char *address = expose(target, ":0").ipc;
  router server = start_router(text("server-client --tcp-client %s", address));
  assert_string_equal(pid_behind(text("-p %d", server.process->pid)), text("%d", target->pid));

  child *monitor = spawn("exec " BUILD_DIR "/bin/example-monitor %s", scratch("tool"));
  router client = start_router(text("client-client -ipcc %s -tcpc %s", scratch("tool"), address));
  assert_contains(read_line(monitor), "listening");
  assert_contains(read_line(monitor), "Subject.dll");
  kill(target->pid, SIGKILL);
  assert_string_equal(read_line(monitor), text("goodbye %d", target->pid));
  stop_router(client);
  stop_router(server);
}

TEST(it_gives_up_without_a_runtime) {
  outcome result = run(DSCTL " dsrouter server-server --runtime-timeout 1ms");
  assert_exit(result, 1);
  assert_contains(result.out, "IPC server");
  assert_contains(result.err, "there was no runtime");
  router lonely = start_router(text("server-client -rt 100ms -tcpc %s", scratch("nothing")));
  assert_exit(run(DSCTL " info -p %d", lonely.process->pid), 1);
  assert_int_equal(wait_for_exit(lonely.process), 1);
}

TEST(what_is_left_out_says_so) {
  const char *left_out[] = {"router android", "router ios", "router server-websocket",
                            "router server-server --forward-port Android",
                            "trace collect --dsrouter android"};
  for (size_t i = 0; i < DS__COUNT(left_out); i++) {
    outcome result = run(DSCTL " %s", left_out[i]);
    assert_exit(result, 2);
    assert_contains(result.err, "not included");
  }
  assert_exit(run(DSCTL " router client-client -tcpc :1"), 2);
  assert_exit(run(DSCTL " router server-server -tcpc :1"), 2);
  assert_exit(run(DSCTL " router sideways"), 2);
}

typedef struct errand {
  ds_router_options options;
  ds_loop *loop;
  ds_listener *tool;
  ds_client *client;
  ds_info *info;
  ds_status status;
} errand;

static void on_answered(void *user, const ds_error *result) {
  errand *self = user;
  self->status = result->status;
  if (self->loop)
    ds_loop_interrupt(self->loop, DS_STOP);
}

static void ask_info(errand *self, ds_status status) {
  ds_call call = {.size = sizeof call, .done = on_answered, .user = self};
  if (status != DS_OK || ds_get_info(self->client, &self->info, &call, NULL) != DS_OK)
    on_answered(self, &(ds_error){.status = DS_ERROR_MEMORY});
}

static void on_arrived(void *user, ds_client *client, ds_arrival *arrival) {
  (void)arrival;
  errand *self = user;
  if (self->client) {
    ds_client_free(client);
    return;
  }
  self->client = client;
  ask_info(self, DS_OK);
}

static void on_ready(void *user, const char *tool_address, const char *runtime_address) {
  (void)runtime_address;
  errand *self = user;
  ds_client_options options = {.size = sizeof options, .loop = self->loop};
  if (!self->tool)
    ask_info(self, ds_client_open_address(tool_address, &options, &self->client, NULL));
}

/* A router that is short of memory hangs up on the tool, or lets it wait. */
static ds_status ask_through_a_router(void *user) {
  errand self = *(errand *)user;
  self.options.user = &self;
  self.status = DS_ERROR_MEMORY;
  ds_status status = ds_loop_new(&self.loop, NULL);
  ds_listener_options listening = {.size = sizeof listening,
                                   .loop = self.loop,
                                   .leave_suspended = true,
                                   .on_arrived = on_arrived,
                                   .user = &self};
  if (status == DS_OK && self.options.dial_tool)
    status = ds_listener_open(self.options.tool_address, &listening, &self.tool, NULL);
  if (status == DS_OK)
    status = ds_router_run(self.loop, &self.options, NULL, NULL);
  ds_client_free(self.client);
  ds_listener_free(self.tool);
  ds_loop_free(self.loop);
  ds_info_free(self.info);
  return status != DS_OK ? status : self.status == DS_OK ? DS_OK : DS_ERROR_MEMORY;
}

TEST(any_allocation_may_fail) {
  errand base = {.options = {.size = sizeof base.options,
                             .runtime_address = expose(start_target("Subject", "", ""), ":0").ipc,
                             .dial_runtime = true,
                             .on_ready = on_ready}};
  assert_ok(ask_through_a_router(&base));
  size_t descriptors = count_descriptors(getpid());
  fail_each_allocation(ask_through_a_router, &base);
  base.options.dial_tool = true;
  base.options.tool_address = scratch("asker");
  fail_each_allocation(ask_through_a_router, &base);
  assert_int_equal(count_descriptors(getpid()), descriptors);
}

static void keep_status(void *user, const ds_error *result) {
  *(ds_status *)user = result->status;
}

TEST(it_can_be_cancelled_at_every_stage) {
  const char *address = expose(start_target("Subject", "", ""), "127.1:0").ipc;
  size_t answers = 0;
  for (int turns = 0; answers < 2; turns++) {
    uv_loop_t uv;
    uv_loop_init(&uv);
    errand self = {.status = DS_ERROR_CANCELLED};
    assert_ok(ds_loop_from_uv(&uv, &self.loop, &last_error));
    ds_listener_options listening = {.size = sizeof listening,
                                     .loop = self.loop,
                                     .leave_suspended = true,
                                     .on_arrived = on_arrived,
                                     .user = &self};
    assert_ok(ds_listener_open(scratch("staged"), &listening, &self.tool, &last_error));
    ds_router_options options = {.size = sizeof options,
                                 .tool_address = scratch("staged"),
                                 .runtime_address = address,
                                 .dial_tool = true,
                                 .dial_runtime = true};
    ds_status ending = DS_ERROR_STATE;
    ds_call call = {.size = sizeof call, .done = keep_status, .user = &ending};
    assert_ok(ds_router_run(self.loop, &options, &call, &last_error));
    for (int i = 0; i < turns && !self.info; i++)
      uv_run(&uv, UV_RUN_ONCE);
    answers += self.info != NULL;
    ds_loop *loop = self.loop;
    self.loop = NULL;
    ds_loop_free(loop);
    ds_client_free(self.client);
    ds_listener_free(self.tool);
    uv_run(&uv, UV_RUN_DEFAULT);
    ds_info_free(self.info);
    assert_true(ending == DS_ERROR_CANCELLED || (ending == DS_OK && self.info));
    assert_int_equal(uv_loop_close(&uv), 0);
  }
}

TEST(a_tool_that_gives_up_holds_nobody_up) {
  router far = start_router("server-server");
  const char *flags = text("-p %d", far.process->pid);
  assert_exit(run(DSCTL " resume --timeout 50ms %s", flags), 1);
  child *target = start_dialling(far.tcp, target_command("Subject"));
  assert_string_equal(pid_behind(flags), text("%d", target->pid));
  freeze(target->pid);
  wait_until(run(DSCTL " info --timeout 50ms %s", flags).exit_code == 1);
  kill(target->pid, SIGCONT);
  assert_string_equal(pid_behind(flags), text("%d", target->pid));
  stop_router(far);
}

TEST(a_stop_whose_tool_has_given_up_still_reaches_a_frozen_runtime) {
  router middle =
      start_router(text("server-server -ipcs %s -tcps %s", scratch("tools"), scratch("runtimes")));
  child *target =
      start_target("Subject", text("DOTNET_DiagnosticPorts=%s,nosuspend", middle.tcp), "");
  child *tool = spawn("exec " DSCTL " trace collect --providers Subject --timeout 2s "
                      "--diagnostic-port %s,connect -o %s",
                      middle.ipc, scratch("frozen"));
  wait_until(file_exists(scratch("frozen")) && read_file(scratch("frozen"), NULL)[0] != '\0');
  assert_string_equal(ask(target, "enabled"), "on");
  /* Time for the session to write what it has, as a failed write would end it too. */
  sleep_ms(300);
  freeze(target->pid);
  kill(tool->pid, SIGTERM);
  assert_int_not_equal(wait_for_exit(tool), 0);
  kill(target->pid, SIGCONT);
  wait_until(strcmp(ask(target, "enabled"), "off") == 0);
  stop_router(middle);
}

int main(void) {
  struct CMUnitTest tests[] = {
      cmocka_unit_test(dotnet_trace_records_through_two_routers),
      cmocka_unit_test(dotnet_trace_listens_behind_two_routers),
      cmocka_unit_test(each_router_leads_to_its_own_runtime),
      cmocka_unit_test(silent_and_garbled_tools_stall_nobody),
      cmocka_unit_test(dsctl_speaks_ipv4_both_ways),
      cmocka_unit_test(dsctl_speaks_ipv6_both_ways),
      cmocka_unit_test(the_client_modes_dial_a_runtime_that_listens),
      cmocka_unit_test(it_gives_up_without_a_runtime),
      cmocka_unit_test(what_is_left_out_says_so),
      cmocka_unit_test(any_allocation_may_fail),
      cmocka_unit_test(it_can_be_cancelled_at_every_stage),
      cmocka_unit_test(a_stop_whose_tool_has_given_up_still_reaches_a_frozen_runtime),
      cmocka_unit_test(a_tool_that_gives_up_holds_nobody_up)};
  return run_on_runtimes(tests, NEWEST, NEWEST);
}
