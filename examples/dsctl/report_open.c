/* The report of what was opened and never closed. */
#include "report.h"

static uint64_t from_ms;
static uint64_t until_ms;

const flag open_flags[] = {{"--from", "TIME", parse_duration, &from_ms,
                            "For open: opened this far into the trace or later"},
                           {"--until", "TIME", parse_duration, &until_ms,
                            "For open: still open this far into it (default: at its end)"},
                           {0}};

static void explain(const ds_unclosed *unclosed, const ds_trace_info *info) {
  uint64_t strays = ds_unclosed_stray_stops(unclosed);
  if (ds_groups_count(ds_unclosed_groups(unclosed)) == 0) {
    note(
        "nothing is open; `trace collect --profile open --providers NAME` records what this needs");
    return;
  }
  if (strays != 0)
    note("%" PRIu64 " Stop events had no Start on their thread; operations that end on another "
         "thread count as open unless the trace is recorded with --profile open",
         strays);
  note_missing_rundown(info);
}

int report_open(const char *path) {
  ds_unclosed_options options = {sizeof options, (int64_t)from_ms * 1000000,
                                 (int64_t)until_ms * 1000000};
  ds_unclosed *unclosed;
  ds_trace_info info;
  ds_error error;
  if (ds_unclosed_new(&options, &unclosed, &error) != DS_OK)
    return failed(&error);
  int exit_code = read_trace(path, ds_unclosed_add, unclosed, &info);
  if (has_result(exit_code) && ds_unclosed_finish(unclosed, &error) != DS_OK)
    exit_code = failed(&error);
  if (has_result(exit_code)) {
    print_groups(ds_unclosed_groups(unclosed), "Still open");
    explain(unclosed, &info);
  }
  ds_unclosed_free(unclosed);
  return exit_code;
}
