/* Keeping a set of providers. */
#include "protocol/ipc/providers.h"

#include "protocol/base/guid.h"
#include "protocol/ipc/frame.h"

#include <stdlib.h>
#include <string.h>

enum {
  /* One more crashes .NET 6 to 9. */
  MAX_PROVIDERS = 1000,
  MAX_ARGUMENTS = 1000
};

/* The runtime matches names exactly, and records nothing for one that it does not know. */
static const char *const well_known[] = {DS_RUNTIME_PROVIDER,
                                         DS_RUNTIME_PROVIDER "Private",
                                         DS_RUNTIME_PROVIDER "Rundown",
                                         DS_SAMPLE_PROVIDER,
                                         "Microsoft-Diagnostics-DiagnosticSource",
                                         "Microsoft-Extensions-Logging",
                                         "Microsoft.AspNetCore.Hosting",
                                         "System.Diagnostics.Metrics",
                                         "System.Net.Http",
                                         "System.Runtime",
                                         "System.Threading.Tasks.TplEventSource"};

ds_status ds_providers_new(ds_providers **set, ds_error *error) {
  *set = calloc(1, sizeof **set);
  return *set ? DS_OK : ds__no_memory(error);
}

static void clear_settings(ds__provider *provider) {
  for (size_t i = 0; i < provider->argument_count; i++) {
    free(provider->arguments[i].key);
    free(provider->arguments[i].value);
  }
  free(provider->arguments);
  ds__buffer_free(&provider->ids);
  *provider = (ds__provider){.name = provider->name};
}

void ds_providers_free(ds_providers *set) {
  if (!set)
    return;
  for (size_t i = 0; i < set->count; i++) {
    clear_settings(&set->items[i]);
    free(set->items[i].name);
  }
  free(set->items);
  free(set);
}

static bool equals(ds__span span, const char *text) {
  return strlen(text) == span.size && memcmp(span.text, text, span.size) == 0;
}

static ds__span usual_spelling(ds__span name) {
  name = ds__span_trim(name);
  for (size_t i = 0; i < DS__COUNT(well_known); i++)
    if (ds__span_is(name, well_known[i]))
      return ds__span_of(well_known[i]);
  return name;
}

static ds__provider *find(const ds_providers *set, ds__span name) {
  for (size_t i = 0; i < set->count; i++)
    if (equals(name, set->items[i].name))
      return &set->items[i];
  return NULL;
}

static ds_status append(ds_providers *set, ds__span name, ds__provider **added, ds_error *error) {
  uint8_t guid[DS__GUID_SIZE];
  if (name.size == 0)
    return ds__fail(error, DS_ERROR_ARGUMENT, "a provider has no name");
  if (ds__guid_parse(name, guid))
    return ds__fail(error, DS_ERROR_ARGUMENT,
                    "the provider %.*s is a GUID, which EventPipe never matches; give its name",
                    DS__SHOW(name));
  if (set->count == MAX_PROVIDERS)
    return ds__fail(error, DS_ERROR_LIMIT, "a session takes at most %d providers", MAX_PROVIDERS);
  ds__provider *items = ds__grow(set->items, &set->capacity, set->count + 1, sizeof *items);
  if (!items)
    return ds__no_memory(error);
  set->items = items;
  items[set->count] = (ds__provider){.name = ds__span_copy(name)};
  if (!items[set->count].name)
    return ds__no_memory(error);
  *added = &items[set->count++];
  return DS_OK;
}

/* With no keywords an EventSource withholds some events, and all of them before .NET 7. All of the
 * runtime's own keywords would be harmful: one of them forces a collection. */
static uint64_t effective_keywords(ds__span name, uint64_t keywords) {
  bool native = equals(name, "*") || ds__span_strip_prefix(&name, "Microsoft-Windows-DotNET") ||
                ds__span_strip_prefix(&name, "Microsoft-DotNET");
  return keywords != 0 || native ? keywords : UINT64_MAX;
}

ds_status ds__providers_add(ds_providers *set, ds__span name, uint64_t keywords, ds_level level,
                            ds__provider_origin origin, ds__provider **added, ds_error *error) {
  *added = NULL;
  if ((unsigned)level > DS_LEVEL_VERBOSE)
    return ds__fail(error, DS_ERROR_ARGUMENT, "%d is not a level; they go up to 5", (int)level);
  name = usual_spelling(name);
  ds__provider *provider = find(set, name);
  if (!provider) {
    ds_status status = append(set, name, &provider, error);
    if (status != DS_OK)
      return status;
    provider->origin = origin;
  } else if (origin == DS__BY_PROFILE && provider->origin == DS__BY_NAME) {
    return DS_OK;
  } else if (origin == DS__BY_NAME && provider->origin == DS__BY_PROFILE) {
    clear_settings(provider);
  }
  if (level == DS_LEVEL_DEFAULT)
    level = DS_LEVEL_INFORMATIONAL;
  if (level > provider->level)
    provider->level = level;
  provider->keywords |= effective_keywords(name, keywords);
  *added = provider;
  return DS_OK;
}

