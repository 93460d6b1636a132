/* Decoding beside TraceEvent:  bench_decode [DIRECTORY [TRACE...]]
 *
 * Records four traces of over 200 MB from the newest runtime, which takes two minutes, unless
 * DIRECTORY has them from an earlier run. Both readers then read each file twice in time order, in
 * a process of their own, and the faster read counts. TRACE is one of the names below. */
#include "tests/bench/bench.h"

#include <dsclient/events.h>

#include <inttypes.h>

typedef struct workload {
  const char *name;
  const char *providers;
  const char *command;
  double speed_goal;
  double memory_goal;
} workload;

static const workload workloads[] = {
    {"small-1-thread", "Emitter", "numbered 30000000 1", 10, 5},
    {"small-4-threads", "Emitter", "numbered 7500000 4", 10, 5},
    {"strings", "Emitter", "strings 1200000", 3, 0},
    {"gc-and-exceptions", "Microsoft-Windows-DotNETRuntime:8001:5", "faults 700000", 3, 0},
};

static ds_flow count(void *user, const ds_event *event) {
  *(uint64_t *)user += event->payload_size;
  return DS_CONTINUE;
}

static uint64_t read_value(const ds_value *value) {
  uint64_t sum = 0;
  switch (ds_value_type(value)) {
  case DS_TYPE_STRUCT:
  case DS_TYPE_ARRAY:
    for (uint32_t i = 0, items = ds_value_count(value); i < items; i++)
      sum += read_value(ds_value_at(value, i));
    return sum;
  case DS_TYPE_STRING:
  case DS_TYPE_GUID:
    return (uint8_t)ds_value_text(value)[0];
  case DS_TYPE_DOUBLE:
    return ds_value_double(value) > 0;
  default:
    return ds_value_uint(value);
  }
}

static ds_flow read_fields(void *user, const ds_event *event) {
  *(uint64_t *)user += read_value(ds_event_fields(event));
  return DS_CONTINUE;
}

/* Our side of tests/peers/Decode.cs. */
static int read_twice(ds_event_cb on_event, const char *path) {
  uint64_t sum = 0;
  ds_decoder_options options = {sizeof options, on_event, &sum};
  ds_trace_info info = {.size = sizeof info};
  double seconds[2];
  for (size_t i = 0; i < DS__COUNT(seconds); i++) {
    double start = now();
    assert_ok(ds_trace_read(path, &options, &info, &last_error));
    seconds[i] = now() - start;
  }
  printf("%" PRIu64 " %" PRIu64 " %f\n", info.events, info.lost,
         seconds[0] < seconds[1] ? seconds[0] : seconds[1]);
  return 0;
}

typedef struct result {
  uint64_t events;
  double nanoseconds; /* For each event. */
  double peak_mib;
} result;

static result read_with(const char *program, const char *mode, const char *path) {
  result got = {.peak_mib = measure(1, "%s %s %s", program, mode, path).peak_mib};
  char *rest = read_file(scratch("measured"), NULL);
  got.events = strtoull(rest, &rest, 10);
  strtoull(rest, &rest, 10);
  got.nanoseconds = strtod(rest, NULL) * 1e9 / (double)got.events;
  return got;
}

static void compare(const workload *work, const char *path) {
  const char *self = BUILD_DIR "/tests/bench_decode";
  const char *peer = peer_tool("Decode/Decode");
  result ours = read_with(self, "count", path);
  result theirs = read_with(peer, "count", path);
  assert_int_equal(ours.events, theirs.events);
  printf("%s: %" PRIu64 " events in %.0f MB\n", work->name, ours.events,
         strtod(run("wc -c <%s", path).out, NULL) / 1e6);
  report("  decoding in time order", "ns/event", ours.nanoseconds, theirs.nanoseconds,
         work->speed_goal);
  report("  its peak memory", "MiB", ours.peak_mib, theirs.peak_mib, work->memory_goal);
  report("  decoding and reading every field", "ns/event",
         read_with(self, "fields", path).nanoseconds, read_with(peer, "fields", path).nanoseconds,
         5);
  outcome json = run(DSCTL " trace events %s --json >/dev/null", path);
  assert_exit(json, 0);
  printf("  dsctl trace events --json: %.2f s, %.1f M events/s\n", json.seconds,
         (double)ours.events / json.seconds / 1e6);
}

int main(int argc, char **argv) {
  if (argc == 3 && (strcmp(argv[1], "count") == 0 || strcmp(argv[1], "fields") == 0))
    return read_twice(argv[1][0] == 'c' ? count : read_fields, argv[2]);
  assert_true(select_runtime(NEWEST));
  for (size_t i = 0; i < DS__COUNT(workloads); i++) {
    const workload *work = &workloads[i];
    const char *path = text("%s/%s.nettrace", argc > 1 ? argv[1] : scratch(""), work->name);
    if (!file_exists(path))
      assert_exit(run(DSCTL " trace collect -o %s --providers %s --buffersize 2000 -- %s '%s'",
                      path, work->providers, target_command("Emitter"), work->command),
                  0);
    if (is_chosen(work->name, argc - 2, argv + 2))
      compare(work, path);
  }
  return goals_missed();
}
