/* Between target.c and the ways of getting a target that it offers. */
#ifndef DSCTL_TARGET_H
#define DSCTL_TARGET_H

#include "dsctl.h"

/* Runs the command's work on the client, which it frees, and returns the exit code. */
typedef int (*target_user)(ds_client *client);

/* `timeout_ms` is 0 to wait for the runtime for as long as it takes. */
int with_dialling_target(const char *address, uint32_t timeout_ms, target_user use);
int with_launched_target(uint32_t timeout_ms, target_user use);

/* children.c: a ds_arrived_cb for the runtimes after the first, or NULL if they are not wanted. */
ds_arrived_cb children_handler(void);

/* Ends their sessions cleanly, and returns `exit_code`, or EXIT_PARTIAL if one of them failed. */
int finish_children(ds_loop *loop, int exit_code);

#endif
