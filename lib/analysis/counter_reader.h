/* Turns the events of Meters and of EventCounters into one table of series. */
#ifndef DS_ANALYSIS_COUNTER_READER_H
#define DS_ANALYSIS_COUNTER_READER_H

#include "lib/analysis/counter_list.h"
#include "lib/analysis/counter_table.h"

#include <dsclient/events.h>

#define DS__METRICS_PROVIDER "System.Diagnostics.Metrics"

enum {
  DS__COLLECTION_STOP = 3 /* The id of that provider's event. */
};

/* Starts as all zeros. */
typedef struct ds__counter_reader {
  /* These four are the caller's to set. */
  ds_counters_options options; /* With the defaults filled in. */
  ds__counter_list list;
  const char *session_id;
  const char *client_id;

  ds_flow wish;     /* The strongest that the callback has answered. */
  ds_error failure; /* Once there is one, events are ignored. */
  bool changed;     /* An update is due. */

  ds_counters table;
  ds_counters instruments; /* What the series of each will have in common. */
  ds__buffer key;
  int64_t time;    /* Of the latest event. */
  uint64_t round;  /* Counts the Meters' collections. */
  bool collecting; /* One is under way. */
  double interval; /* That it covers. */
  unsigned notices_given;
} ds__counter_reader;

void ds__counter_reader_event(ds__counter_reader *self, const ds_event *event);

/* Gives the update that is due, if any. Meters mark the end of their reports and EventCounters do
 * not, so call this when the stream has gone quiet. */
void ds__counter_reader_flush(ds__counter_reader *self);

/* Gives a notice for the entries of the list that nothing has matched. */
void ds__counter_reader_report_silence(ds__counter_reader *self);

void ds__counter_reader_free(ds__counter_reader *self);

#endif
