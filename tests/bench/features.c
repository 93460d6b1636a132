/* Every operation on a running process, through the blocking API, on a libuv loop and by dsctl, at
 * three sizes:  bench_features [NAME...]
 *
 * Each is a whole process, so that the three compare. They should cost the same, and ten times the
 * size at most about ten times as much. */
#include "tests/bench/bench.h"

#include <dsclient/dsclient.h>
#include <dsclient/uv.h>

#include <uv.h>

#define CLSID "11223344-5566-7788-99aa-bbccddeeff00"
#define PROFILER BUILD_DIR "/lib/libtest_profiler.so"
#define FLOOD "Subject::5"
#define EMITTER TARGETS_DIR "/Emitter.dll"
#define HOOK TARGETS_DIR "/Hook.dll"

enum {
  RUNS = 3,
  SECOND_MS = 1000,
  MOST_SERIES = 100000
};

/* The operations, in a process of their own ---------------------------------------------------- */

static ds_client *client;
static ds_call call = {.size = sizeof call};
static ds_output *output;
static const char *path;

static void on_done(void *user, const ds_error *ending) {
  (void)user;
  uv_stop(uv_default_loop());
  last_error = *ending;
  assert_ok(ending->status);
}

static void await(ds_status status) {
  assert_ok(status);
  if (call.done)
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

static void list_processes(void) {
  ds_process_list *list;
  assert_ok(ds_list_processes(&list, &last_error));
  for (size_t i = 0; i < ds_process_list_count(list); i++)
    ds_output_escaped(output, ds_process_list_at(list, i)->command_line);
  ds_process_list_free(list);
}

static void get_info(void) {
  ds_info *info;
  await(ds_get_info(client, &info, &call, &last_error));
  ds_output_escaped(output, info->command_line);
  ds_info_free(info);
}

static void get_environment(void) {
  ds_environment *environment;
  await(ds_get_environment(client, &environment, &call, &last_error));
  for (size_t i = 0; i < ds_environment_count(environment); i++) {
    ds_output_escaped(output, ds_environment_name(environment, i));
    ds_output_escaped(output, ds_environment_value(environment, i));
  }
  ds_environment_free(environment);
}

static void set_variable(void) {
  await(ds_set_variable(client, "A", "b", &call, &last_error));
}

static void resume(void) {
  await(ds_resume(client, &call, &last_error));
}

static void set_perf_map(void) {
  await(ds_set_perf_map(client, DS_PERF_MAP_OFF, &call, &last_error));
}

static void apply_hook(void) {
  ds_hook_options options = {.size = sizeof options, .path = HOOK};
  await(ds_apply_startup_hook(client, &options, &call, &last_error));
}

static void attach_profiler(void) {
  ds_profiler_options options = {sizeof options, false, CLSID, PROFILER, "hello", 5};
  await(ds_load_profiler(client, &options, &call, &last_error));
}

static void dump(void) {
  await(ds_dump(client, path, NULL, &call, &last_error));
}

static ds_session_options one_second_of(const char *providers) {
  return (ds_session_options){
      .size = sizeof(ds_session_options), .providers = providers, .duration_ms = SECOND_MS};
}

static void trace_to_file(void) {
  ds_session_options options = one_second_of(FLOOD);
  options.path = path;
  await(ds_trace(client, &options, NULL, &call, &last_error));
}

static void trace_launched(void) {
  const char *arguments[] = {"dotnet", EMITTER, "shapes", NULL};
  ds_launch_options how = {.size = sizeof how, .loop = ds_client_loop(client)};
  ds_session_options options = {
      .size = sizeof options, .providers = "Emitter", .resume = true, .path = path};
  ds_launch *launch;
  ds_client *launched;
  int32_t exit_code;
  assert_ok(ds_launch_start(arguments, &how, &launch, &last_error));
  await(ds_launch_accept(launch, &launched, &call, &last_error));
  await(ds_trace(launched, &options, NULL, &call, &last_error));
  await(ds_launch_wait(launch, &exit_code, &call, &last_error));
  assert_int_equal(exit_code, 0);
  ds_client_free(launched);
  ds_launch_free(launch);
}

static void trace_rolling(void) {
  ds_session_options options = one_second_of(FLOOD);
  ds_rolling_options files = {.size = sizeof files, .max_files = 2, .max_bytes = 10000000};
  options.path = path;
  await(ds_trace_rolling(client, &options, &files, NULL, &call, &last_error));
}

/* With `user`, its stack too. */
static ds_flow print_event(void *user, const ds_event *event) {
  ds_frames frames;
  ds_output_event(output, event);
  if (user && ds_names_resolve(user, event->stack, &frames, NULL) == DS_OK)
    ds_output_frames(output, &frames);
  return DS_CONTINUE;
}

static void print_events(void) {
  ds_session_options options = one_second_of(FLOOD);
  options.rundown = DS_RUNDOWN_OFF;
  options.on_event = print_event;
  await(ds_trace(client, &options, NULL, &call, &last_error));
}

static void print_named_events(void) {
  ds_names *names;
  assert_ok(ds_names_new(&names, &last_error));
  ds_session_options options = one_second_of(DS_SAMPLE_PROVIDER);
  options.rundown = DS_RUNDOWN_OFF;
  options.on_event = print_event;
  options.user = names;
  await(ds_trace_with_names(client, names, &options, NULL, &call, &last_error));
  ds_names_free(names);
}

static void watch(void) {
  ds_session_options session = one_second_of(FLOOD);
  ds_trigger trigger = {DS_TRIGGER_EXCEPTION, "Never"};
  ds_watch_options options = {sizeof options, 1, &trigger, path};
  await(ds_watch(client, &session, &options, NULL, &call, &last_error));
}

static void report_stacks(void) {
  ds_stack_report *stacks;
  await(ds_stack_report_collect(client, &stacks, &call, &last_error));
  ds_output_stack_report(output, stacks);
  ds_stack_report_free(stacks);
}

static ds_flow print_counters(void *user, const ds_counters *counters) {
  (void)user;
  assert_ok(ds_counter_file_add(output, DS_COUNTER_FORMAT_CSV, counters, &last_error));
  return DS_CONTINUE;
}

static void watch_counters(void) {
  ds_counters_options options = {.size = sizeof options,
                                 .max_series = MOST_SERIES,
                                 .counters = "Series",
                                 .duration_ms = 2500,
                                 .on_update = print_counters};
  await(ds_counters_watch(client, &options, &call, &last_error));
}

static void collect_heap(void) {
  ds_heap_options options = {.size = sizeof options, .path = path};
  await(ds_heap_collect(client, &options, NULL, &call, &last_error));
}

static void count_heap(void) {
  ds_heap *heap;
  ds_heap_options options = {.size = sizeof options, .counts_only = true};
  await(ds_heap_collect(client, &options, &heap, &call, &last_error));
  ds_heap_free(heap);
}

/* Their targets -------------------------------------------------------------------------------- */

static child *idle(unsigned size) {
  (void)size;
  return start_target("Subject", "PROFILER_LOG=/dev/null", "");
}

static child *among(unsigned processes) {
  while (--processes > 0)
    idle(0);
  return idle(0);
}

static child *with_variables(unsigned count) {
  return start_target("Subject",
                      text("export $(seq -f V%%g=some-value-of-a-usual-length %u);", count), "");
}

static child *asked(const char *program, const char *verb, unsigned count) {
  child *target = start_target(program, "", "");
  ask(target, text("%s %u", verb, count));
  return target;
}

static child *flooding(unsigned mb_per_second) {
  return asked("Subject", "flood", mb_per_second);
}

static child *with_threads(unsigned count) {
  return asked("Culprits", "sleepers", count);
}

static child *with_methods(unsigned count) {
  return asked("Culprits", "methods", count);
}

static child *with_series(unsigned count) {
  return start_target("Series", "", text("%u", count));
}

static child *with_objects(unsigned count) {
  return start_target("Heap", "", text("%u", count));
}

typedef struct feature {
  const char *name;
  void (*operate)(void);
  child *(*start)(unsigned size);
  unsigned sizes[3];
  const char *unit;
  const char *command;
} feature;

#define ONE_SECOND "-p PID --providers " FLOOD " --duration 1"
#define RATES {1, 15, 150}, "MB/s"
#define OBJECTS {1000, 3000000, 30000000}, "objects"

/* clang-format off */
static const feature features[] = {
  {"ps", list_processes, among, {1, 6, 60}, "processes", "ps"},
  {"info", get_info, idle, {1}, "process", "info -p PID"},
  {"set-variable", set_variable, idle, {1}, "process", "env set A=b -p PID"},
  {"resume", resume, idle, {1}, "process", "resume -p PID"},
  {"perfmap", set_perf_map, idle, {1}, "process", "perfmap disable -p PID"},
  {"hook", apply_hook, idle, {1}, "process", "hook " HOOK " -p PID"},
  {"profiler", attach_profiler, idle, {1}, "process",
   "profiler attach " PROFILER " --data hello --clsid " CLSID " -p PID"},
  {"launch", trace_launched, idle, {1}, "process",
   "trace collect --providers Emitter -o FILE -- dotnet " EMITTER " shapes"},
  {"environment", get_environment, with_variables, {10, 2000, 20000}, "variables", "env -p PID"},
  {"dump", dump, with_objects, OBJECTS, "dump collect -p PID -o FILE"},
  {"trace", trace_to_file, flooding, RATES, "trace collect " ONE_SECOND " -o FILE"},
  {"rolling", trace_rolling, flooding, RATES,
   "trace collect " ONE_SECOND " --max-size 10MB --max-files 2 -o FILE"},
  {"events", print_events, flooding, RATES, "trace events " ONE_SECOND},
  {"names", print_named_events, with_methods, {10, 5000, 50000}, "methods",
   "trace events -p PID --stacks --duration 1 --providers " DS_SAMPLE_PROVIDER},
  {"watch", watch, flooding, RATES, "watch " ONE_SECOND " --on-exception Never -o FILE"},
  {"stacks", report_stacks, with_threads, {2, 100, 1000}, "threads", "stack report -p PID"},
  {"counters", watch_counters, with_series, {10, 1000, 10000}, "series",
   "counters collect -p PID --counters Series --maxTimeSeries 100000 --duration 2500ms -o -"},
  {"gcdump", collect_heap, with_objects, OBJECTS, "gcdump collect -p PID -o FILE"},
  {"gcdump-counts", count_heap, with_objects, OBJECTS, "gcdump report -p PID"},
};
/* clang-format on */

/* Measuring ------------------------------------------------------------------------------------ */

static const char *const interfaces[] = {"blocking", "loop", "dsctl"};

/* The words are the interface, the feature's index, the pid and the path. */
static int operate(char **words) {
  ds_client_options options = {.size = sizeof options};
  if (strcmp(words[0], "loop") == 0) {
    assert_ok(ds_loop_from_uv(uv_default_loop(), &options.loop, &last_error));
    call.done = on_done;
  }
  path = words[3];
  assert_ok(ds_output_open("-", NULL, &output, &last_error));
  assert_ok(
      ds_client_open_pid((uint32_t)strtoul(words[2], NULL, 10), &options, &client, &last_error));
  features[strtoul(words[1], NULL, 10)].operate();
  assert_ok(ds_output_commit(output, &last_error));
  return 0;
}

static cost measure_one(const feature *work, const char *interface, int runs, int pid) {
  const char *directory = scratch("made");
  const char *file = text("%s/result", directory);
  assert_exit(run("rm -rf %s && mkdir %s", directory, directory), 0);
  if (strcmp(interface, "dsctl") != 0)
    return measure(runs, BUILD_DIR "/tests/bench_features --as %s %td %d %s", interface,
                   work - features, pid, file);
  return measure(runs, DSCTL " %s",
                 replaced(replaced(work->command, "PID", text("%d", pid)), "FILE", file));
}

static void measure_feature(const feature *work) {
  /* A runtime takes one profiler in its life. */
  bool once = work->operate == attach_profiler;
  cost costs[DS__COUNT(work->sizes)][DS__COUNT(interfaces)];
  for (size_t size = 0; size < DS__COUNT(work->sizes) && work->sizes[size] != 0; size++) {
    const child *target = NULL;
    for (size_t i = 0; i < DS__COUNT(interfaces); i++) {
      target = target && !once ? target : work->start(work->sizes[size]);
      costs[size][i] = measure_one(work, interfaces[i], once ? 1 : RUNS, target->pid);
    }
    kill_children();
    report_costs(text("%s, %u %s", work->name, work->sizes[size], work->unit), costs[size],
                 DS__COUNT(interfaces));
    for (size_t i = 0; size == 2 && i < DS__COUNT(interfaces); i++)
      check_growth(costs[1][i], costs[2][i]);
  }
}

/* A router runs until it is stopped, so its cost is read while it lives. */
static void measure_router(void) {
  static const unsigned rates[] = {1, 15, 150};
  for (size_t i = 0; i < DS__COUNT(rates); i++) {
    const char *port = jq(run(DSCTL " ps --json").out,
                          text(".[] | select(.pid == %d).address", flooding(rates[i])->pid));
    child *router = spawn("exec " DSCTL " router server-client -tcpc %s 2>&1", port);
    read_line(router);
    cost through = measure(1, DSCTL " trace collect -p %d --providers " FLOOD " --duration 1 -o -",
                           router->pid);
    printf("router, %u MB/s: %.1f ms, %.1f ms of its CPU\n", rates[i], through.seconds * 1e3,
           cpu_seconds_of(router) * 1e3);
    kill_children();
  }
}

int main(int argc, char **argv) {
  if (argc == 6 && strcmp(argv[1], "--as") == 0)
    return operate(argv + 2);
  assert_true(select_runtime(NEWEST));
  measured_output = "/dev/null";
  report_headings(interfaces, DS__COUNT(interfaces));
  for (size_t i = 0; i < DS__COUNT(features); i++)
    if (is_chosen(features[i].name, argc - 1, argv + 1))
      measure_feature(&features[i]);
  if (is_chosen("router", argc - 1, argv + 1))
    measure_router();
  return goals_missed();
}
