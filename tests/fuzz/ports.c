/* DOTNET_DiagnosticPorts, a tool's --diagnostic-port, and TCP addresses. */
#include "tests/fuzz/fuzz.h"

#include "protocol/ipc/address.h"

#include <dsclient/ports.h>

#include <string.h>

static void check_round_trip(const ds_ports *ports) {
  ds_ports *again;
  REQUIRE(ds_ports_parse(ds_ports_text(ports), &again, NULL) == DS_OK);
  REQUIRE(ds_ports_count(again) == ds_ports_count(ports));
  for (size_t i = 0; i < ds_ports_count(ports); i++) {
    const ds_port *before = ds_ports_at(ports, i);
    const ds_port *after = ds_ports_at(again, i);
    REQUIRE(strcmp(before->address, after->address) == 0 && before->listen == after->listen);
    REQUIRE(before->suspend == after->suspend && before->ignored == after->ignored);
    REQUIRE(!before->ignored || before->warning);
    REQUIRE(!before->warning || !strpbrk(before->warning, "\n\x1b"));
  }
  ds_ports_free(again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  ds__span whole = {(const char *)data, size};
  char *text = size > 0 ? ds__span_copy(whole) : NULL;
  if (!text)
    return 0;
  ds_ports *ports;
  if (ds_ports_parse(text, &ports, NULL) == DS_OK)
    check_round_trip(ports);
  ds_ports_free(ports);

  ds_tool_port port;
  if (ds_tool_port_parse(text, &port, NULL) == DS_OK)
    REQUIRE(port.address[0] != '\0' && strstr(text, port.address) && !strpbrk(port.address, ",;"));

  ds__tcp_address tcp;
  if (ds__tcp_address_parse(whole, &tcp) && tcp.valid)
    REQUIRE(tcp.host.text >= whole.text && tcp.host.text + tcp.host.size < whole.text + size);
  free(text);
  return 0;
}
