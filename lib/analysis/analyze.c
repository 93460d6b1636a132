#include "lib/analysis/analyze.h"

#include "protocol/base/error.h"

ds_status ds__analyze(const char *path, ds_event_cb add, ds_status (*finish)(void *, ds_error *),
                      void *analysis, ds_trace_info *info, ds_error *error) {
  ds_decoder_options options = {.size = sizeof options, .on_event = add, .user = analysis};
  ds_status status = ds_trace_read(path, &options, info, error);
  ds_error failure;
  ds_status finished = finish(analysis, &failure);
  bool comes_first = finished == DS_ERROR_MEMORY || finished == DS_ERROR_LIMIT ||
                     (finished != DS_OK && status == DS_OK);
  return comes_first ? ds__error_copy(error, &failure) : status;
}