ds_status ds_providers_add(ds_providers *set, const char *name, uint64_t keywords, ds_level level,
                           ds_error *error) {
  ds__provider *added;
  return ds__providers_add(set, ds__span_of(name ? name : ""), keywords, level, DS__BY_NAME, &added,
                           error);
}

ds_status ds__provider_set_argument(ds__provider *provider, ds__span key, ds__span value,
                                    ds_error *error) {
  if (key.size == 0)
    return ds__fail(error, DS_ERROR_ARGUMENT, "an argument of %.200s has no key", provider->name);
  if (memchr(key.text, '"', key.size) || memchr(value.text, '"', value.size))
    return ds__fail(error, DS_ERROR_ARGUMENT,
                    "the argument %.*s of %.200s holds a double quote, which the runtime cannot "
                    "read; quotes may only go around a whole key or value",
                    DS__SHOW(key), provider->name);
  for (size_t i = 0; i < provider->argument_count; i++)
    if (equals(key, provider->arguments[i].key))
      return equals(value, provider->arguments[i].value)
                 ? DS_OK
                 : ds__fail(error, DS_ERROR_ARGUMENT,
                            "the argument %.*s of %.200s is given two different values",
                            DS__SHOW(key), provider->name);
  if (provider->argument_count == MAX_ARGUMENTS)
    return ds__fail(error, DS_ERROR_LIMIT, "a provider takes at most %d arguments", MAX_ARGUMENTS);

  ds__provider_argument *arguments = ds__grow(provider->arguments, &provider->argument_capacity,
                                              provider->argument_count + 1, sizeof *arguments);
  if (!arguments)
    return ds__no_memory(error);
  provider->arguments = arguments;
  ds__provider_argument argument = {ds__span_copy(key), ds__span_copy(value)};
  if (!argument.key || !argument.value) {
    free(argument.key);
    free(argument.value);
    return ds__no_memory(error);
  }
  arguments[provider->argument_count++] = argument;
  return DS_OK;
}

static ds__provider *require(ds_providers *set, const char *name, ds_error *error) {
  ds__provider *provider = find(set, usual_spelling(ds__span_of(name)));
  if (!provider)
    ds__error_set(error, DS_ERROR_NOT_FOUND, "the provider %.200s is not in the set; add it first",
                  name);
  return provider;
}

ds_status ds_providers_set_argument(ds_providers *set, const char *name, const char *key,
                                    const char *value, ds_error *error) {
  ds__provider *provider = require(set, name, error);
  return provider ? ds__provider_set_argument(provider, ds__span_of(key), ds__span_of(value), error)
                  : DS_ERROR_NOT_FOUND;
}

ds_status ds_providers_filter_events(ds_providers *set, const char *name, bool keep,
                                     const uint32_t *ids, size_t count, ds_error *error) {
  ds__provider *provider = require(set, name, error);
  if (!provider)
    return DS_ERROR_NOT_FOUND;
  if (count > DS__IPC_MAX_FRAME / sizeof *ids)
    return ds__fail(error, DS_ERROR_LIMIT, "%zu event ids do not fit one request", count);
  ds__buffer_clear(&provider->ids);
  for (size_t i = 0; i < count; i++)
    ds__put_u32(&provider->ids, ids[i]);
  provider->keep_ids = keep;
  return provider->ids.failed ? ds__no_memory(error) : DS_OK;
}

ds_status ds__providers_copy(ds_providers *set, const ds_providers *source, ds_error *error) {
  set->rundown_keywords = source->rundown_keywords;
  for (size_t i = 0; i < source->count; i++) {
    const ds__provider *from = &source->items[i];
    ds__provider *to;
    ds_status status = append(set, ds__span_of(from->name), &to, error);
    for (size_t k = 0; status == DS_OK && k < from->argument_count; k++)
      status = ds__provider_set_argument(to, ds__span_of(from->arguments[k].key),
                                         ds__span_of(from->arguments[k].value), error);
    if (status != DS_OK)
      return status;
    to->keywords = from->keywords;
    to->level = from->level;
    to->origin = from->origin;
    to->keep_ids = from->keep_ids;
    ds__put(&to->ids, from->ids.data, from->ids.size);
    if (to->ids.failed)
      return ds__no_memory(error);
  }
  return DS_OK;
}
