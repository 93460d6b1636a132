#include "protocol/ipc/advertise.h"

#include "protocol/base/cursor.h"

#include <string.h>

static const char magic[] = "ADVR_V1";

bool ds__advertise_read(const uint8_t *data, size_t size, ds__advertise *advertise) {
  if (size > 0 && memcmp(data, magic, size < sizeof magic ? size : sizeof magic) != 0)
    return false;
  if (size >= DS__ADVERTISE_SIZE) {
    memcpy(advertise->cookie, data + sizeof magic, DS__GUID_SIZE);
    advertise->pid = ds__load_u64(data + sizeof magic + DS__GUID_SIZE);
  }
  return true;
}

void ds__advertise_write(ds__buffer *buffer, const ds__advertise *advertise) {
  ds__put(buffer, magic, sizeof magic);
  ds__put(buffer, advertise->cookie, DS__GUID_SIZE);
  ds__put_u64(buffer, advertise->pid);
  ds__put_u16(buffer, 0);
}
