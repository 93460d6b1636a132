/* Facts about processes and their users on Windows. */
#include "lib/os/windows.h"

#include "protocol/base/unicode.h"

#include <psapi.h>
#include <sddl.h>
#include <shellapi.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>
#include <winternl.h>

enum {
  /* ProcessCommandLineInformation, from Windows 8.1 on. The SDK has no name for it. */
  COMMAND_LINE_CLASS = 60,
  LONGEST_TEXT = 32 * 1024,
  NAME_SIZE = 257
};

typedef struct command_line {
  UNICODE_STRING header;
  wchar_t text[LONGEST_TEXT + 1];
} command_line;

typedef union token_user {
  TOKEN_USER info;
  char room[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
} token_user;

int ds__windows_open_process(uint32_t pid, HANDLE *process) {
  *process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, false, pid);
  if (!*process)
    return GetLastError() == ERROR_INVALID_PARAMETER ? UV_ESRCH : ds__windows_error();
  /* Windows ignores the two low bits of a pid, and keeps an ended process while handles to it last.
   */
  DWORD exit_code;
  if (GetProcessId(*process) == pid && GetExitCodeProcess(*process, &exit_code) &&
      exit_code == STILL_ACTIVE)
    return 0;
  CloseHandle(*process);
  return UV_ESRCH;
}

int ds__windows_open_token(uint32_t pid, DWORD rights, HANDLE *token) {
  HANDLE process;
  int result = ds__windows_open_process(pid, &process);
  if (result != 0)
    return result;
  result = OpenProcessToken(process, rights, token) ? 0 : UV_EPERM;
  CloseHandle(process);
  return result;
}

int ds__os_start_time(uint32_t pid, uint64_t *start_time) {
  HANDLE process;
  *start_time = 0;
  int result = ds__windows_open_process(pid, &process);
  if (result != 0)
    return result;
  FILETIME times[4];
  if (GetProcessTimes(process, &times[0], &times[1], &times[2], &times[3]))
    *start_time = (uint64_t)times[0].dwHighDateTime << 32 | times[0].dwLowDateTime;
  else
    result = ds__windows_error();
  CloseHandle(process);
  return result;
}

uint32_t ds__os_inner_pid(uint32_t pid) {
  return pid;
}

static void put_argument(ds__buffer *arguments, const wchar_t *argument) {
  ds__put_utf8(arguments, (const uint8_t *)argument, wcslen(argument) + 1);
}

/* This needs the fewest rights. */
static bool ask_command_line(HANDLE process, command_line *line) {
  return NtQueryInformationProcess(process, (PROCESSINFOCLASS)COMMAND_LINE_CLASS, line,
                                   sizeof *line - sizeof(wchar_t), NULL) >= 0;
}

static bool peek_command_line(uint32_t pid, command_line *line) {
  HANDLE process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_VM_READ, false, pid);
  if (!process)
    return false;
  PROCESS_BASIC_INFORMATION basics;
  PEB block;
  RTL_USER_PROCESS_PARAMETERS given;
  bool read = NtQueryInformationProcess(process, ProcessBasicInformation, &basics, sizeof basics,
                                        NULL) >= 0 &&
              ReadProcessMemory(process, basics.PebBaseAddress, &block, sizeof block, NULL) &&
              ReadProcessMemory(process, block.ProcessParameters, &given, sizeof given, NULL) &&
              ReadProcessMemory(process, given.CommandLine.Buffer, line->text,
                                given.CommandLine.Length, NULL);
  line->header.Buffer = line->text;
  CloseHandle(process);
  return read;
}

/* If the command line is closed to us, the program's name will do. */
static int read_arguments(HANDLE process, command_line *line, ds__buffer *arguments) {
  bool known = ask_command_line(process, line) || peek_command_line(GetProcessId(process), line);
  if (!known || !line->header.Buffer || line->header.Buffer[0] == L'\0') {
    if (!QueryFullProcessImageNameW(process, 0, line->text, &(DWORD){LONGEST_TEXT}))
      return ds__windows_error();
    put_argument(arguments, line->text);
    return 0;
  }
  int count;
  wchar_t **words = CommandLineToArgvW(line->header.Buffer, &count);
  if (!words)
    return UV_ENOMEM;
  for (int i = 0; i < count; i++)
    put_argument(arguments, words[i]);
  LocalFree(words);
  return 0;
}

int ds__os_arguments(uint32_t pid, ds__buffer *arguments) {
  HANDLE process;
  int result = ds__windows_open_process(pid, &process);
  if (result != 0)
    return result;
  command_line *line = calloc(1, sizeof *line);
  result = line ? read_arguments(process, line, arguments) : UV_ENOMEM;
  free(line);
  CloseHandle(process);
  return arguments->failed ? UV_ENOMEM : result;
}

int ds__os_read_memory(uint32_t pid, ds__os_memory *memory) {
  HANDLE process;
  int result = ds__windows_open_process(pid, &process);
  if (result != 0)
    return result;
  PROCESS_MEMORY_COUNTERS counters;
  MEMORYSTATUSEX machine = {.dwLength = sizeof machine};
  if (GetProcessMemoryInfo(process, &counters, sizeof counters) && GlobalMemoryStatusEx(&machine))
    *memory = (ds__os_memory){counters.PagefileUsage, machine.ullAvailPhys};
  else
    result = ds__windows_error();
  CloseHandle(process);
  return result;
}

static int read_user(uint32_t pid, token_user *user) {
  HANDLE token;
  int result = ds__windows_open_token(pid, TOKEN_QUERY, &token);
  if (result != 0)
    return result;
  if (!GetTokenInformation(token, TokenUser, user, sizeof *user, &(DWORD){0}))
    result = ds__windows_error();
  CloseHandle(token);
  return result;
}

void ds__os_describe_owner(uint32_t pid, char *text, size_t capacity) {
  token_user user;
  wchar_t name[NAME_SIZE];
  wchar_t domain[NAME_SIZE];
  bool named = read_user(pid, &user) == 0 &&
               LookupAccountSidW(NULL, user.info.User.Sid, name, &(DWORD){NAME_SIZE}, domain,
                                 &(DWORD){NAME_SIZE}, &(SID_NAME_USE){SidTypeUser});
  char *narrow = named ? ds__windows_narrow(name) : NULL;
  snprintf(text, capacity, "%s", narrow ? narrow : "another user");
  free(narrow);
}

int ds__windows_owner_only(const char *others, SECURITY_ATTRIBUTES *security) {
  *security = (SECURITY_ATTRIBUTES){.nLength = sizeof *security};
  token_user user;
  char *sid;
  int result = read_user(GetCurrentProcessId(), &user);
  if (result != 0)
    return result;
  if (!ConvertSidToStringSidA(user.info.User.Sid, &sid))
    return ds__windows_error();
  char rules[512];
  snprintf(rules, sizeof rules, "D:P(A;;FA;;;%s)%s", sid, others);
  LocalFree(sid);
  return ConvertStringSecurityDescriptorToSecurityDescriptorA(rules, SDDL_REVISION_1,
                                                              &security->lpSecurityDescriptor, NULL)
             ? 0
             : ds__windows_error();
}

/* A runtime on Windows that cannot start createdump says so, and carries on. */
ds_status ds__os_check_dumpable(uint32_t pid, ds_error *error) {
  (void)pid;
  (void)error;
  return DS_OK;
}
