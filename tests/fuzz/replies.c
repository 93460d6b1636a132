/* Whatever a target may send back or leave behind: replies, and the head of a dump. */
#include "tests/fuzz/fuzz.h"

#include "protocol/ipc/dumpfile.h"
#include "protocol/ipc/replies.h"

#include <string.h>

static void read_as(ds__ipc_command command, const uint8_t *data, size_t size) {
  ds__ipc_reply reply;
  size_t missing;
  if (ds__ipc_read_reply(command, data, size, &reply, &missing, NULL) != DS_OK || missing > 0)
    return;
  REQUIRE(reply.payload.left + reply.rest.left <= size);

  ds_info *info = NULL;
  ds_environment *environment = NULL;
  ds__buffer text = {0};
  if (reply.refused)
    ds__ipc_take_string(&reply.payload, &text);
  else if (command != DS__IPC_ENVIRONMENT)
    ds__ipc_read_info(command, reply.payload, &info, NULL);
  else
    ds__ipc_read_environment(reply.rest, &environment, NULL);
  REQUIRE(!info || (strlen(info->cookie) == 36 && strlen(info->arch) < 2 * size));
  for (size_t i = 0; environment && i < ds_environment_count(environment) && i < 8; i++)
    REQUIRE(ds_environment_find(environment, ds_environment_name(environment, i)));
  ds_info_free(info);
  ds_environment_free(environment);
  ds__buffer_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const ds__ipc_command commands[] = {DS__IPC_INFO, DS__IPC_INFO2, DS__IPC_INFO3,
                                             DS__IPC_ENVIRONMENT, DS__IPC_DUMP3};
  for (size_t i = 0; i < DS__COUNT(commands); i++)
    read_as(commands[i], data, size);
  ds__dump_promised_size(data, size);
  return 0;
}
