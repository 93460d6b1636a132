#include "lib/analysis/counter_table.h"

#include <stdlib.h>
#include <string.h>

enum {
  MAX_BYTES = 64 * 1024 * 1024,
  SPARE_KEYS = 64
};

size_t ds_counters_count(const ds_counters *counters) {
  return counters->listed;
}

const ds_counter *ds_counters_at(const ds_counters *counters, size_t index) {
  return index < counters->listed ? &counters->series[index]->counter : NULL;
}

ds__series *ds__counters_find(ds_counters *table, const ds__buffer *key) {
  uint32_t id = ds__intern_find(&table->keys, key->data, key->size);
  return id != DS__NO_ID ? table->by_key[id] : NULL;
}

static char *place(char **room, const char *text) {
  size_t size = strlen(text) + 1;
  *room += size;
  return memcpy(*room - size, text, size);
}

/* A series is one allocation: the struct, its tags, then its text. */
static void fill(ds__series *series, const ds__series_text *text, size_t most_tags) {
  ds_tag *tags = (ds_tag *)(series + 1);
  char *room = (char *)(tags + most_tags);
  ds_counter *counter = &series->counter;
  counter->provider = place(&room, text->provider);
  counter->name = place(&room, text->name);
  counter->description = place(&room, text->description);
  counter->unit = place(&room, text->unit);
  counter->is_meter = text->is_meter;
  counter->quantiles = series->quantiles;
  counter->tags = tags;
  uint32_t counts[DS__COUNT(text->tags)];
  for (size_t i = 0; i < DS__COUNT(counts); i++) {
    series->tag_texts[i] = place(&room, text->tags[i]);
    counts[i] =
        ds__split_tags(place(&room, text->tags[i]), text->is_meter, tags + counter->tag_count);
    counter->tag_count += counts[i];
  }
  counter->meter_tag_count = counts[0];
  counter->instrument_tag_count = counts[1];
}

static bool make_room(ds_counters *table) {
  ds__series **series =
      ds__grow(table->series, &table->capacity, table->count + 1, sizeof(ds__series *));
  if (series)
    table->series = series;
  ds__series **by_key = ds__grow(table->by_key, &table->key_capacity, (size_t)table->keys.count + 1,
                                 sizeof(ds__series *));
  if (by_key)
    table->by_key = by_key;
  return series && by_key;
}

ds_status ds__counters_add(ds_counters *table, const ds__buffer *key, const ds__series_text *text,
                           ds__series **series) {
  *series = NULL;
  size_t most_tags = 0;
  size_t size = sizeof **series + strlen(text->provider) + strlen(text->name) +
                strlen(text->description) + strlen(text->unit) + 4;
  for (size_t i = 0; i < DS__COUNT(text->tags); i++) {
    most_tags += ds__most_tags(text->tags[i]);
    size += 2 * (strlen(text->tags[i]) + 1);
  }
  size += most_tags * sizeof(ds_tag);
  if (table->bytes + size > MAX_BYTES)
    return DS_ERROR_LIMIT;

  ds__series *made = make_room(table) ? calloc(1, size) : NULL;
  uint32_t id = made ? ds__intern_add(&table->keys, key->data, key->size) : DS__NO_ID;
  if (id == DS__NO_ID) {
    free(made);
    return DS_ERROR_MEMORY;
  }
  fill(made, text, most_tags);
  made->counter.id = ++table->last_id;
  made->key = id;
  made->bytes = size;
  table->bytes += size;
  *series = table->by_key[id] = table->series[table->count++] = made;
  return DS_OK;
}

/* Keys cannot be removed one by one. Without the memory for this, the old ones still serve. */
static void drop_unused_keys(ds_counters *table) {
  ds__intern old = table->keys;
  table->keys = (ds__intern){0};
  for (size_t i = 0; i < table->count; i++) {
    size_t size;
    const void *key = ds__intern_get(&old, table->series[i]->key, &size);
    if (ds__intern_add(&table->keys, key, size) == DS__NO_ID) {
      ds__intern_free(&table->keys);
      table->keys = old;
      return;
    }
  }
  ds__intern_free(&old);
  for (uint32_t i = 0; i < table->count; i++) {
    table->by_key[i] = table->series[i];
    table->series[i]->key = i;
  }
}

bool ds__counters_sweep(ds_counters *table, bool (*ended)(void *user, ds__series *series),
                        void *user) {
  size_t count = table->count;
  size_t listed = table->listed;
  table->count = table->listed = 0;
  for (size_t i = 0; i < count; i++) {
    ds__series *series = table->series[i];
    if (ended(user, series)) {
      table->by_key[series->key] = NULL;
      table->bytes -= series->bytes;
      free(series);
    } else {
      table->series[table->count++] = series;
      table->listed += i < listed;
    }
  }
  if (table->keys.count > 2 * table->count + SPARE_KEYS)
    drop_unused_keys(table);
  return table->count < count;
}

static int compare(const void *left, const void *right) {
  const ds__series *first = *(ds__series *const *)left;
  const ds__series *second = *(ds__series *const *)right;
  int order = strcmp(first->counter.provider, second->counter.provider);
  if (order == 0)
    order = strcmp(first->counter.name, second->counter.name);
  for (size_t i = 0; order == 0 && i < DS__COUNT(first->tag_texts); i++)
    order = strcmp(first->tag_texts[i], second->tag_texts[i]);
  return order != 0 ? order : first->counter.id < second->counter.id ? -1 : 1;
}

void ds__counters_list(ds_counters *table) {
  if (table->listed < table->count)
    qsort(table->series, table->count, sizeof(ds__series *), compare);
  table->listed = table->count;
}

void ds__counters_free(ds_counters *table) {
  for (size_t i = 0; i < table->count; i++)
    free(table->series[i]);
  free(table->series);
  free(table->by_key);
  ds__intern_free(&table->keys);
  *table = (ds_counters){0};
}
