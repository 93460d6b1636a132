/* The inside of a ds_counters: series that come and go, found by key and listed in order. */
#ifndef DS_ANALYSIS_COUNTER_TABLE_H
#define DS_ANALYSIS_COUNTER_TABLE_H

#include "lib/analysis/counter_text.h"
#include "protocol/base/intern.h"

typedef struct ds__series {
  ds_counter counter;
  size_t bytes;
  uint32_t key;             /* Its number in the table's `keys`. */
  uint32_t misses;          /* Updates for which it has been overdue. */
  uint64_t round;           /* The collection that last reported it. */
  uint32_t repeats;         /* How many more series that collection has had with the same key. */
  bool ended;               /* For an instrument: it goes after the next collection. */
  const char *tag_texts[3]; /* Not cut up: see ds__series_text. */

  /* Of the last interval that had measurements. */
  ds_quantile quantiles[DS__MAX_QUANTILES];
  uint32_t quantile_count;
  int64_t quantile_time;
} ds__series;

/* What a series is made from. */
typedef struct ds__series_text {
  const char *provider;
  const char *name;
  const char *description;
  const char *unit;
  const char *tags[3]; /* The Meter's, the instrument's and its own. */
  bool is_meter;
} ds__series_text;

/* All zeros is an empty table. */
struct ds_counters {
  ds__intern keys;
  ds__series **by_key; /* NULL where a series has gone. */
  size_t key_capacity;
  ds__series **series;
  size_t count;
  size_t capacity;
  size_t listed; /* The first so many are in order, and are all that callers see. */
  size_t bytes;
  uint64_t last_id;
};

ds__series *ds__counters_find(ds_counters *table, const ds__buffer *key);

/* Errors, without a message: DS_ERROR_MEMORY, and DS_ERROR_LIMIT once the table holds 64 MiB. */
ds_status ds__counters_add(ds_counters *table, const ds__buffer *key, const ds__series_text *text,
                           ds__series **series);

/* Removes the series for which `ended` is true, and returns whether there were any. */
bool ds__counters_sweep(ds_counters *table, bool (*ended)(void *user, ds__series *series),
                        void *user);

/* Shows callers the series that have been added. */
void ds__counters_list(ds_counters *table);

void ds__counters_free(ds_counters *table);

#endif
