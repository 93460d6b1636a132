#include "protocol/ipc/frame.h"

#include "protocol/base/unicode.h"

#include <string.h>

static const char magic[] = "DOTNET_IPC_V1";

enum {
  SERVER_SET = 0xFF,
  SERVER_OK = 0x00,
  SERVER_ERROR = 0xFF
};

void ds__ipc_begin(ds__ipc_request *request, ds__ipc_command command) {
  ds__buffer_clear(&request->bytes);
  request->command = command;
  request->bad_text = false;
  ds__put(&request->bytes, magic, sizeof magic);
  ds__put_u16(&request->bytes, 0);
  ds__put_u8(&request->bytes, (uint8_t)(command >> 8));
  ds__put_u8(&request->bytes, (uint8_t)command);
  ds__put_u16(&request->bytes, 0);
}

void ds__ipc_put_string(ds__ipc_request *request, const char *text) {
  ds__buffer *bytes = &request->bytes;
  size_t count_at = bytes->size;
  ds__put_u32(bytes, 0);
  if (!text || bytes->size > DS__IPC_MAX_FRAME)
    return;
  /* This much is sure to overflow the frame, so the rest need not be converted. */
  const size_t most = 2 * DS__IPC_MAX_FRAME;
  size_t size = strlen(text) + 1;
  request->bad_text |= !ds__put_utf16(bytes, text, size < most ? size : most);
  ds__buffer_patch(bytes, count_at, (bytes->size - count_at - 4) / 2, 4);
}

ds_status ds__ipc_end(ds__ipc_request *request, ds_error *error) {
  if (request->bytes.failed)
    return ds__no_memory(error);
  if (request->bytes.size > DS__IPC_MAX_FRAME)
    return ds__fail(error, DS_ERROR_LIMIT,
                    "the request is over the protocol's limit of 65,535 bytes, about 32,000 "
                    "characters in all; shorten it");
  if (request->bad_text)
    return ds__fail(error, DS_ERROR_ARGUMENT, "a name, value or path is not valid UTF-8");
  ds__buffer_patch(&request->bytes, sizeof magic, request->bytes.size, 2);
  return DS_OK;
}

static bool starts_like_frame(const uint8_t *data, size_t size) {
  return size == 0 || memcmp(data, magic, size < sizeof magic ? size : sizeof magic) == 0;
}

size_t ds__ipc_peek_request(const uint8_t *data, size_t size, ds__ipc_command *command) {
  if (!starts_like_frame(data, size))
    return 0;
  if (size < DS__IPC_HEADER_SIZE)
    return DS__IPC_HEADER_SIZE;
  const uint8_t *fields = data + sizeof magic;
  *command = (ds__ipc_command)(fields[2] << 8 | fields[3]);
  return ds__load_u16(fields) < DS__IPC_HEADER_SIZE ? 0 : ds__load_u16(fields);
}

static bool answers_with_hresult(ds__ipc_command command) {
  return command >> 8 != DS__IPC_COLLECT >> 8 && command != DS__IPC_ENVIRONMENT &&
         command != DS__IPC_INFO && command != DS__IPC_INFO2 && command != DS__IPC_INFO3;
}

static ds_status not_a_reply(ds_error *error) {
  return ds__fail(error, DS_ERROR_PROTOCOL,
                  "the answer is not in .NET's diagnostics protocol; check the address");
}

