#include "protocol/base/buffer.h"
#include "protocol/base/number.h"

#include <dsclient/filter.h>

#include <stdlib.h>
#include <string.h>

enum {
  UNKNOWN,
  REJECTED,
  ACCEPTED
};

struct ds_filter {
  char *providers;
  char *events;
  char *fields;
  int64_t from;
  int64_t until;
  uint8_t *verdicts; /* By kind. */
  size_t verdict_count;
};

/* The next item of a list that is not blank. */
static bool next_item(ds__span *rest, ds__span *item) {
  while (ds__span_split(rest, ',', item)) {
    *item = ds__span_trim(*item);
    if (item->size != 0)
      return true;
  }
  return false;
}

static bool split_condition(ds__span condition, ds__span *path, ds__span *wanted) {
  size_t at = 0;
  while (at < condition.size && condition.text[at] != '=' && condition.text[at] != ':')
    at++;
  if (at == condition.size)
    return false;
  *path = ds__span_trim((ds__span){condition.text, at});
  *wanted = ds__span_trim((ds__span){condition.text + at + 1, condition.size - at - 1});
  return path->size != 0;
}

static bool is_provider(ds__span item, const ds_event_kind *kind) {
  return ds__span_is(item, kind->provider);
}

static bool is_event(ds__span item, const ds_event_kind *kind) {
  uint64_t id;
  if (ds__parse_uint(item, 10, &id))
    return id == kind->id;
  for (const char *name = kind->name; *name != '\0'; name++) {
    const char letter[] = {*name, '\0'};
    ds__span_strip_prefix(&item, "/");
    if (*name != '/' && !ds__span_strip_prefix(&item, letter))
      return false;
  }
  return item.size == 0;
}

/* An empty list takes any kind. */
static bool is_listed(const char *list, bool (*matches)(ds__span, const ds_event_kind *),
                      const ds_event_kind *kind) {
  bool empty = true;
  for (ds__span rest = ds__span_of(list), item; next_item(&rest, &item); empty = false)
    if (matches(item, kind))
      return true;
  return empty;
}

static bool accepts_kind(ds_filter *filter, const ds_event_kind *kind) {
  if (kind->index < filter->verdict_count && filter->verdicts[kind->index] != UNKNOWN)
    return filter->verdicts[kind->index] == ACCEPTED;
  bool accepted =
      is_listed(filter->providers, is_provider, kind) && is_listed(filter->events, is_event, kind);
  size_t known = filter->verdict_count;
  uint8_t *verdicts = ds__grow(filter->verdicts, &filter->verdict_count, kind->index + 1, 1);
  if (verdicts) { /* Without memory, it is only slower. */
    memset(verdicts + known, UNKNOWN, filter->verdict_count - known);
    verdicts[kind->index] = accepted ? ACCEPTED : REJECTED;
    filter->verdicts = verdicts;
  }
  return accepted;
}

static const ds_value *follow_path(const ds_value *value, ds__span path) {
  for (ds__span name; value && ds__span_split(&path, '.', &name);) {
    const ds_value *parent = value;
    uint32_t index = 0;
    while ((value = ds_value_at(parent, index++)) && !ds__span_is(name, ds_value_name(value)))
      continue;
  }
  return value;
}

static bool has_value(const ds_value *value, ds__span wanted) {
  const char *text = ds_value_text(value);
  ds_type type = ds_value_type(value);
  ds__span digits = wanted;
  uint64_t number;
  if (type == DS_TYPE_STRING)
    return strlen(text) == wanted.size && memcmp(text, wanted.text, wanted.size) == 0;
  if ((type == DS_TYPE_INT || type == DS_TYPE_UINT) && ds__span_strip_prefix(&digits, "0x") &&
      ds__parse_uint(digits, 16, &number)) {
    size_t size;
    ds_value_bytes(value, &size);
    bool is_32_bit_pattern = size == 4 && number == (uint32_t)ds_value_uint(value);
    return number == ds_value_uint(value) || is_32_bit_pattern;
  }
  return value && ds__span_is(wanted, text);
}

bool ds_filter_matches(ds_filter *filter, const ds_event *event) {
  if (event->time < filter->from || event->time > filter->until ||
      !accepts_kind(filter, event->kind))
    return false;
  if (filter->fields[0] == '\0')
    return true;
  ds__span path;
  ds__span wanted;
  for (ds__span rest = ds__span_of(filter->fields), item; next_item(&rest, &item);)
    if (!split_condition(item, &path, &wanted) ||
        !has_value(follow_path(ds_event_fields(event), path), wanted))
      return false;
  return true;
}

static ds_status check_options(const ds_filter_options *options, ds_error *error) {
  ds__span rest = ds__span_of(options->fields ? options->fields : "");
  for (ds__span item, path, wanted; next_item(&rest, &item);)
    if (!split_condition(item, &path, &wanted))
      return ds__fail(error, DS_ERROR_ARGUMENT,
                      "\"%.*s\" is not a condition on a field: write NAME=VALUE", DS__SHOW(item));
  if (options->until != 0 && options->until < options->from)
    return ds__fail(error, DS_ERROR_ARGUMENT, "the range of time ends before it starts");
  return DS_OK;
}

ds_status ds_filter_new(const ds_filter_options *options, ds_filter **filter, ds_error *error) {
  if (!filter)
    return ds__fail(error, DS_ERROR_ARGUMENT, "there is no place for the filter");
  *filter = NULL;
  ds_filter_options full;
  ds_status status = ds__options_read(&full, sizeof full, options, error);
  status = status == DS_OK ? check_options(&full, error) : status;
  if (status != DS_OK)
    return status;
  ds_filter *self = malloc(sizeof *self);
  if (!self)
    return ds__no_memory(error);
  *self = (ds_filter){.providers = ds__copy_text(full.providers ? full.providers : ""),
                      .events = ds__copy_text(full.events ? full.events : ""),
                      .fields = ds__copy_text(full.fields ? full.fields : ""),
                      .from = full.from != 0 ? full.from : INT64_MIN,
                      .until = full.until != 0 ? full.until : INT64_MAX};
  if (!self->providers || !self->events || !self->fields) {
    ds_filter_free(self);
    return ds__no_memory(error);
  }
  *filter = self;
  return DS_OK;
}

void ds_filter_free(ds_filter *filter) {
  if (!filter)
    return;
  free(filter->providers);
  free(filter->events);
  free(filter->fields);
  free(filter->verdicts);
  free(filter);
}
