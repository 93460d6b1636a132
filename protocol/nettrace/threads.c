#include "protocol/nettrace/threads.h"

#include "protocol/nettrace/format.h"

enum {
  FEW_THREADS = 4096, /* Up to here, those that have ended are not worth forgetting. */
  INFO_NAME = 1,
  INFO_PID = 2,
  INFO_OS_ID = 3,
  INFO_KEY_VALUE = 4
};

static ds_status find_or_add(ds__map *map, uint64_t thread, uint64_t **value, ds_error *error) {
  *value = ds__map_find(map, thread);
  if (!*value && map->count >= DS__MAX_THREADS)
    return ds__fail(error, DS_ERROR_LIMIT, "the trace has more than %d threads at a time",
                    DS__MAX_THREADS);
  *value = *value ? *value : ds__map_put(map, thread);
  return *value ? DS_OK : ds__no_memory(error);
}

static ds_status set(ds__map *map, uint64_t thread, uint64_t value, ds_error *error) {
  uint64_t *slot;
  ds_status status = find_or_add(map, thread, &slot, error);
  if (status == DS_OK)
    *slot = value;
  return status;
}

/* Numbers wrap. A step back is a new thread with an old one's id, or a bound that is out of date.
 */
static uint32_t steps_forward(uint64_t from, uint32_t to) {
  uint32_t steps = to - (uint32_t)from;
  return steps <= INT32_MAX ? steps : 0;
}

ds_status ds__threads_count(ds__threads *threads, uint64_t thread, uint32_t first, uint32_t last,
                            ds_error *error) {
  uint64_t *sequence;
  ds_status status = find_or_add(&threads->sequences, thread, &sequence, error);
  if (status != DS_OK)
    return status;
  threads->lost += steps_forward(*sequence, first - 1);
  *sequence = last;
  return DS_OK;
}

/* Reads a thread and the number that it had reached, and gives the number now known for it. */
static ds_status read_bound(ds__threads *threads, ds__cursor *cursor, bool version_6,
                            ds__map_slot *known, ds_error *error) {
  known->key = version_6 ? ds__take_varint(cursor) : ds__take_u64(cursor);
  uint32_t bound = version_6 ? (uint32_t)ds__take_varint(cursor) : ds__take_u32(cursor);
  uint64_t *sequence;
  ds_status status = cursor->failed
                         ? DS_ERROR_DAMAGED
                         : find_or_add(&threads->sequences, known->key, &sequence, error);
  if (status != DS_OK)
    return status;
  uint32_t missing = steps_forward(*sequence, bound);
  threads->lost += missing;
  *sequence += missing;
  known->value = *sequence;
  return DS_OK;
}

ds_status ds__threads_read_point(ds__threads *threads, ds__cursor *cursor, bool version_6,
                                 bool exhaustive, ds_error *error) {
  bool prune = exhaustive && threads->sequences.count > FEW_THREADS;
  ds__map alive = {0};
  uint32_t count = ds__take_u32(cursor);
  ds_status status = cursor->failed ? DS_ERROR_DAMAGED : DS_OK;
  for (uint32_t i = 0; i < count && status == DS_OK; i++) {
    ds__map_slot known;
    status = read_bound(threads, cursor, version_6, &known, error);
    if (status == DS_OK && prune)
      status = set(&alive, known.key, known.value, error);
  }
  if (prune) {
    ds__map_free(&threads->sequences);
    threads->sequences = alive;
  }
  return status;
}

static ds_status define_thread(ds__threads *threads, ds__cursor row, ds_error *error) {
  uint64_t index = ds__take_varint(&row);
  uint64_t os_id = 0;
  uint64_t pid = 0;
  while (row.left > 0) {
    uint8_t info = ds__take_u8(&row);
    if (info == INFO_PID)
      pid = ds__take_varint(&row);
    else if (info == INFO_OS_ID)
      os_id = ds__take_varint(&row);
    else if (info == INFO_NAME || info == INFO_KEY_VALUE)
      ds__take_string(&row);
    else
      break;
    if (info == INFO_KEY_VALUE)
      ds__take_string(&row);
  }
  ds_status status = row.failed ? DS_ERROR_DAMAGED : set(&threads->os_ids, index, os_id, error);
  return status == DS_OK ? set(&threads->pids, index, pid, error) : status;
}

ds_status ds__threads_define(ds__threads *threads, ds__cursor *cursor, ds_error *error) {
  ds_status status = DS_OK;
  while (cursor->left > 0 && status == DS_OK)
    status = define_thread(threads, ds__take_part(cursor, ds__take_u16(cursor)), error);
  return status;
}

ds_status ds__threads_remove(ds__threads *threads, ds__cursor *cursor, ds_error *error) {
  while (cursor->left > 0) {
    ds__map_slot known;
    ds_status status = read_bound(threads, cursor, true, &known, error);
    if (status != DS_OK)
      return status;
    ds__map_remove(&threads->sequences, known.key);
    ds__map_remove(&threads->os_ids, known.key);
    ds__map_remove(&threads->pids, known.key);
  }
  return DS_OK;
}

void ds__threads_forget(ds__threads *threads) {
  ds__map_free(&threads->os_ids);
  ds__map_free(&threads->pids);
}

void ds__threads_free(ds__threads *threads) {
  ds__threads_forget(threads);
  ds__map_free(&threads->sequences);
}
