#include "lib/analysis/heap_walk.h"

#include "lib/os/pages.h"
#include "protocol/base/cursor.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
  OLDEST_GENERATION = 2,
  BACKGROUND_COLLECTION = 1,
  ROOT_ON_STACK = 0,
  ROOT_IN_FINALIZER_QUEUE = 1,
  ROOT_IN_HANDLE = 2,
  ROOT_PINS = 0x1,
  ROOT_IS_WEAK = 0x2,
  ROOT_IS_COUNTED = 0x8,
  STATIC_IS_PER_THREAD = 0x1
};

static uint64_t number(const ds_value *item, const char *name) {
  return ds_value_uint(ds_value_field(item, name));
}

static inline uint64_t load_pointer(const uint8_t *at, size_t size) {
  return size == 8 ? ds__load_u64(at) : ds__load_u32(at);
}

ds_status ds__heap_walk_init(ds__heap_walk *walk, bool counts_only, ds_error *error) {
  *walk = (ds__heap_walk){.heap = calloc(1, sizeof *walk->heap)};
  if (!walk->heap)
    return ds__no_memory(error);
  walk->heap->counts_only = counts_only;
  return DS_OK;
}

/* Names ---------------------------------------------------------------------------------------- */

static ds_status class_of(ds__heap_walk *walk, uint64_t type_id, uint32_t *class, ds_error *error) {
  const uint64_t *known = ds__map_find(&walk->classes, type_id);
  if (known) {
    *class = (uint32_t)*known;
    return DS_OK;
  }
  ds_status status = ds__heap_add_class(walk->heap, class, error);
  if (status != DS_OK)
    return status;
  uint64_t *slot = ds__map_put(&walk->classes, type_id);
  if (!slot)
    return ds__no_memory(error);
  *slot = *class;
  return DS_OK;
}

/* Turns List`1[System.Byte[]] into List<System.Byte[]>, as Microsoft's snapshots spell it. */
static void put_type_name(ds__buffer *out, const char *name) {
  for (const char *at = name; *at; at++) {
    size_t arity = *at == '`' ? strspn(at + 1, "0123456789") : 0;
    size_t rank = *at == '[' ? strspn(at + 1, ",*") : 0;
    if (arity != 0) {
      at += arity;
    } else if (*at == '[' && at[rank + 1] == ']') {
      ds__put(out, at, rank + 2);
      at += rank + 1;
    } else {
      ds__put(out, *at == '[' ? "<" : *at == ']' ? ">" : at, 1);
    }
  }
}

static ds_status name_class(ds__heap_walk *walk, uint32_t class, uint64_t type_id, const char *name,
                            ds_error *error) {
  ds__buffer *text = &walk->text;
  ds__buffer_clear(text);
  put_type_name(text, name);
  if (text->size == 0)
    ds__put_format(text, "Type(0x%" PRIx64 ")", type_id);
  uint32_t id =
      text->failed ? DS__NO_ID : ds__intern_add(&walk->heap->texts, text->data, text->size);
  walk->heap->classes[class].name = id;
  return id != DS__NO_ID ? DS_OK : ds__no_memory(error);
}

static ds_status add_type(ds__heap_walk *walk, const ds_value *type, ds_error *error) {
  uint32_t class;
  uint64_t type_id = number(type, "TypeID");
  ds_status status = class_of(walk, type_id, &class, error);
  if (status != DS_OK)
    return status;
  uint64_t *module = ds__map_put(&walk->class_modules, class);
  if (!module)
    return ds__no_memory(error);
  *module = number(type, "ModuleID");
  return name_class(walk, class, type_id, ds_value_text(ds_value_field(type, "TypeName")), error);
}

static ds_status add_module(ds__heap_walk *walk, const ds_value *module, ds_error *error) {
  const char *path = ds_value_text(ds_value_field(module, "ModuleILPath"));
  uint32_t id = ds__intern_add(&walk->heap->texts, path, strlen(path));
  uint64_t *slot =
      id != DS__NO_ID ? ds__map_put(&walk->module_paths, number(module, "ModuleID")) : NULL;
  if (!slot)
    return ds__no_memory(error);
  *slot = id;
  return DS_OK;
}

/* Gives each class its module, and a name if it got none. Counts the objects of those. */
static ds_status complete_classes(ds__heap_walk *walk, ds_error *error) {
  ds_status status = DS_OK;
  ds__map_slot entry;
  for (size_t at = 0; status == DS_OK && ds__map_next(&walk->classes, &at, &entry);) {
    ds__heap_class *class = &walk->heap->classes[entry.value];
    const uint64_t *module = ds__map_find(&walk->class_modules, entry.value);
    const uint64_t *path = module ? ds__map_find(&walk->module_paths, *module) : NULL;
    class->module = path ? (uint32_t)*path : DS__NO_ID;
    if (class->name == DS__NO_ID) {
      walk->nameless += class->count;
      status = name_class(walk, (uint32_t)entry.value, entry.key, "", error);
    }
  }
  return status;
}

