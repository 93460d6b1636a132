#include "protocol/nettrace/schema.h"

#include <string.h>

enum {
  IDS_A_PROVIDER = DS_RUNDOWN_EVENTS - DS_RUNTIME_EVENTS
};

typedef struct compiler {
  ds__span rest;
  uint32_t pointer_size;
  ds__layout *layout;
  ds__buffer *names;
} compiler;

ds_known_event ds__schema_provider(const char *provider) {
  static const struct {
    const char *name;
    ds_known_event base;
  } providers[] = {
      {"Microsoft-Windows-DotNETRuntime", DS_RUNTIME_EVENTS},
      {"Microsoft-Windows-DotNETRuntimeRundown", DS_RUNDOWN_EVENTS},
      {"Microsoft-DotNETCore-SampleProfiler", DS_SAMPLER_EVENTS},
      {"Microsoft-DotNETCore-EventPipe", DS_EVENT_PIPE_EVENTS},
  };
  for (size_t i = 0; i < DS__COUNT(providers); i++)
    if (strcmp(provider, providers[i].name) == 0)
      return providers[i].base;
  return DS_EVENT_OTHER;
}

const ds__schema *ds__schema_find(const char *provider, uint32_t id) {
  uint32_t base = ds__schema_provider(provider);
  for (size_t i = 0; i < ds__schema_count && base != DS_EVENT_OTHER && id < IDS_A_PROVIDER; i++)
    if ((uint32_t)ds__schemas[i].known == base + id)
      return &ds__schemas[i];
  return NULL;
}

static ds__code code_of(const compiler *self, ds__span type) {
  static const struct {
    const char *word;
    ds__code code;
  } types[] = {{"u8", DS__U8},       {"u16", DS__U16},
               {"u32", DS__U32},     {"u64", DS__U64},
               {"i32", DS__I32},     {"f64", DS__DOUBLE},
               {"bool", DS__BOOL32}, {"guid", DS__GUID},
               {"str", DS__STRING},  {"str?", DS__OMISSIBLE_STRING}};
  if (ds__span_is(type, "ptr"))
    return self->pointer_size == 4 ? DS__U32 : DS__U64;
  for (size_t i = 0; i < DS__COUNT(types); i++)
    if (ds__span_is(type, types[i].word))
      return types[i].code;
  return (ds__code)0;
}

/* Which of the `members` that the struct at `parent` has so far is called `name`. */
static bool find_member(const compiler *self, uint32_t parent, uint32_t members, ds__span name,
                        uint32_t *position) {
  const ds__field *member = &self->layout->fields[parent + 1];
  for (*position = 0; *position < members; ++*position, member += member->span)
    if (ds__span_is(name, (const char *)self->names->data + member->name_offset))
      return true;
  return false;
}

static bool compile_struct(compiler *self, size_t name_offset);

static bool compile_type(compiler *self, ds__span type, size_t name_offset) {
  uint32_t index;
  if (ds__span_is(type, "{"))
    return compile_struct(self, name_offset);
  return ds__layout_add(self->layout, code_of(self, type), name_offset, &index);
}

static bool compile_member(compiler *self, ds__span word, uint32_t parent, uint32_t members) {
  ds__span counter;
  ds__span name;
  ds__span_split(&word, ':', &counter);
  bool is_array = ds__span_strip_suffix(&counter, "]");
  ds__span_split(&counter, '[', &name);
  size_t name_offset = self->names->size;
  ds__put(self->names, name.text, name.size);
  ds__put_u8(self->names, 0);
  if (self->names->failed)
    return false;
  if (!is_array)
    return compile_type(self, word, name_offset);

  uint32_t index;
  uint32_t position = 0;
  ds__code code = counter.size == 0 ? DS__ARRAY : DS__COUNTED_ARRAY;
  if ((code == DS__COUNTED_ARRAY && !find_member(self, parent, members, counter, &position)) ||
      !ds__layout_add(self->layout, code, name_offset, &index) || !compile_type(self, word, 0))
    return false;
  ds__layout_close(self->layout, index, position);
  return true;
}

static bool compile_struct(compiler *self, size_t name_offset) {
  uint32_t index;
  uint32_t members = 0;
  bool optional = false;
  if (!ds__layout_add(self->layout, DS__STRUCT, name_offset, &index))
    return false;
  for (ds__span word; ds__span_split(&self->rest, ' ', &word) && !ds__span_is(word, "}");) {
    uint32_t member = self->layout->count;
    if (word.size == 0 || ds__span_is(word, "|")) {
      optional = true;
      continue;
    }
    if (!compile_member(self, word, index, members++))
      return false;
    self->layout->fields[member].optional = optional;
    optional = false;
  }
  ds__layout_close(self->layout, index, members);
  return true;
}

bool ds__schema_compile(const char *source, uint32_t pointer_size, ds__layout *layout,
                        ds__buffer *names) {
  compiler self = {ds__span_of(source), pointer_size, layout, names};
  if (!compile_struct(&self, 0)) {
    ds__layout_free(layout);
    return false;
  }
  for (uint32_t i = layout->count, bytes_after = 0; i-- > 0;) {
    if (layout->fields[i].code == DS__OMISSIBLE_STRING)
      layout->fields[i].count = bytes_after;
    bytes_after += ds__code_size(layout->fields[i].code);
  }
  return true;
}
