/* The search for ports of macOS and the BSDs, linked in place of Linux's. /proc stands in for their
 * kernels, and the runtimes are real. */
#include "lib/os/bsd.h"
#include "lib/os/linux.h"
#include "tests/support/allocation.h"
#include "tests/support/live/live.h"

#include <dsclient/dsclient.h>

#include <unistd.h>

static bool environment_hidden;
static const char *user_directory = "";
static child *listed[2];

int ds__bsd_read_process(uint32_t pid, ds__bsd_process *process) {
  *process = (ds__bsd_process){.pid = pid, .uid = geteuid()};
  return ds__os_start_time(pid, &process->start_seconds);
}

int ds__bsd_read_processes(ds__buffer *table) {
  ds__bsd_process process;
  for (size_t i = 0; i < DS__COUNT(listed); i++)
    if (ds__bsd_read_process((uint32_t)listed[i]->pid, &process) == 0)
      ds__put(table, &process, sizeof process);
  return table->failed ? UV_ENOMEM : 0;
}

int ds__bsd_read_environment(uint32_t pid, ds__buffer *environment) {
  return environment_hidden ? UV_EPERM : ds__proc_read(pid, "environ", environment);
}

void ds__bsd_user_directory(char directory[DS__BSD_PATH_SIZE]) {
  snprintf(directory, DS__BSD_PATH_SIZE, "%s", user_directory);
}

static child *start_in(const char *directory) {
  assert_exit(run("mkdir -p %s", directory), 0);
  return start_target("Subject", text("TMPDIR=%s", directory), "");
}

static ds_status reach(void *target) {
  ds_client *client;
  ds_status status =
      ds_client_open_pid((uint32_t)((child *)target)->pid, NULL, &client, &last_error);
  if (status == DS_OK)
    status = ds_resume(client, NULL, &last_error);
  ds_client_free(client);
  return status;
}

static ds_status list_one(void *target) {
  ds_process_list *list;
  ds_status status = ds_list_processes(&list, &last_error);
  if (status == DS_OK) {
    assert_int_equal(ds_process_list_count(list), 1);
    assert_int_equal(ds_process_list_at(list, 0)->pid, ((child *)target)->pid);
  }
  ds_process_list_free(list);
  return status;
}

TEST(finds_a_port_in_the_targets_own_directory) {
  listed[0] = spawn("exec sleep 600");
  listed[1] = start_in(scratch("own/"));
  fail_each_allocation(reach, listed[1]);
  fail_each_allocation(list_one, listed[1]);
}

TEST(tries_the_users_directory_if_the_environment_is_hidden) {
  child *subject = start_in(scratch("user"));
  environment_hidden = true;
  ds_status without = reach(subject);
  user_directory = scratch("user");
  ds_status with = reach(subject);
  environment_hidden = false;
  assert_int_equal(without, DS_ERROR_PERMISSION);
  assert_int_equal(with, DS_OK);
}

/* Gives a runtime's socket the name that a shorter sun_path leaves, `kept` bytes of it. */
static child *start_with_cut_name(int kept) {
  const char *base = scratch("");
  const char *directory =
      text("%s%0*d", base, DS__BSD_LONGEST_SOCKET_PATH - (int)strlen(base) - 1 - kept, 0);
  child *subject = start_in(directory);
  assert_exit(run("cd %s && for name in dotnet-*; do mv $name ${name:0:%d}; done", directory, kept),
              0);
  return subject;
}

TEST(takes_a_name_that_was_cut_only_if_it_still_has_the_pid) {
  assert_ok(reach(start_with_cut_name(27)));
  assert_status(reach(start_with_cut_name(15)), DS_ERROR_NOT_DOTNET);
}

TEST(says_why_there_is_no_port) {
  child *subject = start_target("Subject", "DOTNET_EnableDiagnostics=0", "");
  assert_status(reach(subject), DS_ERROR_DIAGNOSTICS_OFF);
  send_line(subject, "exit 0");
  wait_for_exit(subject);
  assert_status(reach(subject), DS_ERROR_NO_PROCESS);
}

static void assert_selects(const char *given, size_t size, bool environment, const char *expected) {
  ds__buffer strings = {0};
  ds__put(&strings, given, size);
  ds__bsd_select_strings(&strings, environment);
  assert_true(strings.size <= size);
  for (size_t i = 0; i < strings.size; i++)
    strings.data[i] = strings.data[i] ? strings.data[i] : '|';
  if (expected)
    assert_string_equal(ds__buffer_text(&strings), expected);
  ds__buffer_free(&strings);
}

TEST(splits_the_strings_of_macos) {
  static const char given[] = "\3\0\0\0/bin/dotnet\0\0\0\0dotnet\0\0a.dll\0A=1\0B=\0\0apple=1";
  assert_selects(given, sizeof given, false, "dotnet||a.dll|");
  assert_selects(given, sizeof given, true, "A=1|B=|");
  for (size_t size = 0; size < sizeof given; size++) {
    assert_selects(given, size, false, NULL);
    assert_selects(given, size, true, NULL);
  }
}

int main(void) {
  struct CMUnitTest tests[] = {
      cmocka_unit_test(finds_a_port_in_the_targets_own_directory),
      cmocka_unit_test(tries_the_users_directory_if_the_environment_is_hidden),
      cmocka_unit_test(takes_a_name_that_was_cut_only_if_it_still_has_the_pid),
      cmocka_unit_test(says_why_there_is_no_port), cmocka_unit_test(splits_the_strings_of_macos)};
  return run_on_runtimes(tests, NEWEST, NEWEST);
}
