#include "lib/export/series.h"

#include "lib/export/excerpt.h"
#include "lib/file/directory.h"
#include "lib/os/file.h"
#include "lib/os/os.h"
#include "protocol/base/number.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
  DEFAULT_FILES = 10,
  DEFAULT_BYTES = 100 * 1000 * 1000,
  LEAST_BYTES = 256 * 1000,
  MAX_UNFINISHED = 32 /* Past this, the oldest is ended with the names that are known. */
};

struct ds__series_file {
  ds__series_file *next;
  char *path;
  uint64_t misses; /* By the file's last event. */
  ds__excerpt excerpt;
};

static char *path_of(const ds__series *self, uint64_t number) {
  return ds__format("%.*s.%06" PRIu64 "%s", (int)self->stem_size, self->path, number,
                    self->path + self->stem_size);
}

static void count_past(void *user, const char *name) {
  ds__series *self = user;
  const char *stem = ds__os_base_name(self->path);
  size_t stem_size = (size_t)(self->path + self->stem_size - stem);
  if (strncmp(name, stem, stem_size) != 0 || name[stem_size] != '.')
    return;
  ds__span digits = ds__span_of(name + stem_size + 1);
  uint64_t number;
  if (ds__span_strip_suffix(&digits, stem + stem_size) && ds__parse_uint(digits, 10, &number) &&
      number >= self->next_number && number < INT64_MAX)
    self->first_kept = self->next_number = number + 1;
}

ds_status ds__series_open(ds__series *series, const char *path, const ds_rolling_options *options,
                          void *user, ds__catalog *catalog, ds_error *error) {
  *series = (ds__series){.user = user, .catalog = catalog, .first_kept = 1, .next_number = 1};
  ds_rolling_options *caps = &series->options;
  if (ds__options_read(caps, sizeof *caps, options, error) != DS_OK)
    return DS_ERROR_ARGUMENT;
  caps->max_files = caps->max_files != 0 ? caps->max_files : DEFAULT_FILES;
  caps->max_bytes = caps->max_bytes != 0 ? caps->max_bytes : DEFAULT_BYTES;
  if (caps->max_bytes < LEAST_BYTES)
    return ds__fail(error, DS_ERROR_ARGUMENT,
                    "a rolling file needs at least %d kB, to hold any event with its names",
                    LEAST_BYTES / 1000);
  if (!path || strcmp(path, "-") == 0 || *ds__os_base_name(path) == '\0')
    return ds__fail(error, DS_ERROR_ARGUMENT, "rolling files need a file name to be numbered");
  ds__span stem = ds__span_of(path);
  ds__span_strip_suffix(&stem, ".gz");
  ds__span_strip_suffix(&stem, ".nettrace");
  series->stem_size = stem.size;
  series->path = ds__copy_text(path);
  char *directory = ds__format("%.*s.", (int)(ds__os_base_name(path) - path), path);
  ds_status status =
      series->path && directory ? ds__directory_check(directory, error) : ds__no_memory(error);
  if (status == DS_OK)
    status = ds__directory_list(directory, count_past, series, error);
  free(directory);
  return status;
}

static void drop_oldest_unfinished(ds__series *self) {
  ds__series_file *file = self->unfinished;
  self->unfinished = file->next;
  self->unfinished_count--;
  if (self->current == file)
    self->current = NULL;
  ds__excerpt_free(&file->excerpt);
  free(file->path);
  free(file);
}

static ds_status end_oldest(ds__series *self, ds_error *error) {
  ds__series_file *file = self->unfinished;
  ds_status status = ds__excerpt_commit(&file->excerpt, error);
  self->saved |= status == DS_OK;
  if (status == DS_OK && self->options.on_file)
    self->options.on_file(self->user, &(ds_rolled_file){file->path, file->excerpt.writer.offset,
                                                        file->excerpt.events});
  drop_oldest_unfinished(self);
  return status;
}

/* Someone may have taken the file away already, which is what a series is for. */
static ds_status remove_oldest(ds__series *self, ds_error *error) {
  char *path = path_of(self, self->first_kept++);
  int result = path ? ds__file_remove(path) : UV_ENOMEM;
  ds_status status = result == 0 || result == UV_ENOENT
                         ? DS_OK
                         : ds__os_fail(error, result, "remove", path ? path : self->path);
  free(path);
  return status;
}

static ds_status begin_file(ds__series *self, const ds_trace_info *trace, ds_error *error) {
  ds_status status = DS_OK;
  if (self->unfinished_count == MAX_UNFINISHED || self->unfinished_count == self->options.max_files)
    status = end_oldest(self, error);
  if (status == DS_OK && self->next_number - self->first_kept == self->options.max_files)
    status = remove_oldest(self, error);
  if (status != DS_OK)
    return status;
  ds__series_file *file = calloc(1, sizeof *file);
  if (!file)
    return ds__no_memory(error);
  file->path = path_of(self, self->next_number++);
  status = file->path
               ? ds__excerpt_open(&file->excerpt, file->path, true, self->catalog, trace, error)
               : ds__no_memory(error);
  if (status != DS_OK) {
    ds__excerpt_free(&file->excerpt);
    free(file->path);
    free(file);
    return status;
  }
  *(self->current ? &self->current->next : &self->unfinished) = file;
  self->current = file;
  self->unfinished_count++;
  return DS_OK;
}

ds_status ds__series_add(ds__series *series, const ds_event *event, uint64_t misses,
                         ds_error *error) {
  ds_status status = DS_OK;
  if (!series->current ||
      ds__excerpt_size_with(&series->current->excerpt, event) > series->options.max_bytes)
    status = begin_file(series, event->trace, error);
  if (status != DS_OK)
    return status;
  series->current->misses = misses;
  return ds__excerpt_add(&series->current->excerpt, event, error);
}

void ds__series_lose(ds__series *series, uint64_t count) {
  if (series->current)
    ds__writer_lose(&series->current->excerpt.writer, count);
}

ds_status ds__series_release(ds__series *series, uint64_t explained_misses, ds_error *error) {
  ds_status status = DS_OK;
  while (status == DS_OK && series->unfinished != series->current &&
         series->unfinished->misses <= explained_misses)
    status = end_oldest(series, error);
  return status;
}

ds_status ds__series_end(ds__series *series, ds_error *error) {
  ds_status status = DS_OK;
  while (status == DS_OK && series->unfinished)
    status = end_oldest(series, error);
  return status;
}

void ds__series_free(ds__series *series) {
  while (series->unfinished)
    drop_oldest_unfinished(series);
  free(series->path);
}
