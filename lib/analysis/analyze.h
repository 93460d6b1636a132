/* Running an analysis over a file. */
#ifndef DS_ANALYSIS_ANALYZE_H
#define DS_ANALYSIS_ANALYZE_H

#include <dsclient/events.h>

/* Gives `add` the events of a trace, and then calls `finish`. If both fail, the outcome is that of
 * the reading, unless the analysis ran out of memory or met a limit. */
ds_status ds__analyze(const char *path, ds_event_cb add, ds_status (*finish)(void *, ds_error *),
                      void *analysis, ds_trace_info *info, ds_error *error);

/* Whether the events that came before this outcome of reading a trace make a result. */
static inline bool ds__has_result(ds_status status) {
  return status == DS_OK || status == DS_ERROR_TRUNCATED || status == DS_ERROR_DAMAGED;
}

#endif
