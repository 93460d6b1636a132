/* Files on Windows: our own, and those of another process. The latter are opened while the thread
 * has that process's token, which brings its rights and its drive letters. */
#include "lib/os/windows.h"

#include "lib/os/file.h"

#include <stdlib.h>
#include <string.h>
#include <userenv.h>

enum {
  /* Consoles and network shares refuse much larger writes. */
  LARGEST_WRITE = 1024 * 1024,
  PATH_SIZE = 1024,
  SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE
};

static uv_file adopt(HANDLE handle) {
  uv_file file = uv_open_osfhandle(handle);
  if (file < 0)
    CloseHandle(handle);
  return file < 0 ? UV_EMFILE : file;
}

/* libuv would give it the directory's permissions, which may let other users read it. */
uv_file ds__os_create_file(const char *path) {
  SECURITY_ATTRIBUTES security = {0};
  wchar_t *wide = ds__windows_widen("", path);
  int result = wide ? ds__windows_owner_only("", &security) : UV_ENOMEM;
  if (result == 0) {
    HANDLE file = CreateFileW(wide, GENERIC_WRITE | FILE_READ_ATTRIBUTES, SHARE_ALL, &security,
                              CREATE_NEW, FILE_ATTRIBUTE_NORMAL, NULL);
    result = file != INVALID_HANDLE_VALUE ? adopt(file) : ds__windows_error();
  }
  LocalFree(security.lpSecurityDescriptor);
  free(wide);
  return result;
}

int64_t ds__os_read_file(uv_file file, void *data, size_t capacity) {
  return ds__file_read(file, data, capacity, -1);
}

int ds__os_write_file(uv_file file, const void *data, size_t size) {
  for (const char *rest = data; size > 0;) {
    DWORD written;
    if (!WriteFile(uv_get_osfhandle(file), rest, size < LARGEST_WRITE ? (DWORD)size : LARGEST_WRITE,
                   &written, NULL)) {
      DWORD code = GetLastError();
      return code == ERROR_BROKEN_PIPE || code == ERROR_NO_DATA ? UV_EPIPE : ds__windows_error();
    }
    rest += written;
    size -= written;
  }
  return 0;
}

int ds__os_absolute_path(const char *path, char **absolute) {
  *absolute = NULL;
  wchar_t *given = ds__windows_widen("", path);
  if (!given)
    return UV_ENOMEM;
  wchar_t *full = _wfullpath(NULL, given, 0);
  if (full)
    *absolute = ds__windows_narrow(full);
  int result = *absolute ? 0 : full ? UV_ENOMEM : UV_EINVAL;
  free(full);
  free(given);
  return result;
}

const char *ds__os_base_name(const char *path) {
  const char *name = path[0] != '\0' && path[1] == ':' ? path + 2 : path;
  for (const char *at = name; *at; at++)
    if (*at == '/' || *at == '\\')
      name = at + 1;
  return name;
}

/* Gives the thread the rights of a process. `*previous` is for end_impersonation(). */
static int impersonate(uint32_t pid, HANDLE *previous) {
  HANDLE token;
  int result = ds__windows_open_token(pid, TOKEN_QUERY | TOKEN_DUPLICATE, &token);
  if (result != 0)
    return result;
  if (!OpenThreadToken(GetCurrentThread(), TOKEN_IMPERSONATE, true, previous)) {
    *previous = NULL;
    result = GetLastError() == ERROR_NO_TOKEN ? 0 : UV_EPERM;
  }
  if (result == 0 && !ImpersonateLoggedOnUser(token))
    result = UV_EPERM;
  if (result != 0 && *previous)
    CloseHandle(*previous);
  CloseHandle(token);
  return result;
}

static void end_impersonation(HANDLE previous) {
  (void)SetThreadToken(NULL, previous);
  if (previous)
    CloseHandle(previous);
}

/* UV_EACCES if the process may not; UV_EPERM if we may not ask in its name. */
static int open_as(uint32_t pid, const char *path, DWORD rights, DWORD flags, HANDLE *file) {
  HANDLE previous;
  wchar_t *wide = ds__windows_widen("", path);
  int result = wide ? impersonate(pid, &previous) : UV_ENOMEM;
  if (result == 0) {
    *file = CreateFileW(wide, rights, SHARE_ALL, NULL, OPEN_EXISTING,
                        flags | SECURITY_SQOS_PRESENT | SECURITY_ANONYMOUS, NULL);
    if (*file == INVALID_HANDLE_VALUE)
      result = GetLastError() == ERROR_ACCESS_DENIED             ? UV_EACCES
               : GetLastError() == ERROR_BAD_IMPERSONATION_LEVEL ? UV_EPERM
                                                                 : ds__windows_error();
    end_impersonation(previous);
  }
  free(wide);
  return result;
}

bool ds__os_shares_directory(uint32_t pid, const char *directory) {
  HANDLE handle;
  int result = open_as(pid, directory, FILE_ADD_FILE, FILE_FLAG_BACKUP_SEMANTICS, &handle);
  if (result == 0)
    CloseHandle(handle);
  /* If its token is closed to us, nothing could be fetched for it, so this is the only chance. */
  return result == 0 || result == UV_EPERM;
}

int ds__os_temp_directory(uint32_t pid, char **directory) {
  HANDLE token;
  wchar_t path[PATH_SIZE];
  *directory = NULL;
  int result =
      ds__windows_open_token(pid, TOKEN_QUERY | TOKEN_DUPLICATE | TOKEN_IMPERSONATE, &token);
  if (result != 0)
    return result;
  if (!ExpandEnvironmentStringsForUserW(token, L"%TEMP%", path, PATH_SIZE))
    result = ds__windows_error();
  else if (!(*directory = ds__windows_narrow(path)))
    result = UV_ENOMEM;
  CloseHandle(token);
  return result;
}

int ds__os_open_as(uint32_t pid, const char *path, uv_file *file) {
  HANDLE handle;
  int result = open_as(pid, path, GENERIC_READ, FILE_FLAG_BACKUP_SEMANTICS, &handle);
  if (result != 0)
    return result;
  BY_HANDLE_FILE_INFORMATION info;
  if (GetFileType(handle) != FILE_TYPE_DISK || !GetFileInformationByHandle(handle, &info))
    result = UV_EINVAL;
  else if (info.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY)
    result = UV_EISDIR;
  if (result != 0) {
    CloseHandle(handle);
    return result;
  }
  *file = adopt(handle);
  return *file < 0 ? *file : 0;
}

int ds__os_remove_as(uint32_t pid, const char *path) {
  HANDLE handle;
  int result =
      open_as(pid, path, DELETE, FILE_FLAG_DELETE_ON_CLOSE | FILE_FLAG_OPEN_REPARSE_POINT, &handle);
  if (result == 0)
    CloseHandle(handle);
  return result;
}
