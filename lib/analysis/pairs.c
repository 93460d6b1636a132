#include "lib/analysis/pairs.h"

#include "protocol/base/buffer.h"
#include "protocol/base/cursor.h"

#include <stdlib.h>

uint32_t ds__operation_of(const ds_event_kind *kind, ds__span *name) {
  *name = ds__span_of(kind->name);
  if (kind->known != DS_EVENT_OTHER)
    return ds__span_strip_suffix(name, "/Start")  ? DS_OPCODE_START
           : ds__span_strip_suffix(name, "/Stop") ? DS_OPCODE_STOP
                                                  : 0;
  if (kind->opcode != DS_OPCODE_START && kind->opcode != DS_OPCODE_STOP)
    return 0;
  bool starts = kind->opcode == DS_OPCODE_START;
  if (!ds__span_strip_suffix(name, starts ? "Start" : "Stop") &&
      !ds__span_strip_suffix(name, starts ? "Begin" : "End"))
    ds__span_strip_prefix(name, starts ? "Begin" : "End");
  ds__span_strip_suffix(name, "/");
  return kind->opcode;
}

/* The field that alone says what the event is about, or NULL. A background collection stops on
 * another thread than it starts on. */
static const char *own_id(const ds_event *event) {
  switch (event->kind->known) {
  case DS_EVENT_GC_SET_HANDLE:
  case DS_EVENT_GC_DESTROY_HANDLE:
    return "HandleID";
  case DS_EVENT_GC_START:
  case DS_EVENT_GC_STOP:
    return "Count";
  default:
    return NULL;
  }
}

/* Keys are hashes, too wide to collide by chance. */
static uint64_t hash(unsigned list, uint32_t operation, uint64_t high, uint64_t low) {
  return ds__mix(ds__mix(ds__mix((uint64_t)list << 32 | operation) + high) + low) | 1;
}

static uint64_t key_for(unsigned list, uint32_t operation, const ds_event *event) {
  if (list == DS__BY_AGE)
    return 1;
  if (list == DS__BY_THREAD)
    return own_id(event) ? 0 : hash(list, operation, event->pid, event->thread);
  if (own_id(event))
    return hash(list, operation, event->pid, ds_value_uint(ds_event_field(event, own_id(event))));
  uint64_t high = ds__load_u64(event->activity_id);
  uint64_t low = ds__load_u64(event->activity_id + 8);
  return (high | low) != 0 ? hash(list, operation, high, low) : 0;
}

static uint32_t newest_for(ds__pairs *pairs, unsigned list, uint32_t operation,
                           const ds_event *event) {
  const uint64_t *newest = ds__map_find(&pairs->newest, key_for(list, operation, event));
  return newest ? (uint32_t)*newest : 0;
}

static bool link_open(ds__pairs *pairs, uint32_t at, unsigned list, uint64_t key) {
  uint64_t *newest = ds__map_put(&pairs->newest, key);
  if (!newest)
    return false;
  pairs->opens[at].links[list].key = key;
  pairs->opens[at].links[list].older = (uint32_t)*newest;
  if (*newest != 0)
    pairs->opens[*newest].links[list].newer = at;
  *newest = at;
  return true;
}

static void remove_open(ds__pairs *pairs, uint32_t at) {
  ds__open *open = &pairs->opens[at];
  if (pairs->oldest == at)
    pairs->oldest = open->links[DS__BY_AGE].newer;
  for (unsigned list = 0; list < DS__OPEN_LISTS; list++) {
    uint64_t key = open->links[list].key;
    uint32_t older = open->links[list].older;
    uint32_t newer = open->links[list].newer;
    if (older != 0)
      pairs->opens[older].links[list].newer = newer;
    if (newer != 0)
      pairs->opens[newer].links[list].older = older;
    else if (older != 0)
      *ds__map_find(&pairs->newest, key) = older;
    else
      ds__map_remove(&pairs->newest, key);
  }
  open->tag = pairs->spare;
  pairs->spare = at;
}

static ds_status take_place(ds__pairs *pairs, uint32_t *at, ds_error *error) {
  if (pairs->spare != 0) {
    *at = pairs->spare;
    pairs->spare = (uint32_t)pairs->opens[*at].tag;
    return DS_OK;
  }
  if (pairs->used == DS__MAX_OPENS)
    return ds__fail(error, DS_ERROR_LIMIT, "more than %d operations are open at once",
                    DS__MAX_OPENS);
  ds__open *opens = ds__grow(pairs->opens, &pairs->capacity, pairs->used + 2, sizeof *opens);
  if (!opens)
    return ds__no_memory(error);
  pairs->opens = opens;
  *at = ++pairs->used;
  return DS_OK;
}

ds_status ds__pairs_open(ds__pairs *pairs, uint32_t operation, const ds_event *event, uint64_t tag,
                         ds_error *error) {
  /* The runtime also raises its event when an open handle is given a new target. */
  if (own_id(event) && newest_for(pairs, DS__BY_IDENTITY, operation, event) != 0)
    return DS_OK;
  uint32_t at;
  ds_status status = take_place(pairs, &at, error);
  if (status != DS_OK)
    return status;
  pairs->opens[at] = (ds__open){.time = event->time, .thread = event->thread, .tag = tag};
  for (unsigned list = 0; list < DS__OPEN_LISTS; list++) {
    uint64_t key = key_for(list, operation, event);
    if (key != 0 && !link_open(pairs, at, list, key)) {
      remove_open(pairs, at);
      return ds__no_memory(error);
    }
  }
  pairs->oldest = pairs->oldest != 0 ? pairs->oldest : at;
  return DS_OK;
}

bool ds__pairs_close(ds__pairs *pairs, uint32_t operation, const ds_event *event) {
  uint32_t at = newest_for(pairs, DS__BY_IDENTITY, operation, event);
  if (at == 0)
    at = newest_for(pairs, DS__BY_THREAD, operation, event);
  if (at != 0)
    remove_open(pairs, at);
  return at != 0;
}

const ds__open *ds__pairs_oldest(const ds__pairs *pairs) {
  return pairs->oldest != 0 ? &pairs->opens[pairs->oldest] : NULL;
}

void ds__pairs_drop_oldest(ds__pairs *pairs) {
  remove_open(pairs, pairs->oldest);
}

void ds__pairs_free(ds__pairs *pairs) {
  free(pairs->opens);
  ds__map_free(&pairs->newest);
  *pairs = (ds__pairs){0};
}
