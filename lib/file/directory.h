/* Directories that files are to be written in later. Errors: DS_ERROR_IO, DS_ERROR_PERMISSION. */
#ifndef DS_FILE_DIRECTORY_H
#define DS_FILE_DIRECTORY_H

#include "protocol/base/error.h"

/* Makes the directory and its parents, with mode 0700, where they are missing. */
ds_status ds__directory_make(const char *path, ds_error *error);

/* Fails now if a file cannot be made in it. */
ds_status ds__directory_check(const char *path, ds_error *error);

ds_status ds__directory_list(const char *path, void (*found)(void *user, const char *name),
                             void *user, ds_error *error);

#endif
