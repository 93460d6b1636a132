/* The kinds of event that a stream has described. Equal descriptions share one, so a stream that
 * repeats its metadata costs no more memory. */
#ifndef DS_NETTRACE_KINDS_H
#define DS_NETTRACE_KINDS_H

#include "protocol/base/intern.h"
#include "protocol/nettrace/layout.h"

enum {
  DS__MAX_KINDS_SIZE = 128 * 1024 * 1024
};

/* What a version 6 label list can change about an event's kind. Has no padding. */
typedef struct ds__overrides {
  uint64_t keywords;
  uint8_t opcode, level, version;
  bool has_keywords, has_opcode, has_level, has_version, any;
} ds__overrides;

typedef struct ds__kind {
  ds_event_kind kind;
  ds__layout layout;
  ds__buffer text;   /* The provider's, the event's and the fields' names. */
  ds__buffer record; /* The metadata as it came, without its id. */
  bool version_6;
} ds__kind;

typedef struct ds__kinds {
  ds__intern descriptions;
  ds__kind **items;
  size_t count;
  size_t capacity;
  size_t size; /* Bytes, roughly. */
  ds__buffer key;
  bool has_rundown;

  /* The owner sets these three before the first kind is added. */
  struct ds__values *values;
  uint32_t pointer_size;
  bool version_6;
} ds__kinds;

/* Finds or makes the kind that `record` describes. `overrides` may be NULL.
 * Errors: DS_ERROR_LIMIT; and DS_ERROR_DAMAGED, without touching `error`. */
ds_status ds__kinds_add(ds__kinds *kinds, const uint8_t *record, size_t size,
                        const ds__overrides *overrides, ds__kind **kind, ds_error *error);

void ds__kinds_free(ds__kinds *kinds);

/* metadata.c. Fills in `kind` from its record; false if even the names cannot be read. A list of
 * fields that cannot be read leaves the layout empty. `text` then starts with an empty name, and
 * the provider's follows. */
bool ds__metadata_read(ds__kind *kind, size_t *name_offset);

#endif
