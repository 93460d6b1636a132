#include "dsctl.h"

static const char *path;

/* a.nettrace and a.nettrace.gz give a.repaired.nettrace. */
static const char *default_path(const char *input) {
  return strcmp(input, "-") == 0 ? "-" : format("%.*s.repaired.nettrace", trace_stem(input), input);
}

static void show_result(const ds_trace_info *info) {
  if (json) {
    ds_json_begin_object(out, NULL);
    ds_json_string(out, "path", path);
    ds_json_uint(out, "events", info->events);
    ds_json_uint(out, "lost", info->lost);
    ds_json_bool(out, "was_complete", info->complete);
    ds_json_bool(out, "has_rundown", info->has_rundown);
    ds_json_end_object(out);
  } else {
    print("Wrote %s: %" PRIu64 " events, %s\n", safe(path), info->events,
          info->complete ? "from a trace that needed no repair" : "all that came before the fault");
  }
}

static int run(char **operands, int count) {
  (void)count;
  path = path ? path : default_path(operands[0]);
  if (ds_same_file(operands[0], path))
    return usage_error("the output is the input; name another file with -o");
  if (!may_write_binary(path))
    return EXIT_USAGE;

  ds_output *output;
  ds_trace_info info = {.size = sizeof info};
  ds_error error;
  ds_status status = ds_output_open(path, NULL, &output, &error);
  if (status == DS_OK)
    status = ds_trace_repair(operands[0], output, &info, &error);
  if (status == DS_OK)
    status = ds_output_commit(output, &error);
  ds_output_free(output);
  if (status != DS_OK)
    return failed(&error);
  if (!info.complete && !info.has_rundown)
    note("the trace has no rundown, so methods that were compiled before it began have no names");
  if (strcmp(path, "-") != 0)
    show_result(&info);
  return EXIT_DONE;
}

static const flag flags[] = {
    {"-o, --output", "FILE", parse_text, &path,
     "Where the copy goes: gzipped if it ends in .gz, - for standard output (default: "
     "NAME.repaired.nettrace)"},
    {0}};

const command trace_repair_command = {
    .name = "trace repair",
    .operands = "FILE",
    .summary = "Make a cut or damaged trace one that any reader opens",
    .details = "The copy has every whole event before the fault. dsctl's own commands read such\n"
               "traces as they are; PerfView, Visual Studio and TraceEvent need this.\n\n"
               "  dsctl trace repair crashed.nettrace -o readable.nettrace\n",
    .flags = {flags, json_flags},
    .min_operands = 1,
    .max_operands = 1,
    .run = run};
