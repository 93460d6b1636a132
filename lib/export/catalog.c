#include "lib/export/catalog.h"

#include <stdlib.h>
#include <string.h>

typedef ds__catalog_entry entry;

_Static_assert(offsetof(ds__method, name) % _Alignof(entry) == 0, "a name must fit an entry");

static entry *entry_of(ds__method *method) {
  return method ? (void *)method->name : NULL;
}

static entry *entry_at(const uint64_t *slot) {
  return slot ? (entry *)(uintptr_t)*slot : NULL; /* NOLINT(performance-no-int-to-ptr) */
}

static size_t size_for(uint32_t payload_size) {
  return sizeof(entry) + payload_size;
}

static void fill(ds__catalog *catalog, entry *copy, const ds_event *event, ds_known_event known) {
  copy->known = known;
  copy->version = event->kind->version;
  copy->module = ds_value_uint(ds_event_field(event, "ModuleID"));
  copy->start = ds_value_uint(ds_event_field(event, "MethodStartAddress"));
  copy->payload_size = event->payload_size;
  memcpy(copy->payload, event->payload, event->payload_size);
  catalog->size += size_for(copy->payload_size);
}

/* Whatever had this address is gone, whether or not an event said so. */
static void vacate(ds__catalog *catalog, uint64_t address) {
  for (ds__method *old; (old = ds__methods_find(&catalog->methods, address));) {
    catalog->size -= size_for(entry_of(old)->payload_size);
    ds__methods_remove(&catalog->methods, old);
  }
}

static bool learn_method(ds__catalog *catalog, const ds_event *event) {
  uint64_t start = ds_value_uint(ds_event_field(event, "MethodStartAddress"));
  uint64_t size = ds_value_uint(ds_event_field(event, "MethodSize"));
  if (size == 0)
    return true;
  vacate(catalog, start);
  if (event->kind->known == DS_EVENT_METHOD_UNLOAD_VERBOSE)
    return true;
  ds__method *method = malloc(sizeof *method + size_for(event->payload_size));
  if (!method)
    return false;
  *method = (ds__method){.start = start,
                         .size = size < DS__METHOD_MAX_SIZE ? (uint32_t)size : DS__METHOD_MAX_SIZE,
                         .rank = ++catalog->last_rank};
  fill(catalog, entry_of(method), event, DS_EVENT_RUNDOWN_METHOD_VERBOSE);
  return ds__methods_add(&catalog->methods, method);
}

/* Returns a copy of the event and frees `old`, or returns NULL and keeps it. */
static entry *replace(ds__catalog *catalog, entry *old, const ds_event *event,
                      ds_known_event known) {
  entry *copy = malloc(size_for(event->payload_size));
  if (!copy)
    return NULL;
  fill(catalog, copy, event, known);
  catalog->size -= old ? size_for(old->payload_size) : 0;
  free(old);
  return copy;
}

static bool learn_module(ds__catalog *catalog, const ds_event *event) {
  uint64_t *slot = ds__map_put(&catalog->modules, ds_value_uint(ds_event_field(event, "ModuleID")));
  entry *module = slot ? replace(catalog, entry_at(slot), event, DS_EVENT_RUNDOWN_MODULE) : NULL;
  if (module)
    *slot = (uintptr_t)module;
  return module != NULL;
}

static bool learn_about(ds__catalog *catalog, const ds_event *event, size_t subject) {
  entry *copy = replace(catalog, catalog->about[subject], event, event->kind->known);
  if (copy)
    catalog->about[subject] = copy;
  return copy != NULL;
}

static bool learn_process(ds__catalog *catalog, const ds_event *event) {
  const ds__kind *kind = (const ds__kind *)event->kind;
  if (kind->version_6)
    return true;
  ds__buffer_clear(&catalog->process_metadata);
  ds__put(&catalog->process_metadata, kind->record.data, kind->record.size);
  return !catalog->process_metadata.failed && learn_about(catalog, event, DS__ABOUT_PROCESS);
}

static bool learn(ds__catalog *catalog, const ds_event *event) {
  switch (event->kind->known) {
  case DS_EVENT_METHOD_LOAD_VERBOSE:
  case DS_EVENT_METHOD_UNLOAD_VERBOSE:
  case DS_EVENT_RUNDOWN_METHOD_VERBOSE:
    return learn_method(catalog, event);
  case DS_EVENT_MODULE_LOAD:
  case DS_EVENT_RUNDOWN_MODULE:
    return learn_module(catalog, event);
  case DS_EVENT_PROCESS_INFO:
    return learn_process(catalog, event);
  case DS_EVENT_RUNDOWN_RUNTIME:
    return learn_about(catalog, event, DS__ABOUT_RUNTIME);
  default:
    return true;
  }
}

ds_status ds__catalog_learn(void *user, const ds_event *event, ds_error *error) {
  ds__catalog *catalog = user;
  if (!learn(catalog, event))
    return ds__no_memory(error);
  if (catalog->size > DS__MAX_CATALOG_SIZE)
    return ds__fail(error, DS_ERROR_LIMIT, "the names of the target's methods take over %d MiB",
                    DS__MAX_CATALOG_SIZE >> 20);
  return DS_OK;
}

const ds__catalog_entry *ds__catalog_method(ds__catalog *catalog, uint64_t address) {
  return entry_of(ds__methods_find(&catalog->methods, address));
}

const ds__catalog_entry *ds__catalog_module(ds__catalog *catalog, uint64_t id) {
  return entry_at(ds__map_find(&catalog->modules, id));
}

void ds__catalog_free(ds__catalog *catalog) {
  ds__map_slot module;
  for (size_t position = 0; ds__map_next(&catalog->modules, &position, &module);)
    free(entry_at(&module.value));
  for (size_t i = 0; i < DS__ABOUT_COUNT; i++)
    free(catalog->about[i]);
  ds__methods_free(&catalog->methods);
  ds__map_free(&catalog->modules);
  ds__buffer_free(&catalog->process_metadata);
}
