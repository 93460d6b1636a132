/* Arguments, the console and Ctrl+C on Windows. */
#include "cli/system.h"

#include "cli/print.h"

#include <fcntl.h>
#include <io.h>
#include <stdlib.h>
#include <uv.h>
#include <windows.h>

#include <shellapi.h>

enum {
  ABORT_GRACE_MS = 1000
};

/* The handler runs on a thread of its own, and must be done with the loop before that is freed. */
static SRWLOCK lock = SRWLOCK_INIT;
static ds_loop *interruptible;
static volatile LONG interruptions;

static UINT console_code_page;

/* The code page belongs to the console, and would outlast us. */
static void restore_console(void) {
  SetConsoleOutputCP(console_code_page);
}

static char *to_utf8(const wchar_t *wide) {
  int size = WideCharToMultiByte(CP_UTF8, 0, wide, -1, NULL, 0, NULL, NULL);
  char *text = format("%*s", size, "");
  WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, size, NULL, NULL);
  return text;
}

/* The arguments of main() have been through the ANSI code page, and have lost what it lacks. */
void prepare_process(int *argc, char ***argv) {
  wchar_t **wide = CommandLineToArgvW(GetCommandLineW(), argc);
  *argv = wide ? calloc((size_t)*argc + 1, sizeof **argv) : NULL;
  if (!*argv)
    exit(EXIT_FAILED);
  for (int i = 0; i < *argc; i++)
    (*argv)[i] = to_utf8(wide[i]);
  LocalFree(wide);

  _setmode(_fileno(stdin), _O_BINARY);
  _setmode(_fileno(stdout), _O_BINARY);
  console_code_page = GetConsoleOutputCP();
  if (console_code_page != 0 && SetConsoleOutputCP(CP_UTF8))
    atexit(restore_console);
}

/* Not _isatty(), to which NUL is a terminal too. */
bool is_terminal(FILE *stream) {
  return GetConsoleMode(uv_get_osfhandle(_fileno(stream)), &(DWORD){0});
}

static BOOL WINAPI on_console_event(DWORD event) {
  AcquireSRWLockExclusive(&lock);
  bool again = InterlockedIncrement(&interruptions) > 1;
  if (interruptible)
    ds_loop_interrupt(interruptible, again ? DS_ABORT : DS_STOP);
  ReleaseSRWLockExclusive(&lock);
  /* In case we are stuck in a write to a pipe that nobody reads. */
  if (again) {
    Sleep(ABORT_GRACE_MS);
    restore_console();
    _exit(EXIT_FAILED);
  }
  /* When the console closes, Windows ends the process as soon as this returns. */
  if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT)
    Sleep(INFINITE);
  return true;
}

void handle_interrupts(ds_loop *loop) {
  AcquireSRWLockExclusive(&lock);
  interruptible = loop;
  if (loop && interrupted())
    ds_loop_interrupt(loop, DS_STOP);
  ReleaseSRWLockExclusive(&lock);
  static bool installed;
  if (!installed)
    installed = SetConsoleCtrlHandler(on_console_event, true);
}

bool interrupted(void) {
  return interruptions > 0;
}

/* The console sends its events to the child as well, and there are no other signals. */
/* A child that is kept from Ctrl+C would lose its console. */
bool take_over_terminal_signals(void) {
  return false;
}

void forward_signals(uint32_t child) {
  (void)child;
}

void forward_interrupts(void) {
}

/* Windows has no such signal. */
void catch_user_signal(void) {
}

bool take_user_signal(void) {
  return false;
}
