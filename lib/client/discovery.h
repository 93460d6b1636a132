/* Finding a process by its name. */
#ifndef DS_CLIENT_DISCOVERY_H
#define DS_CLIENT_DISCOVERY_H

#include <dsclient/process.h>

ds_status ds__find_by_name(const char *name, uint32_t *pid, ds_error *error);

#endif
