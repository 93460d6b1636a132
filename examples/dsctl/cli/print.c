#include "cli/print.h"

#include "cli/system.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum {
  HELP_WIDTH = 100,
  PROGRESS_WIDTH = 79
};

ds_output *out;

static const char *program_name;
static bool progress_shown;

static void *must_have(void *memory) {
  if (!memory) {
    fprintf(stderr, "%s: out of memory\n", program_name);
    exit(EXIT_FAILED);
  }
  return memory;
}

void begin_printing(const char *program) {
  program_name = program;
  ds_output_open("-", NULL, &out, NULL);
  must_have(out);
}

static void clear_progress(void) {
  if (progress_shown)
    fprintf(stderr, "\r%*s\r", PROGRESS_WIDTH, "");
  progress_shown = false;
}

int end_printing(int exit_code) {
  ds_error error;
  clear_progress();
  if (ds_output_commit(out, &error) != DS_OK && exit_code != EXIT_FAILED)
    exit_code = failed(&error);
  ds_output_free(out);
  return exit_code;
}

/* Text that is valid until the next call. */
#ifdef __GNUC__
__attribute__((format(printf, 1, 0)))
#endif
static const char *
expand(const char *pattern, va_list values) {
  static char *text;
  static size_t capacity;
  va_list again;
  va_copy(again, values);
  size_t size = (size_t)vsnprintf(text, capacity, pattern, values) + 1;
  if (size > capacity) {
    text = must_have(realloc(text, capacity = size));
    vsnprintf(text, capacity, pattern, again);
  }
  va_end(again);
  return text;
}

#define EXPAND(text, pattern)                                                                      \
  va_list values;                                                                                  \
  va_start(values, pattern);                                                                       \
  const char *(text) = expand(pattern, values);                                                    \
  va_end(values)

void print(const char *pattern, ...) {
  EXPAND(text, pattern);
  clear_progress();
  ds_output_write(out, text, strlen(text));
}

char *format(const char *pattern, ...) {
  static struct kept {
    struct kept *next;
    char text[];
  } * all;
  EXPAND(text, pattern);
  size_t size = strlen(text) + 1;
  struct kept *copy = must_have(malloc(sizeof *copy + size));
  copy->next = all;
  all = copy;
  return memcpy(copy->text, text, size);
}

const char *safe(const char *text) {
  static char *ring[8];
  static size_t next;
  char **slot = &ring[next++ % 8];
  size_t size = ds_text_escape(text, NULL, 0) + 1;
  *slot = must_have(realloc(*slot, size));
  ds_text_escape(text, *slot, size);
  return *slot;
}

const char *show_bytes(uint64_t bytes) {
  char text[32];
  double size = (double)bytes;
  const char *unit = " kMGTPE";
  for (; size >= 999.95; unit++)
    size /= 1000;
  if (*unit == ' ')
    snprintf(text, sizeof text, "%" PRIu64 " B", bytes);
  else
    snprintf(text, sizeof text, "%.1f %cB", size, *unit);
  return safe(text);
}

void print_entry(const char *term, int column, const char *description) {
  int used = (int)strlen(term) + 2;
  print("  %s", term);
  if (used >= column) {
    print("\n");
    used = 0;
  }
  while (*description) {
    int size = (int)strlen(description);
    if (size > HELP_WIDTH - column)
      for (size = HELP_WIDTH - column; size > 1 && description[size] != ' ';)
        size--;
    print("%*s%.*s\n", column - used, "", size, description);
    description += size + (description[size] == ' ');
    used = 0;
  }
}

static void write_note(const char *text) {
  clear_progress();
  ds_output_flush(out, NULL);
  fprintf(stderr, "%s: %s\n", program_name, safe(text));
}

void note(const char *pattern, ...) {
  EXPAND(text, pattern);
  write_note(text);
}

int usage_error(const char *pattern, ...) {
  EXPAND(text, pattern);
  write_note(text);
  return EXIT_USAGE;
}

int failed(const ds_error *error) {
  write_note(error->message);
  return error->status == DS_ERROR_ARGUMENT ? EXIT_USAGE : EXIT_FAILED;
}

int partial(const ds_error *error) {
  write_note(error->message);
  return EXIT_PARTIAL;
}

void progress(const char *pattern, ...) {
  if (!is_terminal(stderr))
    return;
  EXPAND(text, pattern);
  fprintf(stderr, "\r%-*.*s", PROGRESS_WIDTH, PROGRESS_WIDTH, safe(text));
  progress_shown = true;
}
