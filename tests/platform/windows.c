/* What only Windows has: its pipes, its console and the DLL, through the library and dsctl. */
#include "lib/os/windows.h"
#include "lib/os/file.h"
#include "tests/platform/support/program.h"

#include <dsclient/dsclient.h>

#include <sddl.h>

#define DSCTL BUILD_DIR "/bin/dsctl.exe"

static const char *pid_text(const program *target) {
  return text("%u", (unsigned)pid_of(target));
}

static HANDLE serve_pipe(const char *path) {
  HANDLE pipe = CreateNamedPipeA(path, PIPE_ACCESS_DUPLEX, 0, 1, 4096, 4096, 0, NULL);
  assert_true(pipe != INVALID_HANDLE_VALUE);
  return pipe;
}

static DWORD bytes_waiting(HANDLE pipe) {
  DWORD size = 0;
  PeekNamedPipe(pipe, NULL, 0, NULL, &size, NULL);
  return size;
}

static void keep_status(void *status, const ds_error *outcome) {
  *(ds_status *)status = outcome->status;
}

TEST(waits_for_a_busy_pipe_until_the_deadline) {
  const char *name = text("ds-test-%d-busy", (int)uv_os_getpid());
  const char *path = text(DS__PIPE_ROOT "%s", name);
  HANDLE pipe = serve_pipe(path);
  HANDLE occupant = CreateFileA(path, GENERIC_READ, 0, NULL, OPEN_EXISTING, 0, NULL);
  ds_client *client;
  assert_ok(ds_client_open_address(name, NULL, &client, &last_error));
  ds_call brief = {.size = sizeof brief, .timeout_ms = 100};
  assert_status(ds_resume(client, &brief, &last_error), DS_ERROR_TIMEOUT);

  ds_status status = DS_OK;
  ds_call call = {.size = sizeof call, .done = keep_status, .user = &status};
  assert_ok(ds_resume(client, &call, &last_error));
  CloseHandle(occupant);
  DisconnectNamedPipe(pipe);
  SetNamedPipeHandleState(pipe, &(DWORD){PIPE_NOWAIT}, NULL, NULL);
  ConnectNamedPipe(pipe, NULL);
  while (bytes_waiting(pipe) == 0)
    assert_status(ds_loop_run(ds_client_loop(client), 10, &last_error), DS_ERROR_TIMEOUT);
  CloseHandle(pipe);
  assert_ok(ds_loop_run(ds_client_loop(client), 0, &last_error));
  assert_int_equal(status, DS_ERROR_DISCONNECTED);
  ds_client_free(client);
}

TEST(sends_nothing_to_a_pipe_that_another_process_serves) {
  program *target = start(NULL, "cmd.exe");
  HANDLE pipe = serve_pipe(text(DS__PIPE_ROOT "dotnet-diagnostic-%s", pid_text(target)));
  ds_client *client;
  assert_ok(ds_client_open_pid(pid_of(target), NULL, &client, &last_error));
  assert_status(ds_resume(client, NULL, &last_error), DS_ERROR_WRONG_PEER);
  assert_int_equal(bytes_waiting(pipe), 0);
  ds_client_free(client);
  CloseHandle(pipe);
}

/* Wine keeps no such list on a pipe, so this checks the one that is asked for. */
TEST(private_pipes_and_files_admit_one_user_and_inherit_nothing) {
  SECURITY_ATTRIBUTES security;
  char *rules;
  assert_int_equal(ds__windows_owner_only("", &security), 0);
  assert_true(ConvertSecurityDescriptorToStringSecurityDescriptorA(
      security.lpSecurityDescriptor, SDDL_REVISION_1, DACL_SECURITY_INFORMATION, &rules, NULL));
  assert_contains(rules, "D:P(A;;FA;;;");
  assert_ptr_equal(strchr(rules, '('), strrchr(rules, '('));
  assert_false(security.bInheritHandle);
  LocalFree(rules);
  LocalFree(security.lpSecurityDescriptor);
}

TEST(opens_and_removes_files_in_the_name_of_another_process) {
  uint32_t pid = pid_of(start(NULL, "cmd.exe"));
  char *directory;
  assert_int_equal(ds__os_temp_directory(pid, &directory), 0);
  assert_true(ds__os_shares_directory(pid, directory));
  assert_false(ds__os_shares_directory(pid, scratch("missing")));
  uv_file file;
  assert_int_equal(ds__os_open_as(pid, directory, &file), UV_EISDIR);
  free(directory);

  write_file(scratch("staged"), "text", 4);
  assert_int_equal(ds__os_open_as(pid, scratch("staged"), &file), 0);
  char contents[8];
  assert_int_equal(ds__file_read(file, contents, sizeof contents, 0), 4);
  ds__file_close(file);
  assert_int_equal(ds__os_remove_as(pid, scratch("staged")), 0);
  assert_false(file_exists(scratch("staged")));
}

TEST(an_output_may_be_a_device) {
  ds_output *output;
  assert_ok(ds_output_open("NUL", NULL, &output, &last_error));
  ds_output_write(output, "text", 4);
  assert_ok(ds_output_commit(output, &last_error));
  ds_output_free(output);
}

TEST(the_dll_exports_the_public_functions_alone) {
  uv_lib_t library;
  void *address;
  const char *(*version)(void);
  assert_int_equal(uv_dlopen(BUILD_DIR "/bin/dsclient.dll", &library), 0);
  assert_int_equal(uv_dlsym(&library, "ds_version", &address), 0);
  memcpy(&version, &address, sizeof version);
  assert_string_equal(version(), DS_VERSION);
  assert_int_equal(uv_dlsym(&library, "ds_trace", &address), 0);
  assert_int_equal(uv_dlsym(&library, "ds__conn_dial", &address), -1);
  uv_dlclose(&library);
}