ds_status ds__ipc_read_reply(ds__ipc_command command, const uint8_t *data, size_t size,
                             ds__ipc_reply *reply, size_t *missing, ds_error *error) {
  *missing = 0;
  if (!starts_like_frame(data, size))
    return not_a_reply(error);
  if (size < DS__IPC_HEADER_SIZE) {
    *missing = DS__IPC_HEADER_SIZE - size;
    return DS_OK;
  }

  ds__cursor header = ds__cursor_over(data + sizeof magic, DS__IPC_HEADER_SIZE - sizeof magic);
  size_t frame_size = ds__take_u16(&header);
  uint8_t set = ds__take_u8(&header);
  uint8_t id = ds__take_u8(&header);
  if (frame_size < DS__IPC_HEADER_SIZE || set != SERVER_SET ||
      (id != SERVER_OK && id != SERVER_ERROR))
    return not_a_reply(error);
  if (size < frame_size) {
    *missing = frame_size - size;
    return DS_OK;
  }

  *reply = (ds__ipc_reply){
      .refused = id == SERVER_ERROR,
      .payload = ds__cursor_over(data + DS__IPC_HEADER_SIZE, frame_size - DS__IPC_HEADER_SIZE),
      .rest = ds__cursor_over(data + frame_size, size - frame_size)};
  if (reply->refused || (answers_with_hresult(command) && reply->payload.left > 0)) {
    reply->hresult = ds__take_u32(&reply->payload);
    reply->refused |= reply->hresult >> 31 != 0;
  } else if (command == DS__IPC_ENVIRONMENT) {
    size_t block_size = ds__take_u32(&reply->payload);
    if (block_size > DS__IPC_MAX_REPLY)
      return ds__fail(error, DS_ERROR_LIMIT,
                      "the target announces an environment of %zu bytes; the limit is 64 MiB",
                      block_size);
    if (block_size > reply->rest.left)
      *missing = block_size - reply->rest.left;
    else
      reply->rest.left = block_size;
  }
  return reply->payload.failed ? not_a_reply(error) : DS_OK;
}

size_t ds__ipc_take_string(ds__cursor *cursor, ds__buffer *text) {
  size_t start = text->size;
  size_t count = ds__take_u32(cursor);
  const uint8_t *units = ds__take(cursor, count <= cursor->left / 2 ? count * 2 : SIZE_MAX);
  size_t length = 0;
  while (units && length < count && ds__load_u16(units + 2 * length) != 0)
    length++;
  ds__put_utf8(text, units, length);
  ds__put_u8(text, 0);
  return start;
}

unsigned ds__ipc_since(ds__ipc_command command) {
  switch (command) {
  case DS__IPC_INFO:
  case DS__IPC_RESUME:
  case DS__IPC_ENVIRONMENT:
    return 5;
  case DS__IPC_DUMP2:
  case DS__IPC_STARTUP_PROFILER:
  case DS__IPC_SET_VARIABLE:
  case DS__IPC_INFO2:
    return 6;
  case DS__IPC_DUMP3:
    return 7;
  case DS__IPC_ENABLE_PERF_MAP:
  case DS__IPC_DISABLE_PERF_MAP:
  case DS__IPC_STARTUP_HOOK:
  case DS__IPC_INFO3:
    return 8;
  case DS__IPC_COLLECT3:
  case DS__IPC_COLLECT4:
    return 9;
  case DS__IPC_COLLECT5:
    return 10;
  case DS__IPC_COLLECT6:
    return 11;
  default:
    return 3;
  }
}

const char *ds__ipc_hresult_text(uint32_t hresult) {
  static const struct {
    uint32_t hresult;
    const char *text;
  } known[] = {
      {DS__HR_FAIL, "it failed"},
      {DS__HR_INVALID_ARGUMENT, "an argument is not valid"},
      {DS__HR_NOT_YET_AVAILABLE, "it is suspended at start-up; resume it first"},
      {0x8007000E, "it is out of memory"},
      {0x8007007E, "the library, or one that it needs, was not found"},
      {0x8007007F, "the library does not export DllGetClassObject"},
      {0x80040111, "the library has no profiler with that CLSID"},
      {0x8013136A, "a profiler is loaded already"},
      {0x80131368, "the profiler cannot be attached to a running process"},
      {0x80131371, "it has not finished starting"},
      {0x80131375, "the profiler chose not to load"},
      {0x80131384, "it could not read the request"},
      {0x80131515, "this runtime does not support it"},
  };
  for (size_t i = 0; i < DS__COUNT(known); i++)
    if (known[i].hresult == hresult)
      return known[i].text;
  return NULL;
}
