/* Telling a TCP address from the path of a socket or the name of a pipe. */
#ifndef DS_IPC_ADDRESS_H
#define DS_IPC_ADDRESS_H

#include "protocol/base/span.h"

#include <stdint.h>

typedef struct ds__tcp_address {
  ds__span host; /* Without brackets; may be empty. */
  uint16_t port;
  bool valid; /* False if it is meant for TCP but malformed. */
} ds__tcp_address;

/* Whether `text` is meant for TCP: it starts with "tcp://", or has no slash and ends in :DIGITS. */
bool ds__tcp_address_parse(ds__span text, ds__tcp_address *address);

#endif
