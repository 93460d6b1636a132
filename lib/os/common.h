/* What several platforms say or do alike. */
#ifndef DS_OS_COMMON_H
#define DS_OS_COMMON_H

#include "lib/os/os.h"

#include <inttypes.h>

/* A value among variables that each have a terminator, or NULL. */
const char *ds__os_variable(const ds__buffer *environment, const char *name);

/* Where a Unix process with these variables can be asked to put a file. */
const char *ds__os_temp_in(const ds__buffer *environment);

/* Why a process has no port. The first succeeds unless a variable switches diagnostics off. */
ds_status ds__os_check_switches(uint32_t pid, const ds__buffer *environment, ds_error *error);
ds_status ds__os_fail_no_process(uint32_t pid, ds_error *error);

/* `superuser` names who may look inside other users' processes. */
ds_status ds__os_fail_closed(uint32_t pid, const char *superuser, ds_error *error);

/* For when it cannot be told whether the process has a runtime. */
ds_status ds__os_fail_not_dotnet(uint32_t pid, ds_error *error);

#endif
