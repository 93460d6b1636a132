/* Dumps: every type on every runtime, then awkward paths, containers and failures on the newest. */
#include "tests/support/live/live.h"

#include <sys/stat.h>
#include <unistd.h>

static const char *directory;

static void use_new_directory(void) {
  static int count;
  directory = scratch(text("dumps-%d", count++));
  assert_int_equal(mkdir(directory, 0700), 0);
}

static child *start(const char *prefix) {
  use_new_directory();
  return start_target("Subject", prefix, "2>&1");
}

static outcome collect(pid_t pid, const char *arguments) {
  return run("cd %s && " DSCTL " dump collect -p %d %s", directory, pid, arguments);
}

static off_t size_of(const char *name) {
  struct stat info;
  assert_int_equal(stat(text("%s/%s", directory, name), &info), 0);
  assert_int_equal(info.st_mode & 0777, 0600);
  assert_string_equal(run("gzip -dcf < '%s/%s' | head -c 4", directory, name).out, "\177ELF");
  return info.st_size;
}

static const char *listing(void) {
  return run("cd %s && LC_ALL=C ls -A | paste -sd,", directory).out;
}

/* createdump's own lines come first. */
static void assert_alive(child *target) {
  for (const char *line = ask(target, "ping"); !strstr(line, "alive 1234");)
    line = read_line(target);
}

TEST(every_type_is_written_under_its_literal_name) {
  child *target = start("");
  assert_exit(collect(target->pid, "-o 'full %p%s é'"), 0);
  assert_exit(collect(target->pid, "--type Heap -o heap"), 0);
  assert_exit(collect(target->pid, "--type triage -o triage"), 0);
  assert_exit(collect(target->pid, "--type mini -o mini"), 0);
  assert_true(size_of("full %p%s é") > size_of("heap") && size_of("heap") > size_of("mini"));
  assert_true(size_of("triage") < size_of("heap"));
  assert_string_equal(listing(), "full %p%s é,heap,mini,triage\n");
  assert_alive(target);
  run("rm -r %s", directory);
}

TEST(a_crash_report_and_a_log_come_when_asked_for) {
  use_new_directory();
  const char *log = scratch("console");
  child *target = spawn("exec %s >%s 2>&1", target_command("Subject"), log);
  wait_until(file_exists(log) && strstr(read_file(log, NULL), "ready"));
  assert_exit(collect(target->pid, "--type mini -o d --diag"), 0);
  assert_true(strlen(read_file(log, NULL)) > 2000);
  outcome result = collect(target->pid, "--type mini -o d --crashreport");
  assert_exit(result, runtime_major < 6);
  if (runtime_major < 6)
    assert_contains(result.err, "needs .NET 6");
  else
    assert_contains(read_file(text("%s/d.crashreport.json", directory), NULL), "Subject.dll");
  assert_true(is_running(target));
  run("rm %s", log);
}

TEST(microsofts_tool_reads_the_dump) {
  const char *tool = peer_tool("dotnet-dump");
  child *target = start("");
  assert_exit(collect(target->pid, "--type heap -o heap"), 0);
  outcome analysis = run("%s analyze %s/heap -c 'dumpheap -stat -type Marker' -c clrstack -c exit",
                         tool, directory);
  assert_contains(analysis.out, "1,234");
  assert_contains(analysis.out, "Subject.Main()");
}

TEST(a_dump_can_be_compressed_or_piped) {
  child *target = start("");
  assert_exit(collect(target->pid, "--type mini -o d.gz"), 0);
  assert_exit(collect(target->pid, "--type mini -o - | (umask 077; cat >piped)"), 0);
  assert_true(size_of("d.gz") < size_of("piped") / 2);
  assert_string_equal(run("ls -A %s | grep -c dsclient-", scratch("")).out, "0\n");
}

TEST(a_failure_leaves_the_old_file) {
  child *target = start("");
  write_file(text("%s/old", directory), "precious", 8);
  assert_contains(collect(target->pid, "-o missing/d").err, "no such file or directory");
  assert_exit(run("prlimit --pid %d --fsize=1000000", target->pid), 0);
  assert_exit(collect(target->pid, "-o old"), 1);
  assert_string_equal(read_file(text("%s/old", directory), NULL), "precious");
  assert_string_equal(listing(), "old\n");
  assert_alive(target);
}

/* Starts the target after `setup`, in mount and pid namespaces of its own. Returns its outer pid.
 */
static pid_t start_contained(const char *setup) {
  if (geteuid() != 0 || run("unshare -mpf --mount-proc true").exit_code != 0)
    skip_for_lack_of("root with namespaces");
  use_new_directory();
  child *outer = spawn("exec unshare -mpf --mount-proc sh -c \"%s && exec %s 2>&1\"", setup,
                       target_command("Subject"));
  assert_string_equal(read_line(outer), "ready 1");
  return (pid_t)strtol(run("cat /proc/%d/task/%d/children", outer->pid, outer->pid).out, NULL, 10);
}

TEST(a_dump_is_brought_out_of_a_container) {
  /* Its TMPDIR is an absolute link, which from here would lead to a decoy. */
  const char *base = scratch("");
  assert_exit(run("mkdir -p %sreal", base), 0);
  pid_t pid = start_contained(
      text("mount -t tmpfs none %s && mkdir %sreal && ln -s %sreal %slink && export TMPDIR=%slink",
           base, base, base, base, base));
  assert_exit(collect(pid, "--type mini -o out --crashreport"), 0);
  assert_true(size_of("out") > 1000000);
  assert_string_equal(listing(), "out,out.crashreport.json\n");
  assert_string_equal(
      run("ls -A /proc/%d/root%sreal %sreal | grep -c dsclient-", pid, base, base).out, "0\n");
}

TEST(a_full_disk_gives_the_runtimes_own_words) {
  pid_t pid = start_contained(text("mount -t tmpfs -o size=1m none %s", scratch("")));
  outcome result = collect(pid, "-o out");
  assert_exit(result, 1);
  assert_contains(result.err, "No space left on device");
  assert_string_equal(listing(), "\n");
}

TEST(a_runtime_without_createdump_is_not_asked) {
  pid_t pid =
      start_contained(text("for f in \\$(dirname %s)/shared/Microsoft.NETCore.App/*/createdump; do "
                           "mount --bind /etc/passwd \\$f; done",
                           runtime_host));
  assert_contains(collect(pid, "-o out").err, "createdump is not executable");
  assert_exit(run(DSCTL " info -p %d", pid), 0);
}

int main(void) {
  struct CMUnitTest everywhere[] = {
      cmocka_unit_test(every_type_is_written_under_its_literal_name),
      cmocka_unit_test(a_crash_report_and_a_log_come_when_asked_for),
  };
  struct CMUnitTest newest[] = {
      cmocka_unit_test(microsofts_tool_reads_the_dump),
      cmocka_unit_test(a_dump_can_be_compressed_or_piped),
      cmocka_unit_test(a_failure_leaves_the_old_file),
      cmocka_unit_test(a_dump_is_brought_out_of_a_container),
      cmocka_unit_test(a_full_disk_gives_the_runtimes_own_words),
      cmocka_unit_test(a_runtime_without_createdump_is_not_asked),
  };
  return run_on_runtimes(everywhere, OLDEST, NEWEST) + run_on_runtimes(newest, NEWEST, NEWEST);
}
