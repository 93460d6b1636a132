/* Traces of made-up runtime events, for timings and addresses that no real runtime can be held to.
 */
#ifndef DS_TEST_MADE_EVENTS_H
#define DS_TEST_MADE_EVENTS_H

#include "tests/support/trace_builder.h"

#include <dsclient/known_events.h>

#define MILLISECOND UINT64_C(1000000)

typedef struct made_trace {
  trace_builder builder;
  uint64_t time; /* Of the next event, in nanoseconds. */
  uint32_t sequence;
  uint32_t stack_count;
  bool described[3][300];
} made_trace;

void begin_made_trace(made_trace *trace);

/* Returns the id of a stack of these addresses, leaf first. */
uint32_t make_stack(made_trace *trace, const uint64_t *addresses, uint32_t depth);

#define STACK(trace, ...)                                                                          \
  make_stack((trace), (const uint64_t[]){__VA_ARGS__},                                             \
             sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))

/* Method `name`, of type T unless it has a dot. The events that have no names take NULL. */
void make_method(made_trace *trace, ds_known_event event, uint64_t module, uint64_t start,
                 uint32_t size, const char *name);
void make_module(made_trace *trace, ds_known_event event, uint64_t module, const char *path);
void make_sample(made_trace *trace, uint32_t thread, uint32_t stack, bool in_managed_code);
void make_exception(made_trace *trace, uint32_t stack, const char *type);

/* For traces too large to hold: adds a sequence point, which ends the life of all stacks, and moves
 * what has been built to `file`. With `last`, it ends the trace and closes the file. */
void pass_on_made_trace(made_trace *trace, FILE *file, bool last);

/* Ends the trace, writes it to a scratch file of that name, and returns the path. */
const char *save_made_trace(made_trace *trace, const char *name);

#endif
