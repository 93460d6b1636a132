/* Finding default diagnostic ports on Windows, without connecting to any. Each living process's
 * pipe is asked for by name, since listing the pipes may be denied. */
#include "lib/os/windows.h"

#include "lib/os/common.h"
#include "lib/os/file.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <tlhelp32.h>
#include <wchar.h>

#define PORT_FORMAT DS__PIPE_ROOT "dotnet-diagnostic-%s%" PRIu32
#define ROUTER "dsrouter-"

/* UV_ENOENT unless the pipe exists. One that is busy or closed to us does. */
static int try_pipe(ds__os_process *process, bool router) {
  char address[64];
  snprintf(address, sizeof address, PORT_FORMAT, router ? ROUTER : "", process->pid);
  wchar_t *path = ds__windows_pipe_path(address);
  int result = !path ? UV_ENOMEM : WaitNamedPipeW(path, 1) ? 0 : ds__windows_error();
  free(path);
  if (result == UV_ENOENT || result == UV_ENOMEM)
    return result;
  process->is_router = router;
  process->address = ds__copy_text(address);
  return process->address ? 0 : UV_ENOMEM;
}

static int locate(uint32_t pid, ds__os_process *process) {
  *process = (ds__os_process){.pid = pid, .inner_pid = pid};
  /* Microsoft's router is a .NET program too, and the port that it routes is the one wanted. */
  int result = try_pipe(process, true);
  if (result == UV_ENOENT)
    result = try_pipe(process, false);
  if (result == 0 && ds__os_start_time(pid, &process->start_time) == UV_ESRCH) {
    free(process->address);
    return UV_ENOENT;
  }
  return result;
}

static bool has_module(HANDLE modules, const wchar_t *name) {
  MODULEENTRY32W entry = {.dwSize = sizeof entry};
  for (BOOL more = Module32FirstW(modules, &entry); more; more = Module32NextW(modules, &entry))
    if (_wcsicmp(entry.szModule, name) == 0)
      return true;
  return false;
}

static ds_status explain_modules(uint32_t pid, HANDLE modules, ds_error *error) {
  if (has_module(modules, L"coreclr.dll"))
    return ds__fail(error, DS_ERROR_DIAGNOSTICS_OFF,
                    "process %" PRIu32 " runs .NET but has no diagnostic port; unless it is just "
                    "starting or ending, diagnostics are switched off by "
                    "DOTNET_EnableDiagnostics=0 or in its runtimeconfig.json",
                    pid);
  if (has_module(modules, L"clr.dll") || has_module(modules, L"mscorwks.dll"))
    return ds__fail(error, DS_ERROR_NOT_DOTNET,
                    "process %" PRIu32 " runs the .NET Framework, which has no diagnostic port; "
                    "trace it through ETW",
                    pid);
  return ds__os_fail_not_dotnet(pid, error);
}

static ds_status explain(uint32_t pid, ds_error *error) {
  uint64_t start_time;
  if (ds__os_start_time(pid, &start_time) == UV_ESRCH)
    return ds__os_fail_no_process(pid, error);
  HANDLE modules = CreateToolhelp32Snapshot(TH32CS_SNAPMODULE | TH32CS_SNAPMODULE32, pid);
  /* It has no pipe, which anyone could see, so more rights would not help. */
  if (modules == INVALID_HANDLE_VALUE)
    return ds__os_fail_not_dotnet(pid, error);
  ds_status status = explain_modules(pid, modules, error);
  CloseHandle(modules);
  return status;
}

ds_status ds__os_find_port(uint32_t pid, ds__os_process *process, ds_error *error) {
  int result = locate(pid, process);
  return result == 0 ? DS_OK : result == UV_ENOMEM ? ds__no_memory(error) : explain(pid, error);
}

ds_status ds__os_list_ports(bool (*wanted)(void *user, uint32_t pid),
                            ds_status (*found)(void *user, ds__os_process *process), void *user,
                            ds_error *error) {
  HANDLE all = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
  if (all == INVALID_HANDLE_VALUE)
    return ds__os_fail(error, ds__windows_error(), "list", "the processes");
  ds_status status = DS_OK;
  PROCESSENTRY32W entry = {.dwSize = sizeof entry};
  for (BOOL more = Process32FirstW(all, &entry); more && status == DS_OK;
       more = Process32NextW(all, &entry)) {
    ds__os_process process;
    uint32_t pid = entry.th32ProcessID;
    int result = !wanted || wanted(user, pid) ? locate(pid, &process) : UV_ENOENT;
    if (result != UV_ENOENT)
      status = result == 0 ? found(user, &process) : ds__no_memory(error);
  }
  CloseHandle(all);
  return status;
}

/* A runtime puts \\.\pipe\ before whatever it is given. */
int ds__os_port_address(const char *name, char **address) {
  *address = ds__copy_text(name);
  return *address ? 0 : UV_ENOMEM;
}

int ds__os_router_address(char **address) {
  *address = ds__format(PORT_FORMAT, ROUTER, (uint32_t)GetCurrentProcessId());
  return *address ? 0 : UV_ENOMEM;
}
