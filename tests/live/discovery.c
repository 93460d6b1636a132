/* Finding processes, and saying why one cannot be found. */
#include "tests/support/live/live.h"

#include <dsclient/dsclient.h>

#include <signal.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static const char *listed(pid_t pid, const char *field) {
  return jq(run(DSCTL " ps --json").out, text(".[] | select(.pid == %d) | .%s", pid, field));
}

/* Works on every runtime, unlike process info. */
static void assert_reachable(pid_t pid) {
  assert_string_equal(listed(pid, "pid"), text("%d", pid));
  assert_exit(run(DSCTL " trace collect -p %d --duration 1ms --rundown false -o /dev/null", pid),
              0);
}

static void assert_open_fails(pid_t pid, ds_status expected, const char *words) {
  ds_client *client;
  assert_status(ds_client_open_pid((uint32_t)pid, NULL, &client, &last_error), expected);
  assert_null(client);
  assert_contains(last_error.message, words);
  assert_string_equal(listed(pid, "pid"), "");
}

static int listen_at(const char *path) {
  struct sockaddr_un name = {.sun_family = AF_UNIX};
  snprintf(name.sun_path, sizeof name.sun_path, "%s", path);
  int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  assert_int_equal(bind(fd, (struct sockaddr *)&name, sizeof name), 0);
  assert_int_equal(listen(fd, 8), 0);
  return fd;
}

static void need_namespaces(void) {
  if (geteuid() != 0 || run("unshare -mpnTf --mount-proc true").exit_code != 0)
    skip_for_lack_of("root with namespaces");
}

static pid_t start_unshared(const char *flags, const char *setup) {
  need_namespaces();
  child *outer =
      spawn("exec unshare -f %s sh -c \"%s && exec %s\"", flags, setup, target_command("Subject"));
  assert_contains(read_line(outer), "ready");
  return (pid_t)strtol(run("cat /proc/%d/task/%d/children", outer->pid, outer->pid).out, NULL, 10);
}

TEST(any_tmpdir_is_followed) {
  const char *base = scratch("");
  int room = 107 - (int)strlen(base);
  const char *const directories[] = {text("%swith space/", base),
                                     text("%s%0*d", base, room - 32, 0),
                                     text("%s%0*d", base, room - 16, 0)};
  for (size_t i = 0; i < DS__COUNT(directories); i++) {
    run("mkdir -p '%s'", directories[i]);
    child *target = start_target("Subject", text("TMPDIR='%s'", directories[i]), "");
    assert_reachable(target->pid);
    run("rm -r '%s'", directories[i]);
  }
  assert_reachable(
      start_target("Subject", text("cd %s && mkdir -p rel && TMPDIR=rel", base), "")->pid);
}

TEST(a_container_is_reached_by_its_outer_pid) {
  const char *deep = text("%s%0*d", scratch(""), 66 - (int)strlen(scratch("")), 0);
  pid_t pid = start_unshared(
      "-mpn --mount-proc",
      text("mount -t tmpfs none %s && mkdir %s && export TMPDIR=%s", scratch(""), deep, deep));
  assert_string_equal(listed(pid, "inner_pid"), "1");
  assert_true(strlen(listed(pid, "address")) > 107);
  assert_reachable(pid);
}

TEST(a_client_says_which_process_it_has) {
  child *target = start_target("Subject", "", "");
  ds_client *client;
  const ds_process *process;
  assert_ok(ds_client_open_address(listed(target->pid, "address"), NULL, &client, &last_error));
  assert_status(ds_client_process(client, &process, &last_error), DS_ERROR_NO_PROCESS);
  ds_resume(client, NULL, NULL);
  for (int i = 0; i < 2; i++)
    assert_ok(ds_client_process(client, &process, &last_error));
  assert_true(process->pid == (uint32_t)target->pid && process->inner_pid == process->pid);
  assert_string_equal(process->app, "Subject");
  assert_string_equal(process->command_line, listed(target->pid, "command_line"));
  kill(target->pid, SIGKILL);
  wait_for_exit(target);
  assert_status(ds_client_process(client, &process, &last_error), DS_ERROR_NO_PROCESS);
  assert_null(process);
  ds_client_free(client);
}

TEST(switching_diagnostics_off_is_named) {
  child *target = start_target("Subject", "COMPlus_EnableDiagnostics=0", "");
  close(listen_at(scratch(text("dotnet-diagnostic-%d-1-socket", target->pid))));
  assert_open_fails(target->pid, DS_ERROR_DIAGNOSTICS_OFF, "COMPlus_EnableDiagnostics=0");
}

TEST(a_private_tmp_and_a_shifted_clock_are_no_obstacle) {
  assert_reachable(start_unshared("-m", text("mount -t tmpfs none %s", scratch(""))));
  assert_reachable(start_unshared("-T --boottime 1000", "true"));
}

TEST(stale_sockets_are_passed_over_and_left_alone) {
  child *target = start_target("Subject", "", "");
  const char *stale = scratch(text("dotnet-diagnostic-%d-99999999999-socket", target->pid));
  int decoy = listen_at(stale);
  assert_reachable(target->pid);
  assert_int_equal(accept(decoy, NULL, NULL), -1);
  close(decoy);
  assert_true(file_exists(stale));
}

