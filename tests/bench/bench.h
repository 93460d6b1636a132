/* Measuring commands and printing a row of the speed table. */
#ifndef DS_BENCH_H
#define DS_BENCH_H

#include "tests/support/live/live.h"

typedef struct cost {
  double seconds;
  double cpu_seconds;
  double peak_mib;
} cost;

/* The median cost of `runs` runs of a program, started with no shell. `command` is split at spaces.
 * Its standard output goes to scratch("measured"). Ends the benchmark if it fails. */
cost measure(int runs, const char *format, ...) DS__PRINTF(2, 3);

double median(double *values, size_t count);

/* Prints a row for a quantity of which less is better. `goal` is the ratio wanted, or 0 for none.
 */
void report(const char *work, const char *unit, double ours, double peer, double goal);

/* How many rows have missed their goal. */
int goals_missed(void);

#endif
