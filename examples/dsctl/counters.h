/* What the two counters commands share, and the table that one of them shows. */
#ifndef DSCTL_COUNTERS_H
#define DSCTL_COUNTERS_H

#include "cli/counter_flags.h"
#include "dsctl.h"

/* counters.c */

/* Reads counter_flags, --resume-runtime and --duration, as read_counter_flags() does. */
int prepare_counters(ds_counters_options *options);

/* A ds_notice_cb that prints, and that counters_exit_code() takes into account. */
void show_counter_notice(void *user, const ds_error *notice);

/* Reports a failure, and returns the exit code. `updates` is how many there were. */
int counters_exit_code(ds_status status, uint64_t updates, const ds_error *error);

/* counter_table.c: a row for each series, with its recent history. */

typedef struct table_style {
  bool deltas;
  bool abbreviate;
} table_style;

void update_table(const ds_counters *counters);

/* Draws `height` lines from row `*first` on, after bringing that within range. Returns the number
 * of rows. */
size_t draw_table(const table_style *style, size_t *first, int width, int height);

void free_table(void);

#endif
