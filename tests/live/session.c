/* Sessions through the library. */
#include "tests/support/live/live.h"

#include "lib/client/listener.h"
#include "lib/client/session.h"
#include "lib/client/task.h"

#include <dsclient/dsclient.h>

#include <signal.h>
#include <unistd.h>

static child *target;
static ds_client *client;

typedef struct recording {
  ds_op *op;
  ds_session_stats stats;
  ds_error outcome;
  int completions;
  bool started;
  uint64_t ticks;
  uint64_t texts;
  uint64_t with_stack;
  uint64_t rundown;
  uint64_t bytes;
  bool pauses; /* After each piece of the stream. */
  ds_flow answer;
} recording;

static recording seen;

static void start(void) {
  target = start_target("Subject", "", "");
  ds_client_free(client);
  assert_ok(ds_client_open_pid((uint32_t)target->pid, NULL, &client, &last_error));
}

static ds_flow on_event(void *user, const ds_event *event) {
  recording *self = user;
  if (strcmp(event->kind->provider, "Subject") == 0) {
    self->ticks += event->kind->id == 1;
    self->texts += event->kind->id == 2;
    self->with_stack += event->stack->depth > 0;
  }
  self->rundown += strstr(event->kind->provider, "Rundown") != NULL;
  return self->answer;
}

static ds_flow on_bytes(void *user, const uint8_t *data, size_t size) {
  (void)data;
  recording *self = user;
  self->bytes += size;
  if (self->pauses)
    ds_op_pause(self->op, true);
  return DS_CONTINUE;
}

static void on_progress(void *user, const ds_session_stats *stats) {
  (void)stats;
  ((recording *)user)->started = true;
}

static void on_done(void *user, const ds_error *ending) {
  recording *self = user;
  last_error = self->outcome = *ending;
  self->completions++;
}

static bool turn(void) {
  return ds_loop_run(ds_client_loop(client), 5, NULL) == DS_OK;
}

static void request(recording *self, ds_session_options options, uint32_t timeout_ms) {
  *self = (recording){.stats.size = sizeof self->stats};
  options.size = sizeof options;
  options.on_event = on_event;
  options.on_bytes = on_bytes;
  options.on_progress = on_progress;
  options.user = self;
  if (!options.providers && !options.provider_set)
    options.providers = "Subject::5";
  ds_call call = {sizeof call, timeout_ms, on_done, self, &self->op};
  assert_ok(ds_trace(client, &options, &self->stats, &call, &last_error));
  assert_int_equal(self->completions, 0);
}

/* False if the session did not start. */
static bool begin(ds_session_options options) {
  request(&seen, options, 0);
  wait_until(turn() || seen.started);
  /* On .NET Core 3.1 the answer comes before the source is on. */
  wait_until(!seen.started || strcmp(ask(target, "enabled"), "on") == 0);
  return seen.started;
}

static ds_status await_end(void) {
  wait_until(turn());
  assert_int_equal(seen.completions, 1);
  assert_null(seen.op);
  return seen.outcome.status;
}

static void assert_no_session_left(void) {
  wait_until(strcmp(ask(target, "enabled"), "off") == 0);
}

/* Records 100 of each event. False, after checking the error, on a runtime before `since`. */
static bool record(int since, ds_session_options options) {
  assert_int_equal(begin(options), runtime_major >= since);
  ask(target, "emit 100");
  ds_op_stop(seen.op);
  assert_status(await_end(), runtime_major >= since ? DS_OK : DS_ERROR_OLD_RUNTIME);
  if (runtime_major < since)
    assert_contains(last_error.message, text("needs .NET %d", since));
  assert_no_session_left();
  return runtime_major >= since;
}

