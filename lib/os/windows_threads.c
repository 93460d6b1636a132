#include "lib/os/windows.h"

#include <stdlib.h>
#include <tlhelp32.h>

typedef HRESULT(WINAPI *describe_thread)(HANDLE thread, PWSTR *description);

static int name_thread(describe_thread describe, DWORD id, ds__thread_name_cb found, void *user) {
  HANDLE thread = OpenThread(THREAD_QUERY_LIMITED_INFORMATION, FALSE, id);
  wchar_t *description;
  int result = 0;
  if (thread && SUCCEEDED(describe(thread, &description))) {
    char *name = ds__windows_narrow(description);
    if (!name)
      result = UV_ENOMEM;
    else if (name[0] != '\0')
      found(user, id, name);
    free(name);
    LocalFree(description);
  }
  if (thread)
    CloseHandle(thread);
  return result;
}

int ds__os_name_threads(uint32_t pid, ds__thread_name_cb found, void *user) {
  /* Looked up, as older systems and older import libraries lack it. */
  describe_thread describe = (describe_thread)(void (*)(void))GetProcAddress(
      GetModuleHandleW(L"kernelbase.dll"), "GetThreadDescription");
  if (!describe)
    return UV_ENOTSUP;
  HANDLE all = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
  if (all == INVALID_HANDLE_VALUE)
    return ds__windows_error();
  int result = 0;
  THREADENTRY32 entry = {.dwSize = sizeof entry};
  for (BOOL more = Thread32First(all, &entry); more && result == 0;
       more = Thread32Next(all, &entry))
    if (entry.th32OwnerProcessID == pid)
      result = name_thread(describe, entry.th32ThreadID, found, user);
  CloseHandle(all);
  return result;
}
