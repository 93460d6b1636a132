/* Taking over the terminal for a live display, and giving it back as it was. */
#ifndef DSCTL_SCREEN_H
#define DSCTL_SCREEN_H

#include <stdbool.h>

enum {
  KEY_NONE = 0,
  KEY_INTERRUPT = 3,
  KEY_UP = 256,
  KEY_DOWN,
  KEY_PAGE_UP,
  KEY_PAGE_DOWN
};

/* False if standard output cannot show one. With `keys`, standard input is taken too if it can be.
 */
bool open_screen(bool keys);
void close_screen(void);

void screen_size(int *width, int *height);

/* The next key that has been pressed, without waiting. */
int next_key(void);

/* Whether characters beyond ASCII can be shown. */
bool screen_has_unicode(void);

/* Starts a line, counting from 1, and clears it. */
void begin_line(int line);

/* Prints `text` at a column, counting from 1, escaped and cut to `width` characters. */
void print_at(int column, int width, const char *text);

#endif
