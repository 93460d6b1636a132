#include "cli/flags.h"

#include "cli/print.h"

#include <assert.h>

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

enum {
  MAX_NAMES = 96,
  NAME_SIZE = 48,
  HELP_COLUMN = 32,
  FIRST_LONG = 256
};

#define BOOLEANS "false|true"

static bool same_letters(const char *text, const char *word, size_t size) {
  for (size_t i = 0; i < size; i++)
    if (tolower((unsigned char)text[i]) != tolower((unsigned char)word[i]))
      return false;
  return true;
}

static const char *trim(const char *text, size_t *size) {
  while (isspace((unsigned char)*text))
    text++;
  for (*size = strlen(text); *size > 0 && isspace((unsigned char)text[*size - 1]);)
    --*size;
  return text;
}

int find_choice(const char *choices, const char *text) {
  size_t size;
  text = trim(text, &size);
  for (int index = 0; *choices; index++) {
    size_t length = strcspn(choices, "|");
    if (length == size && same_letters(text, choices, size))
      return index;
    choices += length + (choices[length] == '|');
  }
  return -1;
}

const char *parse_switch(const flag *self, const char *text) {
  int choice = find_choice(BOOLEANS, text);
  *(bool *)self->target = choice == 1;
  return choice < 0 ? "write true or false" : NULL;
}

const char *parse_text(const flag *self, const char *text) {
  *(const char **)self->target = text;
  return text[0] == '\0' ? "it is empty" : NULL;
}

const char *parse_list(const flag *self, const char *text) {
  char **list = self->target;
  *list = *list ? format("%s,%s", *list, text) : format("%s", text);
  return NULL;
}

const char *parse_count(const flag *self, const char *text) {
  size_t size;
  char *end;
  text = trim(text, &size);
  errno = 0;
  long long number = strtoll(text, &end, 10);
  if (errno != 0 || end != text + size || number < 1 || number > UINT32_MAX)
    return "write a whole number from 1 to 4294967295";
  *(uint32_t *)self->target = (uint32_t)number;
  return NULL;
}

const char *parse_duration(const flag *self, const char *text) {
  static ds_error error;
  return ds_duration_parse(text, self->target, &error) == DS_OK ? NULL : error.message;
}

const char *parse_size(const flag *self, const char *text) {
  static ds_error error;
  return ds_size_parse(text, self->target, &error) == DS_OK ? NULL : error.message;
}

const char *parse_choice(const flag *self, const char *text) {
  int choice = find_choice(self->value, text);
  *(int *)self->target = choice;
  return choice < 0 ? format("choose from %s", self->value) : NULL;
}

/* The tables in getopt_long's terms. A name such as "-ipcs" is a long option with one dash. */
typedef struct name_index {
  char names[MAX_NAMES][NAME_SIZE];
  const flag *flags[MAX_NAMES];
  size_t count;
  struct option longs[MAX_NAMES + 1];
  size_t long_count;
  char letters[3 * MAX_NAMES];
} name_index;

static const flag help_flag[] = {{"-h, --help", NULL, NULL, NULL, "Show this help"}, {0}};

static void index_table(name_index *index, const flag *table) {
  for (const flag *entry = table; entry->names; entry++)
    for (const char *at = entry->names; *(at += strspn(at, ", ")) && index->count < MAX_NAMES;) {
      size_t size = strcspn(at, ",");
      char *name = index->names[index->count];
      snprintf(name, NAME_SIZE, "%.*s", (int)size, at);
      if (size == 2)
        sprintf(strchr(index->letters, '\0'), entry->value ? "%c:" : "%c", name[1]);
      else
        index->longs[index->long_count++] = (struct option){
            name + strspn(name, "-"), entry->value ? required_argument : optional_argument, NULL,
            FIRST_LONG + (int)index->count};
      index->flags[index->count++] = entry;
      at += size;
    }
}

/* Microsoft's tools also take "--name:value"; and letter case does not matter in a long name. */
static char *usual_form(const name_index *index, char *argument) {
  size_t size = strcspn(argument, ":=");
  for (size_t i = 0; i < index->count; i++) {
    const char *name = index->names[i];
    if (strlen(name) != size ||
        (size == 2 ? strncmp(argument, name, size) != 0 : !same_letters(argument, name, size)))
      continue;
    const char *value = argument[size] ? argument + size + 1 : NULL;
    if (size == 2)
      return format("%s%s", name, value ? value : "");
    return format("--%s%s%s", name + strspn(name, "-"), value ? "=" : "", value ? value : "");
  }
  return argument;
}

static size_t position_of(const name_index *index, int code) {
  size_t at = 0;
  while (code < FIRST_LONG && !(index->names[at][1] == code && index->names[at][2] == '\0'))
    at++;
  return code < FIRST_LONG ? at : (size_t)(code - FIRST_LONG);
}

static bool apply(const name_index *index, int code, int argc, char **argv, arguments *parsed) {
  size_t at = position_of(index, code);
  const flag *entry = index->flags[at];
  assert(entry);
  const char *value = optarg;
  if (!value && optind < argc && find_choice(BOOLEANS, argv[optind]) >= 0)
    value = argv[optind++];
  parsed->help |= entry == help_flag;
  const char *problem = entry->parse ? entry->parse(entry, value ? value : "true") : NULL;
  if (problem)
    usage_error("bad value \"%.100s\" for %s: %s", value, index->names[at], problem);
  return !problem;
}

bool parse_flags(int argc, char **argv, const flag *const *tables, arguments *parsed) {
  static name_index index = {.letters = "-:"};
  for (; *tables; tables++)
    index_table(&index, *tables);
  index_table(&index, help_flag);

  *parsed = (arguments){.operands = argv};
  opterr = 0;
  while (optind < argc && !parsed->help) {
    const char *current = argv[optind];
    if (strcmp(current, "--") == 0) {
      parsed->after_dashes = argv + optind + 1;
      break;
    }
    argv[optind] = usual_form(&index, argv[optind]);
    optarg = NULL;
    int code = getopt_long(argc, argv, index.letters, index.longs, NULL);
    if (code == 1) {
      argv[parsed->operand_count++] = optarg;
    } else if (code == ':' || code == '?' || code < 0) {
      usage_error(code == ':' ? "%.100s needs a value" : "there is no flag %.100s; see --help",
                  current);
      return false;
    } else if (!apply(&index, code, argc, argv, parsed)) {
      return false;
    }
  }
  return true;
}

static void print_table(const flag *table) {
  for (const flag *entry = table; entry->names; entry++)
    print_entry(format("%s %s", entry->names, entry->value ? entry->value : ""), HELP_COLUMN,
                entry->help);
}

void print_flags(const flag *const *tables) {
  print("\nFlags:\n");
  for (; *tables; tables++)
    print_table(*tables);
  print_table(help_flag);
}
