/* What the commands that make a profile share. */
#ifndef DSCTL_PROFILE_H
#define DSCTL_PROFILE_H

#include "report.h"

#include <dsclient/profile.h>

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

/* Writes the trace at `path` as --format says, and returns the exit code. */
int convert_trace(const char *path, const char *output);

#endif
