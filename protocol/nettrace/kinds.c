#include "protocol/nettrace/kinds.h"

#include "protocol/nettrace/schema.h"

#include <stdlib.h>
#include <string.h>

/* Before .NET 5, metadata could not describe this provider's array of arguments. */
#define DIAGNOSTIC_SOURCE "Microsoft-Diagnostics-DiagnosticSource"
#define DIAGNOSTIC_SOURCE_LAYOUT "SourceName:str EventName:str Arguments[]:{ Key:str Value:str }"

static const char *provider_of(const ds__kind *kind) {
  return (const char *)kind->text.data + 1;
}

static void free_kind(ds__kind *kind) {
  ds__layout_free(&kind->layout);
  ds__buffer_free(&kind->text);
  ds__buffer_free(&kind->record);
  free(kind);
}

static void override(ds_event_kind *kind, const ds__overrides *overrides) {
  kind->keywords = overrides->has_keywords ? overrides->keywords : kind->keywords;
  kind->opcode = overrides->has_opcode ? overrides->opcode : kind->opcode;
  kind->level = overrides->has_level ? overrides->level : kind->level;
  kind->version = overrides->has_version ? overrides->version : kind->version;
}

static uint32_t opcode_by_name(const char *name) {
  static const char *const endings[] = {[DS_OPCODE_START] = "Start", [DS_OPCODE_STOP] = "Stop"};
  for (uint32_t opcode = DS_OPCODE_START; opcode <= DS_OPCODE_STOP; opcode++) {
    size_t length = strlen(endings[opcode]);
    if (strlen(name) >= length && strcmp(name + strlen(name) - length, endings[opcode]) == 0)
      return opcode;
  }
  return 0;
}

/* Gives the kind a built-in layout if there is one, and returns its entry. */
static const ds__schema *apply_schema(ds__kind *kind, uint32_t pointer_size) {
  const ds__schema *schema = ds__schema_find(provider_of(kind), kind->kind.id);
  if (schema) {
    ds__layout_free(&kind->layout);
    if (kind->kind.version >= schema->oldest_version)
      ds__schema_compile(schema->layout, pointer_size, &kind->layout, &kind->text);
    kind->layout.open_ended = true; /* Newer versions append fields. */
  } else if (kind->layout.count <= 1 && strcmp(provider_of(kind), DIAGNOSTIC_SOURCE) == 0) {
    ds__layout_free(&kind->layout);
    ds__schema_compile(DIAGNOSTIC_SOURCE_LAYOUT, pointer_size, &kind->layout, &kind->text);
  }
  return schema;
}

static ds_status describe(const ds__kinds *kinds, ds__kind *kind, const ds__overrides *overrides,
                          ds_error *error) {
  size_t name_offset;
  bool readable = ds__metadata_read(kind, &name_offset);
  if (kind->record.failed || kind->text.failed)
    return ds__no_memory(error);
  if (!readable)
    return DS_ERROR_DAMAGED;
  override(&kind->kind, overrides);
  const ds__schema *schema = apply_schema(kind, kinds->pointer_size);
  if (kind->text.failed || kind->layout.failed)
    return ds__no_memory(error);

  const char *text = (const char *)kind->text.data;
  ds__layout_finish(&kind->layout, text, kinds->values, schema != NULL);
  kind->kind.index = (uint32_t)kinds->count;
  kind->kind.known = schema ? schema->known : DS_EVENT_OTHER;
  kind->kind.provider = provider_of(kind);
  kind->kind.name = schema ? schema->name : text + name_offset;
  if (kind->kind.opcode == 0 && !schema)
    kind->kind.opcode = opcode_by_name(kind->kind.name);
  return DS_OK;
}

static ds_status add_new(ds__kinds *kinds, const uint8_t *record, size_t size,
                         const ds__overrides *overrides, ds_error *error) {
  ds__kind **items = ds__grow(kinds->items, &kinds->capacity, kinds->count + 1, sizeof(ds__kind *));
  kinds->items = items ? items : kinds->items;
  ds__kind *kind = items ? calloc(1, sizeof *kind) : NULL;
  if (!kind)
    return ds__no_memory(error);
  kind->version_6 = kinds->version_6;
  ds__put(&kind->record, record, size);
  ds_status status = describe(kinds, kind, overrides, error);
  if (status != DS_OK) {
    free_kind(kind);
    return status;
  }
  items[kinds->count++] = kind;
  kinds->has_rundown |= ds__schema_provider(kind->kind.provider) == DS_RUNDOWN_EVENTS;
  kinds->size += sizeof *kind + 2 * kind->record.capacity + kind->text.capacity +
                 kind->layout.capacity * sizeof(ds__field);
  if (kinds->size > DS__MAX_KINDS_SIZE)
    return ds__fail(error, DS_ERROR_LIMIT, "the trace describes more than %d MiB of event types",
                    DS__MAX_KINDS_SIZE >> 20);
  return DS_OK;
}

ds_status ds__kinds_add(ds__kinds *kinds, const uint8_t *record, size_t size,
                        const ds__overrides *overrides, ds__kind **kind, ds_error *error) {
  static const ds__overrides none;
  overrides = overrides ? overrides : &none;
  ds__buffer_clear(&kinds->key);
  ds__put(&kinds->key, overrides, sizeof *overrides);
  ds__put(&kinds->key, record, size);
  uint32_t index = kinds->key.failed
                       ? DS__NO_ID
                       : ds__intern_add(&kinds->descriptions, kinds->key.data, kinds->key.size);
  if (index == DS__NO_ID)
    return ds__no_memory(error);
  ds_status status = index < kinds->count ? DS_OK : add_new(kinds, record, size, overrides, error);
  *kind = status == DS_OK ? kinds->items[index] : NULL;
  return status;
}

void ds__kinds_free(ds__kinds *kinds) {
  for (size_t i = 0; i < kinds->count; i++)
    free_kind(kinds->items[i]);
  free(kinds->items);
  ds__intern_free(&kinds->descriptions);
  ds__buffer_free(&kinds->key);
}
