/* Flags, from one table that also makes the help. */
#ifndef CLI_FLAGS_H
#define CLI_FLAGS_H

#include <stdbool.h>
#include <stddef.h>

typedef struct flag flag;

/* Stores `text` in `self->target`. Returns NULL, or what is wrong with the text. */
typedef const char *(*flag_parser)(const flag *self, const char *text);

/* A table ends with an entry of zeros. */
struct flag {
  const char *names; /* Such as "-p, --process-id". */
  const char *value; /* Its name in the help. NULL for a switch, which may take true or false. */
  flag_parser parse;
  void *target;
  const char *help;
};

const char *parse_switch(const flag *self, const char *text); /* bool */
const char *parse_text(const flag *self, const char *text);   /* const char * */
const char *parse_list(const flag *self, const char *text);   /* char *, repeats joined by commas */
const char *parse_count(const flag *self, const char *text);  /* uint32_t, from 1 */
const char *parse_duration(const flag *self, const char *text); /* uint64_t, in milliseconds */
const char *parse_size(const flag *self, const char *text);     /* uint64_t, in bytes */
const char *parse_choice(const flag *self, const char *text);   /* int, an index in "a|b|c" */

/* The index of `text` in "a|b|c", whatever its case and the spaces around it, or -1. */
int find_choice(const char *choices, const char *text);

typedef struct arguments {
  char **operands;
  int operand_count;
  char **after_dashes; /* What follows "--", ending in NULL; or NULL. */
  bool help;
} arguments;

/* Reads argv[1] onwards, which it reorders, against a list of tables that ends in NULL. Returns
 * false after printing what is wrong. */
bool parse_flags(int argc, char **argv, const flag *const *tables, arguments *parsed);

void print_flags(const flag *const *tables);

#endif
