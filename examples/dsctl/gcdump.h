/* What the gcdump commands share. */
#ifndef DSCTL_GCDUMP_H
#define DSCTL_GCDUMP_H

#include "dsctl.h"

/* --buffersize */
extern const flag heap_buffer_flags[];

/* --top, which is 0 if it is not given. */
extern const flag heap_top_flags[];
extern uint32_t heap_top;

/* Whether --top lets the row with this index be shown. */
bool within_top(size_t index);

/* These give a snapshot unless they return EXIT_FAILED, and say what is wrong. With a `path` they
 * write it there, and otherwise keep only counts, unless `graph` is asked for. */
int collect_heap(ds_client *client, const char *path, ds_heap **heap);
int read_heap(const char *file, const char *path, bool graph, ds_heap **heap);

/* Says what was written, frees the heap, and returns `exit_code`. */
int show_saved_heap(int exit_code, const char *path, ds_heap *heap);

#endif
