/* Measuring commands and printing a row of the speed table. */
#ifndef DS_BENCH_H
#define DS_BENCH_H

#include "tests/support/live/live.h"

typedef struct cost {
  double seconds;
  double cpu_seconds;
  double peak_mib;
} cost;

/* Where measured programs write their standard output; NULL for scratch("measured"). */
extern const char *measured_output;

/* The median cost of `runs` runs of a program, started with no shell. `command` is split at spaces.
 * Ends the benchmark if it fails. */
cost measure(int runs, const char *format, ...) DS__PRINTF(2, 3);

double cpu_seconds_of(const child *process);

/* The command with each `word` replaced. */
const char *replaced(const char *command, const char *word, const char *with);

double median(double *values, size_t count);

/* Prints a row for a quantity of which less is better. `goal` is the ratio wanted, or 0 for none.
 */
void report(const char *work, const char *unit, double ours, double peer, double goal);

/* Prints a table of costs that have no peer. */
void report_headings(const char *const *headings, size_t count);
void report_costs(const char *work, const cost *costs, size_t count);

/* Misses a goal if ten times the job took over twenty times the CPU or the memory. */
void check_growth(cost usual, cost tenfold);

/* Whether `name` is among the names, or there are none. */
bool is_chosen(const char *name, int count, char **names);

/* How many rows have missed their goal. */
int goals_missed(void);

#endif
