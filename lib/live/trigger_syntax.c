/* Reading a trigger's condition, and asking for the events that it is about. */
#include "lib/live/trigger.h"

#include "protocol/base/number.h"
#include "protocol/ipc/providers.h"
#include "protocol/nettrace/schema.h"

#include <dsclient/unclosed.h>

#include <stdlib.h>
#include <string.h>

/* What makes the runtime raise its events, by the start of their names. The first match counts. All
 * its keywords at once would be harmful: one of them forces a collection. */
static const struct {
  const char *prefix;
  uint64_t keywords;
  ds_level level;
} runtime_needs[] = {{"GC/Allocation", 0x1, DS_LEVEL_VERBOSE},
                     {"GC/SetGCHandle", 0x2},
                     {"GC/DestroyGCHandle", 0x2},
                     {"GC/", 0x1},
                     {"AssemblyLoader/", 0x4},
                     {"Loader/", 0x8},
                     {"Method/", 0x10, DS_LEVEL_VERBOSE},
                     {"Contention/", 0x4000},
                     {"Exception", 0x8000},
                     {"Thread", 0x10000},
                     {"TieredCompilation/", UINT64_C(1) << 36},
                     {"WaitHandleWait/", UINT64_C(1) << 42, DS_LEVEL_VERBOSE}};

static ds_status malformed(const ds_trigger *source, const char *form, ds_error *error) {
  return ds__fail(error, DS_ERROR_ARGUMENT, "cannot read the trigger \"%.200s\"; write %s",
                  source->condition ? source->condition : "", form);
}

static ds_status set_names(ds__trigger *trigger, ds__span provider, ds__span name,
                           ds_error *error) {
  trigger->provider = ds__span_copy(ds__span_trim(provider));
  trigger->name = ds__span_copy(ds__span_trim(name));
  return trigger->provider && trigger->name ? DS_OK : ds__no_memory(error);
}

static bool is_one_name(ds__span name) {
  for (size_t i = 0; i < name.size; i++)
    if (strchr(",[]<>", name.text[i]))
      return false;
  return ds__span_trim(name).size != 0;
}

static ds_status read_counter(ds__trigger *trigger, const ds_trigger *source, ds__span text,
                              ds_error *error) {
  static const char form[] = "NAME>VALUE or PROVIDER[NAME]<VALUE, then :TIME if it must last";
  ds__span name;
  ds__span value;
  ds__span provider = ds__span_of("System.Runtime");
  trigger->below = memchr(text.text, '<', text.size) != NULL;
  ds__span_split(&text, trigger->below ? '<' : '>', &name);
  if (!text.text)
    return malformed(source, form, error);
  trigger->or_equal = ds__span_strip_prefix(&text, "=");
  ds__span_split(&text, ':', &value);
  name = ds__span_trim(name);
  if (ds__span_strip_suffix(&name, "]"))
    ds__span_split(&name, '[', &provider);
  else if (memchr(name.text, '/', name.size))
    ds__span_split(&name, '/', &provider);
  if (!name.text || !is_one_name(name) || !is_one_name(provider) ||
      !ds__parse_double(ds__span_trim(value), &trigger->threshold))
    return malformed(source, form, error);
  if (text.text && ds_duration_parse(text.text, &trigger->time_ms, error) != DS_OK)
    return DS_ERROR_ARGUMENT;
  return set_names(trigger, provider, name, error);
}

static bool is_about_runtime(const ds__trigger *trigger) {
  return ds__span_is(ds__span_of(trigger->provider), DS_RUNTIME_PROVIDER);
}

/* The name of the runtime's event that the trigger is about, or NULL. */
static const char *runtime_event(const ds__trigger *trigger, ds_filter *filter) {
  for (uint32_t i = 0; i < ds__schema_count; i++) {
    const ds__schema *schema = &ds__schemas[i];
    ds_event_kind kind = {.index = i,
                          .known = schema->known,
                          .provider = DS_RUNTIME_PROVIDER,
                          .name = schema->name,
                          .id = (uint32_t)(schema->known - DS_RUNTIME_EVENTS)};
    ds__span name;
    if (schema->known < DS_RUNDOWN_EVENTS &&
        (trigger->kind == DS_TRIGGER_SLOW
             ? ds__operation_of(&kind, &name) == DS_OPCODE_STOP && ds__span_is(name, trigger->name)
             : ds_filter_matches(filter, &(ds_event){.kind = &kind})))
      return schema->name;
  }
  return NULL;
}

static ds_status make_filter(const ds__trigger *trigger, ds_filter **filter, ds_error *error) {
  ds_filter_options options = {.size = sizeof options,
                               .providers = trigger->provider,
                               .events = trigger->kind == DS_TRIGGER_SLOW ? NULL : trigger->name};
  return ds_filter_new(&options, filter, error);
}

/* An id may be that of an event that is newer than our table. */
static ds_status find_runtime_event(ds__trigger *trigger, ds_error *error) {
  ds_filter *filter;
  if (make_filter(trigger, &filter, error) != DS_OK)
    return DS_ERROR_MEMORY;
  trigger->runtime_event = runtime_event(trigger, filter);
  ds_filter_free(filter);
  bool slow = trigger->kind == DS_TRIGGER_SLOW;
  uint64_t id;
  if (trigger->runtime_event || (!slow && ds__parse_uint(ds__span_of(trigger->name), 10, &id)))
    return DS_OK;
  return ds__fail(error, DS_ERROR_ARGUMENT, "the runtime has no %s \"%.200s\"; it has such as %s",
                  slow ? "operation" : "event", trigger->name,
                  slow ? "GC and Contention" : "GC/Start and Contention/Start");
}

