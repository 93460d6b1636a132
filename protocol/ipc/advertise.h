/* What a runtime sends first on each connection that it dials. See README.md in this directory. */
#ifndef DS_IPC_ADVERTISE_H
#define DS_IPC_ADVERTISE_H

#include "protocol/base/buffer.h"
#include "protocol/base/guid.h"

enum {
  DS__ADVERTISE_SIZE = 34
};

typedef struct ds__advertise {
  uint8_t cookie[DS__GUID_SIZE];
  uint64_t pid;
} ds__advertise;

/* False as soon as the bytes so far cannot begin one. Fills `advertise` once all are there. */
bool ds__advertise_read(const uint8_t *data, size_t size, ds__advertise *advertise);

void ds__advertise_write(ds__buffer *buffer, const ds__advertise *advertise);

#endif
