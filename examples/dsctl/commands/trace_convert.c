#include "profile.h"

static const char *output;

/* As in dotnet-trace, `-o NAME` and `-o NAME.nettrace` only give the start of the name. */
static bool is_whole_name(const char *path) {
  const char *dot = strrchr(path, '.');
  return strcmp(path, "-") == 0 || strncmp(path, "/dev/", 5) == 0 ||
         (dot && !strpbrk(dot, "/\\") && find_choice(".nettrace", dot) != 0);
}

static int convert(const char *trace, const char *path, ds_output *converted) {
  ds_profile *profile;
  int exit_code = read_profile(trace, &profile);
  if (!has_result(exit_code))
    return exit_code;
  exit_code = write_converted(profile, path, converted, exit_code);
  ds_profile_free(profile);
  return exit_code;
}

static int run(char **operands, int count) {
  (void)count;
  const char *name = output ? output : operands[0];
  if (!wants_conversion())
    return usage_error("name a --format: speedscope, chromium, pprof, folded or flamegraph");
  bool whole = output ? is_whole_name(output) : strcmp(name, "-") == 0;
  const char *path = whole ? name : converted_path(name);
  if (ds_same_file(operands[0], path))
    return usage_error("%s is the trace itself; name another output", path);
  ds_output *converted;
  int exit_code = open_converted(path, &converted);
  if (exit_code == EXIT_DONE)
    exit_code = convert(operands[0], path, converted);
  ds_output_free(converted);
  return exit_code;
}

static const flag flags[] = {
    {"-o, --output", "FILE", parse_text, &output,
     "Where it goes, or - for standard output. A name without an extension gets the format's "
     "(default: beside the trace)"},
    {0}};

const command trace_convert_command = {
    .name = "trace convert",
    .operands = "FILE",
    .summary = "Turn a trace's samples into a flame graph or a viewer's format",
    .details = "  dsctl trace convert shop.nettrace --format flamegraph --view running\n"
               "  dsctl trace convert shop.nettrace --format pprof -o shop.pb.gz\n",
    .flags = {flags, format_flags, view_flags, json_flags},
    .min_operands = 1,
    .max_operands = 1,
    .run = run};
