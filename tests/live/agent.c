/* The process watcher and dsagent. Targets get names that no other process has, and only those are
 * looked for. */
#include "tests/support/allocation.h"
#include "tests/support/live/live.h"

#include <dsclient/process.h>

#include <signal.h>
#include <unistd.h>

#define DSAGENT BUILD_DIR "/bin/dsagent"

static const char *own_name(const char *program) {
  return text("Test%dx%s", getpid(), program);
}

static const char *own_command(const char *program) {
  const char *copy = scratch(own_name(program));
  assert_exit(run("for end in dll runtimeconfig.json; do [ -e %s.$end ] || cp '" TARGETS_DIR
                  "'/%s.$end %s.$end; done",
                  copy, program, copy),
              0);
  return text("'%s' %s.dll", runtime_host, copy);
}

static child *start_own(const char *program, const char *before, const char *arguments) {
  child *target = spawn("%s %s %s", before, own_command(program), arguments);
  assert_contains(read_line(target), "ready");
  return target;
}

static bool can_unshare(void) {
  return geteuid() == 0 && run("unshare -mpf --mount-proc true").exit_code == 0;
}

/* The watcher */

typedef struct sightings {
  char log[1024];
  ds_op *op;
  ds_status status;
} sightings;

static void on_found(void *user, const ds_process *process, void **data) {
  snprintf(strchr(((sightings *)user)->log, '\0'), 32, "+%u/%u ", process->pid, process->inner_pid);
  assert_null(*data);
  *data = user;
}

static void on_gone(void *user, const ds_process *process, void **data) {
  snprintf(strchr(((sightings *)user)->log, '\0'), 32, "-%u ", process->pid);
  assert_ptr_equal(*data, user);
}

static void on_done(void *user, const ds_error *result) {
  ((sightings *)user)->status = result->status;
}

static ds_status begin_watching(ds_loop *loop, const char *names, sightings *seen) {
  ds_process_watch_options options = {sizeof options, 20, names, on_found, on_gone, seen};
  ds_call call = {sizeof call, 0, on_done, seen, &seen->op};
  return ds_process_watch(loop, &options, &call, &last_error);
}

#define await_log(part) wait_until((ds_loop_run(loop, 20, NULL), strstr(seen.log, part)))

TEST(the_watcher_reports_processes_as_they_come_and_go) {
  child *first = start_own("Counters", "exec", "");
  start_target("Counters", "", "");
  sightings seen = {0};
  ds_loop *loop;
  assert_ok(ds_loop_new(&loop, &last_error));
  assert_status(begin_watching(loop, " , ", &seen), DS_ERROR_ARGUMENT);
  assert_ok(begin_watching(loop, text("none, TEST%dX*,", getpid()), &seen));
  await_log("+");

  child *late = spawn("read -r; exec %s", own_command("Meters"));
  ds_loop_run(loop, 300, NULL);
  send_line(late, "go");
  await_log(text("+%d/", late->pid));
  kill(first->pid, SIGKILL); /* It stays a zombie. */
  await_log("-");
  kill(late->pid, SIGKILL);
  wait_for_exit(late);
  await_log(text("-%d ", late->pid));
  assert_string_equal(seen.log, text("+%d/%d +%d/%d -%d -%d ", first->pid, first->pid, late->pid,
                                     late->pid, first->pid, late->pid));
  ds_op_stop(seen.op);
  assert_ok(ds_loop_run(loop, 0, &last_error));
  assert_ok(seen.status);
  ds_loop_free(loop);
}

static ds_status watch_until_found(void *user) {
  sightings seen = {0};
  ds_loop *loop;
  ds_status status = ds_loop_new(&loop, &last_error);
  if (status == DS_OK)
    status = begin_watching(loop, user, &seen);
  while (seen.op && !seen.log[0])
    ds_loop_run(loop, 1, NULL);
  ds_op_stop(seen.op);
  ds_loop_free(loop);
  return status != DS_OK ? status : seen.status;
}

/* Each process on the machine costs allocations, so this runs where there are no others. */
TEST(the_watcher_survives_a_lack_of_memory) {
  if (getpid() != 1) {
    if (!can_unshare())
      skip();
    assert_exit(
        run("TEST=*lack_of_memory unshare -mpf --mount-proc " BUILD_DIR "/tests/live_agent"), 0);
    return;
  }
  start_own("Counters", "exec", "");
  fail_each_allocation(watch_until_found, text("%s", own_name("Counters")));
}

/* The agent */

static const char *agent_address;

