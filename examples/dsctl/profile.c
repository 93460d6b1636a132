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
  if (ds_profile_time(*profile) == 0)
    note("no thread was running; --view wall shows where they waited");
  return exit_code;
}

static size_t without_ending(const char *path, size_t size, const char *ending) {
  size_t length = strlen(ending);
  bool ends =
      size > length && find_choice(ending, format("%.*s", (int)length, path + size - length)) == 0;
  return ends ? size - length : size;
}

const char *converted_path(const char *path) {
  const char *extension = ds_profile_format_extension(chosen_format());
  size_t stem = without_ending(path, without_ending(path, strlen(path), ".gz"), ".nettrace");
  return format("%.*s%s", (int)without_ending(path, stem, extension), path, extension);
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

int convert_trace(const char *path, const char *output) {
  ds_profile *profile;
  ds_error error;
  if (ds_same_file(path, output))
    return usage_error("%s is the trace itself; name another output", output);
  if (chosen_format() == DS_FORMAT_PPROF && !may_write_binary(output))
    return EXIT_USAGE;
  int exit_code = read_profile(path, &profile);
  if (!has_result(exit_code))
    return exit_code;
  if (ds_profile_save(profile, chosen_format(), output, &error) != DS_OK)
    exit_code = failed(&error);
  else if (strcmp(output, "-") != 0)
    show_result(output, profile);
  ds_profile_free(profile);
  return exit_code;
}
