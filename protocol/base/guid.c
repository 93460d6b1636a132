#include "protocol/base/guid.h"

#include "protocol/base/number.h"

static const uint8_t text_order[DS__GUID_SIZE] = {3, 2, 1,  0,  5,  4,  7,  6,
                                                  8, 9, 10, 11, 12, 13, 14, 15};

static bool hyphen_before(size_t byte) {
  return byte == 4 || byte == 6 || byte == 8 || byte == 10;
}

void ds__guid_format(const uint8_t guid[DS__GUID_SIZE], char out[DS__GUID_TEXT_SIZE]) {
  static const char hex[] = "0123456789abcdef";
  for (size_t i = 0; i < DS__GUID_SIZE; i++) {
    if (hyphen_before(i))
      *out++ = '-';
    *out++ = hex[guid[text_order[i]] >> 4];
    *out++ = hex[guid[text_order[i]] & 15];
  }
  *out = '\0';
}

bool ds__guid_parse(ds__span text, uint8_t guid[DS__GUID_SIZE]) {
  text = ds__span_trim(text);
  if (ds__span_strip_prefix(&text, "{") && !ds__span_strip_suffix(&text, "}"))
    return false;
  for (size_t i = 0; i < DS__GUID_SIZE; i++) {
    uint64_t byte;
    if (hyphen_before(i))
      ds__span_strip_prefix(&text, "-");
    if (text.size < 2 || !ds__parse_uint((ds__span){text.text, 2}, 16, &byte))
      return false;
    guid[text_order[i]] = (uint8_t)byte;
    text = (ds__span){text.text + 2, text.size - 2};
  }
  return text.size == 0;
}
