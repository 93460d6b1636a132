#include "protocol/nettrace/frame.h"

#include "protocol/base/cursor.h"

#include <inttypes.h>
#include <string.h>

#define MAGIC "Nettrace"
#define SERIALIZER "\x14\0\0\0!FastSerialization.1"
#define BEGIN_OBJECT "\5\5\1" /* An object, its type, and the null that is a type's type. */
#define END_OBJECT "\6"
#define END_STREAM "\1"

#define take_literal(cursor, literal) take_exactly((cursor), (literal), sizeof(literal) - 1)
#define put_literal(buffer, literal) ds__put((buffer), (literal), sizeof(literal) - 1)

enum {
  TRACE_OBJECT_VERSION = 4,
  TRACE_OBJECT_SIZE = 48,
  BLOCK_OBJECT_VERSION = 2,
  MAX_OBJECT_NAME = 64
};

static const char *const object_names[] = {
    [DS__BLOCK_TRACE] = "Trace",
    [DS__BLOCK_EVENTS] = "EventBlock",
    [DS__BLOCK_METADATA] = "MetadataBlock",
    [DS__BLOCK_SEQUENCE_POINT] = "SPBlock",
    [DS__BLOCK_STACKS] = "StackBlock",
};

/* False, taking nothing, if the bytes that are there differ. Too few only fail the cursor. */
static bool take_exactly(ds__cursor *cursor, const char *bytes, size_t size) {
  size_t present = size < cursor->left ? size : cursor->left;
  if (present != 0 && memcmp(cursor->at, bytes, present) != 0)
    return false;
  ds__take(cursor, size);
  return true;
}

static ds_status read_magic(ds__cursor *cursor, uint32_t *version, ds_error *error) {
  ds__cursor other = *cursor;
  if (!take_literal(cursor, MAGIC)) {
    if (!take_literal(&other, SERIALIZER))
      return ds__fail(error, DS_ERROR_FORMAT,
                      "not a nettrace stream: it does not start with \"%s\"", MAGIC);
    if (other.failed)
      return DS_ERROR_TRUNCATED;
    return ds__fail(error, DS_ERROR_FORMAT,
                    "not nettrace but a .gcdump or the older netperf format of .NET Core 2, which "
                    "PerfView opens");
  }
  *version = 4;
  if (take_literal(cursor, SERIALIZER))
    return DS_OK;
  if (ds__take_u32(cursor) != 0)
    return DS_ERROR_DAMAGED;
  *version = ds__take_u32(cursor);
  ds__take_u32(cursor); /* Any minor version will do. */
  if (cursor->failed)
    return DS_ERROR_TRUNCATED;
  if (*version != 6)
    return ds__fail(error, DS_ERROR_FORMAT,
                    "nettrace version %" PRIu32 " is not read here, only 4 to 6", *version);
  return DS_OK;
}

static bool find_object_type(const uint8_t *name, size_t size, ds__block_type *type) {
  for (size_t i = DS__BLOCK_TRACE; i < DS__COUNT(object_names); i++) {
    *type = (ds__block_type)i;
    if (strlen(object_names[i]) == size && memcmp(object_names[i], name, size) == 0)
      return true;
  }
  return false;
}

/* The tag that ends an object is read with the next frame, so that contents need not wait for it.
 */
static ds_status read_object(ds__cursor *cursor, uint64_t offset, ds__frame *frame,
                             ds_error *error) {
  const uint8_t *start = cursor->at;
  if (offset != 0 && !take_literal(cursor, END_OBJECT))
    return DS_ERROR_DAMAGED;
  if (take_literal(cursor, END_STREAM))
    return DS_OK;
  if (!take_literal(cursor, BEGIN_OBJECT))
    return DS_ERROR_DAMAGED;
  ds__take_u32(cursor);
  uint32_t oldest_reader = ds__take_u32(cursor);
  uint32_t name_size = ds__take_u32(cursor);
  if (name_size > MAX_OBJECT_NAME)
    return DS_ERROR_DAMAGED;
  const uint8_t *name = ds__take(cursor, name_size);
  if (cursor->left == 0) /* No verdict before the tag that follows the name. */
    return DS_ERROR_TRUNCATED;
  if (!find_object_type(name, name_size, &frame->type) || !take_literal(cursor, END_OBJECT))
    return DS_ERROR_DAMAGED;

  if (frame->type != DS__BLOCK_TRACE) {
    frame->content_size = ds__take_u32(cursor);
    ds__take(cursor, (size_t)((0 - offset - (size_t)(cursor->at - start)) % 4));
    bool readable = oldest_reader <= BLOCK_OBJECT_VERSION;
    return readable && frame->content_size <= DS__MAX_BLOCK_SIZE ? DS_OK : DS_ERROR_DAMAGED;
  }
  frame->content_size = TRACE_OBJECT_SIZE;
  if (offset == 0 && oldest_reader > TRACE_OBJECT_VERSION)
    return ds__fail(error, DS_ERROR_FORMAT,
                    "the trace asks for a newer reader, of version %" PRIu32, oldest_reader);
  return DS_OK;
}

ds_status ds__frame_read(const uint8_t *data, size_t size, uint64_t offset, uint32_t version,
                         ds__frame *frame, ds_error *error) {
  ds__cursor cursor = ds__cursor_over(data, size);
  *frame = (ds__frame){.version = version, .type = DS__BLOCK_END};
  ds_status status = offset == 0 ? read_magic(&cursor, &frame->version, error) : DS_OK;
  if (status == DS_OK && frame->version == 6) {
    uint32_t word = ds__take_u32(&cursor);
    frame->type = (ds__block_type)(word >> 24);
    frame->content_size = word & 0xFFFFFF;
  } else if (status == DS_OK) {
    status = read_object(&cursor, offset, frame, error);
  }
  if (status != DS_OK)
    return status;
  if (cursor.failed)
    return DS_ERROR_TRUNCATED;
  frame->size = size - cursor.left;
  return (frame->type == DS__BLOCK_TRACE) == (offset == 0) ? DS_OK : DS_ERROR_DAMAGED;
}

static void put_object_type(ds__buffer *buffer, ds__block_type type, uint32_t version) {
  put_literal(buffer, BEGIN_OBJECT);
  ds__put_u32(buffer, version);
  ds__put_u32(buffer, version);
  ds__put_u32(buffer, (uint32_t)strlen(object_names[type]));
  ds__put_text(buffer, object_names[type]);
  put_literal(buffer, END_OBJECT);
}

void ds__put_frame(ds__buffer *buffer, uint64_t *offset, uint32_t version, ds__block_type type,
                   size_t content_size) {
  size_t start = buffer->size;
  if (version == 6) {
    if (type == DS__BLOCK_TRACE)
      put_literal(buffer, MAGIC "\0\0\0\0\6\0\0\0\0\0\0\0");
    ds__put_u32(buffer, (uint32_t)type << 24 | (uint32_t)content_size);
  } else if (type == DS__BLOCK_TRACE) {
    put_literal(buffer, MAGIC SERIALIZER);
    put_object_type(buffer, type, TRACE_OBJECT_VERSION);
  } else if (type == DS__BLOCK_END) {
    put_literal(buffer, END_OBJECT END_STREAM);
  } else {
    put_literal(buffer, END_OBJECT);
    put_object_type(buffer, type, BLOCK_OBJECT_VERSION);
    ds__put_u32(buffer, (uint32_t)content_size);
    ds__put(buffer, "\0\0\0", (size_t)((0 - *offset - (buffer->size - start)) % 4));
  }
  *offset += buffer->size - start + content_size;
}
