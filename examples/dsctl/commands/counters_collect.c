#include "counters.h"

#define FORMATS "csv|json"

static ds_counters_options options;
static const char *path = "counter";
static int chosen_format = -1;

static ds_output *file;
static ds_counter_format file_format;
static uint64_t updates;

static ds_flow on_update(void *user, const ds_counters *counters) {
  (void)user;
  progress("Recording %zu series; %" PRIu64 " updates so far. Ctrl+C stops.",
           ds_counters_count(counters), ++updates);
  return ds_counter_file_add(file, file_format, counters, NULL) == DS_OK ? DS_CONTINUE : DS_STOP;
}

static void show_result(void) {
  if (json) {
    ds_json_begin_object(out, NULL);
    ds_json_string(out, "path", path);
    ds_json_uint(out, "updates", updates);
    ds_json_end_object(out);
  } else {
    print("Wrote %s: %" PRIu64 " updates\n", safe(path), updates);
  }
}

static int finish(int exit_code) {
  ds_error error;
  if (ds_output_commit(file, &error) != DS_OK)
    return failed(&error);
  if (strcmp(path, "-") != 0)
    show_result();
  return exit_code;
}

static int collect(ds_client *client) {
  ds_error error;
  ds_output_options writing = {.size = sizeof writing, .growing = true};
  bool is_new = strcmp(path, "-") != 0 && !file_exists(path);
  if (ds_output_open(path, &writing, &file, &error) != DS_OK)
    return failed(&error);
  options.on_update = on_update;
  ds_status status = ds_counter_file_begin(file, file_format, target_file_prefix(client), &error);
  if (status == DS_OK)
    status = ds_counters_watch(client, &options, NULL, &error);
  ds_counter_file_end(file, file_format);
  int exit_code = counters_exit_code(status, updates, &error);
  if (status == DS_OK || updates > 0)
    exit_code = finish(exit_code);
  else if (is_new)
    remove(path);
  ds_output_free(file);
  return exit_code;
}

/* The format that a name ends in, before any .gz, or -1. */
static int format_of(const char *name) {
  const char *dot = strrchr(name, '.');
  if (dot && find_choice("gz", dot + 1) == 0)
    return format_of(format("%.*s", (int)(dot - name), name));
  return dot ? find_choice(FORMATS, dot + 1) : -1;
}

static int run(char **operands, int count) {
  (void)operands;
  (void)count;
  int named_format = format_of(path);
  bool is_json = (chosen_format >= 0 ? chosen_format : named_format) == DS_COUNTER_FORMAT_JSON;
  file_format = is_json ? DS_COUNTER_FORMAT_JSON : DS_COUNTER_FORMAT_CSV;
  if (named_format != (int)file_format && strcmp(path, "-") != 0 && strncmp(path, "/dev/", 5) != 0)
    path = format("%s.%s", path, is_json ? "json" : "csv");
  binary_on_stdout = strcmp(path, "-") == 0;
  int exit_code = prepare_counters(&options);
  return exit_code == EXIT_DONE ? with_target(collect) : exit_code;
}

static const flag flags[] = {
    {"-o, --output", "FILE", parse_text, &path,
     "Where the counters go, with the format's extension added if it is missing; - for standard "
     "output (default: counter)"},
    {"--format", FORMATS, parse_choice, &chosen_format,
     "The file's format (default: its extension, or csv)"},
    {0}};

const command counters_collect_command = {
    .name = "counters collect",
    .summary = "Record a process's counters as CSV or JSON",
    .details = "It records until --duration is over, the target exits, or SIGINT or SIGTERM. The\n"
               "files are those of dotnet-counters. The exit code is 3 if series were left out.\n\n"
               "  dsctl counters collect -n Shop --duration 1m -o shop.csv\n"
               "  dsctl counters collect -p 1234 --counters 'Shop[orders,latency]' --format json\n",
    .flags = {flags, counter_flags, duration_flags, target_flags, json_flags},
    .run = run};
