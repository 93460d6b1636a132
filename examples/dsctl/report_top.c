/* The methods that took the most time. */
#include "profile.h"

enum {
  USUAL_ROWS = 5,
  NAME_WIDTH = 72
};

static bool inclusive;
static bool verbose;

const flag top_flags[] = {
    {"--inclusive", NULL, parse_switch, &inclusive,
     "topN: rank by the time in a method and all that it calls"},
    {"-v, --verbose", NULL, parse_switch, &verbose, "topN: show long argument lists in full"},
    {0}};

static double percent(uint64_t time, const ds_profile *profile) {
  return 100 * (double)time / (double)ds_profile_time(profile);
}

static const ds_method_time *row(const ds_profile *profile, size_t place) {
  if (place >= (row_limit != 0 ? row_limit : USUAL_ROWS))
    return NULL;
  return ds_profile_method_at(profile, inclusive ? DS_BY_INCLUSIVE : DS_BY_EXCLUSIVE, place);
}

static void print_json(const ds_profile *profile) {
  const ds_method_time *method;
  ds_json_begin_array(out, NULL);
  for (size_t i = 0; (method = row(profile, i)); i++) {
    ds_json_begin_object(out, NULL);
    ds_json_string(out, "method", method->name);
    ds_json_fixed(out, "inclusive_percent",
                  (int64_t)(percent(method->inclusive, profile) * 1e3 + 0.5), 3);
    ds_json_fixed(out, "exclusive_percent",
                  (int64_t)(percent(method->exclusive, profile) * 1e3 + 0.5), 3);
    ds_json_fixed(out, "inclusive_ms", (int64_t)method->inclusive, 6);
    ds_json_fixed(out, "exclusive_ms", (int64_t)method->exclusive, 6);
    ds_json_end_object(out);
  }
  ds_json_end_array(out);
}

static const char *shortened(const char *name) {
  const char *bracket = strchr(name, '(');
  if (verbose || strlen(name) <= NAME_WIDTH || !bracket || bracket[1] == ')')
    return name;
  return format("%.*s(...)", (int)(bracket - name), name);
}

static void print_text(const ds_profile *profile) {
  const ds_method_time *method;
  print(profile_view == DS_VIEW_WALL
            ? "Wall time, %.2f s over all threads. Waiting counts; --view running leaves it out.\n"
            : "Running time, %.2f s over all threads. Waiting is left out.\n",
        (double)ds_profile_time(profile) / 1e9);
  print("\n     Inclusive  Exclusive  Method\n");
  for (size_t i = 0; (method = row(profile, i)); i++)
    print("%3zu. %8.2f%%  %8.2f%%  %s\n", i + 1, percent(method->inclusive, profile),
          percent(method->exclusive, profile), safe(shortened(method->name)));
}

int report_top(const char *path) {
  ds_profile *profile;
  int exit_code = read_profile(path, &profile);
  if (!has_result(exit_code))
    return exit_code;
  if (json)
    print_json(profile);
  else
    print_text(profile);
  ds_profile_free(profile);
  return exit_code;
}
