#include "lib/analysis/analyze.h"
#include "lib/analysis/groups.h"
#include "lib/analysis/pairs.h"
#include "protocol/nettrace/format.h"

#include <dsclient/unclosed.h>

#include <stdlib.h>
#include <string.h>

struct ds_unclosed {
  int64_t from;
  int64_t until;
  int64_t latest;
  ds_groups *groups;
  ds__pairs pairs; /* Each open's tag is its key among the groups. */
  ds__intern operations;
  ds__map operation_by_kind; /* The number in `operations`, plus 1. */
  uint64_t stray_stops;
  ds_error failure;
};

ds_status ds_unclosed_new(const ds_unclosed_options *options, ds_unclosed **unclosed,
                          ds_error *error) {
  ds_unclosed_options range;
  *unclosed = NULL;
  if (ds__options_read(&range, sizeof range, options, error) != DS_OK)
    return DS_ERROR_ARGUMENT;
  if (range.until != 0 && range.until < range.from)
    return ds__fail(error, DS_ERROR_ARGUMENT, "the range of time ends before it starts");
  ds_unclosed *self = calloc(1, sizeof *self);
  if (!self || ds__groups_new(NULL, &self->groups, error) != DS_OK) {
    free(self);
    return ds__no_memory(error);
  }
  self->from = range.from != 0 ? range.from : INT64_MIN;
  self->until = range.until != 0 ? range.until : INT64_MAX;
  *unclosed = self;
  return DS_OK;
}

static const char *handle_name(const ds_event *event) {
  static const char *const names[] = {
      "GC handle (weak)",      "GC handle (weak, tracks resurrection)",
      "GC handle (strong)",    "GC handle (pinned)",
      "GC handle (variable)",  "GC handle (reference-counted)",
      "GC handle (dependent)", "GC handle (async pinned)"};
  uint64_t kind = ds_value_uint(ds_event_field(event, "Kind"));
  return kind < DS__COUNT(names) ? names[kind] : "GC handle (other)";
}

/* What is opened before `from` is not counted, but must still take its own close. */
static ds_status add_open(ds_unclosed *self, uint32_t operation, const char *name,
                          const ds_event *event) {
  uint32_t key = event->time >= self->from
                     ? ds__groups_key(self->groups, ds__span_of(name), event->stack)
                     : DS__NO_ID;
  return ds__pairs_open(&self->pairs, operation, event, key, &self->failure);
}

/* DS__NO_ID when out of memory. */
static uint32_t number_operation(ds_unclosed *self, const ds_event_kind *kind, ds__span name) {
  uint64_t *known = ds__map_put(&self->operation_by_kind, kind->index);
  if (known && *known == 0) {
    char *full = ds__format("%s/%.*s", kind->provider, (int)name.size, name.text);
    *known = full ? ds__intern_add(&self->operations, full, strlen(full)) + 1 : 0;
    free(full);
  }
  return known ? (uint32_t)*known - 1 : DS__NO_ID;
}

static ds_status add_operation(ds_unclosed *self, const ds_event *event) {
  ds__span name;
  uint32_t opcode = ds__operation_of(event->kind, &name);
  if (opcode == 0)
    return DS_OK;
  uint32_t operation = number_operation(self, event->kind, name);
  if (operation == DS__NO_ID)
    return ds__no_memory(&self->failure);
  if (opcode == DS_OPCODE_START)
    return add_open(self, operation, ds__intern_get(&self->operations, operation, NULL), event);
  if (!ds__pairs_close(&self->pairs, operation, event))
    self->stray_stops += memcmp(event->activity_id, ds__no_guid, DS__GUID_SIZE) == 0;
  return DS_OK;
}

static ds_status add(ds_unclosed *self, const ds_event *event) {
  const uint32_t handles = DS__NO_ID;
  switch (event->kind->known) {
  case DS_EVENT_OTHER:
    return add_operation(self, event);
  case DS_EVENT_GC_SET_HANDLE:
    return add_open(self, handles, handle_name(event), event);
  case DS_EVENT_GC_DESTROY_HANDLE:
    ds__pairs_close(&self->pairs, handles, event);
    return DS_OK;
  default:
    return DS_OK;
  }
}

ds_flow ds_unclosed_add(void *user, const ds_event *event) {
  ds_unclosed *self = user;
  if (self->groups->finished)
    return DS_STOP;
  self->latest = event->time > self->latest ? event->time : self->latest;
  if (self->failure.status != DS_OK || (event->time <= self->until && add(self, event) != DS_OK))
    return DS_ABORT;
  return ds_groups_add(self->groups, event);
}

ds_status ds_unclosed_finish(ds_unclosed *unclosed, ds_error *error) {
  if (unclosed->failure.status != DS_OK)
    return ds__error_copy(error, &unclosed->failure);
  int64_t end = unclosed->until < unclosed->latest ? unclosed->until : unclosed->latest;
  for (const ds__open *open; (open = ds__pairs_oldest(&unclosed->pairs));
       ds__pairs_drop_oldest(&unclosed->pairs))
    ds__groups_tally(unclosed->groups, (uint32_t)open->tag, 1, 0,
                     (uint64_t)end - (uint64_t)open->time);
  return ds_groups_finish(unclosed->groups, error);
}

static ds_status finish(void *unclosed, ds_error *error) {
  return ds_unclosed_finish(unclosed, error);
}

ds_status ds_unclosed_read(const char *path, const ds_unclosed_options *options,
                           ds_unclosed **unclosed, ds_trace_info *info, ds_error *error) {
  ds_status status = ds_unclosed_new(options, unclosed, error);
  if (status != DS_OK)
    return status;
  status = ds__analyze(path, ds_unclosed_add, finish, *unclosed, info, error);
  if (!ds__has_result(status)) {
    ds_unclosed_free(*unclosed);
    *unclosed = NULL;
  }
  return status;
}

const ds_groups *ds_unclosed_groups(const ds_unclosed *unclosed) {
  return unclosed->groups;
}

uint64_t ds_unclosed_stray_stops(const ds_unclosed *unclosed) {
  return unclosed->stray_stops;
}

void ds_unclosed_free(ds_unclosed *unclosed) {
  if (!unclosed)
    return;
  ds_groups_free(unclosed->groups);
  ds__pairs_free(&unclosed->pairs);
  ds__intern_free(&unclosed->operations);
  ds__map_free(&unclosed->operation_by_kind);
  free(unclosed);
}
