/* The pieces of the format that several files read or write. README.md describes them. */
#ifndef DS_NETTRACE_FORMAT_H
#define DS_NETTRACE_FORMAT_H

#include "protocol/base/guid.h"
#include "protocol/base/varint.h"

enum {
  DS__NANOSECONDS = 1000000000,
  DS__EVENT_BLOCK_HEADER_SIZE = 20,
  DS__COMPRESSED_HEADERS = 1 /* In the flags of an event block. */
};

/* The first byte of a compressed event header: which members follow. */
enum {
  DS__SAME_AS_BEFORE = 0, /* Only the time. */
  DS__HAS_KIND = 1,
  DS__HAS_CAPTURE_THREAD = 2, /* With the sequence number and the processor. */
  DS__HAS_THREAD = 4,
  DS__HAS_STACK = 8,
  DS__HAS_ACTIVITY = 16, /* In version 6, a label list. */
  DS__HAS_RELATED_ACTIVITY = 32,
  DS__IS_SORTED = 64, /* No later event in the stream is older. */
  DS__HAS_SIZE = 128,
  DS__ANOTHER_SORT = DS__HAS_KIND | DS__HAS_STACK | DS__HAS_SIZE /* The next commonest. */
};

typedef struct ds__event_header {
  uint64_t ticks;
  uint64_t thread;
  uint64_t capture_thread;
  const uint8_t *activity_id;
  const uint8_t *related_activity_id;
  const uint8_t *payload;
  uint32_t payload_size;
  uint32_t kind_id;
  uint32_t sequence;
  uint32_t processor;
  uint32_t stack_id;
  uint32_t labels_id;
  bool sorted;
} ds__event_header;

extern const uint8_t ds__no_guid[DS__GUID_SIZE];

/* What a block's first compressed header is relative to. */
static inline ds__event_header ds__first_event_header(void) {
  return (ds__event_header){.activity_id = ds__no_guid, .related_activity_id = ds__no_guid};
}

/* Reads an event, whose first byte `flags` has been taken, over the header of the one before. It is
 * inlined so that each caller pays only for the flags it allows and the members it uses. */
static DS__ALWAYS_INLINE void ds__take_compressed_event(ds__cursor *cursor, unsigned flags,
                                                        bool version_6, ds__event_header *header) {
  if (flags & DS__HAS_KIND)
    header->kind_id = (uint32_t)ds__take_varint(cursor);
  if (flags & DS__HAS_CAPTURE_THREAD) {
    header->sequence += (uint32_t)ds__take_varint(cursor);
    header->capture_thread = ds__take_varint(cursor);
    header->processor = (uint32_t)ds__take_varint(cursor);
  }
  header->sequence++;
  if (flags & DS__HAS_THREAD)
    header->thread = ds__take_varint(cursor);
  if (flags & DS__HAS_STACK)
    header->stack_id = (uint32_t)ds__take_varint(cursor);
  header->ticks += ds__take_varint(cursor);
  if (flags & DS__HAS_ACTIVITY && version_6)
    header->labels_id = (uint32_t)ds__take_varint(cursor);
  if (flags & DS__HAS_ACTIVITY && !version_6)
    header->activity_id = ds__take(cursor, DS__GUID_SIZE);
  if (flags & DS__HAS_RELATED_ACTIVITY && !version_6)
    header->related_activity_id = ds__take(cursor, DS__GUID_SIZE);
  if (flags & DS__HAS_SIZE)
    header->payload_size = (uint32_t)ds__take_varint(cursor);
  header->sorted = flags & DS__IS_SORTED;
  header->payload = ds__take(cursor, header->payload_size);
}

/* Reads the header of an event block, and returns whether its events are compressed. */
bool ds__take_event_block_header(ds__cursor *cursor);

/* Reads an event in either form. */
void ds__take_event(ds__cursor *cursor, bool compressed, bool version_6, ds__event_header *header);

/* The next `size` bytes as a cursor of their own, which has failed if they are not all there. */
static inline ds__cursor ds__take_part(ds__cursor *cursor, size_t size) {
  const uint8_t *start = ds__take(cursor, size);
  return (ds__cursor){start, cursor->failed ? 0 : size, cursor->failed};
}

/* Version 6's string: a length, then UTF-8. */
ds__span ds__take_string(ds__cursor *cursor);

/* The offset of the first UTF-16 terminator or, with none, of the end of the last whole unit. */
size_t ds__find_utf16_end(const uint8_t *bytes, size_t size);

/* Takes UTF-16 units up to and with a terminator, and returns how many came before it. */
static inline size_t ds__take_terminated_utf16(ds__cursor *cursor) {
  size_t size = ds__find_utf16_end(cursor->at, cursor->left);
  return ds__take(cursor, size + 2) ? size / 2 : 0;
}

/* Copies text into `out`, which has room for three times `size`, replacing what is not UTF-8.
 * Returns the length. */
size_t ds__copy_valid_utf8(const char *text, size_t size, char *out);

#endif
