/* The runtime names most methods only when they go, or in the rundown that ends a trace, and it
 * uses the addresses of unloaded code again. So an unknown address gets a frame of its own, which
 * the next unload or rundown of a method there fills in; and any change of the method at an address
 * makes it lead to a new frame from then on. */
#include "lib/analysis/names.h"

#include "lib/analysis/analyze.h"
#include "protocol/base/span.h"

#include <stdlib.h>
#include <string.h>

enum {
  PAGE_SHIFT = 10
};

/* What an event says of a method or a module. */
typedef enum sighting {
  LOADED,
  PRESENT,
  UNLOADED,
  FORESEEN /* By reading ahead: only the first at each address counts. */
} sighting;

static uint32_t out_of_memory(ds_names *names) {
  names->failed = true;
  return DS__NO_ID;
}

static uint32_t add_text(ds_names *names, ds__span text) {
  uint32_t id = ds__intern_add(&names->texts, text.text, text.size);
  return id != DS__NO_ID ? id : out_of_memory(names);
}

static uint32_t module_of(ds_names *names, const ds_event *event) {
  uint64_t *known =
      ds__map_put(&names->module_by_id, ds_value_uint(ds_event_field(event, "ModuleID")));
  if (!known)
    return out_of_memory(names);
  if (*known == 0) {
    uint32_t *modules = ds__grow(names->module_names, &names->module_capacity,
                                 (size_t)names->module_count + 1, sizeof *modules);
    if (!modules)
      return out_of_memory(names);
    names->module_names = modules;
    modules[names->module_count] = DS__NO_ID;
    *known = ++names->module_count;
  }
  return (uint32_t)*known - 1;
}

/* The path is the target's, so either separator may be in it. */
static ds__span module_name(const char *path) {
  for (const char *at = path; *at; at++)
    if (*at == '/' || *at == '\\')
      path = at + 1;
  ds__span name = ds__span_of(path);
  if (ds__span_strip_suffix(&name, ".dll") || ds__span_strip_suffix(&name, ".exe"))
    ds__span_strip_suffix(&name, ".ni");
  return name;
}

static void see_module(ds_names *names, const ds_event *event, sighting how) {
  uint32_t module = module_of(names, event);
  ds__span name = module_name(ds_value_text(ds_event_field(event, "ModuleILPath")));
  if (module == DS__NO_ID)
    return;
  if (name.size != 0 && (how != FORESEEN || names->module_names[module] == DS__NO_ID))
    names->module_names[module] = add_text(names, name);
  if (how == UNLOADED)
    ds__map_remove(&names->module_by_id, ds_value_uint(ds_event_field(event, "ModuleID")));
}

static ds__frame_entry entry_of(ds_names *names, const ds__method *method) {
  return method ? (ds__frame_entry){method->module, add_text(names, ds__span_of(method->name))}
                : (ds__frame_entry){DS__NO_ID, DS__NO_ID};
}

static uint32_t frame_of(ds_names *names, ds__method *method) {
  if (method && method->frame != DS__NO_ID)
    return method->frame;
  ds__frame_entry *frames = ds__grow(names->frames, &names->frame_capacity,
                                     (size_t)names->frame_count + 1, sizeof *frames);
  if (!frames)
    return out_of_memory(names);
  names->frames = frames;
  frames[names->frame_count] = entry_of(names, method);
  if (method)
    method->frame = names->frame_count;
  return names->frame_count++;
}

uint32_t ds__names_new_frame(ds_names *names) {
  return frame_of(names, NULL);
}

/* The number of an unused site, or 0. */
static uint32_t take_site(ds_names *names) {
  uint32_t site = names->free_sites;
  if (site != 0) {
    names->free_sites = names->sites[site - 1].next;
    return site;
  }
  ds__site *sites =
      ds__grow(names->sites, &names->site_capacity, (size_t)names->site_count + 1, sizeof *sites);
  if (!sites)
    return 0;
  names->sites = sites;
  return ++names->site_count;
}

uint32_t ds__names_add_site(ds_names *names, uint64_t address) {
  uint32_t frame = frame_of(names, ds__methods_find(&names->methods, address));
  uint32_t site = frame != DS__NO_ID ? take_site(names) : 0;
  uint64_t *page = site != 0 ? ds__map_put(&names->sites_by_page, address >> PAGE_SHIFT) : NULL;
  uint64_t *known = page ? ds__map_put(&names->frame_by_address, address) : NULL;
  if (!known)
    return out_of_memory(names);
  names->sites[site - 1] = (ds__site){address, (uint32_t)*page};
  *page = site;
  *known = frame;
  return frame;
}

