/* The replies that carry more than a number. */
#ifndef DS_IPC_REPLIES_H
#define DS_IPC_REPLIES_H

#include "protocol/ipc/frame.h"

#include <dsclient/commands.h>

ds_status ds__ipc_read_info(ds__ipc_command version, ds__cursor payload, ds_info **info,
                            ds_error *error);
ds_status ds__ipc_read_environment(ds__cursor block, ds_environment **environment, ds_error *error);

#endif
