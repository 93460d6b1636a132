/* GUIDs as .NET stores them: a u32, two u16s and eight plain bytes. */
#ifndef DS_BASE_GUID_H
#define DS_BASE_GUID_H

#include "protocol/base/span.h"

#include <stdint.h>

enum {
  DS__GUID_SIZE = 16,
  DS__GUID_TEXT_SIZE = 37
};

/* Lower case, with hyphens and a terminator. */
void ds__guid_format(const uint8_t guid[DS__GUID_SIZE], char out[DS__GUID_TEXT_SIZE]);

/* Takes either case, with or without braces and hyphens. */
bool ds__guid_parse(ds__span text, uint8_t guid[DS__GUID_SIZE]);

#endif
