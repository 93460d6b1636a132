/* What a command of dsctl is, and what the commands share. */
#ifndef DSCTL_H
#define DSCTL_H

#include "cli/flags.h"
#include "cli/print.h"
#include "cli/system.h"

#include <stdlib.h>
#include <string.h>

enum {
  MAX_TABLES = 12
};

typedef struct command {
  const char *name;     /* One word or two. */
  const char *operands; /* For the usage line, or NULL. */
  const char *summary;
  const char *details;           /* Lines of at most 100 characters, with examples. */
  const flag *flags[MAX_TABLES]; /* Its own table, then shared ones such as json_flags. */
  int min_operands;
  int max_operands;
  int (*run)(char **operands, int count); /* Returns the exit code. */
} command;

extern const flag json_flags[];
extern bool json;

extern const flag duration_flags[];
extern uint64_t duration_ms;

/* target.c: -p, -n, --diagnostic-port, --resume-runtime and --timeout. */
extern const flag target_flags[];

/* What followed "--" on a command that has target_flags, ending in NULL; or NULL. */
extern char **launch_command;

/* For ds_session_options.resume. */
extern bool resume_runtime;

/* Set by work that needs the command to outlive a Ctrl+C, until its trace is whole. */
extern bool shield_command;

/* Whether any target was named. */
bool has_target(void);

/* Opens the target that the flags name, on a loop that signals interrupt, and returns the exit code
 * that `work` gives, or else that of a launched command. A runtime that has dialled in or been
 * launched is suspended until `work` resumes it or returns. */
int with_target(int (*work)(ds_client *client));

/* The same for work that needs the program to be running. */
int with_running_target(int (*work)(ds_client *client));

/* children.c: has with_target() trace later runtimes as `*session` says by then. */
void follow_children(const ds_session_options *session);

/* rolling.c: --max-size and --max-files, and `trace collect` when either is given. */
extern const flag rolling_flags[];
bool rolling_wanted(void);
int collect_rolling(ds_client *client, const ds_session_options *session);

/* files.c */

bool file_exists(const char *path);

/* `size`, less the length of `ending` if that much of `path` ends in it, in any letter case. */
int without_ending(const char *path, int size, const char *ending);

/* The length of `path` without a final ".nettrace", ".gz" or both. */
int trace_stem(const char *path);

/* PREFIX_DATE_TIME and `extension`, in the current directory, and not a file that is there. */
const char *default_file_name(const char *prefix, const char *extension);

/* The target's application, in letters that suit a file name. */
const char *target_file_prefix(ds_client *client);

/* False, after saying why, if binary data for `path` would land on a terminal. */
bool may_write_binary(const char *path);

/* Whether that has been asked about standard output. */
extern bool binary_on_stdout;

/* session_flags.c: --providers, --profile, --clrevents, --buffersize, --rundown and the like. */
extern const flag session_flags[];

/* Fills in what those flags and --duration say. Returns EXIT_DONE, or the exit code after saying
 * what is wrong. Without a choice of events, `options->provider_set` stays NULL. */
int read_session_flags(ds_session_options *options);

/* A ds_progress_cb that shows how a recording stands. */
void show_session_progress(void *user, const ds_session_stats *stats);

/* Prints what a session has saved. */
void show_trace_result(const char *path, const ds_session_stats *stats);

/* Reports a session's failure and its lost events, and returns the exit code. */
int session_exit_code(ds_status status, const ds_session_stats *stats, const ds_error *error);

#endif
