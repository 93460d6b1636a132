/* What surrounds the contents of blocks, in versions 4 and 6: reading it and writing it. */
#ifndef DS_NETTRACE_FRAME_H
#define DS_NETTRACE_FRAME_H

#include "protocol/base/buffer.h"

/* Numbered as in version 6, which may add more. */
typedef enum ds__block_type {
  DS__BLOCK_END = 0,
  DS__BLOCK_TRACE = 1,
  DS__BLOCK_EVENTS = 2,
  DS__BLOCK_METADATA = 3,
  DS__BLOCK_SEQUENCE_POINT = 4,
  DS__BLOCK_STACKS = 5,
  DS__BLOCK_THREADS = 6,
  DS__BLOCK_THREAD_REMOVAL = 7,
  DS__BLOCK_LABELS = 8
} ds__block_type;

enum {
  DS__MAX_BLOCK_SIZE = 16 * 1024 * 1024, /* Runtimes write 100 KB. */
  DS__MAX_FRAME_SIZE = 128
};

typedef struct ds__frame {
  uint32_t version;
  ds__block_type type;
  size_t size; /* Up to the contents. The first frame includes the stream's magic. */
  size_t content_size;
} ds__frame;

/* Reads the frame that is `offset` bytes into a stream of format `version`, which the frame at
 * offset 0 gives. Errors: DS_ERROR_FORMAT; and, without touching `error`, DS_ERROR_TRUNCATED (more
 * bytes are needed) and DS_ERROR_DAMAGED. */
ds_status ds__frame_read(const uint8_t *data, size_t size, uint64_t offset, uint32_t version,
                         ds__frame *frame, ds_error *error);

/* Appends the frame for contents that the caller writes next. `*offset` counts the stream's bytes,
 * and is moved past both. */
void ds__put_frame(ds__buffer *buffer, uint64_t *offset, uint32_t version, ds__block_type type,
                   size_t content_size);

#endif
