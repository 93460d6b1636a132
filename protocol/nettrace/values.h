/* The fields of the event that is being delivered. One store serves all of a decoder's events, and
 * it reserves all it can need when a payload is read, so that no getter allocates or fails. */
#ifndef DS_NETTRACE_VALUES_H
#define DS_NETTRACE_VALUES_H

#include "protocol/nettrace/kinds.h"

enum {
  DS__MAX_VALUES = 1024 * 1024 /* In one payload. Past it, the payload is undecoded. */
};

typedef struct ds__value {
  ds_value head;
  const ds__field *field;
  const uint8_t *data;
  uint32_t size;
  uint32_t link; /* How far ahead its first item is, or where its text is. 0 until it is made. */
} ds__value;

typedef struct ds__values {
  const ds_event *event; /* The one whose payload was read last. Reset for each delivery. */
  const ds_value *root;
  ds__value *items;
  size_t count;
  size_t capacity;
  size_t deferred;  /* Values promised to arrays that have not been opened. */
  size_t elsewhere; /* Bytes of arrays that may overlap other fields. */
  bool defer;
  char *text;
  size_t text_size;
  size_t text_capacity;
  bool failed; /* An allocation did. */
} ds__values;

/* An event as the decoder lends it. */
typedef struct ds__event {
  ds_event event;
  ds__kind *kind;
  ds__values *values;
} ds__event;

/* Makes the items of an array that was deferred, and returns one. */
const ds_value *ds__open_array(const ds__value *array, uint32_t index);

void ds__values_free(ds__values *values);

/* A number for printing: ds_value_double(), but 0.1 for the float nearest to 0.1. */
double ds__value_shortest_double(const ds_value *value);

/* Writes two digits a byte, with no terminator, and returns the length. */
size_t ds__format_hex(const uint8_t *bytes, size_t size, char *out);

#endif
