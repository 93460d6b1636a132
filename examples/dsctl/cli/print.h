/* Results on standard output, and everything else on standard error. */
#ifndef CLI_PRINT_H
#define CLI_PRINT_H

#include <dsclient/dsclient.h>

#include <inttypes.h>
#include <stdio.h>

#if defined(__MINGW32__) && !defined(__clang__)
#define PRINTF(at) __attribute__((format(gnu_printf, at, (at) + 1)))
#else
#define PRINTF(at) __attribute__((format(printf, at, (at) + 1)))
#endif

enum {
  EXIT_DONE = 0,
  EXIT_FAILED = 1,
  EXIT_USAGE = 2,
  EXIT_PARTIAL = 3
};

/* Standard output, buffered. ds_output_flush() it to show something at once. */
extern ds_output *out;

/* The first and the last thing that main() does. The last returns the exit code. */
void begin_printing(const char *program);
int end_printing(int exit_code);

/* Prints as it is: text from a user or a target goes through safe(). */
void print(const char *pattern, ...) PRINTF(1);

/* `text` with nothing that a terminal would act on. Valid for the next seven calls. */
const char *safe(const char *text);

/* A term and its description, wrapped, for help. */
void print_entry(const char *term, int column, const char *description);

/* A size such as "1.5 MB". Valid as the result of safe() is. */
const char *show_bytes(uint64_t bytes);

/* Formats into memory that lasts until the program ends. */
char *format(const char *pattern, ...) PRINTF(1);

/* These write one escaped line to standard error, and return the exit code that suits. */
void note(const char *pattern, ...) PRINTF(1);
int usage_error(const char *pattern, ...) PRINTF(1);
int failed(const ds_error *error);
int partial(const ds_error *error);

/* Rewrites a line in place, if standard error is a terminal. Any other printing clears it. */
void progress(const char *pattern, ...) PRINTF(1);

#endif
