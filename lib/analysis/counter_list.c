#include "lib/analysis/counter_list.h"

#include "protocol/base/buffer.h"
#include "protocol/base/span.h"

#include <stdlib.h>
#include <string.h>

enum {
  MAX_CHOICES = 1000
};

static ds_status refuse(ds__span text, const char *problem, ds_error *error) {
  return ds__fail(error, DS_ERROR_ARGUMENT,
                  "in the list of counters, \"%.*s\" %s; write PROVIDER or PROVIDER[NAME,NAME], "
                  "with commas between them",
                  DS__SHOW(text), problem);
}

/* The runtime takes these as separators, and has no way to escape them. */
static bool has_separator(ds__span text) {
  for (size_t i = 0; i < text.size; i++)
    if (strchr("\"\\;[]\r\n", text.text[i]))
      return true;
  return false;
}

static ds_status add(ds__counter_list *list, ds__span provider, const ds__span *name,
                     ds_error *error) {
  ds__counter_choice choice = {.no_meters = ds__span_strip_prefix(&provider, "EventCounters\\")};
  provider = ds__span_trim(provider);
  if (provider.size == 0)
    return refuse(name ? *name : provider, "has no provider", error);
  if (has_separator(provider) || (name && has_separator(*name)))
    return refuse(has_separator(provider) || !name ? provider : *name,
                  "has a quote, bracket, backslash, semicolon or line end in it", error);
  choice.is_pattern = provider.text[provider.size - 1] == '*';
  if (choice.is_pattern && (choice.no_meters || name))
    return refuse(provider, "has a star, which stands only for whole Meters", error);
  if (list->count == MAX_CHOICES)
    return ds__fail(error, DS_ERROR_LIMIT, "the list of counters has more than %d entries",
                    MAX_CHOICES);

  ds__counter_choice *choices =
      ds__grow(list->choices, &list->capacity, list->count + 1, sizeof *choices);
  if (!choices)
    return ds__no_memory(error);
  if (ds__span_is(provider, DS__RUNTIME_COUNTERS))
    provider = ds__span_of(DS__RUNTIME_COUNTERS);
  choice.provider = ds__span_copy(provider);
  choice.name = name ? ds__span_copy(*name) : NULL;
  list->choices = choices;
  choices[list->count++] = choice;
  return choice.provider && (choice.name || !name) ? DS_OK : ds__no_memory(error);
}

static ds_status add_names(ds__counter_list *list, ds__span provider, ds__span names,
                           ds_error *error) {
  size_t before = list->count;
  ds_status status = DS_OK;
  for (ds__span name; status == DS_OK && ds__span_split(&names, ',', &name);) {
    name = ds__span_trim(name);
    if (name.size > 0)
      status = add(list, provider, &name, error);
  }
  return status == DS_OK && list->count == before ? add(list, provider, NULL, error) : status;
}

static ds_status add_entry(ds__counter_list *list, const char **rest, ds_error *error) {
  const char *start = *rest;
  const char *at = start + strcspn(start, ",[");
  ds__span provider = ds__span_trim((ds__span){start, (size_t)(at - start)});
  *rest = at + (*at == ',');
  if (*at != '[')
    return provider.size > 0 ? add(list, provider, NULL, error) : DS_OK;

  const char *close = strchr(at, ']');
  if (!close)
    return refuse(ds__span_of(start), "has no closing bracket", error);
  ds__span after = {close + 1, strcspn(close + 1, ",")};
  *rest = after.text + after.size;
  if (ds__span_trim(after).size > 0)
    return refuse(after, "follows a closing bracket", error);
  return add_names(list, provider, (ds__span){at + 1, (size_t)(close - at - 1)}, error);
}

ds_status ds__counter_list_parse(ds__counter_list *list, const char *text, ds_error *error) {
  ds_status status = DS_OK;
  while (status == DS_OK && *text)
    status = add_entry(list, &text, error);
  if (status == DS_OK && list->count == 0)
    return ds__fail(error, DS_ERROR_ARGUMENT, "the list of counters is empty");
  return status;
}

static bool provider_matches(const ds__counter_choice *choice, const char *provider) {
  ds__span given = ds__span_of(provider);
  if (!choice->is_pattern)
    return ds__span_is(given, choice->provider);
  size_t size = strlen(choice->provider) - 1;
  return given.size >= size && memcmp(provider, choice->provider, size) == 0;
}

bool ds__counter_list_match(ds__counter_list *list, bool is_meter, const char *provider,
                            const char *name) {
  bool wanted = false;
  for (size_t i = 0; i < list->count; i++) {
    ds__counter_choice *choice = &list->choices[i];
    if ((is_meter ? choice->no_meters : choice->has_meter || choice->is_pattern) ||
        !provider_matches(choice, provider) ||
        (name && choice->name && !ds__span_is(ds__span_of(name), choice->name)))
      continue;
    wanted = true;
    choice->has_matched |= name != NULL;
    choice->has_meter |= name && is_meter;
  }
  return wanted;
}

void ds__counter_list_free(ds__counter_list *list) {
  for (size_t i = 0; i < list->count; i++) {
    free(list->choices[i].provider);
    free(list->choices[i].name);
  }
  free(list->choices);
  *list = (ds__counter_list){0};
}