/* Unlinks the site at `*link`. If its frame is still unknown, it was `owner`'s. */
static void close_site(ds_names *names, uint32_t *link, const ds__method *owner) {
  uint32_t number = *link;
  ds__site *site = &names->sites[number - 1];
  ds__frame_entry *frame = &names->frames[ds__names_frame(names, site->address)];
  if (frame->name == DS__NO_ID)
    *frame = entry_of(names, owner);
  ds__map_remove(&names->frame_by_address, site->address);
  *link = site->next;
  site->next = names->free_sites;
  names->free_sites = number;
  names->epoch++;
}

static void close_sites(ds_names *names, uint64_t start, uint32_t size, const ds__method *owner) {
  for (uint64_t page = start >> PAGE_SHIFT; page <= (start + size - 1) >> PAGE_SHIFT; page++) {
    uint64_t *list = ds__map_find(&names->sites_by_page, page);
    if (!list)
      continue;
    uint32_t first = (uint32_t)*list;
    for (uint32_t *link = &first; *link != 0;)
      if (names->sites[*link - 1].address - start < size)
        close_site(names, link, owner);
      else
        link = &names->sites[*link - 1].next;
    *list = first;
    if (first == 0)
      ds__map_remove(&names->sites_by_page, page);
  }
}

/* "Namespace.Type.Method(arguments)", or NULL if the event has no names. */
static const char *method_name(ds_names *names, const ds_event *event) {
  const ds_value *name = ds_event_field(event, "MethodName");
  if (!name)
    return NULL;
  ds__buffer *text = &names->scratch;
  ds__buffer_clear(text);
  ds__put_text(text, ds_value_text(ds_event_field(event, "MethodNamespace")));
  if (text->size != 0)
    ds__put_u8(text, '.');
  ds__put_text(text, ds_value_text(name));
  const char *arguments = strchr(ds_value_text(ds_event_field(event, "MethodSignature")), '(');
  if (arguments)
    ds__put_text(text, arguments);
  const char *whole = ds__buffer_text(text);
  names->failed |= !whole;
  return whole;
}

static ds__method *add_method(ds_names *names, const ds__method *facts, const char *name) {
  for (ds__method *rival; (rival = ds__methods_rival(&names->methods, facts));) {
    if (rival->rank > facts->rank)
      return NULL;
    ds__methods_remove(&names->methods, rival);
  }
  size_t size = strlen(name) + 1;
  ds__method *method = facts->module != DS__NO_ID ? malloc(sizeof *method + size) : NULL;
  if (method) {
    *method = *facts;
    memcpy(method->name, name, size);
  }
  if (method && ds__methods_add(&names->methods, method))
    return method;
  names->failed = true;
  return NULL;
}

static void see_method(ds_names *names, const ds_event *event, sighting how) {
  uint64_t start = ds_value_uint(ds_event_field(event, "MethodStartAddress"));
  uint64_t length = ds_value_uint(ds_event_field(event, "MethodSize"));
  uint32_t size = length < DS__METHOD_MAX_SIZE ? (uint32_t)length : DS__METHOD_MAX_SIZE;
  ds__method *method = ds__methods_find(&names->methods, start);
  if (size == 0 || (how == FORESEEN && method))
    return;
  const char *name = method_name(names, event);
  bool known = method && method->start == start && method->size == size &&
               (name ? strcmp(method->name, name) == 0 : how != LOADED);
  /* An exiting process unloads methods without their names, and then runs them down. */
  if (known ? how == PRESENT : !name && how == UNLOADED)
    return;
  /* A load may bring the same code back in another module. */
  if (!known || how == LOADED) {
    if (method)
      ds__methods_remove(&names->methods, method);
    int64_t rank = ++names->methods_seen * (how == FORESEEN ? -1 : 1);
    ds__method facts = {NULL, start, size, module_of(names, event), DS__NO_ID, rank};
    method = name ? add_method(names, &facts, name) : NULL;
  }
  close_sites(names, start, size, how == LOADED ? NULL : method);
  if (method && how == UNLOADED)
    ds__methods_remove(&names->methods, method);
}

