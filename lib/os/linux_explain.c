/* Why a process has no diagnostic port. */
#include "lib/os/linux.h"

#include "lib/os/file.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
  /* From this length on, the runtime makes no socket file. */
  OVERLONG_TMPDIR = 94
};

/* A single-file program has no libcoreclr, but maps its code through a file of this other name. */
static bool has_runtime(const char *maps) {
  return strstr(maps, "/libcoreclr.so") || strstr(maps, "/System.Private.CoreLib.dll") ||
         strstr(maps, "/memfd:doublemapper");
}

static ds_status explain_runtime(uint32_t pid, const ds__buffer *environment, ds_error *error) {
  if (ds__os_check_switches(pid, environment, error) != DS_OK)
    return DS_ERROR_DIAGNOSTICS_OFF;
  char ours[PATH_MAX];
  const char *directory = ds__os_variable(environment, "TMPDIR");
  if (!directory || directory[0] == '\0')
    directory = "/tmp";
  bool overlong = strlen(directory) >= OVERLONG_TMPDIR;
  if (overlong || (directory[0] == '/' && ds__proc_our_path(pid, directory, ours) != 0))
    return ds__fail(error, DS_ERROR_UNREACHABLE,
                    "process %" PRIu32 " has no diagnostic port because its TMPDIR, %.300s, %s; "
                    "restart it with another",
                    pid, directory, overlong ? "is too long for a socket" : "does not exist");
  return ds__fail(error, DS_ERROR_DIAGNOSTICS_OFF,
                  "process %" PRIu32
                  " runs .NET but has no diagnostic port in %.300s; unless it is "
                  "just starting or ending, diagnostics are switched off in its runtimeconfig.json "
                  "or it cannot write there",
                  pid, directory);
}

static ds_status explain(uint32_t pid, ds__buffer *contents, ds_error *error) {
  ds__proc_identity identity;
  int result = ds__proc_read_identity(pid, contents, &identity);
  if (result == 0 && identity.leader != pid)
    return ds__fail(error, DS_ERROR_NO_PROCESS,
                    "no such process: %" PRIu32 " is a thread of process %" PRIu32
                    "; give that pid",
                    pid, identity.leader);
  if (result == 0)
    result = ds__proc_read(pid, "maps", contents);
  if (result == UV_EACCES || result == UV_EPERM)
    return ds__os_fail_closed(pid, "root with CAP_SYS_PTRACE", error);
  if (result == 0 && !has_runtime(ds__buffer_text(contents)))
    return ds__fail(error, DS_ERROR_NOT_DOTNET,
                    "process %" PRIu32 " is not a .NET process, or has not loaded its runtime yet; "
                    "list the .NET processes to find the right pid",
                    pid);
  if (result == 0)
    result = ds__proc_read(pid, "environ", contents);
  if (result == UV_ENOENT || result == UV_ESRCH)
    return ds__fail(error, DS_ERROR_NO_PROCESS, "process %" PRIu32 " has just ended", pid);
  return result == 0 ? explain_runtime(pid, contents, error)
                     : ds__os_fail(error, result, "read", ds__proc_path_of(pid, "").text);
}

ds_status ds__proc_explain(uint32_t pid, ds_error *error) {
  ds__buffer contents = {0};
  ds_status status = explain(pid, &contents, error);
  ds__buffer_free(&contents);
  return status;
}
