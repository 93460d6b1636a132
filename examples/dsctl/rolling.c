/* Rolling files for `trace collect`. */
#include "dsctl.h"

static ds_rolling_options options = {.size = sizeof options};

const flag rolling_flags[] = {
    {"--max-size", "SIZE", parse_size, &options.max_bytes,
     "Write numbered files of at most this size that each open alone (default with --max-files: "
     "100MB)"},
    {"--max-files", "COUNT", parse_count, &options.max_files,
     "Keep only the latest of those (default with --max-size: 10)"},
    {0}};

bool rolling_wanted(void) {
  return options.max_bytes != 0 || options.max_files != 0;
}

static void show_file(void *user, const ds_rolled_file *file) {
  (void)user;
  if (json) {
    ds_json_begin_object(out, NULL);
    ds_json_string(out, "path", file->path);
    ds_json_uint(out, "bytes", file->bytes);
    ds_json_uint(out, "events", file->events);
    ds_json_end_object(out);
  } else {
    print("Wrote %s: %" PRIu64 " events in %s\n", safe(file->path), file->events,
          show_bytes(file->bytes));
  }
  ds_output_flush(out, NULL);
}

int collect_rolling(ds_client *client, const ds_session_options *session) {
  ds_session_stats stats = {.size = sizeof stats};
  ds_error error;
  options.on_file = show_file;
  ds_status status = ds_trace_rolling(client, session, &options, &stats, NULL, &error);
  if (status == DS_OK && stats.target_ended)
    note("the target has exited");
  return session_exit_code(status, &stats, &error);
}