TEST(each_option_works_or_names_the_runtime_it_needs) {
  start();
  record(3, (ds_session_options){.path = scratch("plain")});
  size_t size;
  read_file(scratch("plain"), &size);
  assert_true(seen.ticks == 100 && seen.texts == 100 && seen.with_stack >= 200);
  assert_true(seen.stats.complete && seen.stats.has_rundown && !seen.stats.target_ended);
  assert_true(seen.stats.bytes == size && seen.bytes == size && seen.stats.lost == 0);
  uint64_t usual_rundown = seen.rundown;

  record(3, (ds_session_options){.providers = "Subject", .rundown = DS_RUNDOWN_OFF});
  assert_true(seen.ticks == 100 && seen.texts == 0 && seen.rundown == 0);
  if (record(9, (ds_session_options){.no_stacks = true}))
    assert_true(seen.ticks == 100 && seen.with_stack == 0);
  if (record(9, (ds_session_options){.rundown_keywords = 0x80000108}))
    assert_in_range(seen.rundown, 1, usual_rundown / 4);
  record(11, (ds_session_options){.lossless = true});

  ds_providers *set;
  assert_ok(ds_providers_new(&set, &last_error));
  assert_ok(ds_providers_add_profiles(set, "gc-collect", &last_error));
  assert_ok(ds_providers_add(set, "Subject", 0, DS_LEVEL_VERBOSE, &last_error));
  record(3, (ds_session_options){.provider_set = set});
  assert_int_equal(seen.rundown < usual_rundown / 4, runtime_major >= 9);
  assert_ok(ds_providers_filter_events(set, "Subject", true, (uint32_t[]){2}, 1, &last_error));
  if (record(10, (ds_session_options){.provider_set = set}))
    assert_true(seen.ticks == 0 && seen.texts == 100);
  ds_providers_free(set);
}

TEST(arguments_arrive_as_they_were_written) {
  start();
  begin((ds_session_options){
      .providers = " Subject:0xF:verbose: a=1 ;b=\"x;y=z,w: \";c=C:\\new;d=e=f;n=\"1\n2\";, "});
  wait_until(ask(target, "arguments")[0] != '\0');
  assert_string_equal(ask(target, "arguments"), "[a|1][b|x;y=z,w: ][c|C:\\new][d|e=f][n|1<LF>2]");
  ds_op_cancel(seen.op);
  assert_status(await_end(), DS_ERROR_CANCELLED);
  assert_no_session_left();
}

TEST(stopping_drains_a_paused_session) {
  start();
  begin((ds_session_options){0});
  ds_op_pause(seen.op, true);
  uint64_t before = seen.bytes;
  ask(target, "emit 20000");
  ds_loop_run(ds_client_loop(client), 250, NULL);
  assert_int_equal(seen.bytes, before);
  ds_op_stop(seen.op);
  ds_op_stop(seen.op);
  assert_ok(await_end());
  assert_true(seen.ticks == 20000 && seen.stats.has_rundown);
}

TEST(a_session_cancelled_at_any_step_leaves_nothing_behind) {
  start();
  for (int turns = 0; turns < 6; turns++) {
    request(&seen, (ds_session_options){0}, 0);
    for (int i = 0; i < turns; i++)
      ds_loop_run(ds_client_loop(client), 1, NULL);
    ds_op_cancel(seen.op);
    assert_status(await_end(), DS_ERROR_CANCELLED);
    assert_no_session_left();
  }
}

TEST(the_end_of_the_target_is_told_from_its_death) {
  start();
  begin((ds_session_options){0});
  send_line(target, "exit 0");
  assert_ok(await_end());
  assert_true(seen.stats.target_ended && seen.stats.has_rundown);

  start();
  begin((ds_session_options){.path = scratch("cut")});
  /* On old runtimes a child keeps the stream open. */
  ask(target, "spawn");
  ask(target, "emit 10");
  wait_until(turn() || seen.ticks == 10);
  kill(target->pid, SIGKILL);
  assert_status(await_end(), DS_ERROR_TRUNCATED);
  assert_true(seen.stats.saved && !seen.stats.complete);
}