TEST(dsctl_takes_and_gives_utf8) {
  program *subject = start_subject(NULL);
  const char *pid = pid_text(subject);
  assert_contains(finish(start(NULL, DSCTL, "ps", "--json"), 0), text("\"pid\":%s,", pid));
  assert_contains(finish(start(NULL, DSCTL, "info", "-p", pid, "--json"), 0), "\"win-x64\"");
  finish(start(NULL, DSCTL, "env", "set", "-p", pid, "WORD=grüß \"世界\" 🙂"), 0);
  assert_contains(finish(start(NULL, DSCTL, "env", "-p", pid), 0), "WORD=grüß \"世界\" 🙂\n");
}

TEST(dsctl_carries_a_trace_through_its_standard_streams) {
  program *subject = start_subject(NULL);
  program *collect = start(NULL, DSCTL, "trace", "collect", "-p", pid_text(subject), "--duration",
                           "300ms", "-o", "-");
  finish(collect, 0);
  program *stats = start(NULL, DSCTL, "trace", "stats", "-", "--json");
  send_bytes(stats, collect->output.data, collect->output.size);
  close_input(stats);
  assert_contains(finish(stats, 0), "\"complete\":true");
}

TEST(dsctl_reports_stacks_counters_and_the_heap) {
  const char *pid = pid_text(start_subject(NULL));
  assert_contains(finish(start(NULL, DSCTL, "stack", "report", "-p", pid), 0), "Subject.Main");
  assert_contains(finish(start(NULL, DSCTL, "gcdump", "report", "-p", pid, "--json"), 0),
                  "\"count\":1234,");
  const char *path = scratch("counters.csv");
  program *collect = start(NULL, DSCTL, "counters", "collect", "-p", pid, "-o", path);
  while (!file_exists(path) || !strstr(read_file(path, NULL), "System.Runtime"))
    wait_a_moment();
  assert_false(collect->exited);
}

TEST(dsctl_launches_a_program_and_gives_its_exit_code) {
  program *dsctl = start(NULL, DSCTL, "trace", "collect", "--providers", "Subject", "-o",
                         scratch("launch.nettrace"), "--", dotnet(), assembly("Subject"));
  assert_contains(read_line(dsctl), "ready");
  send_bytes(dsctl, text("exit 7\n"), 7);
  finish(dsctl, 7);
  assert_contains(finish(start(NULL, DSCTL, "trace", "events", scratch("launch.nettrace")), 0),
                  "Tick");
}

static char *read_console(void) {
  HANDLE screen = CreateFileA("CONOUT$", GENERIC_READ | GENERIC_WRITE,
                              FILE_SHARE_READ | FILE_SHARE_WRITE, NULL, OPEN_EXISTING, 0, NULL);
  wchar_t shown[1024] = {0};
  assert_true(ReadConsoleOutputCharacterW(screen, shown, 1023, (COORD){0, 0}, &(DWORD){0}));
  CloseHandle(screen);
  return ds__windows_narrow(shown);
}

/* dsctl gets a console of its own, which the test joins to press Ctrl+C and to read. */
TEST(dsctl_stops_cleanly_at_ctrl_c_and_leaves_its_console_as_it_was) {
  program *subject = start_subject(NULL);
  wchar_t *command = ds__windows_widen(
      "\"" DSCTL "\"",
      text(" trace collect -p %s --providers Subject -o spür-след.nettrace", pid_text(subject)));
  PROCESS_INFORMATION dsctl;
  wchar_t *directory = ds__windows_widen("", scratch(""));
  SetConsoleCtrlHandler(NULL, false);
  assert_true(CreateProcessW(NULL, command, NULL, NULL, false, CREATE_NO_WINDOW, NULL, directory,
                             &(STARTUPINFOW){.cb = sizeof(STARTUPINFOW)}, &dsctl));
  while (strcmp(ask(subject, "enabled"), "on") != 0)
    continue;
  FreeConsole();
  assert_true(AttachConsole(dsctl.dwProcessId));
  SetConsoleCtrlHandler(NULL, true);
  assert_true(GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0));
  DWORD exit_code;
  while (GetExitCodeProcess(dsctl.hProcess, &exit_code) && exit_code == STILL_ACTIVE)
    wait_a_moment();
  char *shown = read_console();
  UINT code_page = GetConsoleOutputCP();
  FreeConsole();

  assert_int_equal(exit_code, 0);
  assert_contains(shown, "Wrote spür-след.nettrace");
  assert_int_equal(code_page, GetOEMCP());
  assert_ok(ds_trace_read(scratch("spür-след.nettrace"), NULL, NULL, &last_error));
  free(shown);
  free(directory);
  free(command);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      program_test(waits_for_a_busy_pipe_until_the_deadline),
      program_test(sends_nothing_to_a_pipe_that_another_process_serves),
      program_test(private_pipes_and_files_admit_one_user_and_inherit_nothing),
      program_test(opens_and_removes_files_in_the_name_of_another_process),
      program_test(an_output_may_be_a_device),
      program_test(the_dll_exports_the_public_functions_alone),
      program_test(dsctl_takes_and_gives_utf8),
      program_test(dsctl_carries_a_trace_through_its_standard_streams),
      program_test(dsctl_reports_stacks_counters_and_the_heap),
      program_test(dsctl_launches_a_program_and_gives_its_exit_code),
      program_test(dsctl_stops_cleanly_at_ctrl_c_and_leaves_its_console_as_it_was)};
  cmocka_set_test_filter(getenv("TEST"));
  return cmocka_run_group_tests(tests, NULL, NULL);
}
