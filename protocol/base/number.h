/* Numbers as text, the same in every locale. */
#ifndef DS_BASE_NUMBER_H
#define DS_BASE_NUMBER_H

#include "protocol/base/span.h"

#include <stdint.h>

enum {
  DS__NUMBER_SIZE = 40
};

/* Digits only, in base 10 or 16. False if empty, malformed or too large. */
bool ds__parse_uint(ds__span text, unsigned base, uint64_t *value);

/* A finite decimal such as "-1.5E+3", with a point. False for anything else. */
bool ds__parse_double(ds__span text, double *value);

/* These write terminated text and return its length. */
size_t ds__format_uint(uint64_t value, char out[DS__NUMBER_SIZE]);

/* `units` / 10^`decimals` (at most 18), without trailing zeros. */
size_t ds__format_fixed(int64_t units, unsigned decimals, char out[DS__NUMBER_SIZE]);

/* Text that reads back exactly, or "NaN", "Infinity" or "-Infinity". */
size_t ds__format_double(double value, char out[DS__NUMBER_SIZE]);

#endif
