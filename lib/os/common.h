/* What the files of several platforms have to say or do alike. */
#ifndef DS_OS_COMMON_H
#define DS_OS_COMMON_H

#include "lib/os/os.h"

#include <inttypes.h>

static inline ds_status ds__os_fail_no_process(uint32_t pid, ds_error *error) {
  return ds__fail(error, DS_ERROR_NO_PROCESS,
                  "no such process: %" PRIu32 "; list the .NET processes to find its pid", pid);
}

/* For when it cannot be told whether the process has a runtime. */
static inline ds_status ds__os_fail_not_dotnet(uint32_t pid, ds_error *error) {
  return ds__fail(error, DS_ERROR_NOT_DOTNET,
                  "process %" PRIu32 " has no diagnostic port: it is not .NET, is still starting, "
                  "or has diagnostics switched off; list the .NET processes to find the right pid",
                  pid);
}

#endif
