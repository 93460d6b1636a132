/* Every command that reads a file, on real recordings of three sizes:  bench_files [INPUT...]
 *
 * The library reads files with blocking calls alone, and these commands are those calls. Ten times
 * the size should cost at most about ten times as much. */
#include "tests/bench/bench.h"

#include <dsclient/providers.h>

enum {
  SIZES = 3,
  RUNS = 3
};

static void record_run(const char *path, const char *flags, const char *work) {
  assert_exit(run(DSCTL " trace collect -o %s --buffersize 2000 %s -- %s %s", path, flags,
                  target_command("Emitter"), work),
              0);
}

static void record_faults(const char *path, unsigned count) {
  record_run(path, "--profile gc-verbose,exceptions,alloc", text("'faults %u'", count));
}

static void record_variety(const char *path, unsigned rounds) {
  record_run(path, "--profile threads,contention,loads,open --providers Emitter",
             text("$(yes 'variety shapes' | head -n %u)", rounds));
}

static void record_samples(const char *path, unsigned milliseconds) {
  assert_exit(run(DSCTL " trace collect -p %d -o %s --providers " DS_SAMPLE_PROVIDER
                        " --duration %ums",
                  start_target("Wanderer", "", "150 1000000")->pid, path, milliseconds),
              0);
}

/* Half is a tree, and the rest a list, its items and their arrays. */
static child *start_heap(unsigned objects) {
  child *target = start_target("Heap", "", text("%u", objects / 2));
  ask(target, text("leak %u", objects / 6));
  ask(target, text("chain %u", objects / 6));
  return target;
}

static void record_heap(const char *path, unsigned objects) {
  assert_exit(run(DSCTL " gcdump collect -p %d -o %s", start_heap(objects)->pid, path), 0);
}

static void record_walk(const char *path, unsigned objects) {
  assert_exit(run(DSCTL " trace collect -p %d -o %s --buffersize 4000 --duration 1ms "
                        "--providers " DS_RUNTIME_PROVIDER ":0x1980001:5",
                  start_heap(objects)->pid, path),
              0);
}

typedef struct input {
  const char *name;
  void (*record)(const char *path, unsigned size);
  unsigned sizes[SIZES];
  const char *commands[10]; /* FILE stands for the input. */
} input;

#define CONVERT "trace convert FILE -o /dev/null --format "

static const input inputs[] = {
    {"faults.nettrace",
     record_faults,
     {100, 50000, 500000},
     {"trace stats FILE", "trace events FILE", "trace events FILE --json",
      "trace events FILE --stacks", "trace events FILE --event GC/Start --field Depth=0",
      "trace repair FILE -o /dev/null", "trace report FILE gc", "trace report FILE exceptions",
      "trace report FILE alloc"}},
    {"faults.nettrace.gz", record_faults, {100, 50000, 500000}, {"trace stats FILE"}},
    {"variety.nettrace",
     record_variety,
     {1, 30, 300},
     {"trace report FILE threads", "trace report FILE contention", "trace report FILE loads",
      "trace report FILE open"}},
    {"samples.nettrace",
     record_samples,
     {100, 3000, 30000},
     {"trace report FILE topN", "trace report FILE topN --view running", CONVERT "speedscope",
      CONVERT "chromium", CONVERT "pprof", CONVERT "folded", CONVERT "flamegraph"}},
    {"heap.gcdump",
     record_heap,
     {1000, 3000000, 30000000},
     {"gcdump report FILE", "gcdump diff FILE FILE", "gcdump roots FILE Session",
      "gcdump roots FILE Link"}},
    {"walk.nettrace",
     record_walk,
     {1000, 2000000, 20000000},
     {"gcdump report FILE", "gcdump convert FILE -o /dev/null"}},
};

static void measure_input(const input *from) {
  const char *paths[SIZES];
  const char *headings[SIZES];
  for (size_t i = 0; i < SIZES; i++) {
    paths[i] = scratch(text("%zu-%s", i, from->name));
    from->record(paths[i], from->sizes[i]);
    kill_children();
    headings[i] = text("%.1f MB", strtod(run("wc -c <%s", paths[i]).out, NULL) / 1e6);
  }
  printf("%s\n", from->name);
  report_headings(headings, SIZES);
  for (const char *const *command = from->commands; *command; command++) {
    cost costs[SIZES];
    for (size_t i = 0; i < SIZES; i++)
      costs[i] = measure(RUNS, DSCTL " %s", replaced(*command, "FILE", paths[i]));
    report_costs(*command, costs, SIZES);
    check_growth(costs[1], costs[2]);
  }
  for (size_t i = 0; i < SIZES; i++)
    remove(paths[i]);
}

int main(int argc, char **argv) {
  measured_output = "/dev/null";
  assert_true(select_runtime(NEWEST));
  for (size_t i = 0; i < DS__COUNT(inputs); i++)
    if (is_chosen(inputs[i].name, argc - 1, argv + 1))
      measure_input(&inputs[i]);
  return goals_missed();
}
