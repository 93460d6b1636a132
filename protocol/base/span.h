/* Pieces of text that are not terminated, for parsers. Letter case is ASCII's in every locale. */
#ifndef DS_BASE_SPAN_H
#define DS_BASE_SPAN_H

#include <stdbool.h>
#include <stddef.h>

typedef struct ds__span {
  const char *text;
  size_t size;
} ds__span;

/* The arguments of "%.*s", cut to what a message has room for. */
#define DS__SHOW(span) (int)((span).size < 200 ? (span).size : 200), (span).text

ds__span ds__span_of(const char *text);

/* Drops spaces, tabs and line ends from both ends. */
ds__span ds__span_trim(ds__span span);

/* Takes what comes before the next `separator`, or all, off `rest`. False once nothing is left;
 * "a," gives "a" and then "". */
bool ds__span_split(ds__span *rest, char separator, ds__span *piece);

/* These ignore letter case. The last two remove what they matched. */
bool ds__span_equals(ds__span span, ds__span other);
bool ds__span_is(ds__span span, const char *word);
bool ds__span_strip_prefix(ds__span *span, const char *prefix);
bool ds__span_strip_suffix(ds__span *span, const char *suffix);

/* A terminated copy for free(), or NULL when out of memory. */
char *ds__span_copy(ds__span span);

#endif
