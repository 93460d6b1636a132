/* One condition that a watch looks out for: reading it, what it needs recorded, and whether it has
 * come about. */
#ifndef DS_LIVE_TRIGGER_H
#define DS_LIVE_TRIGGER_H

#include "lib/analysis/pairs.h"
#include "protocol/base/buffer.h"

#include <dsclient/filter.h>
#include <dsclient/watch.h>

typedef struct ds__trigger {
  ds_trigger_kind kind;
  char *provider;
  char *name; /* Of the counter, the type, the event or the operation. */
  uint64_t time_ms;

  double threshold;
  bool below;
  bool or_equal;
  ds__map past_since; /* By series. */

  const char *runtime_event; /* Its name, if the provider is the runtime. */
  ds_filter *filter;
  ds__pairs opens;
  bool heard; /* An event that it is about has come. */
} ds__trigger;

/* trigger_syntax.c. Free the trigger whatever the result. */
ds_status ds__trigger_parse(ds__trigger *trigger, const ds_trigger *source, ds_error *error);
void ds__trigger_free(ds__trigger *trigger);

/* Adds the events that the trigger needs to a session, or its counter to a list. */
ds_status ds__trigger_request(const ds__trigger *trigger, ds_providers *set, ds__buffer *counters,
                              ds_error *error);

/* trigger.c */

/* What the next three give. Zero it first. */
typedef struct ds__verdict {
  bool fired;
  ds_error reason;  /* Only its message counts. */
  ds_error failure; /* Out of memory, or DS_ERROR_LIMIT. */
} ds__verdict;

void ds__trigger_on_event(ds__trigger *trigger, const ds_event *event, ds__verdict *verdict);
void ds__trigger_on_counters(ds__trigger *trigger, const ds_counters *counters,
                             ds__verdict *verdict);

/* All events up to `time` into the trace have been given. */
void ds__trigger_on_time(const ds__trigger *trigger, int64_t time, ds__verdict *verdict);

/* Forgets the operations that are under way, and for how long counters have been past the value. */
void ds__trigger_reset(ds__trigger *trigger);

#endif