TEST(a_slow_reader_gets_all_that_an_ended_target_left) {
  start();
  begin((ds_session_options){.rundown = DS_RUNDOWN_OFF});
  wait_until(turn() || seen.bytes > 0);
  ds_loop_run(ds_client_loop(client), 600, NULL);
  ask(target, "emit 1000");
  send_line(target, "exit 0");
  wait_for_exit(target);
  /* The session now notices the end of the target before it reads any of that. */
  sleep_ms(300);
  seen.pauses = true;
  ds_loop_run(ds_client_loop(client), 1200, NULL);
  seen.pauses = false;
  ds_op_pause(seen.op, false);
  assert_ok(await_end());
  assert_int_equal(seen.ticks, 1000);
}

TEST(a_timeout_does_not_hang_up_on_a_request_that_has_just_gone_out) {
  start();
  request(&seen, (ds_session_options){0}, 0);
  const ds__task *task = (ds__task *)seen.op;
  wait_until(uv_run(seen.op->loop->uv, UV_RUN_NOWAIT) && task->request.command != DS__IPC_INFO2);
  assert_false(seen.started);
  seen.op->type->timer(seen.op);
  wait_until(turn() || seen.started);
  ds_op_stop(seen.op);
  assert_ok(await_end());
  assert_no_session_left();
}

TEST(a_session_that_ends_before_the_resume_harms_no_later_one) {
  /* .NET Core 3.1 never suspends, and .NET 5 has no safe way to end one: see docs/limits.md. */
  if (runtime_major < 6)
    skip();
  target = spawn("DOTNET_DefaultDiagnosticPortSuspend=1 exec %s", target_command("Subject"));
  ds_client_free(client);
  wait_until(ds_client_open_pid((uint32_t)target->pid, NULL, &client, NULL) == DS_OK);
  for (int cancels = 0; cancels < 2; cancels++) {
    request(&seen, (ds_session_options){0}, 0);
    wait_until(turn() || seen.started);
    (cancels ? ds_op_cancel : ds_op_stop)(seen.op);
    assert_status(await_end(), cancels ? DS_ERROR_CANCELLED : DS_ERROR_TRUNCATED);
  }
  request(&seen, (ds_session_options){.resume = true}, 0);
  wait_until(turn() || seen.ticks > 0);
  ds_op_stop(seen.op);
  assert_ok(await_end());
  while (strncmp(read_line(target), "ready", 5) != 0)
    continue;
  assert_no_session_left();
}

TEST(a_callback_can_stop_or_abort) {
  start();
  begin((ds_session_options){0});
  seen.answer = DS_STOP;
  ask(target, "emit 5");
  assert_ok(await_end());
  assert_true(seen.ticks == 5 && seen.rundown > 0);
  begin((ds_session_options){0});
  seen.answer = DS_ABORT;
  ask(target, "emit 5");
  assert_status(await_end(), DS_ERROR_CANCELLED);
  assert_true(seen.ticks + seen.texts <= 1);
  assert_no_session_left();
}

TEST(a_target_that_freezes_while_stopping_times_out) {
  start();
  request(&seen, (ds_session_options){.path = scratch("frozen")}, 1500);
  wait_until(turn() || seen.bytes > 0);
  freeze(target->pid);
  ds_op_stop(seen.op);
  assert_status(await_end(), DS_ERROR_TIMEOUT);
  assert_contains(last_error.message, "stop the session");
  assert_true(seen.stats.saved);
  kill(target->pid, SIGCONT);
  assert_no_session_left();
}

TEST(sessions_share_a_client_and_freeing_it_ends_them) {
  recording others[3];
  start();
  size_t descriptors = count_descriptors(getpid());
  for (size_t i = 0; i < DS__COUNT(others); i++)
    request(&others[i], (ds_session_options){0}, 0);
  wait_until(turn() || others[2].started);
  ds_op_stop(others[0].op);
  wait_until(turn() || others[0].completions == 1);
  ask(target, "emit 3");
  wait_until(turn() || (others[1].ticks == 3 && others[2].ticks == 3));
  ds_client_free(client);
  client = NULL;
  assert_true(others[1].completions == 1 && others[2].outcome.status == DS_ERROR_CANCELLED);
  assert_no_session_left();
  start();
  assert_int_equal(count_descriptors(getpid()), descriptors + 2);
}

