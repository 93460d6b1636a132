#include "profile.h"

/* The others are in the order of ds_profile_format. */
#define FORMATS "nettrace|speedscope|chromium|pprof|folded|flamegraph"

int profile_view = DS_VIEW_WALL;
static int format_choice;

const flag view_flags[] = {
    {"--view", "wall|running", parse_choice, &profile_view,
     "Count every thread all of the time, or only while it appears to run (default: wall)"},
    {0}};

const flag format_flags[] = {{"--format", FORMATS, parse_choice, &format_choice,
                              "What to turn the samples into; flamegraph is one HTML page"},
                             {0}};

bool wants_conversion(void) {
  return format_choice != 0;
}

static ds_profile_format chosen_format(void) {
  return (ds_profile_format)(format_choice - 1);
}

static void note_surplus_stacks(const ds_profile *profile) {
  const ds_method_time *method;
  for (size_t i = 0; (method = ds_profile_method_at(profile, DS_BY_INCLUSIVE, i)); i++)
    if (strcmp(method->name, "[too many stacks]") == 0)
      note("the trace has too many distinct stacks: %.1f%% of the time is counted for its leaf "
           "alone, and not for the callers",
           100.0 * (double)method->inclusive / (double)ds_profile_time(profile));
}

int read_profile(const char *path, ds_profile **profile) {
  ds_trace_info info;
  ds_error error;
  if (ds_profile_new((ds_profile_view)profile_view, profile, &error) != DS_OK)
    return failed(&error);
  int exit_code = read_trace(path, ds_profile_add, *profile, &info);
  if (has_result(exit_code) && ds_profile_finish(*profile, &error) != DS_OK)
    exit_code = failed(&error);
  if (!has_result(exit_code)) {
    ds_profile_free(*profile);
    return exit_code;
  }
  note_missing_rundown(&info);
  note_surplus_stacks(*profile);
  if (ds_profile_time(*profile) == 0)
    note("no thread was running; --view wall shows where they waited");
  return exit_code;
}

const char *converted_path(const char *path) {
  const char *extension = ds_profile_format_extension(chosen_format());
  return format("%.*s%s", trace_stem(path), path, extension);
}

bool is_converted_path(const char *path) {
  int size = (int)strlen(path);
  return strcmp(path, "-") == 0 ||
         without_ending(path, size, ds_profile_format_extension(chosen_format())) < size;
}

static void show_result(const char *output, const ds_profile *profile) {
  if (json) {
    ds_json_begin_object(out, NULL);
    ds_json_string(out, "path", output);
    ds_json_fixed(out, "time_ms", (int64_t)ds_profile_time(profile), 6);
    ds_json_end_object(out);
  } else {
    print("Wrote %s: %.2f s of %s time\n", safe(output), (double)ds_profile_time(profile) / 1e9,
          profile_view == DS_VIEW_WALL ? "wall" : "running");
  }
}

int open_converted(const char *path, ds_output **output) {
  ds_output_options options = {.size = sizeof options, .gzip = chosen_format() == DS_PROFILE_PPROF};
  ds_error error;
  *output = NULL;
  binary_on_stdout |= strcmp(path, "-") == 0;
  if (options.gzip && !may_write_binary(path))
    return EXIT_USAGE;
  return ds_output_open(path, &options, output, &error) == DS_OK ? EXIT_DONE : failed(&error);
}

int write_converted(ds_profile *profile, const char *path, ds_output *output, int exit_code) {
  ds_error error;
  if (ds_profile_write(profile, chosen_format(), output, &error) != DS_OK ||
      ds_output_commit(output, &error) != DS_OK)
    return failed(&error);
  if (strcmp(path, "-") != 0)
    show_result(path, profile);
  return exit_code;
}
