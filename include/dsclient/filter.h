/* Picks events by provider, name, fields and time, as people describe them on a command line. */
#ifndef DSCLIENT_FILTER_H
#define DSCLIENT_FILTER_H

#include "events.h"

DS_BEGIN_DECLS

typedef struct ds_filter ds_filter;

/* An event must meet every condition that is given. Lists are separated by commas. */
typedef struct ds_filter_options {
  uint32_t size;

  /* Any of these providers, in any letter case. */
  const char *providers;

  /* Any of these names or ids. Letter case and slashes do not matter, so "gcstart" finds "GC/Start"
   * and "Work/Start" finds "WorkStart". */
  const char *events;

  /* All of these, each NAME=VALUE or NAME:VALUE. A name is in any letter case, and "Payload.Name"
   * reaches into a struct. A string must be equal; anything else is compared with ds_value_text()
   * in any letter case, and an integer may also be given as 0x1F. */
  const char *fields;

  int64_t from;  /* Not before this many nanoseconds into the trace. */
  int64_t until; /* Not after this, unless it is 0. */
} ds_filter_options;

/* Free `*filter` with ds_filter_free(). */
DS_API ds_status ds_filter_new(const ds_filter_options *options, ds_filter **filter,
                               ds_error *error);

/* Whether the event meets the conditions. A filter remembers its verdict on each kind, so it serves
 * one decoder or session. Cannot fail. */
DS_API bool ds_filter_matches(ds_filter *filter, const ds_event *event);

DS_API void ds_filter_free(ds_filter *filter);

DS_END_DECLS

#endif