static child *start_agent(const char *before, const char *flags) {
  if (!file_exists(DSAGENT))
    skip_for_lack_of("libmicrohttpd");
  child *agent =
      spawn("exec %s " DSAGENT " --listen :0 --name '%s*' --refresh-interval 200ms %s 2>&1", before,
            own_name(""), flags);
  const char *line = read_line(agent);
  assert_contains(line, "serving http://127.0.0.1:");
  line = strstr(line, "127");
  agent_address = text("%.*s", (int)strcspn(line, "/"), line);
  return agent;
}

static const char *fetch(const char *arguments) {
  return run("curl -s --noproxy '*' --max-time 30 %s", arguments).out;
}

static const char *scrape(void) {
  return fetch(text("http://%s/metrics", agent_address));
}

static const char *sample(const char *name, const char *program, const child *target,
                          const char *rest) {
  return text("\n%s{app=\"%s\",pid=\"%d\"%s", name, own_name(program), target->pid, rest);
}

static const char *pressure_of(const child *target) {
  return sample("plant_pressure", "Counters", target, ",line=\"a:1\"} 42.5\n");
}

static void stop_agent(child *agent) {
  kill(agent->pid, SIGTERM);
  assert_int_equal(wait_for_exit(agent), 0);
}

static const char *start_prometheus(void) {
  const char *settings =
      text("{global: {scrape_interval: 500ms}, scrape_configs: [{job_name: dotnet, "
           "static_configs: [{targets: ['%s']}]}]}",
           agent_address);
  write_file(scratch("prometheus.yml"), settings, strlen(settings));
  child *server = spawn("exec prometheus --config.file=%s --storage.tsdb.path=%s "
                        "--web.listen-address=127.0.0.1:0 2>&1",
                        scratch("prometheus.yml"), scratch("tsdb"));
  const char *line;
  while (!strstr(line = read_line(server), "Listening on"))
    continue;
  return strstr(line, "address=") + strlen("address=");
}

static const char *query(const char *server, const char *expression) {
  const char *answer =
      fetch(text("-f http://%s/api/v1/query --data-urlencode 'query=%s'", server, expression));
  return jq(answer, ".data.result[0].value[1]");
}

TEST(prometheus_scrapes_every_runtime) {
  if (run("command -v prometheus promtool").exit_code != 0)
    skip_for_lack_of("prometheus");
  child *targets[2 * NEWEST];
  int plants = 0;
  int shops = 0;
  const int newest = runtime_major;
  for (int major = OLDEST; major <= NEWEST; major++)
    if (select_runtime(major)) {
      targets[shops + plants] = start_own(major < 6 ? "Counters" : "Meters",
                                          "PASSWORD=hunter2 exec", "comma --token=hunter2");
      ++*(major < 6 ? &plants : &shops);
    }
  select_runtime(newest);
  child *agent = start_agent("", "--counters System.Runtime,Plant,Shop,Odd");
  const char *server = start_prometheus();
  for (int i = 0; i < plants + shops; i++) {
    wait_until(strstr(scrape(), text("pid=\"%d\"} 1\n", targets[i]->pid)));
    ask(targets[i], "measure");
    ask(targets[i], "order");
  }
  wait_until(strcmp(query(server, "sum(orders_total{region=\"north\"})"), text("%d", 3 * shops)) ==
             0);
  wait_until(strcmp(query(server, "count(latency_seconds{quantile=\"0.99\"} == 0.096)"),
                    text("%d", shops)) == 0);
  assert_string_equal(query(server, "count(temperature_celsius == 21.5)"), text("%d", shops));
  assert_string_equal(query(server, "count(plant_tank_size_bytes == 3e6) or vector(0)"),
                      text("%d", plants));
  assert_string_equal(query(server, "sum_1_2{exported_pid=\"mine\",http_route=\"a,b \\\"c\\\" "
                                    "\\\\d\\ne=\xC3\xA9\xF0\x9F\x98\x80\\\\x1b[31m\"}"),
                      "0.1");
  assert_string_equal(text("%s %s", query(server, "low"), query(server, "{__name__=\"nan\"}")),
                      "-Inf NaN");

  const char *page = scrape();
  assert_null(strstr(page, "hunter2"));
  assert_contains(page, "# TYPE dotnet_thread_pool_queue_length gauge\n");
  write_file(scratch("page"), page, strlen(page));
  outcome check = run("promtool check metrics <%s 2>&1", scratch("page"));
  assert_string_equal(check.out, "");
  assert_exit(check, 0);
  stop_agent(agent);
  for (int i = 0; i < plants + shops; i++)
    assert_string_equal(ask(targets[i], "listening"), "no");
}

