/* The frame around every request and reply, and the strings inside it. See protocol/README.md. */
#ifndef DS_IPC_FRAME_H
#define DS_IPC_FRAME_H

#include "protocol/base/buffer.h"
#include "protocol/base/cursor.h"

enum {
  DS__IPC_HEADER_SIZE = 20,
  DS__IPC_MAX_FRAME = 65535,
  DS__IPC_MAX_REPLY = 64 * 1024 * 1024
};

/* The command set is the high byte. */
typedef enum ds__ipc_command {
  DS__IPC_DUMP = 0x0101,
  DS__IPC_DUMP2 = 0x0102,
  DS__IPC_DUMP3 = 0x0103,
  DS__IPC_STOP_TRACING = 0x0201,
  DS__IPC_COLLECT = 0x0202,
  DS__IPC_COLLECT2 = 0x0203,
  DS__IPC_COLLECT3 = 0x0204,
  DS__IPC_COLLECT4 = 0x0205,
  DS__IPC_COLLECT5 = 0x0206,
  DS__IPC_COLLECT6 = 0x0207,
  DS__IPC_ATTACH_PROFILER = 0x0301,
  DS__IPC_STARTUP_PROFILER = 0x0302,
  DS__IPC_INFO = 0x0400,
  DS__IPC_RESUME = 0x0401,
  DS__IPC_ENVIRONMENT = 0x0402,
  DS__IPC_SET_VARIABLE = 0x0403,
  DS__IPC_INFO2 = 0x0404,
  DS__IPC_ENABLE_PERF_MAP = 0x0405,
  DS__IPC_DISABLE_PERF_MAP = 0x0406,
  DS__IPC_STARTUP_HOOK = 0x0407,
  DS__IPC_INFO3 = 0x0408
} ds__ipc_command;

#define DS__HR_FAIL 0x80004005U
#define DS__HR_INVALID_ARGUMENT 0x80070057U
#define DS__HR_NO_SUCH_VARIABLE 0x800700CBU
#define DS__HR_NOT_YET_AVAILABLE 0x8013135BU
#define DS__HR_UNKNOWN_COMMAND 0x80131385U

/* A request being written. All zeros is ready for ds__ipc_begin(). */
typedef struct ds__ipc_request {
  ds__buffer bytes;
  ds__ipc_command command;
  bool bad_text;
} ds__ipc_request;

void ds__ipc_begin(ds__ipc_request *request, ds__ipc_command command);

/* NULL is the protocol's null string. */
void ds__ipc_put_string(ds__ipc_request *request, const char *text);

/* Fills in the size, and reports whatever went wrong since the beginning. */
ds_status ds__ipc_end(ds__ipc_request *request, ds_error *error);

/* For a router: the size that a request must reach, as far as its bytes so far tell, or 0 if they
 * are no request's. Sets `*command` once the header is there. */
size_t ds__ipc_peek_request(const uint8_t *data, size_t size, ds__ipc_command *command);

typedef struct ds__ipc_reply {
  bool refused; /* Judge by this: .NET 6 refuses a dump with the code 0. */
  uint32_t hresult;
  ds__cursor payload; /* After a refusal, what follows the code. */
  ds__cursor rest;    /* The environment block, or the start of a trace. */
} ds__ipc_reply;

/* Reads the reply to `command` from the bytes so far. Sets `*missing` to the least number that must
 * still arrive; the reply, which points into `data`, is filled once that is 0. */
ds_status ds__ipc_read_reply(ds__ipc_command command, const uint8_t *data, size_t size,
                             ds__ipc_reply *reply, size_t *missing, ds_error *error);

/* Appends a string as UTF-8 with a terminator, and returns where it starts in `text`. */
size_t ds__ipc_take_string(ds__cursor *cursor, ds__buffer *text);

/* The major version of .NET that first had the command. */
unsigned ds__ipc_since(ds__ipc_command command);

/* A few words on a code, or NULL. */
const char *ds__ipc_hresult_text(uint32_t hresult);

#endif
