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

/* After the first, the second tells whether a SIGUSR1 has come since it was last asked. */
void catch_user_signal(void);
bool take_user_signal(void);

/* Whether a terminal's Ctrl+C would reach a child as well as us. If so, the caller gives the child
 * a session of its own, and the terminal's signals are passed on to it like any others. */
bool take_over_terminal_signals(void);

/* Passes SIGQUIT, SIGUSR1, SIGUSR2 and a second interrupt on to a child, unless they come from the
 * terminal, which signals the child itself. */
void forward_signals(uint32_t child);

/* From here on, interrupts are only passed on, beginning with the one that has come already. */
void forward_interrupts(void);

#endif
