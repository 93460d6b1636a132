#include "counters.h"

static bool has_gaps;
static bool had_silence;

int prepare_counters(ds_counters_options *options) {
  options->duration_ms = duration_ms;
  options->resume = resume_runtime;
  options->on_notice = show_counter_notice;
  return read_counter_flags(options);
}

void show_counter_notice(void *user, const ds_error *notice) {
  (void)user;
  had_silence |= notice->status == DS_ERROR_NOT_FOUND;
  has_gaps |= notice->status != DS_ERROR_NOT_FOUND;
  note("%s", notice->message);
}

int counters_exit_code(ds_status status, uint64_t updates, const ds_error *error) {
  if (status != DS_OK)
    return updates > 0 ? partial(error) : failed(error);
  if (updates == 0 && !had_silence)
    note("there was no report: the first takes one interval, and leaves out instruments that have "
         "measured nothing");
  return has_gaps ? EXIT_PARTIAL : EXIT_DONE;
}
