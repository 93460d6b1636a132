#include "protocol/ipc/address.h"

#include "protocol/base/number.h"

#include <string.h>

static bool holds(ds__span text, const char *characters) {
  for (size_t i = 0; i < text.size; i++)
    if (strchr(characters, text.text[i]))
      return true;
  return false;
}

bool ds__tcp_address_parse(ds__span text, ds__tcp_address *address) {
  *address = (ds__tcp_address){0};
  text = ds__span_trim(text);
  bool has_scheme = ds__span_strip_prefix(&text, "tcp://");
  if (has_scheme)
    ds__span_strip_suffix(&text, "/");
  ds__span host = text;
  while (host.size > 0 && host.text[host.size - 1] >= '0' && host.text[host.size - 1] <= '9')
    host.size--;
  ds__span digits = {host.text + host.size, text.size - host.size};
  if (digits.size == 0 || !ds__span_strip_suffix(&host, ":") || holds(host, "/\\"))
    return has_scheme;

  bool bracketed = ds__span_strip_prefix(&host, "[");
  uint64_t port;
  address->valid = (!bracketed || (ds__span_strip_suffix(&host, "]") && host.size > 0)) &&
                   !holds(host, bracketed ? "[] " : "[] :") && ds__parse_uint(digits, 10, &port) &&
                   port <= UINT16_MAX;
  address->host = host;
  address->port = address->valid ? (uint16_t)port : 0;
  return true;
}