TEST(a_look_alike_socket_gets_nothing) {
  child *target = start_target("Subject", "", "");
  const char *address = listed(target->pid, "address");
  unlink(address);
  assert_open_fails(target->pid, DS_ERROR_UNREACHABLE, "has been deleted");
  int impostor = listen_at(address);
  assert_contains(run(DSCTL " env set SECRET=1 -p %d", target->pid).err, "sent nothing");
  char byte;
  int connection = accept(impostor, NULL, NULL);
  assert_int_equal(read(connection, &byte, 1), 0);
  close(connection);
  close(impostor);
}

TEST(listing_does_not_wait_for_a_frozen_process) {
  child *target = start_target("Subject", "", "$'\\e[31m' two");
  freeze(target->pid);
  assert_string_equal(listed(target->pid, "name"), "dotnet");
  assert_string_equal(listed(target->pid, "app"), "Subject");
  assert_contains(run(DSCTL " ps").out, "Subject.dll \\x1b[31m two\n");
  /* A connection waiting to be accepted would be a second row with the socket's name. */
  assert_string_equal(run("grep -cF %s /proc/net/unix", listed(target->pid, "address")).out, "1\n");
}

TEST(names_are_matched_as_people_type_them) {
  const char *app = text("App%d", getpid());
  run("for e in dll runtimeconfig.json; do cp " TARGETS_DIR "/Subject.$e %s.$e; done",
      scratch(app));
  const char *command = text("exec %s %s.dll", runtime_host, scratch(app));
  assert_contains(run(DSCTL " info -n %s", app).err, "no such process");
  child *first = spawn("%s", command);
  read_line(first);
  outcome info = run(DSCTL " info --json -n ' aPP%d.DLL'", getpid());
  assert_string_equal(jq(info.out, ".pid"), text("%d", first->pid));
  child *second = spawn("%s", command);
  read_line(second);
  assert_contains(run(DSCTL " info -n %s", app).err, text("%d", second->pid));
}

TEST(what_is_not_a_target_is_told_apart) {
  child *other = spawn("echo; exec sleep 600");
  read_line(other);
  assert_open_fails(other->pid, DS_ERROR_NOT_DOTNET, "not a .NET process");
  assert_open_fails(INT32_MAX, DS_ERROR_NO_PROCESS, "no such process");
  assert_open_fails(start_target("Subject", "TMPDIR=/nowhere", "")->pid, DS_ERROR_UNREACHABLE,
                    "does not exist");

  child *target = start_target("Subject", "", "");
  pid_t thread =
      (pid_t)strtol(run("ls /proc/%d/task | grep -vx %d", target->pid, target->pid).out, NULL, 10);
  assert_open_fails(thread, DS_ERROR_NO_PROCESS, "is a thread");
  ds_client *client;
  ds_info *info;
  assert_ok(ds_client_open_pid((uint32_t)target->pid, NULL, &client, &last_error));
  kill(target->pid, SIGKILL);
  wait_for_exit(target);
  assert_status(ds_get_info(client, &info, NULL, &last_error), DS_ERROR_NO_PROCESS);
  ds_client_free(client);
}

TEST(another_user_is_told_who_the_owner_is) {
  need_namespaces();
  child *target = start_target("Subject", "", "");
  /* By descriptor, as the build directory may be closed to that user. */
  outcome denied =
      run("setpriv --reuid 65534 --regid 65534 --clear-groups /proc/self/fd/9 info -p %d 9<" DSCTL,
          target->pid);
  assert_contains(denied.err, "permission denied");
  assert_contains(denied.err, "root (uid 0)");
}

TEST(a_socket_is_a_target_without_a_visible_pid) {
  need_namespaces();
  child *target = start_target("Subject", "", "");
  outcome info = run("unshare -mpf --mount-proc " DSCTL " info --json --diagnostic-port %s,connect",
                     listed(target->pid, "address"));
  assert_string_equal(jq(info.out, "[.pid, .outer_pid]"), text("[%d,null]", target->pid));
}

int main(void) {
  struct CMUnitTest everywhere[] = {
      cmocka_unit_test(any_tmpdir_is_followed),
      cmocka_unit_test(a_container_is_reached_by_its_outer_pid),
      cmocka_unit_test(switching_diagnostics_off_is_named),
  };
  struct CMUnitTest newest[] = {
      cmocka_unit_test(a_private_tmp_and_a_shifted_clock_are_no_obstacle),
      cmocka_unit_test(stale_sockets_are_passed_over_and_left_alone),
      cmocka_unit_test(a_look_alike_socket_gets_nothing),
      cmocka_unit_test(listing_does_not_wait_for_a_frozen_process),
      cmocka_unit_test(names_are_matched_as_people_type_them),
      cmocka_unit_test(what_is_not_a_target_is_told_apart),
      cmocka_unit_test(another_user_is_told_who_the_owner_is),
      cmocka_unit_test(a_client_says_which_process_it_has),
      cmocka_unit_test(a_socket_is_a_target_without_a_visible_pid),
  };
  return run_on_runtimes(everywhere, OLDEST, NEWEST) + run_on_runtimes(newest, NEWEST, NEWEST);
}
