#include "lib/live/trigger.h"

#include "protocol/base/number.h"

#include <inttypes.h>
#include <string.h>

enum {
  MILLISECOND = 1000 * 1000
};

#define fire(verdict, ...)                                                                         \
  ((verdict)->fired = true, ds__error_set(&(verdict)->reason, DS_OK, __VA_ARGS__))

/* "Outer+Inner" is how the runtime writes a nested type. */
static bool is_type(const char *full_name, const char *wanted) {
  ds__span rest = ds__span_of(full_name);
  return strcmp(wanted, "*") == 0 || (ds__span_strip_suffix(&rest, wanted) &&
                                      (rest.size == 0 || strchr(".+", rest.text[rest.size - 1])));
}

static void on_exception(const ds__trigger *trigger, const ds_event *event, ds__verdict *verdict) {
  const char *type = ds_value_text(ds_event_field(event, "ExceptionType"));
  if (is_type(type, trigger->name))
    fire(verdict, "%.300s was thrown on thread %" PRIu64 ": %.400s", type, event->thread,
         ds_value_text(ds_event_field(event, "ExceptionMessage")));
}

static void on_operation(ds__trigger *trigger, const ds_event *event, ds__verdict *verdict) {
  ds__span name;
  uint32_t opcode = ds__operation_of(event->kind, &name);
  if (opcode == 0 || !ds__span_is(name, trigger->name))
    return;
  trigger->heard = true;
  if (opcode == DS_OPCODE_START)
    ds__pairs_open(&trigger->opens, 0, event, 0, &verdict->failure);
  else
    ds__pairs_close(&trigger->opens, 0, event);
}

void ds__trigger_on_event(ds__trigger *trigger, const ds_event *event, ds__verdict *verdict) {
  if (trigger->kind == DS_TRIGGER_EXCEPTION && event->kind->known == DS_EVENT_EXCEPTION_START) {
    on_exception(trigger, event, verdict);
  } else if (trigger->kind == DS_TRIGGER_EVENT && ds_filter_matches(trigger->filter, event)) {
    trigger->heard = true;
    fire(verdict, "%.300s/%.300s came on thread %" PRIu64, event->kind->provider,
         event->kind->name[0] != '\0' ? event->kind->name : trigger->name, event->thread);
  } else if (trigger->kind == DS_TRIGGER_SLOW) {
    ds__trigger_on_time(trigger, event->time, verdict);
    if (ds_filter_matches(trigger->filter, event))
      on_operation(trigger, event, verdict);
  }
}

void ds__trigger_on_time(const ds__trigger *trigger, int64_t time, ds__verdict *verdict) {
  const ds__open *oldest = ds__pairs_oldest(&trigger->opens);
  if (oldest && time - oldest->time >= (int64_t)trigger->time_ms * MILLISECOND)
    fire(verdict,
         "%.300s/%.300s, started on thread %" PRIu64 ", did not stop within %" PRIu64 " ms",
         trigger->provider, trigger->name, oldest->thread, trigger->time_ms);
}

static bool reading_of(const ds_counter *counter, double *reading) {
  *reading = counter->kind == DS_COUNTER_TOTAL ? counter->rate : counter->value;
  if (counter->kind != DS_COUNTER_HISTOGRAM)
    return counter->kind != DS_COUNTER_TOTAL || counter->has_change;
  for (uint32_t i = 0; i < counter->quantile_count; i++)
    if (counter->quantiles[i].rank == 0.95) {
      *reading = counter->quantiles[i].value;
      return true;
    }
  return false;
}

static bool is_past(const ds__trigger *trigger, double reading) {
  return (trigger->or_equal && reading == trigger->threshold) ||
         (trigger->below ? reading < trigger->threshold : reading > trigger->threshold);
}

/* Whether the series is past the value, and since when. */
static bool follow(ds__trigger *trigger, const ds_counter *counter, int64_t *since,
                   ds__verdict *verdict) {
  const uint64_t *known = ds__map_find(&trigger->past_since, counter->id);
  *since = known ? (int64_t)*known : counter->time;
  double reading;
  if (!counter->fresh)
    return known != NULL;
  if (!reading_of(counter, &reading) || !is_past(trigger, reading))
    return false;
  /* Reports do not come exactly on time, and one that is a little early must not cost another. */
  int64_t held_ms = (counter->time - *since) / MILLISECOND + counter->period_ms / 10;
  if (held_ms >= (int64_t)trigger->time_ms) {
    char text[2][DS__NUMBER_SIZE];
    ds__format_double(reading, text[0]);
    ds__format_double(trigger->threshold, text[1]);
    fire(verdict, "%.300s[%.300s] is %s, which is %s%s %s", counter->provider, counter->name,
         text[0], trigger->or_equal ? "at or " : "", trigger->below ? "below" : "above", text[1]);
  }
  return true;
}

void ds__trigger_on_counters(ds__trigger *trigger, const ds_counters *counters,
                             ds__verdict *verdict) {
  if (trigger->kind != DS_TRIGGER_COUNTER)
    return;
  ds__span provider = ds__span_of(trigger->provider);
  ds__span_strip_prefix(&provider, "EventCounters\\");
  ds__map still_past = {0}; /* Made afresh, so that series which have gone drop out. */
  for (size_t i = 0; i < ds_counters_count(counters); i++) {
    const ds_counter *counter = ds_counters_at(counters, i);
    int64_t since;
    if (!ds__span_is(provider, counter->provider) ||
        !ds__span_is(ds__span_of(trigger->name), counter->name) ||
        !follow(trigger, counter, &since, verdict))
      continue;
    uint64_t *slot = ds__map_put(&still_past, counter->id);
    if (slot)
      *slot = (uint64_t)since;
    else
      (void)ds__no_memory(&verdict->failure);
  }
  ds__map_free(&trigger->past_since);
  trigger->past_since = still_past;
}

void ds__trigger_reset(ds__trigger *trigger) {
  ds__pairs_free(&trigger->opens);
  ds__map_free(&trigger->past_since);
}
