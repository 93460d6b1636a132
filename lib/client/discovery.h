/* Naming processes, and finding one by its name. */
#ifndef DS_CLIENT_DISCOVERY_H
#define DS_CLIENT_DISCOVERY_H

#include "lib/os/os.h"
#include "protocol/base/span.h"

#include <dsclient/process.h>

typedef struct ds__described_process {
  ds_process process;
  ds__buffer text; /* Holds its strings. */
} ds__described_process;

/* False when out of memory; `text` needs freeing either way. */
bool ds__describe_process(const ds__os_process *process, ds__described_process *described);

/* Drops a final ".dll" or ".exe". */
ds__span ds__without_extension(ds__span name);

ds_status ds__find_by_name(const char *name, uint32_t *pid, ds_error *error);

#endif
