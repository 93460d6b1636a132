/* The process's own surroundings: its standard streams and its signals. */
#ifndef CLI_SYSTEM_H
#define CLI_SYSTEM_H

#include <dsclient/loop.h>

#include <stdio.h>

/* Call first: it makes the standard streams usable, and may replace the arguments. */
void prepare_process(int *argc, char ***argv);

bool is_terminal(FILE *stream);

/* From here on, the first SIGINT, SIGTERM or SIGHUP stops what is on `loop` and the second cancels
 * it. `loop` may be NULL, for work that asks interrupted() instead. */
void handle_interrupts(ds_loop *loop);

bool interrupted(void);

#endif
