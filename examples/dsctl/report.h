/* The reports of `trace report`, each in a file report_NAME.c, and what they share. */
#ifndef DSCTL_REPORT_H
#define DSCTL_REPORT_H

#include "dsctl.h"

/* trace_input.c */

/* Gives `add` a trace's events until it is interrupted, and says what was lost or cut. The exit
 * code is EXIT_DONE or EXIT_PARTIAL if there is a result to show. */
int read_trace(const char *path, ds_event_cb add, void *user, ds_trace_info *info);

static inline bool has_result(int exit_code) {
  return exit_code == EXIT_DONE || exit_code == EXIT_PARTIAL;
}

/* Says so if the trace cannot name all of its methods. */
void note_missing_rundown(const ds_trace_info *info);

/* commands/trace_report.c: -n, or 0 if it was not given. */
extern uint32_t row_limit;

/* report_top.c */
extern const flag top_flags[];

/* report_open.c */
extern const flag open_flags[];

/* report_groups.c */

/* Prints groups as text or JSON. `unit` is what is counted, in the plural. */
void print_groups(const ds_groups *groups, const char *unit);

/* Each report takes the trace's path and returns the exit code. */
int report_gc(const char *path);
int report_top(const char *path);
int report_threads(const char *path);
int report_exceptions(const char *path);
int report_alloc(const char *path);
int report_contention(const char *path);
int report_loads(const char *path);
int report_open(const char *path);

#endif