TEST(a_frozen_target_delays_no_other_and_series_go_with_their_process) {
  child *never_answers = start_own("Counters", "exec", "");
  freeze(never_answers->pid);
  child *freezes = start_own("Counters", "exec", "");
  child *stranger = start_target("Counters", "", "");
  child *agent = start_agent("", "--counters Plant,System.Runtime");
  wait_until(strstr(scrape(), pressure_of(freezes)));
  /* Until its Meters' first collection, no way of ending their session is sure to spare it. */
  wait_until(runtime_major < 9 || strstr(scrape(), text("pid=\"%d\",meter=", freezes->pid)));
  freeze(freezes->pid);
  child *healthy = start_own("Counters", "exec", "");
  wait_until(strstr(scrape(), pressure_of(healthy)));
  wait_until(!strstr(scrape(), pressure_of(freezes)));
  assert_contains(scrape(), sample("dsagent_target_up", "Counters", freezes, "} 0\n"));
  assert_contains(scrape(), sample("dsagent_target_up", "Counters", never_answers, "} 0\n"));
  assert_string_equal(ask(stranger, "listening"), "no");

  kill(never_answers->pid, SIGCONT);
  wait_until(strstr(scrape(), pressure_of(never_answers)));
  kill(healthy->pid, SIGKILL);
  wait_until(!strstr(scrape(), text("pid=\"%d\"", healthy->pid)));
  assert_contains(scrape(), "\ndsagent_targets 2\n");

  kill(agent->pid, SIGINT);
  wait_until(strcmp(ask(never_answers, "listening"), "no") == 0);
  stop_agent(agent);
  kill(freezes->pid, SIGCONT);
  wait_until(strcmp(ask(freezes, "listening"), "no") == 0);
}

TEST(a_runtime_that_dials_in_is_resumed_and_is_one_target) {
  const char *dials = text("DOTNET_DiagnosticPorts=%s exec", scratch("port"));
  child *early = spawn("%s %s", dials, own_command("Counters"));
  wait_until(strstr(run(DSCTL " ps").out, own_name("Counters")));
  child *agent = start_agent("", text("--counters Plant --diagnostic-port %s", scratch("port")));
  assert_contains(read_line(early), "ready");
  child *late = start_own("Counters", dials, "");
  child *found = start_own("Counters", "exec", "");
  /* By now the watcher has seen the others too. */
  wait_until(strstr(scrape(), pressure_of(found)));
  wait_until(strstr(scrape(), text("pid=\"%d\",line", early->pid)) &&
             strstr(scrape(), text("pid=\"%d\",line", late->pid)));
  assert_contains(scrape(), "\ndsagent_targets 3\n");
  kill(early->pid, SIGKILL);
  wait_until(strstr(scrape(), "\ndsagent_targets 2\n"));
  stop_agent(agent);
  assert_string_equal(ask(late, "listening"), "no");
  assert_false(file_exists(scratch("port")));
}

TEST(containers_are_found_from_the_host_and_dial_a_sidecar) {
  if (!can_unshare())
    skip();
  const char *contained = "exec unshare -mpf --kill-child --mount-proc";
  child *agent = start_agent("", "--counters Plant");
  start_own("Counters",
            text("TMPDIR=/mnt %s sh -c 'mount -t tmpfs none /mnt && exec \"$@\"' -", contained),
            "");
  wait_until(strstr(scrape(), "line=\"a:1\"} 42.5\n"));
  stop_agent(agent);

  start_agent(contained + strlen("exec"),
              text("--counters Plant --discover false --dport %s", scratch("side")));
  for (int i = 0; i < 2; i++)
    start_own("Counters", text("DOTNET_DiagnosticPorts=%s %s", scratch("side"), contained), "");
  const char *first;
  wait_until((first = strstr(scrape(), "plant_pressure{app=\"Counters\",pid=\"1\",runtime=")) &&
             strstr(first + 1, "plant_pressure{"));
  assert_null(strstr(scrape(), "duplicate"));
}

TEST(two_capabilities_reach_the_container_of_another_user) {
  if (!can_unshare())
    skip();
  /* The files go where any user can run them. */
  const char *command = own_command("Counters");
  assert_exit(run("chmod -R a+rX %s", scratch("")), 0);
  if (run("setpriv --reuid 60001 test -x %s", runtime_host).exit_code != 0)
    skip();
  read_line(spawn(
      "TMPDIR=/mnt exec unshare -mpf --kill-child --mount-proc sh -c \"mount -t tmpfs none /mnt "
      "&& exec setpriv --reuid 60001 --regid 60001 --clear-groups %s\"",
      command));
  start_agent(
      "setpriv --reuid 60002 --regid 60002 --clear-groups --inh-caps +sys_ptrace,+dac_override "
      "--ambient-caps +sys_ptrace,+dac_override",
      "--counters Plant");
  wait_until(strstr(scrape(), "line=\"a:1\"} 42.5\n"));
}

