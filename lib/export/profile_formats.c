#include "lib/export/profile_formats.h"

#include <inttypes.h>
#include <stdio.h>

static const struct {
  const char *extension;
  ds_status (*write)(ds_profile *profile, ds_output *output, ds_error *error);
} formats[] = {
    [DS_PROFILE_SPEEDSCOPE] = {".speedscope.json", ds__write_speedscope},
    [DS_PROFILE_CHROMIUM] = {".chromium.json", ds__write_chromium},
    [DS_PROFILE_PPROF] = {".pb.gz", ds__write_pprof},
    [DS_PROFILE_FOLDED] = {".folded", ds__write_folded},
    [DS_PROFILE_FLAMEGRAPH] = {".html", ds__write_flamegraph},
};

const char *ds__profile_title(const ds_profile *profile) {
  return profile->view == DS_VIEW_WALL ? "Wall time" : "Running time";
}

ds__thread_title ds__title_of_thread(const ds__thread_line *thread) {
  ds__thread_title title;
  snprintf(title.text, sizeof title.text, "Thread (%" PRIu64 ")", thread->id);
  return title;
}

const char *ds_profile_format_extension(ds_profile_format format) {
  return (unsigned)format < DS__COUNT(formats) ? formats[format].extension : NULL;
}

ds_status ds_profile_write(ds_profile *profile, ds_profile_format format, ds_output *output,
                           ds_error *error) {
  if (!profile || !output || !ds_profile_format_extension(format))
    return ds__fail(error, DS_ERROR_ARGUMENT, "writing needs a profile, a format and an output");
  if (!profile->ready)
    return ds__fail(error, DS_ERROR_STATE, "ds_profile_finish() must succeed first");
  ds_status status = formats[format].write(profile, output, error);
  return status == DS_OK ? ds_output_flush(output, error) : status;
}

ds_status ds_profile_save(ds_profile *profile, ds_profile_format format, const char *path,
                          ds_error *error) {
  ds_output_options options = {.size = sizeof options, .gzip = format == DS_PROFILE_PPROF};
  ds_output *output;
  ds_status status = ds_output_open(path, &options, &output, error);
  if (status == DS_OK)
    status = ds_profile_write(profile, format, output, error);
  if (status == DS_OK)
    status = ds_output_commit(output, error);
  ds_output_free(output);
  return status;
}
