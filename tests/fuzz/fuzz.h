/* A fuzz target defines this function, and aborts when a property does not hold. */
#ifndef DS_FUZZ_H
#define DS_FUZZ_H

#include <dsclient/base.h>

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

/* A ds_bytes_cb for output that only has to be made. */
static inline ds_flow discard(void *user, const uint8_t *data, size_t size) {
  (void)user;
  (void)data;
  (void)size;
  return DS_CONTINUE;
}

#endif