static ds_status read_event(ds__trigger *trigger, const ds_trigger *source, ds__span text,
                            ds_error *error) {
  bool slow = trigger->kind == DS_TRIGGER_SLOW;
  const char *form = slow ? "PROVIDER/OPERATION:TIME, with a time above 0" : "PROVIDER/EVENT";
  ds__span name = text;
  ds__span provider;
  if (slow)
    ds__span_split(&text, ':', &name);
  if (slow && text.text && ds_duration_parse(text.text, &trigger->time_ms, error) != DS_OK)
    return DS_ERROR_ARGUMENT;
  ds__span_split(&name, '/', &provider);
  if (!name.text || (slow && trigger->time_ms == 0))
    return malformed(source, form, error);
  name = ds__span_trim(name);
  ds__span stem = name;
  if (slow && ds__span_strip_suffix(&stem, "Start") && name.text[stem.size] == 'S')
    name = stem;
  ds__span_strip_suffix(&name, "/");
  if (!is_one_name(provider) || !is_one_name(name))
    return malformed(source, form, error);
  if (set_names(trigger, provider, name, error) != DS_OK)
    return DS_ERROR_MEMORY;
  ds_status status = is_about_runtime(trigger) ? find_runtime_event(trigger, error) : DS_OK;
  return status == DS_OK ? make_filter(trigger, &trigger->filter, error) : status;
}

ds_status ds__trigger_parse(ds__trigger *trigger, const ds_trigger *source, ds_error *error) {
  *trigger = (ds__trigger){.kind = source->kind};
  ds__span text = ds__span_trim(ds__span_of(source->condition ? source->condition : ""));
  switch (source->kind) {
  case DS_TRIGGER_COUNTER:
    return read_counter(trigger, source, text, error);
  case DS_TRIGGER_EXCEPTION:
    return text.size != 0 && !strchr(text.text, ',')
               ? set_names(trigger, ds__span_of(DS_RUNTIME_PROVIDER), text, error)
               : malformed(source, "the name of one type, or *", error);
  case DS_TRIGGER_EVENT:
  case DS_TRIGGER_SLOW:
    return read_event(trigger, source, text, error);
  case DS_TRIGGER_CALL:
  case DS_TRIGGER_EXIT:
    return DS_OK;
  default:
    return ds__fail(error, DS_ERROR_ARGUMENT, "%d is not a ds_trigger_kind", (int)source->kind);
  }
}

void ds__trigger_free(ds__trigger *trigger) {
  ds__trigger_reset(trigger);
  ds_filter_free(trigger->filter);
  free(trigger->provider);
  free(trigger->name);
}

ds_status ds_trigger_check(const ds_trigger *trigger, ds_error *error) {
  ds__trigger parsed;
  ds_status status = ds__trigger_parse(&parsed, trigger, error);
  ds__trigger_free(&parsed);
  return status;
}

static ds_status merge(ds_providers *set, const char *provider, uint64_t keywords, ds_level level,
                       ds_error *error) {
  ds__provider *added;
  return ds__providers_add(set, ds__span_of(provider), keywords, level, DS__BY_MERGING, &added,
                           error);
}

static ds_status request_runtime_event(ds_providers *set, const char *name, ds_error *error) {
  for (size_t i = 0; name && i < DS__COUNT(runtime_needs); i++)
    if (strncmp(name, runtime_needs[i].prefix, strlen(runtime_needs[i].prefix)) == 0)
      return merge(set, DS_RUNTIME_PROVIDER, runtime_needs[i].keywords, runtime_needs[i].level,
                   error);
  return DS_OK;
}

/* A provider that the caller has chosen keeps its keywords and level. */
static ds_status request_source(ds_providers *set, const char *provider, ds_error *error) {
  for (size_t i = 0; i < set->count; i++)
    if (ds__span_is(ds__span_of(provider), set->items[i].name) &&
        set->items[i].origin == DS__BY_NAME)
      return DS_OK;
  return merge(set, provider, 0, DS_LEVEL_VERBOSE, error);
}

ds_status ds__trigger_request(const ds__trigger *trigger, ds_providers *set, ds__buffer *counters,
                              ds_error *error) {
  if (trigger->kind == DS_TRIGGER_COUNTER) {
    ds__put_format(counters, "%s%s[%s]", counters->size != 0 ? "," : "", trigger->provider,
                   trigger->name);
    return ds__buffer_text(counters) ? DS_OK : ds__no_memory(error);
  }
  if (trigger->kind == DS_TRIGGER_EXCEPTION)
    return request_runtime_event(set, "Exception/Start", error);
  if (!trigger->filter)
    return DS_OK;
  if (is_about_runtime(trigger))
    return request_runtime_event(set, trigger->runtime_event, error);
  ds_status status = request_source(set, trigger->provider, error);
  return status == DS_OK && trigger->kind == DS_TRIGGER_SLOW
             ? ds__providers_parse(set, DS_ACTIVITY_PROVIDER, DS__BY_MERGING, error)
             : status;
}
