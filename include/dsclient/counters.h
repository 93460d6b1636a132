/* A process's counters, from System.Diagnostics.Metrics (.NET 6 and later) and from EventCounters.
 *
 *   static ds_flow on_update(void *user, const ds_counters *counters) {
 *     for (size_t i = 0; i < ds_counters_count(counters); i++) {
 *       const ds_counter *counter = ds_counters_at(counters, i);
 *       if (counter->fresh)
 *         record(user, counter->name, counter->value);
 *     }
 *     return DS_CONTINUE;
 *   }
 *
 *   ds_counters_options options = {.size = sizeof options, .on_update = on_update, .user = store};
 *   ds_status status = ds_counters_watch(client, &options, NULL, &error);
 *
 * Names and tags are the target's text: pass them through ds_text_escape() before a terminal sees
 * them. */
#ifndef DSCLIENT_COUNTERS_H
#define DSCLIENT_COUNTERS_H

#include "client.h"

DS_BEGIN_DECLS

/* Each says what a counter's `value` is. Totals start at some moment of the runtime's choosing, so
 * only their differences mean anything. */
typedef enum ds_counter_kind {
  DS_COUNTER_GAUGE = 0,    /* A reading, or the mean of the interval's. */
  DS_COUNTER_TOTAL = 1,    /* A running total. */
  DS_COUNTER_UP_DOWN = 2,  /* A total that also falls. */
  DS_COUNTER_HISTOGRAM = 3 /* The running total of what was measured. */
} ds_counter_kind;

typedef struct ds_tag {
  const char *key;
  const char *value;
} ds_tag;

typedef struct ds_quantile {
  double rank; /* Such as 0.95. */
  double value;
} ds_quantile;

/* One series: a counter with one set of tags. Made by the library; later versions may add fields at
 * the end. No text in it is NULL. Any double may be infinite or not a number. */
typedef struct ds_counter {
  uint64_t id;          /* Counts the series of one operation from 1, and is never used again. */
  const char *provider; /* The Meter or the EventSource. */
  const char *name;
  const char *description; /* For an EventCounter, its display name. */
  const char *unit;
  ds_counter_kind kind;
  bool is_meter;

  /* The Meter's tags, then the instrument's, then the series' own or an EventCounter's metadata. */
  const ds_tag *tags;
  uint32_t tag_count;
  uint32_t meter_tag_count;
  uint32_t instrument_tag_count;

  bool fresh;         /* It has been reported since the last update. */
  int64_t time;       /* Of that report, in nanoseconds since 1970 by the target's clock. */
  uint32_t period_ms; /* How often it is due. Another tool can shorten this for EventCounters. */
  double interval;    /* The seconds that the report really covers. */
  double value;
  bool has_change; /* The next two are known. They are not in a series' first report, at times. */
  double change;   /* Of `value`, over the interval. */
  double rate;     /* The same for one second. */

  /* Histograms only. */
  bool has_count;               /* `count` and `value` are known. Needs .NET 8. */
  uint64_t count;               /* The running total of measurements. */
  const ds_quantile *quantiles; /* Of the interval's measurements; none if it had none. */
  uint32_t quantile_count;
} ds_counter;

/* The series that a process has now, with the latest report of each. It belongs to the operation
 * and may be read until that completes, between updates too. */
typedef struct ds_counters ds_counters;

/* The series are ordered by provider, name and tags, and each is lent until the loop next turns.
 * These cannot fail. An index past the end gives NULL. */
DS_API size_t ds_counters_count(const ds_counters *counters);
DS_API const ds_counter *ds_counters_at(const ds_counters *counters, size_t index);

/* Runs when reports have come or series have gone: about once an interval for each source. */
typedef ds_flow (*ds_counters_cb)(void *user, const ds_counters *counters);

typedef struct ds_counters_options {
  uint32_t size;

  /* On .NET 8 and later, tools share a process's Meters if they agree on these three. The defaults
   * are those of dotnet-counters. */
  uint32_t interval_ms;    /* From 100 to a day. The default is 1000. */
  uint32_t max_series;     /* At most 100,000. The default is 1000. */
  uint32_t max_histograms; /* The same. The default is 10. */

  /* PROVIDER or PROVIDER[NAME,...], separated by commas; the default is "System.Runtime". Where a
   * Meter and an EventSource both match an entry the Meter is taken, unless the entry starts with
   * "EventCounters\". A final * in a provider matches Meters by prefix, and needs .NET 10. */
  const char *counters;
  uint64_t duration_ms; /* Stop after this long; 0 to go on until told. */
  bool resume;          /* Resume a suspended runtime once the session has begun. */

  ds_counters_cb on_update;
  /* Hears, once each, of what leaves the operation running but its result short:
   *   DS_ERROR_LIMIT       there are more series or histograms than the limit, and some are left
   * out DS_ERROR_INCOMPLETE  an instrument threw an exception, or the runtime dropped reports
   *   DS_ERROR_NOT_FOUND   nothing has come for an entry of the list after three intervals, or by
   *                        the end */
  ds_notice_cb on_notice;
  void *user; /* For these two. */
} ds_counters_options;

/* Reports counters until the duration is over, `on_update` answers DS_STOP, it is stopped (see
 * loop.h) or the target exits. ds_op_pause() holds the reports back.
 * Errors: those of ds_trace(); DS_ERROR_CONFLICT if another tool has the process's Meters and
 * cannot share them, with what to change in the message. */
DS_API ds_status ds_counters_watch(ds_client *client, const ds_counters_options *options,
                                   const ds_call *call, ds_error *error);

/* Gives the DS_ERROR_ARGUMENT that ds_counters_watch() would give for the list, the interval or the
 * limits, or DS_ERROR_LIMIT for a list of over 1,000 entries, without a target. Any thread. */
DS_API ds_status ds_counters_options_check(const ds_counters_options *options, ds_error *error);

DS_END_DECLS

#endif