static void ignore_outcome(void *user, const ds_error *ending) {
  (void)user;
  (void)ending;
}

static void begin_quietly(recording *self) {
  request(self, (ds_session_options){.providers = "Nobody"}, 0);
  wait_until(turn() || self->bytes > 0);
}

static void cancel_all(recording *sessions, size_t count) {
  for (size_t i = count; i-- > 0;)
    ds_op_cancel(sessions[i].op);
  for (size_t i = 0; i < count; i++)
    wait_until(turn() || sessions[i].completions == 1);
}

TEST(a_stop_that_is_queued_behind_another_request_reaches_a_frozen_target) {
  start();
  begin_quietly(&seen);
  freeze(target->pid);
  assert_ok(ds_resume(client, &(ds_call){sizeof(ds_call), 0, ignore_outcome}, &last_error));
  cancel_all(&seen, 1);
  kill(target->pid, SIGCONT);
  wait_until(count_sockets(target->pid) == 1);
  assert_contains(ask(target, "alive"), "alive");
}

TEST(a_cancelled_start_does_not_wait_out_its_timeout) {
  start();
  request(&seen, (ds_session_options){0}, UINT32_MAX);
  ds__task *task = (ds__task *)seen.op;
  /* Frozen between its answer to the probe and our request. */
  assert_int_equal(task->state, DS__AWAITING);
  wait_until(!ds__conn_is_unread(task->conn) && count_sockets(target->pid) == 1);
  freeze(target->pid);
  wait_until(turn() || task->request.command != DS__IPC_INFO2);
  ds_op_cancel(seen.op);
  assert_status(await_end(), DS_ERROR_CANCELLED);
  kill(target->pid, SIGCONT);
  assert_contains(ask(target, "alive"), "alive");
  wait_until(count_sockets(target->pid) == 1);
}

static ds_listener *start_dialling(void) {
  ds_listener *listener;
  assert_ok(ds_listener_open(scratch("port"), NULL, &listener, &last_error));
  target =
      start_target("Subject", text("DOTNET_DiagnosticPorts=%s,nosuspend", scratch("port")), "");
  ds_client_free(client);
  assert_ok(ds_listener_accept(listener, &client, NULL, &last_error));
  return listener;
}

/* Leaves the runtime's next connection parked, so that the first stop is sent and not read. */
static void cancel_while_frozen(ds_listener *listener) {
  recording sessions[3];
  for (size_t i = 0; i < DS__COUNT(sessions); i++)
    begin_quietly(&sessions[i]);
  wait_until(turn() || listener->runtimes->callers);
  freeze(target->pid);
  cancel_all(sessions, DS__COUNT(sessions));
}

TEST(a_listener_stops_the_sessions_of_a_frozen_target_when_it_wakes) {
  ds_listener *listener = start_dialling();
  assert_exit(run("rm %s*-%d-*-socket", scratch("dotnet-diagnostic"), target->pid), 0);
  cancel_while_frozen(listener);
  kill(target->pid, SIGCONT);
  ds_call brief = {.size = sizeof brief, .timeout_ms = 5};
  wait_until(ds_listener_run(listener, &brief, NULL) == DS_ERROR_TIMEOUT &&
             count_sockets(target->pid) == 2);
  ds_listener_free(listener);
}

TEST(a_listener_that_is_freed_leaves_its_stops_at_the_default_port) {
  ds_listener *listener = start_dialling();
  cancel_while_frozen(listener);
  ds_listener_free(listener);
  kill(target->pid, SIGCONT);
  wait_until(count_sockets(target->pid) == 1);

  listener = start_dialling();
  begin_quietly(&seen);
  ds_listener_free(listener);
  assert_status(await_end(), DS_ERROR_CANCELLED);
  wait_until(count_sockets(target->pid) == 1);
}

static bool always(void *user, uint64_t elapsed_ms) {
  (void)user;
  (void)elapsed_ms;
  return true;
}

