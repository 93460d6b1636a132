/* Many commands and sessions against one runtime leak nothing on either side. SCALE=100 makes it
 * the full 100,000 commands and 1,000 sessions. */
#include "tests/support/live/live.h"

#include <dsclient/dsclient.h>

#include <malloc.h>
#include <unistd.h>

enum {
  COMMANDS = 1000,
  SESSIONS = 10
};

static ds_flow ignore_event(void *user, const ds_event *event) {
  (void)user;
  (void)event;
  return DS_CONTINUE;
}

static void work(ds_client *client) {
  ds_session_options session = {
      .size = sizeof session, .providers = "Subject", .duration_ms = 1, .on_event = ignore_event};
  for (int i = 0; i < COMMANDS; i += 4) {
    ds_info *info;
    ds_environment *environment;
    assert_ok(ds_get_info(client, &info, NULL, &last_error));
    assert_ok(ds_get_environment(client, &environment, NULL, &last_error));
    assert_ok(ds_set_variable(client, "ABSENT", NULL, NULL, &last_error));
    assert_ok(ds_resume(client, NULL, &last_error));
    ds_info_free(info);
    ds_environment_free(environment);
  }
  for (int i = 0; i < SESSIONS; i++)
    assert_ok(ds_trace(client, &session, NULL, NULL, &last_error));
}

static long status_of(pid_t pid, const char *field) {
  return strtol(run("sed -n 's/^%s://p' /proc/%d/status", field, pid).out, NULL, 10);
}

TEST(nothing_is_left_on_either_side) {
  child *target = start_target("Subject", "DOTNET_TieredCompilation=0", "");
  ds_client *client;
  assert_ok(ds_client_open_pid((uint32_t)target->pid, NULL, &client, &last_error));
  work(client);
  size_t ours = count_descriptors(getpid());
  size_t theirs = count_descriptors(target->pid);
  long threads = status_of(target->pid, "Threads");
  long resident = status_of(target->pid, "RssAnon");
  size_t heap = mallinfo2().uordblks;

  const char *scale = getenv("SCALE");
  for (long left = scale ? strtol(scale, NULL, 10) : 1; left > 0; left--)
    work(client);

  assert_true(mallinfo2().uordblks <= heap + 16 * 1024);
  assert_int_equal(count_descriptors(getpid()), ours);
  wait_until(count_descriptors(target->pid) <= theirs &&
             status_of(target->pid, "Threads") <= threads);
  assert_string_equal(ask(target, "enabled"), "off");
  printf("the target's memory went from %ld kB to %ld kB\n", resident,
         status_of(target->pid, "RssAnon"));
  ds_client_free(client);
}

int main(void) {
  struct CMUnitTest tests[] = {cmocka_unit_test(nothing_is_left_on_either_side)};
  return run_on_runtimes(tests, NEWEST, NEWEST);
}
