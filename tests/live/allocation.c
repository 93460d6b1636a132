/* Failing allocations in the operations whose own tests do not. Those that run several sessions
 * take minutes, and are in tests/soak/allocation.c. */
#include "tests/support/allocation.h"
#include "tests/support/live/live.h"

#include <dsclient/dsclient.h>
#include <dsclient/uv.h>

#include <unistd.h>
#include <uv.h>

static child *target;

static ds_status command_by_name(void *name) {
  ds_profiler_options profiler = {.size = sizeof profiler,
                                  .clsid = "11223344-5566-7788-99aa-bbccddeeff00",
                                  .path = "missing.so"};
  ds_client *client;
  ds_status status = ds_client_open_name(name, NULL, &client, &last_error);
  assert_true(status != DS_OK || ds_client_pid(client) == (uint32_t)target->pid);
  status = status == DS_OK ? ds_resume(client, NULL, &last_error) : status;
  status = status == DS_OK ? ds_set_perf_map(client, DS_PERF_MAP_OFF, NULL, &last_error) : status;
  status = status == DS_OK ? ds_load_profiler(client, &profiler, NULL, &last_error) : status;
  ds_client_free(client);
  return status == DS_ERROR_REFUSED && last_error.hresult != 0 ? DS_OK : status;
}

TEST(commands_on_a_client_that_is_opened_by_name) {
  char *name = text("Short%d", getpid());
  run("for e in dll runtimeconfig.json; do cp " TARGETS_DIR "/Subject.$e %s.$e; done",
      scratch(name));
  target = spawn("exec %s %s.dll 2>/dev/null", runtime_host, scratch(name));
  read_line(target);
  fail_each_allocation(command_by_name, name);
  assert_contains(ask(target, ""), "alive");
}

static void keep_status(void *status, const ds_error *ending) {
  *(ds_status *)status = ending->status;
}

static ds_status listen_on_a_loop_of_ours(void *path) {
  uv_loop_t uv_loop;
  ds_listener *listener = NULL;
  ds_listener_options options = {.size = sizeof options};
  ds_status ending = DS_OK;
  ds_op *op = NULL;
  assert_int_equal(uv_loop_init(&uv_loop), 0);
  ds_status status = ds_loop_from_uv(&uv_loop, &options.loop, &last_error);
  status = status == DS_OK ? ds_listener_open(path, &options, &listener, &last_error) : status;
  if (status == DS_OK)
    status = ds_listener_run(listener, &(ds_call){sizeof(ds_call), 0, keep_status, &ending, &op},
                             &last_error);
  ds_op_stop(op);
  ds_listener_free(listener);
  ds_loop_free(options.loop);
  uv_run(&uv_loop, UV_RUN_DEFAULT);
  assert_int_equal(uv_loop_close(&uv_loop), 0);
  assert_false(file_exists(path));
  return status == DS_OK ? ending : status;
}

TEST(a_listener_on_the_callers_loop) {
  fail_each_allocation(listen_on_a_loop_of_ours, scratch("port"));
}

/* Whatever fails, the command must not be left suspended. */
static ds_status launch_and_accept(void *command) {
  ds_launch *launch;
  ds_client *client = NULL;
  ds_status status =
      ds_launch_start((const char *[]){"sh", "-c", command, NULL}, NULL, &launch, &last_error);
  if (status != DS_OK)
    return status;
  status = ds_launch_accept(launch, &client, NULL, &last_error);
  ds_client_free(client);
  stop_failing_allocations();
  int32_t exit_code;
  assert_ok(ds_launch_wait(launch, &exit_code, &(ds_call){sizeof(ds_call), 60000}, &last_error));
  assert_int_equal(exit_code, 7);
  ds_launch_free(launch);
  return status;
}

TEST(a_launch_that_accepts_its_runtime) {
  fail_each_allocation(launch_and_accept, text("exec %s 0 7 >/dev/null", target_command("Family")));
}

int main(void) {
  struct CMUnitTest tests[] = {cmocka_unit_test(commands_on_a_client_that_is_opened_by_name),
                               cmocka_unit_test(a_listener_on_the_callers_loop),
                               cmocka_unit_test(a_launch_that_accepts_its_runtime)};
  return run_on_runtimes(tests, NEWEST, NEWEST);
}
