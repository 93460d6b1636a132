/* Reads metadata records: version 4's, the tags that version 5 added, and version 6's. */
#include "protocol/base/unicode.h"
#include "protocol/nettrace/format.h"
#include "protocol/nettrace/kinds.h"

/* The three ways in which a list of fields is written. */
typedef enum syntax {
  BASE_LIST,
  TAGGED_LIST,
  VERSION_6_LIST
} syntax;

enum {
  TAG_OPCODE = 1,
  TAG_FIELDS = 2,
  TAG_KEYWORDS = 3,
  TAG_MESSAGE = 4,
  TAG_DESCRIPTION = 5,
  TAG_KEY_VALUE = 6,
  TAG_PROVIDER_GUID = 7,
  TAG_LEVEL = 8,
  TAG_VERSION = 9
};

/* Appends the next string to the kind's text, and returns where it starts there. */
static size_t take_name(ds__kind *kind, ds__cursor *cursor) {
  size_t offset = kind->text.size;
  if (kind->version_6) {
    ds__span name = ds__take_string(cursor);
    char *room = (char *)ds__buffer_reserve(&kind->text, name.size * DS__UTF8_PER_UNIT);
    kind->text.size += room ? ds__copy_valid_utf8(name.text, name.size, room) : 0;
  } else {
    const uint8_t *units = cursor->at;
    ds__put_utf8(&kind->text, units, ds__take_terminated_utf16(cursor));
  }
  ds__put_u8(&kind->text, 0);
  return offset;
}

static bool read_type(ds__kind *kind, ds__cursor *cursor, syntax list, unsigned depth);

static bool read_member(ds__kind *kind, ds__cursor *cursor, syntax list, unsigned depth) {
  uint32_t index = kind->layout.count;
  size_t name;
  if (list == BASE_LIST) {
    if (!read_type(kind, cursor, list, depth))
      return false;
    name = take_name(kind, cursor);
  } else {
    uint32_t size = list == TAGGED_LIST ? ds__take_u32(cursor) - 4 : ds__take_u16(cursor);
    ds__cursor member = ds__take_part(cursor, size);
    name = take_name(kind, &member);
    if (!read_type(kind, &member, list, depth))
      return false;
  }
  kind->layout.fields[index].name_offset = (uint32_t)name;
  return !cursor->failed;
}

static bool read_struct(ds__kind *kind, ds__cursor *cursor, syntax list, unsigned depth) {
  uint32_t index;
  uint32_t count = list == VERSION_6_LIST ? ds__take_u16(cursor) : ds__take_u32(cursor);
  if (!ds__layout_add(&kind->layout, DS__STRUCT, 0, &index))
    return false;
  for (uint32_t i = 0; i < count; i++)
    if (!read_member(kind, cursor, list, depth + 1))
      return false;
  ds__layout_close(&kind->layout, index, count);
  return !cursor->failed;
}

static bool read_type(ds__kind *kind, ds__cursor *cursor, syntax list, unsigned depth) {
  static const uint32_t last_codes[] = {
      [BASE_LIST] = DS__STRING, [TAGGED_LIST] = DS__ARRAY, [VERSION_6_LIST] = DS__LAST_STREAM_CODE};
  uint32_t code = list == VERSION_6_LIST ? ds__take_u8(cursor) : ds__take_u32(cursor);
  if (code > last_codes[list] || depth > DS__MAX_FIELD_DEPTH)
    return false;
  if (code == DS__STRUCT)
    return read_struct(kind, cursor, list, depth);
  uint32_t index;
  if (!ds__layout_add(&kind->layout, (ds__code)code, 0, &index))
    return false;
  if (ds__is_array((ds__code)code)) {
    if (!read_type(kind, cursor, list, depth + 1))
      return false;
    ds__layout_close(&kind->layout, index, code == DS__FIXED_ARRAY ? ds__take_u16(cursor) : 0);
  }
  return !cursor->failed;
}

static bool read_layout(ds__kind *kind, ds__cursor *cursor, syntax list) {
  ds__layout_free(&kind->layout);
  if (read_struct(kind, cursor, list, 0))
    return true;
  ds__layout_free(&kind->layout);
  return false;
}

static void read_version_4_rest(ds__kind *kind, ds__cursor *cursor) {
  if (cursor->left == 0 || !read_layout(kind, cursor, BASE_LIST))
    return;
  while (cursor->left > 0) {
    uint32_t size = ds__take_u32(cursor);
    uint8_t tag = ds__take_u8(cursor);
    ds__cursor content = ds__take_part(cursor, size);
    if (tag == TAG_OPCODE)
      kind->kind.opcode = ds__take_u8(&content);
    else if (tag == TAG_FIELDS)
      read_layout(kind, &content, TAGGED_LIST);
  }
}

static void read_version_6_rest(ds__kind *kind, ds__cursor *cursor) {
  /* Each field has its size, so the tags can be found even after a type that is unknown here. */
  ds__cursor fields = *cursor;
  read_layout(kind, &fields, VERSION_6_LIST);
  for (uint16_t left = ds__take_u16(cursor); left > 0 && !cursor->failed; left--)
    ds__take(cursor, ds__take_u16(cursor));

  for (ds__cursor tags = ds__take_part(cursor, ds__take_u16(cursor)); tags.left > 0;) {
    switch (ds__take_u8(&tags)) {
    case TAG_OPCODE:
      kind->kind.opcode = ds__take_u8(&tags);
      break;
    case TAG_KEYWORDS:
      kind->kind.keywords = ds__take_u64(&tags);
      break;
    case TAG_LEVEL:
      kind->kind.level = ds__take_u8(&tags);
      break;
    case TAG_VERSION:
      kind->kind.version = ds__take_u8(&tags);
      break;
    case TAG_KEY_VALUE:
      ds__take_string(&tags);
      ds__take_string(&tags);
      break;
    case TAG_MESSAGE:
    case TAG_DESCRIPTION:
      ds__take_string(&tags);
      break;
    case TAG_PROVIDER_GUID:
      ds__take(&tags, DS__GUID_SIZE);
      break;
    default:
      return; /* Tags have no length to skip them by. */
    }
  }
}

bool ds__metadata_read(ds__kind *kind, size_t *name_offset) {
  ds__cursor cursor = ds__cursor_over(kind->record.data, kind->record.size);
  ds__put_u8(&kind->text, 0);
  take_name(kind, &cursor);
  kind->kind.id = kind->version_6 ? (uint32_t)ds__take_varint(&cursor) : ds__take_u32(&cursor);
  *name_offset = take_name(kind, &cursor);
  if (!kind->version_6) {
    kind->kind.keywords = ds__take_u64(&cursor);
    kind->kind.version = ds__take_u32(&cursor);
    kind->kind.level = ds__take_u32(&cursor);
  }
  if (cursor.failed)
    return false;
  if (kind->version_6)
    read_version_6_rest(kind, &cursor);
  else
    read_version_4_rest(kind, &cursor);
  return true;
}
