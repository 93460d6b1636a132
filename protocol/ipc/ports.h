/* DOTNET_DiagnosticPorts. See README.md in this directory. */
#ifndef DS_IPC_PORTS_H
#define DS_IPC_PORTS_H

#include <dsclient/ports.h>

/* ds_ports_parse() for a platform whose addresses have at most `longest_address` bytes. */
ds_status ds__ports_parse(const char *value, size_t longest_address, ds_ports **ports,
                          ds_error *error);

#endif
