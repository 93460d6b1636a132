#include "protocol/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
  LARGEST_OPTIONS = 4096
};

const char *ds_version(void) {
  return DS_VERSION;
}

static const struct {
  const char *name;
  const char *text;
} statuses[] = {
#define STATUS_ROW(number, name, text) [number] = {"DS_ERROR_" #name, text},
    [DS_OK] = {"DS_OK", "success"}, DS_ERROR_MAP(STATUS_ROW)};

const char *ds_status_name(ds_status status) {
  return (size_t)status < DS__COUNT(statuses) ? statuses[status].name : "DS_ERROR_UNKNOWN";
}

const char *ds_status_text(ds_status status) {
  return (size_t)status < DS__COUNT(statuses) ? statuses[status].text : "unknown status";
}

void ds__error_set(ds_error *error, ds_status status, const char *format, ...) {
  if (!error)
    return;
  /* Longer than the message, so that a character split by vsnprintf is never shown. */
  char raw[sizeof error->message + 4];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(raw, sizeof raw, format, arguments);
  va_end(arguments);
  ds_text_escape(raw, error->message, sizeof error->message);
  error->status = status;
  error->hresult = 0;
  error->os_error = 0;
}

ds_status ds__error_copy(ds_error *error, const ds_error *source) {
  if (error && error != source && source->status != DS_OK)
    *error = *source;
  return source->status;
}

static uint32_t declared_size(const void *given) {
  uint32_t size;
  memcpy(&size, given, sizeof size);
  return size;
}

ds_status ds__options_read(void *full, size_t full_size, const void *given, ds_error *error) {
  memset(full, 0, full_size);
  if (!given)
    return DS_OK;
  size_t size = declared_size(given);
  if (size < sizeof(uint32_t) || size > LARGEST_OPTIONS)
    return ds__fail(error, DS_ERROR_ARGUMENT,
                    "an options struct has size %zu; set its `size` to sizeof the struct", size);
  for (size_t at = full_size; at < size; at++)
    if (((const uint8_t *)given)[at] != 0)
      return ds__fail(error, DS_ERROR_ARGUMENT,
                      "an option is set that dsclient " DS_VERSION " does not know; upgrade it");
  memcpy(full, given, size < full_size ? size : full_size);
  return DS_OK;
}

void ds__result_write(void *given, const void *full, size_t full_size) {
  const size_t skip = sizeof(uint32_t);
  size_t size = given ? declared_size(given) : 0;
  if (size > full_size)
    size = full_size;
  if (size > skip)
    memcpy((uint8_t *)given + skip, (const uint8_t *)full + skip, size - skip);
}
