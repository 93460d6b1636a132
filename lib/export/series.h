/* Rolling files: a stream of events cut into numbered excerpts, of which only the latest are kept.
 *
 * A file that is full waits for its ending until the catalog has had the chance to learn the
 * methods on its stacks, while events go on into the next. */
#ifndef DS_EXPORT_SERIES_H
#define DS_EXPORT_SERIES_H

#include "lib/export/catalog.h"

#include <dsclient/rolling.h>

typedef struct ds__series_file ds__series_file;

typedef struct ds__series {
  ds_rolling_options options;
  void *user;
  ds__catalog *catalog;
  char *path;
  size_t stem_size; /* Where in `path` the number goes. */
  uint64_t first_kept;
  uint64_t next_number;
  ds__series_file *unfinished; /* Oldest first. The last is being written. */
  ds__series_file *current;
  uint32_t unfinished_count;
  bool saved;
} ds__series;

/* Free the series whatever the result. Errors: DS_ERROR_IO, DS_ERROR_PERMISSION. */
ds_status ds__series_open(ds__series *series, const char *path, const ds_rolling_options *options,
                          void *user, ds__catalog *catalog, ds_error *error);

/* `misses` counts the addresses so far that the catalog could not name. */
ds_status ds__series_add(ds__series *series, const ds_event *event, uint64_t misses,
                         ds_error *error);
void ds__series_lose(ds__series *series, uint64_t count);

/* Ends the full files that had no more than this many misses. */
ds_status ds__series_release(ds__series *series, uint64_t explained_misses, ds_error *error);

/* Ends all the files. */
ds_status ds__series_end(ds__series *series, ds_error *error);

void ds__series_free(ds__series *series);

#endif
