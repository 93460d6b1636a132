/* How a payload is laid out: a tree of fields, from the stream's metadata or the built-in table. */
#ifndef DS_NETTRACE_LAYOUT_H
#define DS_NETTRACE_LAYOUT_H

#include "protocol/base/buffer.h"
#include "protocol/base/span.h"

#include <dsclient/events.h>

/* The format's type codes, and two that only built-in layouts use. */
typedef enum ds__code {
  DS__STRUCT = 1,
  DS__BOOL32 = 3,
  DS__UTF16_UNIT = 4,
  DS__I8 = 5,
  DS__U8 = 6,
  DS__I16 = 7,
  DS__U16 = 8,
  DS__I32 = 9,
  DS__U32 = 10,
  DS__I64 = 11,
  DS__U64 = 12,
  DS__FLOAT = 13,
  DS__DOUBLE = 14,
  DS__DECIMAL = 15,
  DS__TIME = 16,
  DS__GUID = 17,
  DS__STRING = 18,
  DS__ARRAY = 19, /* After a 16-bit count. */
  DS__VARINT = 20,
  DS__VARUINT = 21,
  DS__FIXED_ARRAY = 22,
  DS__UTF8_UNIT = 23,
  DS__RELATIVE_ARRAY = 24,
  DS__ABSOLUTE_ARRAY = 25,
  DS__BOOL8 = 26,
  DS__LAST_STREAM_CODE = DS__BOOL8,
  DS__COUNTED_ARRAY = 27,   /* An earlier member of the same struct has the count. */
  DS__OMISSIBLE_STRING = 28 /* Absent if only `count` bytes are left, for the fields after it. */
} ds__code;

enum {
  DS__MAX_FIELDS = 4096,
  DS__MAX_FIELD_DEPTH = 32
};

/* A struct's members, or an array's one item field, follow it, each with its own descendants. */
typedef struct ds__field {
  const char *name;
  struct ds__values *values; /* Where values of this field are made. */
  ds__code code;
  ds_type type;
  uint32_t size;  /* In bytes; 0 if it varies. */
  uint32_t span;  /* Fields in this subtree. */
  uint32_t count; /* A struct's members, a fixed array's items, or the member that has the count. */
  uint32_t slots; /* Values that one of these makes, if its size is fixed. */
  uint32_t name_offset;
  uint64_t mask; /* Of the bits that its integer has, once the sign has been extended. */
  uint8_t shift; /* 64 less the bits of its type. */
  bool plain;    /* Of fixed size, with nothing inside it and nothing to check or convert. */
  bool doubtful; /* A bool or an enum whose width is a guess, which its value must bear out. */
  bool optional; /* Older versions of the event end before it. */
} ds__field;

/* Metadata does not always tell how wide bools, small enums and times are. Each way of reading them
 * is a variant, and variant 0 takes the metadata at its word. */
typedef struct ds__layout {
  ds__field *fields; /* The first is the struct of them all. NULL if nothing is known. */
  uint32_t count;
  size_t capacity;
  uint32_t variants;
  uint32_t variant;
  bool settled;    /* The variant in force is the only one, or alone fitted an earlier payload. */
  bool flat;       /* In the variant in force, every member is plain. */
  bool open_ended; /* Bytes may follow the last field. */
  bool failed;     /* An allocation did. */
} ds__layout;

/* Appends a field and gives its index; false if it cannot. Its descendants, if any, come next, and
 * then ds__layout_close(). `name_offset` is into the text that ds__layout_finish() gets. */
bool ds__layout_add(ds__layout *layout, ds__code code, size_t name_offset, uint32_t *index);
void ds__layout_close(ds__layout *layout, uint32_t index, uint32_t count);

/* Makes the layout ready for use. An `exact` one has no variants. */
void ds__layout_finish(ds__layout *layout, const char *names, struct ds__values *values,
                       bool exact);

/* Puts a variant in force. False if it would read this layout just as variant 0 does. */
bool ds__layout_vary(ds__layout *layout, uint32_t variant);

/* Leaves the layout empty, but remembers a failed allocation. */
void ds__layout_free(ds__layout *layout);

static inline bool ds__is_array(ds__code code) {
  return code == DS__ARRAY || code == DS__FIXED_ARRAY || code == DS__RELATIVE_ARRAY ||
         code == DS__ABSOLUTE_ARRAY || code == DS__COUNTED_ARRAY;
}

/* The width that the code itself stands for; 0 if it varies or the code is unknown. */
uint32_t ds__code_size(ds__code code);

#endif
