/* Between the Windows files. */
#ifndef DS_OS_WINDOWS_H
#define DS_OS_WINDOWS_H

#include "lib/os/os.h"

#include <windows.h>

#define DS__PIPE_ROOT "\\\\.\\pipe\\"

/* GetLastError() as a libuv code. */
int ds__windows_error(void);

/* The system's form of `prefix` followed by `text`, and back; for free(). NULL without memory. */
wchar_t *ds__windows_widen(const char *prefix, const char *text);
char *ds__windows_narrow(const wchar_t *text);

/* The path of the pipe at `address`, which may leave out \\.\pipe\ as runtimes do; as above. */
wchar_t *ds__windows_pipe_path(const char *address);

/* Takes over a connected pipe, closing it on failure. `serving` says which end it is. */
int ds__conn_adopt_pipe(uv_loop_t *loop, HANDLE pipe, bool serving, ds__conn **conn);

/* Takes the connection that waits on a listening TCP handle. */
int ds__conn_accept_tcp(uv_stream_t *server, ds__conn **conn);

/* Opens a process for questions. UV_ESRCH if it has ended. */
int ds__windows_open_process(uint32_t pid, HANDLE *process);

/* Opens the token of a process with these rights. UV_EPERM if that is closed to us. */
int ds__windows_open_token(uint32_t pid, DWORD rights, HANDLE *token);

/* Access for our own user, and for others what the SDDL entries in `others` allow. Free
 * `security->lpSecurityDescriptor` with LocalFree(). */
int ds__windows_owner_only(const char *others, SECURITY_ATTRIBUTES *security);

#endif
