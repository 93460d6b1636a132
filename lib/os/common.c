#include "lib/os/common.h"

#include <string.h>

const char *ds__os_variable(const ds__buffer *environment, const char *name) {
  size_t size = strlen(name);
  const char *all = (const char *)environment->data;
  for (size_t at = 0; !environment->failed && at < environment->size; at += strlen(all + at) + 1)
    if (strncmp(all + at, name, size) == 0 && all[at + size] == '=')
      return all + at + size + 1;
  return NULL;
}

const char *ds__os_temp_in(const ds__buffer *environment) {
  const char *value = ds__os_variable(environment, "TMPDIR");
  return value && value[0] == '/' ? value : "/tmp";
}

ds_status ds__os_check_switches(uint32_t pid, const ds__buffer *environment, ds_error *error) {
  static const char *const switches[] = {"DOTNET_EnableDiagnostics", "DOTNET_EnableDiagnostics_IPC",
                                         "COMPlus_EnableDiagnostics",
                                         "COMPlus_EnableDiagnostics_IPC"};
  for (size_t i = 0; i < DS__COUNT(switches); i++) {
    const char *value = ds__os_variable(environment, switches[i]);
    if (value && strcmp(value, "0") == 0)
      return ds__fail(error, DS_ERROR_DIAGNOSTICS_OFF,
                      "diagnostics are switched off in process %" PRIu32
                      " by %s=0; restart it without that variable",
                      pid, switches[i]);
  }
  return DS_OK;
}

ds_status ds__os_fail_no_process(uint32_t pid, ds_error *error) {
  return ds__fail(error, DS_ERROR_NO_PROCESS,
                  "no such process: %" PRIu32 "; list the .NET processes to find its pid", pid);
}

ds_status ds__os_fail_closed(uint32_t pid, const char *superuser, ds_error *error) {
  char owner[256];
  ds__os_describe_owner(pid, owner, sizeof owner);
  return ds__fail(error, DS_ERROR_PERMISSION,
                  "permission denied: process %" PRIu32
                  " belongs to %s and is closed to us, and no diagnostic port of it can be seen; "
                  "if it is .NET, run as that user, or as %s",
                  pid, owner, superuser);
}

ds_status ds__os_fail_not_dotnet(uint32_t pid, ds_error *error) {
  return ds__fail(error, DS_ERROR_NOT_DOTNET,
                  "process %" PRIu32 " has no diagnostic port: it is not .NET, is still starting, "
                  "or has diagnostics switched off; list the .NET processes to find the right pid",
                  pid);
}

/* createdump takes the name as a template. */
void ds__os_put_dump_path(ds__buffer *buffer, const char *path) {
  for (; *path; path++)
    ds__put(buffer, *path == '%' ? "%%" : path, *path == '%' ? 2 : 1);
}
