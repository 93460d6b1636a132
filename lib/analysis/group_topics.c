/* Which of the runtime's events each ds_group_topic counts, and under what name. */
#include "lib/analysis/analyze.h"
#include "lib/analysis/groups.h"

#include <string.h>

static ds__span text_field(const ds_event *event, const char *field) {
  const char *text = ds_value_text(ds_event_field(event, field));
  return ds__span_of(text[0] != '\0' ? text : "?");
}

static void count_once(ds_groups *groups, const ds_event *event, ds__span name, uint64_t bytes,
                       uint64_t time) {
  ds__groups_tally(groups, ds__groups_key(groups, name, event->stack), 1, bytes, time);
}

static void remember(ds_groups *groups, ds__map *map, uint64_t what, uint64_t value) {
  uint64_t *slot = ds__map_put(map, what);
  if (slot)
    *slot = value;
  else
    ds__groups_out_of_memory(groups);
}

static uint64_t recall(ds__map *map, uint64_t what, uint64_t otherwise) {
  const uint64_t *slot = ds__map_find(map, what);
  uint64_t value = slot ? *slot : otherwise;
  ds__map_remove(map, what);
  return value;
}

/* The time since `what` began, which is then forgotten; 0 if the trace missed its beginning. */
static uint64_t elapsed(ds_groups *groups, uint64_t what, const ds_event *event) {
  uint64_t began = recall(&groups->began, what, (uint64_t)event->time);
  return event->time > (int64_t)began ? (uint64_t)event->time - began : 0;
}

static void count_threads(ds_groups *groups, const ds_event *event) {
  if (event->kind->known == DS_EVENT_THREAD_CREATING)
    count_once(groups, event, ds__span_of("Thread"), 0, 0);
}

static void count_exceptions(ds_groups *groups, const ds_event *event) {
  if (event->kind->known == DS_EVENT_EXCEPTION_START)
    count_once(groups, event, text_field(event, "ExceptionType"), 0, 0);
}

/* A tick charges all that was allocated since the last one to the object that crossed the mark. */
static void count_allocations(ds_groups *groups, const ds_event *event) {
  if (event->kind->known != DS_EVENT_GC_ALLOCATION_TICK)
    return;
  const ds_value *amount = ds_event_field(event, "AllocationAmount64");
  count_once(groups, event, text_field(event, "TypeName"),
             ds_value_uint(amount ? amount : ds_event_field(event, "AllocationAmount")), 0);
}

/* A wait counts when it begins, so that one which never ends is not missed. */
static void count_contention(ds_groups *groups, const ds_event *event) {
  if (event->kind->known == DS_EVENT_CONTENTION_START) {
    bool native = ds_value_uint(ds_event_field(event, "ContentionFlags")) != 0;
    uint32_t key =
        ds__groups_key(groups, ds__span_of(native ? "Native lock" : "Lock"), event->stack);
    ds__groups_tally(groups, key, 1, 0, 0);
    remember(groups, &groups->waiting, event->thread, key);
    remember(groups, &groups->began, event->thread, (uint64_t)event->time);
  } else if (event->kind->known == DS_EVENT_CONTENTION_STOP) {
    uint32_t key = (uint32_t)recall(&groups->waiting, event->thread, DS__NO_ID);
    ds__groups_tally(groups, key, 0, 0, elapsed(groups, event->thread, event));
  }
}

/* Takes "Name" from "Name, Version=...", and gives what stands for this thread's search for it. */
static uint64_t search_for(ds_groups *groups, const ds_event *event, const char *field,
                           ds__span *name) {
  ds__span full_name = text_field(event, field);
  ds__span_split(&full_name, ',', name);
  uint32_t id = ds__intern_add(&groups->names, name->text, name->size);
  if (id == DS__NO_ID)
    ds__groups_out_of_memory(groups);
  return ds__mix(event->thread) + id;
}

static void count_failed_load(ds_groups *groups, const ds_event *event, ds__span name,
                              uint64_t time) {
  ds__buffer text = {0};
  ds__put(&text, name.text, name.size);
  ds__put_text(&text, " (not found)");
  if (text.failed)
    ds__groups_out_of_memory(groups);
  else
    count_once(groups, event, (ds__span){(const char *)text.data, text.size}, 0, time);
  ds__buffer_free(&text);
}

/* A search has a start and a stop, and most find an assembly that is loaded already. The load has
 * an event of its own, which is all there is for one made from bytes and on .NET Core 3.1. */
static void count_loads(ds_groups *groups, const ds_event *event) {
  ds__span name;
  if (event->kind->known == DS_EVENT_ASSEMBLY_LOADER_START) {
    remember(groups, &groups->began, search_for(groups, event, "AssemblyName", &name),
             (uint64_t)event->time);
  } else if (event->kind->known == DS_EVENT_ASSEMBLY_LOADER_STOP) {
    uint64_t search = search_for(groups, event, "AssemblyName", &name);
    if (!ds_value_uint(ds_event_field(event, "Success")))
      count_failed_load(groups, event, name, elapsed(groups, search, event));
    else if (ds_value_uint(ds_event_field(event, "Cached")))
      ds__map_remove(&groups->began, search);
  } else if (event->kind->known == DS_EVENT_ASSEMBLY_LOAD) {
    uint64_t search = search_for(groups, event, "FullyQualifiedAssemblyName", &name);
    count_once(groups, event, name, 0, elapsed(groups, search, event));
  }
}

ds_status ds_groups_new(ds_group_topic topic, ds_groups **groups, ds_error *error) {
  static const ds__groups_counter counters[] = {[DS_GROUP_THREADS] = count_threads,
                                                [DS_GROUP_EXCEPTIONS] = count_exceptions,
                                                [DS_GROUP_ALLOCATIONS] = count_allocations,
                                                [DS_GROUP_CONTENTION] = count_contention,
                                                [DS_GROUP_LOADS] = count_loads};
  if ((unsigned)topic < DS__COUNT(counters) && counters[topic])
    return ds__groups_new(counters[topic], groups, error);
  if (groups)
    *groups = NULL;
  return ds__fail(error, DS_ERROR_ARGUMENT, "%d is not a ds_group_topic", (int)topic);
}

static ds_status finish(void *groups, ds_error *error) {
  return ds_groups_finish(groups, error);
}

ds_status ds_groups_read(const char *path, ds_group_topic topic, ds_groups **groups,
                         ds_trace_info *info, ds_error *error) {
  ds_status status = ds_groups_new(topic, groups, error);
  if (status != DS_OK)
    return status;
  status = ds__analyze(path, ds_groups_add, finish, *groups, info, error);
  if (!ds__has_result(status)) {
    ds_groups_free(*groups);
    *groups = NULL;
  }
  return status;
}
