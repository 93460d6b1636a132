/* The flags that choose counters: --counters, --refresh-interval and the two limits. */
#ifndef CLI_COUNTER_FLAGS_H
#define CLI_COUNTER_FLAGS_H

#include "cli/flags.h"

#include <dsclient/counters.h>

extern const flag counter_flags[];

/* Fills in what those flags say. Returns EXIT_DONE, or the exit code after saying what is wrong. */
int read_counter_flags(ds_counters_options *options);

#endif