/* A stop that meets the first collection of a runtime's Meters hangs it. */
TEST(a_stop_that_was_read_is_not_sent_again) {
  ds_listener *listener = start_dialling();
  begin_quietly(&seen);
  ds__task *task = (ds__task *)seen.op;
  wait_until(turn() || listener->runtimes->callers);
  ds_op_stop(seen.op);
  wait_until(!ds__conn_is_unread(task->conn));
  freeze(target->pid);
  ds_op_cancel(seen.op);
  await_end();
  ds_listener_free(listener);
  /* A connection that waits at the default port would be listed beside it. */
  assert_string_equal(run("grep -c dotnet-diagnostic-%d- /proc/net/unix", target->pid).out, "1\n");
}

TEST(a_guarded_stop_is_not_left_for_a_frozen_target_to_wake_to) {
  start();
  begin_quietly(&seen);
  ds__session_guard_stop(seen.op, always);
  freeze(target->pid);
  ds_op_stop(seen.op);
  ds_loop_run(ds_client_loop(client), 600, NULL);
  double woken = now();
  kill(target->pid, SIGCONT);
  assert_ok(await_end());
  assert_true(now() - woken > 0.99);

  begin_quietly(&seen);
  ds__session_guard_stop(seen.op, always);
  ds_loop_run(ds_client_loop(client), 300, NULL);
  freeze(target->pid);
  cancel_all(&seen, 1);
  kill(target->pid, SIGCONT);
  /* Had a stop been waiting, it would have been carried out before this. */
  assert_ok(ds_resume(client, NULL, &last_error));
  assert_true(count_sockets(target->pid) >= 2);
}

TEST(an_answer_that_came_while_the_loop_stood_still_is_in_time) {
  start();
  request(&seen, (ds_session_options){.rundown = DS_RUNDOWN_OFF}, 1000);
  sleep_ms(2000);
  wait_until(turn() || seen.started);
  assert_true(seen.started);
  wait_until(turn() || seen.bytes > 0);
  ds_op_stop(seen.op);
  sleep_ms(2000);
  assert_ok(await_end());
}

int main(void) {
  struct CMUnitTest everywhere[] = {
      cmocka_unit_test(each_option_works_or_names_the_runtime_it_needs),
      cmocka_unit_test(arguments_arrive_as_they_were_written),
      cmocka_unit_test(stopping_drains_a_paused_session),
      cmocka_unit_test(a_session_cancelled_at_any_step_leaves_nothing_behind),
      cmocka_unit_test(the_end_of_the_target_is_told_from_its_death),
      cmocka_unit_test(a_session_that_ends_before_the_resume_harms_no_later_one),
      cmocka_unit_test(a_stop_that_is_queued_behind_another_request_reaches_a_frozen_target),
  };
  struct CMUnitTest newest[] = {
      cmocka_unit_test(a_slow_reader_gets_all_that_an_ended_target_left),
      cmocka_unit_test(a_timeout_does_not_hang_up_on_a_request_that_has_just_gone_out),
      cmocka_unit_test(a_callback_can_stop_or_abort),
      cmocka_unit_test(a_target_that_freezes_while_stopping_times_out),
      cmocka_unit_test(sessions_share_a_client_and_freeing_it_ends_them),
      cmocka_unit_test(a_listener_stops_the_sessions_of_a_frozen_target_when_it_wakes),
      cmocka_unit_test(a_listener_that_is_freed_leaves_its_stops_at_the_default_port),
      cmocka_unit_test(a_cancelled_start_does_not_wait_out_its_timeout),
      cmocka_unit_test(a_stop_that_was_read_is_not_sent_again),
      cmocka_unit_test(a_guarded_stop_is_not_left_for_a_frozen_target_to_wake_to),
      cmocka_unit_test(an_answer_that_came_while_the_loop_stood_still_is_in_time),
  };
  int failures =
      run_on_runtimes(everywhere, OLDEST, NEWEST) + run_on_runtimes(newest, NEWEST, NEWEST);
  ds_client_free(client);
  return failures;
}
