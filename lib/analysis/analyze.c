#include "lib/analysis/analyze.h"

ds_status ds__analyze(const char *path, ds_event_cb add, ds_status (*finish)(void *, ds_error *),
                      void *analysis, ds_trace_info *info, ds_error *error) {
  ds_decoder_options options = {.size = sizeof options, .on_event = add, .user = analysis};
  ds_status status = ds_trace_read(path, &options, info, error);
  ds_status finished = finish(analysis, error);
  return finished != DS_OK ? finished : status;
}
