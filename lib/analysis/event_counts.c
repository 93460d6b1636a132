#include "lib/analysis/analyze.h"
#include "protocol/base/buffer.h"

#include <dsclient/event_counts.h>

#include <stdlib.h>
#include <string.h>

typedef struct row {
  ds_event_count totals;
  char *names;
  uint64_t arrival;
} row;

/* Until the finish there is a row for each kind, of which some stay empty. */
struct ds_event_counts {
  row *rows;
  size_t count;
  uint64_t arrivals;
  bool finished;
  bool failed;
};

ds_status ds_event_counts_new(ds_event_counts **counts, ds_error *error) {
  if (!counts)
    return ds__fail(error, DS_ERROR_ARGUMENT, "there is no place for the counts");
  *counts = calloc(1, sizeof **counts);
  return *counts ? DS_OK : ds__no_memory(error);
}

static bool add_row(ds_event_counts *counts, const ds_event_kind *kind) {
  size_t known = counts->count;
  row *rows = ds__grow(counts->rows, &counts->count, (size_t)kind->index + 1, sizeof *rows);
  if (!rows)
    return false;
  counts->rows = rows;
  memset(rows + known, 0, (counts->count - known) * sizeof *rows);
  char *names = ds__format("%s%c%s", kind->provider, '\0', kind->name);
  if (!names)
    return false;
  rows[kind->index] =
      (row){{names, names + strlen(names) + 1, kind->id}, names, counts->arrivals++};
  return true;
}

ds_flow ds_event_counts_add(void *user, const ds_event *event) {
  ds_event_counts *counts = user;
  uint32_t index = event->kind->index;
  if (counts->finished)
    return DS_STOP;
  if ((index >= counts->count || !counts->rows[index].names) && !add_row(counts, event->kind)) {
    counts->failed = true;
    return DS_ABORT;
  }
  counts->rows[index].totals.count++;
  counts->rows[index].totals.payload_bytes += event->payload_size;
  return DS_CONTINUE;
}

static int compare_keys(const ds_event_count *a, const ds_event_count *b) {
  int order = strcmp(a->provider, b->provider);
  return order != 0 ? order : (a->id > b->id) - (a->id < b->id);
}

static int compare_rows(const void *left, const void *right) {
  const row *a = left;
  const row *b = right;
  if (!a->names || !b->names)
    return !a->names - !b->names;
  int order = compare_keys(&a->totals, &b->totals);
  return order != 0 ? order : (a->arrival > b->arrival) - (a->arrival < b->arrival);
}

ds_status ds_event_counts_finish(ds_event_counts *counts, ds_error *error) {
  row *rows = counts->rows;
  size_t kept = 0;
  if (rows)
    qsort(rows, counts->count, sizeof *rows, compare_rows);
  for (size_t i = 0; rows && i < counts->count && rows[i].names; i++) {
    if (kept == 0 || compare_keys(&rows[kept - 1].totals, &rows[i].totals) != 0) {
      rows[kept++] = rows[i];
      continue;
    }
    rows[kept - 1].totals.count += rows[i].totals.count;
    rows[kept - 1].totals.payload_bytes += rows[i].totals.payload_bytes;
    free(rows[i].names);
  }
  counts->count = kept;
  counts->finished = true;
  return counts->failed ? ds__no_memory(error) : DS_OK;
}

static ds_status finish(void *counts, ds_error *error) {
  return ds_event_counts_finish(counts, error);
}

ds_status ds_event_counts_read(const char *path, ds_event_counts **counts, ds_trace_info *info,
                               ds_error *error) {
  ds_status status = ds_event_counts_new(counts, error);
  if (status != DS_OK)
    return status;
  status = ds__analyze(path, ds_event_counts_add, finish, *counts, info, error);
  if (!ds__has_result(status)) {
    ds_event_counts_free(*counts);
    *counts = NULL;
  }
  return status;
}

size_t ds_event_counts_count(const ds_event_counts *counts) {
  return counts->finished ? counts->count : 0;
}

const ds_event_count *ds_event_counts_at(const ds_event_counts *counts, size_t index) {
  return index < ds_event_counts_count(counts) ? &counts->rows[index].totals : NULL;
}

void ds_event_counts_free(ds_event_counts *counts) {
  if (!counts)
    return;
  for (size_t i = 0; i < counts->count; i++)
    free(counts->rows[i].names);
  free(counts->rows);
  free(counts);
}
