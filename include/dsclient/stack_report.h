/* What each managed thread of a running process is doing. */
#ifndef DSCLIENT_STACK_REPORT_H
#define DSCLIENT_STACK_REPORT_H

#include "client.h"
#include "names.h"

DS_BEGIN_DECLS

/* Lent by its report. Later versions may add fields at the end. */
typedef struct ds_thread_stack {
  uint64_t thread;  /* The OS thread, as the target sees it. */
  const char *name; /* The system's, which Linux cuts to 15 bytes; NULL if it cannot be read. */
  ds_frames stack;
} ds_thread_stack;

typedef struct ds_stack_report ds_stack_report;

/* Samples the target for a moment, and longer if it is too busy to answer in that time. The report
 * has every thread with a managed frame, in order of id, and is never empty. Free `*report` with
 * ds_stack_report_free(). Errors: those of ds_trace(), whose timeout applies to each attempt;
 * DS_ERROR_INCOMPLETE if no attempt saw every thread; DS_ERROR_STATE if the target stays suspended
 * for 3 s. */
DS_API ds_status ds_stack_report_collect(ds_client *client, ds_stack_report **report,
                                         const ds_call *call, ds_error *error);

/* These cannot fail. An index past the end gives NULL. */
DS_API size_t ds_stack_report_count(const ds_stack_report *report);
DS_API const ds_thread_stack *ds_stack_report_at(const ds_stack_report *report, size_t index);
DS_API void ds_stack_report_free(ds_stack_report *report);

/* Writes the report as text that is safe in a terminal. */
DS_API void ds_output_stack_report(ds_output *output, const ds_stack_report *report);

DS_END_DECLS

#endif
