/* What a listener and a router read first from whoever dials them. */
#include "tests/fuzz/fuzz.h"

#include "protocol/ipc/advertise.h"
#include "protocol/ipc/frame.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  ds__advertise identity;
  if (ds__advertise_read(data, size, &identity) && size >= DS__ADVERTISE_SIZE) {
    ds__buffer again = {0};
    ds__advertise_write(&again, &identity);
    /* The last two bytes are reserved. */
    REQUIRE(again.size == DS__ADVERTISE_SIZE && memcmp(again.data, data, again.size - 2) == 0);
    ds__buffer_free(&again);
  }
  ds__ipc_command command;
  size_t whole = ds__ipc_peek_request(data, size, &command);
  REQUIRE(whole == 0 || (whole >= DS__IPC_HEADER_SIZE && whole <= DS__IPC_MAX_FRAME));
  if (whole != 0 && size > 0)
    REQUIRE(ds__ipc_peek_request(data, size - 1, &command) <= whole);
  return 0;
}