/* Objects and references ----------------------------------------------------------------------- */

/* Faulting in small pages takes as long as all else that is done with a walk. */
static void *grow(void *items, size_t *capacity, size_t wanted, size_t item_size) {
  if (wanted <= *capacity)
    return items;
  void *grown = ds__grow(items, capacity, wanted, item_size);
  ds__os_prefer_large_pages(grown);
  return grown;
}

ds_status ds__heap_walk_reserve(ds__heap_walk *walk, size_t more, ds_error *error) {
  ds_heap *heap = walk->heap;
  if (more > DS__HEAP_MAX_NODES - heap->node_count)
    return ds__fail(error, DS_ERROR_LIMIT,
                    "a graph holds at most %d objects; only counts by type go further",
                    DS__HEAP_MAX_NODES);
  size_t wanted = heap->node_count + more + 1;
  ds__heap_node *nodes = grow(heap->nodes, &walk->node_capacity, wanted, sizeof *nodes);
  heap->nodes = nodes ? nodes : heap->nodes;
  uint32_t *starts = grow(heap->edge_starts, &walk->start_capacity, wanted, sizeof *starts);
  heap->edge_starts = starts ? starts : heap->edge_starts;
  uint64_t *addresses = grow(heap->addresses, &walk->address_capacity, wanted, 8);
  heap->addresses = addresses ? addresses : heap->addresses;
  return nodes && starts && addresses ? DS_OK : ds__no_memory(error);
}

static inline bool keep_node(ds__heap_walk *walk, uint64_t address, uint32_t class, uint64_t size) {
  ds_heap *heap = walk->heap;
  uint32_t node = heap->node_count++;
  heap->edge_starts[node] = (uint32_t)walk->claimed_edges;
  heap->nodes[node] =
      (ds__heap_node){class, size < DS__HEAP_LARGE ? (uint32_t)size : DS__HEAP_LARGE};
  heap->addresses[node] = address;
  if (size <= DS__HEAP_LARGE)
    return true;
  uint64_t *large = ds__map_put(&heap->large_sizes, node);
  if (large)
    *large = size;
  return large != NULL;
}

static ds_status add_nodes(ds__heap_walk *walk, const ds_event *event, ds_error *error) {
  ds_heap *heap = walk->heap;
  size_t pointer = heap->pointer_size;
  size_t stride = pointer + 3 * sizeof(uint64_t);
  size_t left;
  const uint8_t *at = ds_value_bytes(ds_event_field(event, "Values"), &left);
  walk->nodes_missing |= !at || number(ds_event_fields(event), "Index") != walk->next_node_event++;
  ds_status status = heap->counts_only ? DS_OK : ds__heap_walk_reserve(walk, left / stride, error);
  uint64_t last_type_id = 0;
  uint32_t class = DS__NO_ID;
  for (; status == DS_OK && at && left >= stride; at += stride, left -= stride) {
    uint64_t size = ds__load_u64(at + pointer);
    uint64_t type_id = ds__load_u64(at + pointer + 8);
    uint64_t edges = ds__load_u64(at + pointer + 16);
    if ((type_id != last_type_id || class == DS__NO_ID) &&
        (status = class_of(walk, type_id, &class, error)) != DS_OK)
      break;
    last_type_id = type_id;
    heap->classes[class].count += size != 0;
    heap->classes[class].bytes += size;
    walk->objects++;
    if (!heap->counts_only && !keep_node(walk, load_pointer(at, pointer), class, size))
      status = ds__no_memory(error);
    /* Past a gap, there is no telling whose the references are. */
    walk->claimed_edges += walk->nodes_missing ? 0 : (uint32_t)edges;
  }
  if (status == DS_OK && !heap->counts_only && walk->claimed_edges > INT32_MAX)
    return ds__fail(error, DS_ERROR_LIMIT,
                    "a graph holds at most %d references; only counts by type go further",
                    INT32_MAX);
  return status;
}

static ds_status add_edges(ds__heap_walk *walk, const ds_event *event, ds_error *error) {
  size_t pointer = walk->heap->pointer_size;
  size_t stride = pointer + sizeof(uint32_t);
  size_t size;
  const uint8_t *values = ds_value_bytes(ds_event_field(event, "Values"), &size);
  walk->edges_missing |=
      !values || number(ds_event_fields(event), "Index") != walk->next_edge_event++;
  size_t count = values && !walk->edges_missing ? size / stride : 0;
  if (count != 0 && !walk->heap->counts_only) {
    size_t known = (size_t)walk->target_count;
    uint64_t *targets = grow(walk->targets, &walk->target_capacity, known + count, 8);
    if (!targets)
      return ds__no_memory(error);
    walk->targets = targets;
    for (size_t i = 0; i < count; i++)
      targets[known + i] = load_pointer(values + i * stride, pointer);
  }
  walk->target_count += count;
  return DS_OK;
}