static ds_flow see(ds_names *names, const ds_event *event, bool ahead) {
  switch (event->kind->known) {
  case DS_EVENT_METHOD_LOAD:
  case DS_EVENT_METHOD_LOAD_VERBOSE:
    see_method(names, event, ahead ? FORESEEN : LOADED);
    break;
  case DS_EVENT_METHOD_UNLOAD:
  case DS_EVENT_METHOD_UNLOAD_VERBOSE:
    see_method(names, event, ahead ? FORESEEN : UNLOADED);
    break;
  case DS_EVENT_RUNDOWN_METHOD_VERBOSE:
    see_method(names, event, ahead ? FORESEEN : PRESENT);
    break;
  case DS_EVENT_MODULE_LOAD:
  case DS_EVENT_DOMAIN_MODULE_LOAD:
  case DS_EVENT_RUNDOWN_MODULE:
  case DS_EVENT_RUNDOWN_DOMAIN_MODULE:
    see_module(names, event, ahead ? FORESEEN : PRESENT);
    break;
  case DS_EVENT_MODULE_UNLOAD:
    see_module(names, event, ahead ? FORESEEN : UNLOADED);
    break;
  default:
    break;
  }
  return names->failed ? DS_ABORT : DS_CONTINUE;
}

ds_flow ds_names_add(void *user, const ds_event *event) {
  return see(user, event, false);
}

static ds_flow foresee(void *user, const ds_event *event) {
  return see(user, event, true);
}

ds_status ds_names_preload(ds_names *names, const char *path, ds_error *error) {
  ds_decoder_options options = {.size = sizeof options, .on_event = foresee, .user = names};
  ds_error failure;
  ds_status status = ds_trace_read(path, &options, NULL, &failure);
  if (names->failed)
    return ds__no_memory(error);
  return ds__has_result(status) ? DS_OK : ds__error_copy(error, &failure);
}

static void put_name(const ds_names *names, uint32_t module, const char *method, ds__buffer *text) {
  uint32_t name = module != DS__NO_ID ? names->module_names[module] : DS__NO_ID;
  ds__put_text(text, name != DS__NO_ID ? ds__intern_get(&names->texts, name, NULL) : "?");
  ds__put_u8(text, '!');
  ds__put_text(text, method ? method : "?");
}

void ds__names_put_frame(const ds_names *names, uint32_t frame, ds__buffer *text) {
  ds__frame_entry entry = names->frames[frame];
  put_name(names, entry.module,
           entry.name != DS__NO_ID ? ds__intern_get(&names->texts, entry.name, NULL) : NULL, text);
}

bool ds__frame_is_among(const char *frame, const char *const *prefixes, size_t count) {
  const char *module_end = strchr(frame, '!');
  for (size_t i = 0; module_end && i < count; i++)
    if (strncmp(module_end + 1, prefixes[i], strlen(prefixes[i])) == 0)
      return true;
  return false;
}

ds_status ds_names_resolve(ds_names *names, const ds_stack *stack, ds_frames *frames,
                           ds_error *error) {
  ds__buffer *text = &names->scratch;
  uint32_t unnamed = 0;
  *frames = (ds_frames){0};
  ds__buffer_clear(text);
  for (uint32_t i = 0; i < stack->depth; i++) {
    const ds__method *method = ds__methods_find(&names->methods, stack->addresses[i]);
    put_name(names, method ? method->module : DS__NO_ID, method ? method->name : NULL, text);
    ds__put_u8(text, '\0');
    unnamed += !method;
  }
  const char **list =
      ds__grow(names->resolved, &names->resolved_capacity, (size_t)stack->depth + 1, sizeof *list);
  if (list)
    names->resolved = list;
  if (!list || text->failed)
    return ds__no_memory(error);
  for (uint32_t i = 0; i < stack->depth; i++)
    list[i] = i == 0 ? (const char *)text->data : strchr(list[i - 1], '\0') + 1;
  *frames = (ds_frames){list, stack->depth, unnamed, stack->depth == DS__RUNTIME_MAX_FRAMES};
  return DS_OK;
}

ds_status ds_names_new(ds_names **names, ds_error *error) {
  if (!names)
    return ds__fail(error, DS_ERROR_ARGUMENT, "there is no place for the names");
  *names = calloc(1, sizeof **names);
  return *names ? DS_OK : ds__no_memory(error);
}

void ds__names_clear(ds_names *names) {
  ds__methods_free(&names->methods);
  ds__intern_free(&names->texts);
  ds__map_free(&names->module_by_id);
  ds__map_free(&names->frame_by_address);
  ds__map_free(&names->sites_by_page);
  ds__buffer_free(&names->scratch);
  free(names->module_names);
  free(names->frames);
  free(names->sites);
  free(names->resolved);
  *names = (ds_names){0};
}

void ds_names_free(ds_names *names) {
  if (names)
    ds__names_clear(names);
  free(names);
}
