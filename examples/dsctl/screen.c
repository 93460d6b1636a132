#include "screen.h"

#include "dsctl.h"

#include <unistd.h>
#include <uv.h>

/* The alternate screen, no cursor and no wrapping; and back. */
#define ENTER "\x1b[?1049h\x1b[?25l\x1b[?7l"
#define LEAVE "\x1b[m\x1b[?7h\x1b[?25h\x1b[?1049l"

static uv_loop_t loop;
static uv_tty_t display;
static uv_tty_t keyboard;
static bool has_keyboard;
static char typed[256];
static size_t typed_size;

static void on_room_wanted(uv_handle_t *handle, size_t wanted, uv_buf_t *room) {
  (void)handle;
  (void)wanted;
  *room = uv_buf_init(typed + typed_size, (unsigned)(sizeof typed - typed_size));
}

static void on_typed(uv_stream_t *stream, ssize_t size, const uv_buf_t *room) {
  (void)room;
  if (size > 0)
    typed_size += (size_t)size;
  else if (size < 0 && size != UV_ENOBUFS)
    uv_read_stop(stream);
}

/* A background job that touches the keyboard is stopped. */
static bool is_in_foreground(void) {
#ifdef _WIN32
  return true;
#else
  return tcgetpgrp(STDIN_FILENO) == getpgrp();
#endif
}

bool open_screen(bool keys) {
  const char *kind = getenv("TERM");
  if (!is_terminal(stdout) || (kind && strcmp(kind, "dumb") == 0) || uv_loop_init(&loop) != 0)
    return false;
  if (uv_tty_init(&loop, &display, STDOUT_FILENO, 0) != 0) {
    uv_loop_close(&loop);
    return false;
  }
  has_keyboard = keys && is_terminal(stdin) && is_in_foreground() &&
                 uv_tty_init(&loop, &keyboard, STDIN_FILENO, 1) == 0;
  if (has_keyboard && uv_tty_set_mode(&keyboard, UV_TTY_MODE_RAW) == 0)
    uv_read_start((uv_stream_t *)&keyboard, on_room_wanted, on_typed);
  print(ENTER);
  return true;
}

void close_screen(void) {
  print(LEAVE);
  ds_output_flush(out, NULL);
  if (has_keyboard) {
    uv_tty_set_mode(&keyboard, UV_TTY_MODE_NORMAL);
    uv_close((uv_handle_t *)&keyboard, NULL);
  }
  uv_close((uv_handle_t *)&display, NULL);
  uv_run(&loop, UV_RUN_DEFAULT);
  uv_loop_close(&loop);
}

void screen_size(int *width, int *height) {
  if (uv_tty_get_winsize(&display, width, height) != 0 || *width <= 0 || *height <= 0) {
    *width = 80;
    *height = 24;
  }
}

int next_key(void) {
  static const char *const sequences[] = {"\x1b[A", "\x1b[B", "\x1b[5~", "\x1b[6~"};
  if (typed_size == 0 && has_keyboard)
    uv_run(&loop, UV_RUN_NOWAIT);
  if (typed_size == 0)
    return KEY_NONE;
  int key = (unsigned char)typed[0];
  size_t taken = 1;
  for (int i = 0; i <= KEY_PAGE_DOWN - KEY_UP; i++) {
    size_t size = strlen(sequences[i]);
    if (size <= typed_size && memcmp(typed, sequences[i], size) == 0) {
      key = KEY_UP + i;
      taken = size;
    }
  }
  memmove(typed, typed + taken, typed_size -= taken);
  return key;
}

bool screen_has_unicode(void) {
  static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
  for (size_t i = 0; i < sizeof variables / sizeof variables[0]; i++) {
    const char *locale = getenv(variables[i]);
    if (locale && locale[0])
      return strstr(locale, "UTF") || strstr(locale, "utf");
  }
  return getenv("WT_SESSION") != NULL;
}

void begin_line(int line) {
  print("\x1b[%d;1H\x1b[K", line);
}

/* Each column is placed by number and clears what follows, so a wide character cannot shift it. */
void print_at(int column, int width, const char *text) {
  if (width <= 0)
    return;
  text = safe(text);
  size_t size = 0;
  size_t last_start = 0;
  for (int count = 0; text[size] && count < width; count++)
    for (last_start = size++; (text[size] & 0xC0) == 0x80;)
      size++;
  print("\x1b[%dG\x1b[K%.*s%s", column, (int)(text[size] ? last_start : size), text,
        text[size] ? "~" : "");
}