/* Roots ---------------------------------------------------------------------------------------- */

static ds_status add_link(ds__heap_links *links, uint64_t from, uint64_t to, ds_error *error) {
  ds__heap_link *items = ds__grow(links->items, &links->capacity, links->count + 1, sizeof *items);
  if (!items)
    return ds__no_memory(error);
  links->items = items;
  items[links->count++] = (ds__heap_link){from, to};
  return DS_OK;
}

static ds__root_label label_of(uint64_t kind, uint64_t flags) {
  if (kind == ROOT_ON_STACK)
    return DS__STACK_ROOTS;
  if (kind == ROOT_IN_FINALIZER_QUEUE)
    return DS__FINALIZER_QUEUE;
  if (kind != ROOT_IN_HANDLE)
    return DS__OTHER_ROOTS;
  if (flags & ROOT_IS_COUNTED)
    return DS__COM_HANDLES;
  return flags & ROOT_PINS ? DS__PINNING_HANDLES : DS__STRONG_HANDLES;
}

static ds_status add_root(ds__heap_walk *walk, const ds_value *root, ds_error *error) {
  uint64_t flags = number(root, "GCRootFlag");
  if (flags & ROOT_IS_WEAK)
    return DS_OK;
  return add_link(&walk->roots, label_of(number(root, "GCRootKind"), flags),
                  number(root, "RootedNodeAddress"), error);
}

/* The event gives the type of the value, but not that of the class with the field. */
static ds_status add_static(ds__heap_walk *walk, const ds_value *field, ds_error *error) {
  ds__buffer *key = &walk->text;
  ds__buffer_clear(key);
  bool per_thread = number(field, "Flags") & STATIC_IS_PER_THREAD;
  ds__put_u8(key, per_thread ? DS__THREAD_STATIC_ROOTS : DS__STATIC_ROOTS);
  ds__put_format(key, "[static var %s]", ds_value_text(ds_value_field(field, "FieldName")));
  uint32_t id = key->failed ? DS__NO_ID : ds__intern_add(&walk->statics, key->data, key->size);
  if (id == DS__NO_ID)
    return ds__no_memory(error);
  return add_link(&walk->roots, (uint64_t)DS__FIXED_LABELS + id, number(field, "ObjectID"), error);
}

static ds_status add_dependent(ds__heap_walk *walk, const ds_value *entry, ds_error *error) {
  return add_link(&walk->dependents, number(entry, "GCKeyNodeID"), number(entry, "GCValueNodeID"),
                  error);
}

/* Events --------------------------------------------------------------------------------------- */

static ds_status add_each(ds__heap_walk *walk, const ds_event *event,
                          ds_status (*add)(ds__heap_walk *, const ds_value *, ds_error *),
                          ds_error *error) {
  const ds_value *values = ds_event_field(event, "Values");
  ds_status status = DS_OK;
  for (uint32_t i = 0; status == DS_OK && i < ds_value_count(values); i++)
    status = add(walk, ds_value_at(values, i), error);
  return status;
}

/* Any collection that runs while the runtime's own is pending walks the heap too, but only a full,
 * blocking one leaves no garbage in it. */
static void on_collection_start(ds__heap_walk *walk, const ds_event *event) {
  const ds_value *fields = ds_event_fields(event);
  if (walk->objects != 0) {
    walk->nodes_missing = true; /* The end of the walk was lost. */
    walk->stage = DS__WALK_OVER;
    return;
  }
  bool full = number(fields, "Depth") == OLDEST_GENERATION &&
              number(fields, "Type") != BACKGROUND_COLLECTION;
  walk->stage = full ? DS__WALK_RUNNING : DS__WALK_AWAITED;
  walk->collection = number(fields, "Count");
  walk->heap->pointer_size = event->trace->pointer_size == 4 ? 4 : 8;
  walk->heap->pid = event->pid;
  walk->heap->time = event->trace->start_time;
}

static ds_status add_walk_event(ds__heap_walk *walk, const ds_event *event, ds_error *error) {
  bool graph = !walk->heap->counts_only;
  switch (event->kind->known) {
  case DS_EVENT_GC_BULK_NODE:
    return add_nodes(walk, event, error);
  case DS_EVENT_GC_BULK_EDGE:
    return add_edges(walk, event, error);
  case DS_EVENT_GC_BULK_ROOT_EDGE:
    return graph ? add_each(walk, event, add_root, error) : DS_OK;
  case DS_EVENT_GC_BULK_ROOT_STATIC_VAR:
    return graph ? add_each(walk, event, add_static, error) : DS_OK;
  case DS_EVENT_GC_BULK_ROOT_WEAK_TABLE_EDGE:
    return graph ? add_each(walk, event, add_dependent, error) : DS_OK;
  case DS_EVENT_GC_STOP:
    if (number(ds_event_fields(event), "Count") == walk->collection)
      walk->stage = walk->objects != 0 ? DS__WALK_OVER : DS__WALK_AWAITED;
    return DS_OK;
  default:
    return DS_OK;
  }
}

