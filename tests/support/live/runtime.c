/* Finding the runtimes and Microsoft's tools, and running a group of tests on each runtime. */
#include "tests/support/live/live.h"

#include <signal.h>

int runtime_major;
const char *runtime_host;

static const char *from_dotnet_script(const char *command) {
  return run(". '" SOURCE_DIR "/scripts/dotnet.sh' && printf %%s \"$(%s)\"", command).out;
}

static const char *cache_directory(void) {
  static const char *cache;
  return cache ? cache : (cache = from_dotnet_script("echo \"$cache\""));
}

static const char *sdk_directory(void) {
  static const char *sdk;
  return sdk ? sdk : (sdk = from_dotnet_script("sdk_root"));
}

/* The test programs roll forward, so a host runs them on the newest framework that it has. */
static int newest_major_of(const char *root) {
  outcome newest = run("ls '%s/shared/Microsoft.NETCore.App' | sort -V | tail -n 1", root);
  return (int)strtol(newest.out, NULL, 10);
}

static bool select_root(const char *root, int major) {
  if (!file_exists(root) || newest_major_of(root) != major)
    return false;
  runtime_major = major;
  runtime_host = text("%s/dotnet", root);
  /* Sockets go where no other process is, and vanish with the scratch directory. */
  setenv("TMPDIR", scratch(""), 1);
  setenv("DOTNET_ROOT", sdk_directory(), 1);
  signal(SIGPIPE, SIG_DFL);
  return true;
}

bool select_runtime(int major) {
  return select_root(text("%s/runtimes/%d/lib/dotnet", cache_directory(), major), major) ||
         select_root(sdk_directory(), major);
}

static int tear_down(void **state) {
  (void)state;
  kill_children();
  return 0;
}

int run_group_on_runtimes(struct CMUnitTest *tests, size_t count, int oldest, int newest) {
  const char *only = getenv("RUNTIME");
  int failures = 0;
  if (getenv("TEST"))
    cmocka_set_test_filter(getenv("TEST"));
  for (size_t i = 0; i < count; i++)
    if (!tests[i].teardown_func)
      tests[i].teardown_func = tear_down;
  /* A group for the newest runtime alone settles for the SDK's. */
  if (oldest == NEWEST && !getenv("CI") && !select_runtime(NEWEST))
    oldest = newest = newest_major_of(sdk_directory());

  for (int major = oldest; major <= newest; major++) {
    if (major == 4 || (only && strtol(only, NULL, 10) != major))
      continue;
    bool installed = select_runtime(major);
    printf(".NET %d%s\n", major, installed ? "" : " is not installed: see tests/runtimes.sh");
    if (installed)
      failures += _cmocka_run_group_tests(text("net%d", major), tests, count, NULL, NULL);
    else if (getenv("CI"))
      failures++;
  }
  return failures;
}

const char *target_command(const char *name) {
  return text("'%s' '" TARGETS_DIR "/%s.dll'", runtime_host, name);
}

child *start_target(const char *name, const char *environment, const char *arguments) {
  /* A runtime reserves hundreds of gigabytes, so a cap on the test's memory is not for it. */
  child *target =
      spawn("ulimit -Sv hard; %s exec %s %s", environment, target_command(name), arguments);
  assert_contains(read_line(target), "ready");
  return target;
}

void skip_for_lack_of(const char *what) {
  if (getenv("CI"))
    fail_msg("CI needs %s", what);
  printf("skipped for lack of %s\n", what);
  skip();
}

const char *peer_tool(const char *name) {
  const char *path = text("%s/peers/%s", cache_directory(), name);
  if (!file_exists(path))
    skip_for_lack_of(text("%s: see tests/peers.sh", name));
  return path;
}