TEST(a_conflict_is_told_and_outlasted) {
  child *target = start_own("Meters", "exec", "");
  child *other = spawn(
      "exec " DSCTL " counters monitor -p %d --counters Shop --refresh-interval 0.1", target->pid);
  read_line(other);
  child *agent = start_agent("", "--counters Shop,Wide --maxHistograms 2");
  assert_contains(read_line(agent), "another tool");
  kill(other->pid, SIGINT);
  wait_until(strstr(scrape(), "} 21.5\n"));
  ask(target, "widen");
  wait_until(strstr(scrape(), sample("dsagent_target_limited", "Meters", target, "} 1\n")));
}

TEST(it_serves_again_after_being_full) {
  child *agent = start_agent("", "--discover false --diagnostic-port 127.0.0.1:0");
  size_t descriptors = count_descriptors(agent->pid);
  child *crowd = spawn("exec bash -c 'for i in {1..64}; do exec {fd}<>/dev/tcp/127.0.0.1/%s; done; "
                       "read; printf G >&$fd; echo sent; read'",
                       strchr(agent_address, ':') + 1);
  wait_until(count_descriptors(agent->pid) == descriptors + 64);
  ask(crowd, "");
  /* So that it sees them all hang up at once. */
  freeze(agent->pid);
  send_line(crowd, "");
  wait_for_exit(crowd);
  kill(agent->pid, SIGCONT);
  wait_until(count_descriptors(agent->pid) == descriptors);
  assert_contains(scrape(), "dsagent_targets 0");
  stop_agent(agent);
}

TEST(idle_connections_keep_no_scrape_waiting) {
  child *agent = start_agent("", "--discover false --diagnostic-port 127.0.0.1:0");
  size_t descriptors = count_descriptors(agent->pid);
  child *crowd = spawn("exec bash -c 'for i in {1..300}; do exec {fd}<>/dev/tcp/127.0.0.1/%s; "
                       "printf G >&$fd; done; echo connected; read'",
                       strchr(agent_address, ':') + 1);
  read_line(crowd);
  assert_contains(scrape(), "dsagent_targets 0");
  wait_until(count_descriptors(agent->pid) <= descriptors + 64);
  stop_agent(agent);
}

TEST(bad_requests_and_flags_are_refused) {
  child *agent = start_agent("", "");
  const char *status = "-o /dev/null -w '%{http_code} %{content_type}'";
  assert_string_equal(fetch(text("%s http://%s/metrics", status, agent_address)),
                      "200 text/plain; version=0.0.4; charset=utf-8");
  assert_contains(fetch(text("%s http://%s/other", status, agent_address)), "404");
  assert_contains(fetch(text("%s -d x http://%s/metrics", status, agent_address)), "405");
  const char *another = text(DSAGENT " --name '%s'", own_name(""));
  outcome taken = run("%s --listen %s", another, agent_address);
  assert_exit(taken, 1);
  assert_contains(taken.err, "already in use");
  assert_exit(run("%s --listen 127.0.0.1", another), 2);
  assert_exit(run("%s --listen 127.0.0.1:65536", another), 2);
  assert_exit(run("%s --counters 'A['", another), 2);
  assert_exit(run("%s --diagnostic-port %s,connect", another, scratch("port")), 2);
  stop_agent(agent);
}

int main(void) {
  struct CMUnitTest tests[] = {
      cmocka_unit_test(the_watcher_reports_processes_as_they_come_and_go),
      cmocka_unit_test(the_watcher_survives_a_lack_of_memory),
      cmocka_unit_test(prometheus_scrapes_every_runtime),
      cmocka_unit_test(a_frozen_target_delays_no_other_and_series_go_with_their_process),
      cmocka_unit_test(a_runtime_that_dials_in_is_resumed_and_is_one_target),
      cmocka_unit_test(containers_are_found_from_the_host_and_dial_a_sidecar),
      cmocka_unit_test(two_capabilities_reach_the_container_of_another_user),
      cmocka_unit_test(a_conflict_is_told_and_outlasted),
      cmocka_unit_test(it_serves_again_after_being_full),
      cmocka_unit_test(idle_connections_keep_no_scrape_waiting),
      cmocka_unit_test(bad_requests_and_flags_are_refused)};
  return run_on_runtimes(tests, NEWEST, NEWEST);
}
