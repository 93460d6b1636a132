/* The writers behind ds_profile_write(). They fail only when out of memory. */
#ifndef DS_EXPORT_PROFILE_FORMATS_H
#define DS_EXPORT_PROFILE_FORMATS_H

#include "lib/analysis/profile.h"
#include "lib/file/output.h"

#include <dsclient/json.h>

ds_status ds__write_speedscope(ds_profile *profile, ds_output *output, ds_error *error);
ds_status ds__write_chromium(ds_profile *profile, ds_output *output, ds_error *error);
ds_status ds__write_pprof(ds_profile *profile, ds_output *output, ds_error *error);
ds_status ds__write_folded(ds_profile *profile, ds_output *output, ds_error *error);
ds_status ds__write_flamegraph(ds_profile *profile, ds_output *output, ds_error *error);

/* "Wall time" or "Running time". */
const char *ds__profile_title(const ds_profile *profile);

typedef struct ds__thread_title {
  char text[32];
} ds__thread_title;

ds__thread_title ds__title_of_thread(const ds__thread_line *thread);

#endif