static ds_flow flow_of(const ds__heap_walk *walk) {
  return walk->failure.status == DS_OK ? DS_CONTINUE : DS_ABORT;
}

ds_flow ds__heap_walk_add_names(ds__heap_walk *walk, const ds_event *event) {
  ds_known_event known = walk->built ? DS_EVENT_OTHER : event->kind->known;
  if (known == DS_EVENT_TYPE_BULK_TYPE)
    add_each(walk, event, add_type, &walk->failure);
  else if (known == DS_EVENT_RUNDOWN_MODULE || known == DS_EVENT_MODULE_LOAD)
    add_module(walk, ds_event_fields(event), &walk->failure);
  return flow_of(walk);
}

ds_flow ds__heap_walk_add(void *user, const ds_event *event) {
  ds__heap_walk *walk = user;
  if (event->kind->known == DS_EVENT_GC_START && walk->stage != DS__WALK_OVER)
    on_collection_start(walk, event);
  else if (walk->stage == DS__WALK_RUNNING)
    add_walk_event(walk, event, &walk->failure);
  return ds__heap_walk_add_names(walk, event);
}

bool ds__heap_walk_has_names(const ds__heap_walk *walk) {
  for (uint32_t class = 0; class < walk->heap->class_count; class ++)
    if (walk->heap->classes[class].name == DS__NO_ID)
      return false;
  return true;
}

ds_status ds__heap_walk_build(ds__heap_walk *walk, ds_error *error) {
  if (walk->built || walk->failure.status != DS_OK)
    return walk->failure.status;
  walk->built = true;
  ds_status status = complete_classes(walk, error);
  if (status == DS_OK)
    status = ds__heap_walk_link(walk, error);
  return status == DS_OK ? ds__heap_sum_up(walk->heap, error) : status;
}

static void note_gaps(const ds__heap_walk *walk, ds_status stream, uint64_t lost, ds_error *gaps) {
  /* Only the end of a stream tells of every loss. */
  if (stream != DS_OK)
    ds__error_set(gaps, DS_ERROR_INCOMPLETE,
                  "the snapshot is incomplete: the target or its recording ended during the walk; "
                  "if it ran out of memory, use a smaller buffer");
  else if (lost != 0)
    ds__error_set(gaps, DS_ERROR_INCOMPLETE,
                  "the snapshot is incomplete: the target's buffer was full and it dropped %" PRIu64
                  " events; use a larger buffer",
                  lost);
  else if (walk->stage != DS__WALK_OVER || walk->nodes_missing || walk->edges_missing ||
           walk->claimed_edges != walk->target_count)
    ds__error_set(gaps, DS_ERROR_INCOMPLETE,
                  "the snapshot is incomplete: a part of the heap walk did not arrive");
  else if (walk->nameless != 0)
    ds__error_set(
        gaps, DS_ERROR_INCOMPLETE,
        "the snapshot is incomplete: the types of %" PRIu64
        " objects have no names, as another snapshot or a session with the runtime's type "
        "events was under way; try again once it has ended",
        walk->nameless);
}

ds_status ds__heap_walk_finish(ds__heap_walk *walk, ds_status stream, uint64_t lost, ds_heap **heap,
                               ds_error *error) {
  if (walk->failure.status != DS_OK)
    return ds__error_copy(error, &walk->failure);
  if (stream != DS_OK && (stream != DS_ERROR_TRUNCATED || walk->objects == 0))
    return stream;
  if (walk->objects == 0 && lost == 0)
    return ds__fail(error, DS_ERROR_NOT_FOUND, "the events hold no heap walk");
  ds_status status = ds__heap_walk_build(walk, error);
  note_gaps(walk, stream, lost, &walk->heap->gaps);
  if (status == DS_OK) {
    *heap = walk->heap;
    walk->heap = NULL;
  }
  return status;
}

void ds__heap_walk_free(ds__heap_walk *walk) {
  ds_heap_free(walk->heap);
  ds__map_free(&walk->classes);
  ds__map_free(&walk->class_modules);
  ds__map_free(&walk->module_paths);
  ds__buffer_free(&walk->text);
  ds__intern_free(&walk->statics);
  free(walk->targets);
  free(walk->roots.items);
  free(walk->dependents.items);
  *walk = (ds__heap_walk){0};
}
