#include "lib/export/excerpt.h"

#include <dsclient/providers.h>

#include <stdlib.h>

enum {
  EVENT_OVERHEAD = 96, /* The longest header, and a row in a sequence point. */
  ENTRY_OVERHEAD = 16,
  POINT_ROW_SIZE = 12,
  ENDING_SIZE = 4096,      /* The last blocks' frames, and the rundown's metadata. */
  UNNAMED_ALLOWANCE = 1024 /* A method's entry takes about a third of this. */
};

ds_status ds__excerpt_open(ds__excerpt *excerpt, const char *path, bool growing,
                           ds__catalog *catalog, const ds_trace_info *trace, ds_error *error) {
  *excerpt = (ds__excerpt){.catalog = catalog};
  ds__writer_begin(&excerpt->writer, trace);
  ds_output_options options = {.size = sizeof options, .growing = growing};
  return ds_output_open(path, &options, &excerpt->output, error);
}

static uint64_t entry_size(const ds__catalog_entry *entry) {
  return entry ? ENTRY_OVERHEAD + entry->payload_size : UNNAMED_ALLOWANCE;
}

static uint64_t module_cost(ds__excerpt *self, uint64_t id) {
  return ds__map_find(&self->modules, id) ? 0 : entry_size(ds__catalog_module(self->catalog, id));
}

/* What naming one more address would add to the rundown. */
static uint64_t method_cost(ds__excerpt *self, const ds__catalog_entry *method) {
  if (!method)
    return UNNAMED_ALLOWANCE;
  return ds__map_find(&self->methods, method->start)
             ? 0
             : entry_size(method) + module_cost(self, method->module);
}

/* A method that is unloaded is named by that event, but its module is not. */
static bool names_own_method(const ds_event *event, uint64_t *module) {
  bool is_unload = event->kind->known == DS_EVENT_METHOD_UNLOAD_VERBOSE;
  *module = is_unload ? ds_value_uint(ds_event_field(event, "ModuleID")) : 0;
  return is_unload;
}

uint64_t ds__excerpt_size_with(ds__excerpt *excerpt, const ds_event *event) {
  const ds_stack *stack = event->stack;
  uint64_t size = ds__writer_size(&excerpt->writer) + excerpt->rundown_size + ENDING_SIZE +
                  excerpt->writer.sequences.count * POINT_ROW_SIZE + EVENT_OVERHEAD +
                  ((const ds__kind *)event->kind)->record.size + event->payload_size +
                  stack->depth * sizeof stack->addresses[0];
  for (size_t i = 0; i < DS__ABOUT_COUNT; i++)
    size += entry_size(excerpt->catalog->about[i]);
  for (uint32_t i = 0; i < stack->depth; i++)
    if (!ds__map_find(&excerpt->addresses, stack->addresses[i]))
      size += method_cost(excerpt, ds__catalog_method(excerpt->catalog, stack->addresses[i]));
  uint64_t module;
  return names_own_method(event, &module) ? size + module_cost(excerpt, module) : size;
}

static void include(ds__excerpt *self, ds__map *set, uint64_t key) {
  self->failed |= !ds__map_put(set, key);
}

static void include_address(ds__excerpt *self, uint64_t address) {
  const ds__catalog_entry *method = ds__catalog_method(self->catalog, address);
  self->rundown_size += method_cost(self, method);
  include(self, &self->addresses, address);
  if (method) {
    include(self, &self->methods, method->start);
    include(self, &self->modules, method->module);
  }
}

static ds_status send_on(ds__excerpt *self, ds_error *error) {
  ds__buffer *out = &self->writer.out;
  if (self->failed || self->writer.failed || out->failed)
    return ds__no_memory(error);
  if (out->size == 0)
    return DS_OK;
  ds_output_write(self->output, out->data, out->size);
  out->size = 0;
  return ds_output_flush(self->output, error);
}

