/* Reading a trace for a command that analyses it. */
#include "report.h"

static ds_event_cb analysis;
static bool cut_off;

static ds_flow add_until_interrupted(void *user, const ds_event *event) {
  cut_off = interrupted();
  return cut_off ? DS_STOP : analysis(user, event);
}

int read_trace(const char *path, ds_event_cb add, void *user, ds_trace_info *info) {
  ds_decoder_options options = {
      .size = sizeof options, .on_event = add_until_interrupted, .user = user};
  ds_error error;
  analysis = add;
  info->size = sizeof *info;
  ds_status status = ds_trace_read(path, &options, info, &error);
  if (info->lost > 0)
    note("%" PRIu64 " events were lost while this was recorded, and are not counted", info->lost);
  if (cut_off) {
    note("interrupted: this covers only the start of the trace");
    return EXIT_PARTIAL;
  }
  if (status == DS_OK)
    return EXIT_DONE;
  bool cut = status == DS_ERROR_TRUNCATED || status == DS_ERROR_DAMAGED;
  return cut && info->format_version != 0 ? partial(&error) : failed(&error);
}

void note_missing_rundown(const ds_trace_info *info) {
  if (!info->has_rundown)
    note("the trace has no rundown, so methods that it does not name otherwise show as ?!?");
}
