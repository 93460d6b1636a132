/* What the commands that make a profile share. */
#ifndef DSCTL_PROFILE_H
#define DSCTL_PROFILE_H

#include "report.h"

/* --view, and --format. */
extern const flag view_flags[];
extern const flag format_flags[];
extern int profile_view;

/* Whether --format names anything but nettrace. */
bool wants_conversion(void);

/* Returns the exit code. If that has a result, the caller frees `*profile`. */
int read_profile(const char *path, ds_profile **profile);

/* `path` with the extension of --format in place of its own. */
const char *converted_path(const char *path);

/* Whether `path` is standard output or has the extension of --format. */
bool is_converted_path(const char *path);

/* Opens the output for --format. Returns the exit code; the caller frees `*output`. */
int open_converted(const char *path, ds_output **output);

/* Writes and commits that output, and says so. Returns `exit_code` unless that fails. */
int write_converted(ds_profile *profile, const char *path, ds_output *output, int exit_code);

#endif