ds_status ds__excerpt_add(ds__excerpt *excerpt, const ds_event *event, ds_error *error) {
  for (uint32_t i = 0; i < event->stack->depth; i++)
    if (!ds__map_find(&excerpt->addresses, event->stack->addresses[i]))
      include_address(excerpt, event->stack->addresses[i]);
  uint64_t module;
  if (names_own_method(event, &module)) {
    excerpt->rundown_size += module_cost(excerpt, module);
    include(excerpt, &excerpt->modules, module);
  }
  excerpt->events++;
  excerpt->latest = event->time > excerpt->latest ? event->time : excerpt->latest;
  excerpt->last_thread = event->capture_thread;
  ds__writer_event(&excerpt->writer, event);
  return send_on(excerpt, error);
}

static void write_entry(ds__excerpt *self, const ds__catalog_entry *entry) {
  if (!entry)
    return;
  /* The writer makes metadata without fields for a version 6 kind, which is how a rundown has it.
   */
  ds__kind kind = {.kind = {.index = UINT32_MAX,
                            .provider = DS_RUNTIME_PROVIDER "Rundown",
                            .name = "",
                            .id = (uint32_t)(entry->known - DS_RUNDOWN_EVENTS),
                            .version = entry->version,
                            .level = DS_LEVEL_INFORMATIONAL},
                   .record = self->catalog->process_metadata,
                   .version_6 = entry->known != DS_EVENT_PROCESS_INFO};
  ds_event event = {.kind = &kind.kind,
                    .time = self->latest,
                    .thread = self->last_thread,
                    .capture_thread = self->last_thread,
                    .stack = &(ds_stack){0},
                    .payload = entry->payload,
                    .payload_size = entry->payload_size,
                    .processor = UINT32_MAX,
                    .activity_id = ds__no_guid,
                    .related_activity_id = ds__no_guid};
  ds__writer_event(&self->writer, &event);
}

static int compare_keys(const void *left, const void *right) {
  uint64_t a = *(const uint64_t *)left;
  uint64_t b = *(const uint64_t *)right;
  return (a > b) - (a < b);
}

/* Writes the entry of each key in the set, in order, and once each. */
static void write_entries(ds__excerpt *self, const ds__map *set,
                          const ds__catalog_entry *(*find)(ds__catalog *, uint64_t)) {
  uint64_t *keys = calloc(set->count + 1, sizeof *keys);
  self->failed |= !keys;
  if (!keys)
    return;
  size_t count = 0;
  ds__map_slot slot;
  for (size_t position = 0; ds__map_next(set, &position, &slot);)
    keys[count++] = slot.key;
  qsort(keys, count, sizeof *keys, compare_keys);
  const ds__catalog_entry *last = NULL;
  for (size_t i = 0; i < count; i++) {
    const ds__catalog_entry *entry = find(self->catalog, keys[i]);
    if (!entry || entry == last)
      continue;
    write_entry(self, last = entry);
    if (set != &self->modules)
      include(self, &self->modules, entry->module);
  }
  free(keys);
}

ds_status ds__excerpt_commit(ds__excerpt *excerpt, ds_error *error) {
  for (size_t i = 0; i < DS__ABOUT_COUNT; i++)
    write_entry(excerpt, excerpt->catalog->about[i]);
  write_entries(excerpt, &excerpt->addresses, ds__catalog_method);
  write_entries(excerpt, &excerpt->modules, ds__catalog_module);
  ds_status status = ds__writer_end(&excerpt->writer, error);
  status = status == DS_OK ? send_on(excerpt, error) : status;
  return status == DS_OK ? ds_output_commit(excerpt->output, error) : status;
}

void ds__excerpt_free(ds__excerpt *excerpt) {
  ds_output_free(excerpt->output);
  ds__writer_free(&excerpt->writer);
  ds__map_free(&excerpt->addresses);
  ds__map_free(&excerpt->methods);
  ds__map_free(&excerpt->modules);
}
