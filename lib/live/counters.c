/* Watching counters: learns the runtime's version, then runs a session for each kind of source.
 *
 * They cannot be one session. A runtime that is switching its Meters on holds a lock and needs
 * ArrayPool, while the first report of an EventCounter initialises ArrayPool and needs that lock.
 * If the two meet, the process's diagnostic port and every user of ArrayPool hang for good. So the
 * Meters' session goes first: a client's requests are served one at a time, in order. */
#include "lib/analysis/counter_reader.h"
#include "lib/client/session.h"
#include "lib/client/task.h"
#include "lib/os/file.h"
#include "protocol/base/guid.h"
#include "protocol/base/number.h"

#include <dsclient/session.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
  DEFAULT_INTERVAL_MS = 1000,
  SHORTEST_INTERVAL_MS = 100,
  LONGEST_INTERVAL_MS = 24 * 60 * 60 * 1000,
  DEFAULT_SERIES = 1000,
  DEFAULT_HISTOGRAMS = 10,
  MOST_SERIES = 100 * 1000,
  SILENT_INTERVALS = 3,
  /* Around the Meters' first collection: see may_stop_meters(). */
  FIRST_EVENT_MS = 400,
  STOP_MARGIN_MS = 700,
  COLLECTION_PATIENCE_MS = 5000,
  /* The versions of .NET that brought each. */
  HAS_SHARED_SESSIONS = 8,
  HAS_RUNTIME_METER = 9,
  HAS_STACKLESS_SESSIONS = 9,
  HAS_METER_PATTERNS = 10
};

typedef enum source {
  METERS,
  EVENT_COUNTERS,
  STAND_IN, /* The runtime's EventCounters, where its Meter has been left out of a program. */
  SOURCE_COUNT
} source;

typedef struct watch watch;

typedef struct session {
  watch *parent;
  ds_op *op;
  bool is_first; /* It has the duration, and its outcome is the operation's. */
  bool retired;  /* It was stopped for having nothing left to give. */
} session;

struct watch {
  ds__task task;
  ds__counter_reader reader;
  char client_id[DS__GUID_TEXT_SIZE];
  session sessions[SOURCE_COUNT];
  unsigned running;
  bool stopping;
  bool paused;
  bool flush_due;
  uint64_t meters_began_at; /* 0 until they have been heard from. */
  bool meters_collected;
  uint64_t silence_at; /* 0 once that has been looked into. */
};

static ds_status read_options(const ds_counters_options *given, ds__counter_reader *reader,
                              ds_error *error) {
  ds_counters_options *options = &reader->options;
  if (ds__options_read(options, sizeof *options, given, error) != DS_OK)
    return DS_ERROR_ARGUMENT;
  if (options->interval_ms == 0)
    options->interval_ms = DEFAULT_INTERVAL_MS;
  if (options->max_series == 0)
    options->max_series = DEFAULT_SERIES;
  if (options->max_histograms == 0)
    options->max_histograms = DEFAULT_HISTOGRAMS;
  if (options->interval_ms < SHORTEST_INTERVAL_MS || options->interval_ms > LONGEST_INTERVAL_MS)
    return ds__fail(error, DS_ERROR_ARGUMENT, "the interval must be from 100 ms to a day");
  if (options->max_series > MOST_SERIES || options->max_histograms > MOST_SERIES)
    return ds__fail(error, DS_ERROR_ARGUMENT,
                    "the limits on time series and histograms can be at most 100,000");
  return ds__counter_list_parse(
      &reader->list, options->counters ? options->counters : DS__RUNTIME_COUNTERS, error);
}

ds_status ds_counters_options_check(const ds_counters_options *options, ds_error *error) {
  ds__counter_reader reader = {0};
  ds_status status = read_options(options, &reader, error);
  ds__counter_reader_free(&reader);
  return status;
}

static bool is_before(const watch *self, unsigned major) {
  return self->task.runtime_major != 0 && self->task.runtime_major < major;
}

/* Before .NET 8 whoever asks for a Meter locks other tools out, so none is asked for in vain. */
static bool may_be_meter(const watch *self, const ds__counter_choice *choice) {
  return !choice->no_meters && self->task.runtime_major != DS__BEFORE_6 &&
         !(is_before(self, HAS_RUNTIME_METER) &&
           strcmp(choice->provider, DS__RUNTIME_COUNTERS) == 0);
}

/* Which session is to ask for the entry's EventCounters, if any. */
static source counters_source(const watch *self, const ds__counter_choice *choice) {
  if (choice->is_pattern || choice->has_meter)
    return SOURCE_COUNT;
  bool expects_meter = self->task.runtime_major >= HAS_RUNTIME_METER && !choice->no_meters &&
                       !choice->name && strcmp(choice->provider, DS__RUNTIME_COUNTERS) == 0;
  return expects_meter ? STAND_IN : EVENT_COUNTERS;
}

static bool is_asked_of(const watch *self, const ds__counter_choice *choice, source which) {
  return which == METERS ? may_be_meter(self, choice) : counters_source(self, choice) == which;
}

static bool is_needed(const watch *self, source which) {
  for (size_t i = 0; i < self->reader.list.count; i++)
    if (is_asked_of(self, &self->reader.list.choices[i], which))
      return true;
  return false;
}

/* The runtime reads this in the target's culture, where "0.5" may be five. */
static void format_interval(uint32_t milliseconds, char text[DS__NUMBER_SIZE]) {
  if (milliseconds % 1000 == 0)
    ds__format_uint(milliseconds / 1000, text);
  else
    snprintf(text, DS__NUMBER_SIZE, "%" PRIu32 "e-3", milliseconds);
}

static ds_status ask_for_meters(watch *self, const char *meters, const char *interval,
                                ds_providers *set, ds_error *error) {
  enum {
    VALUES_KEYWORD = 2
  };
  char series[DS__NUMBER_SIZE];
  char histograms[DS__NUMBER_SIZE];
  ds__format_uint(self->reader.options.max_series, series);
  ds__format_uint(self->reader.options.max_histograms, histograms);
  const ds_tag arguments[] = {{"SessionId", self->reader.session_id},
                              {"ClientId", self->client_id},
                              {"Metrics", meters},
                              {"RefreshInterval", interval},
                              {"MaxTimeSeries", series},
                              {"MaxHistograms", histograms}};
  ds_status status =
      ds_providers_add(set, DS__METRICS_PROVIDER, VALUES_KEYWORD, DS_LEVEL_INFORMATIONAL, error);
  for (size_t i = 0; status == DS_OK && i < DS__COUNT(arguments); i++)
    status = ds_providers_set_argument(set, DS__METRICS_PROVIDER, arguments[i].key,
                                       arguments[i].value, error);
  return status;
}

/* Counters are written at every level, and a low one keeps the source's other events out. */
static ds_status ask_for_event_counters(const char *provider, const char *interval,
                                        ds_providers *set, ds_error *error) {
  ds_status status = ds_providers_add(set, provider, 0, DS_LEVEL_ERROR, error);
  return status == DS_OK
             ? ds_providers_set_argument(set, provider, "EventCounterIntervalSec", interval, error)
             : status;
}

static ds_status choose_providers(watch *self, source which, ds_providers *set, ds_error *error) {
  char interval[DS__NUMBER_SIZE];
  format_interval(self->reader.options.interval_ms, interval);
  ds__buffer meters = {0};
  ds_status status = DS_OK;
  for (size_t i = 0; status == DS_OK && i < self->reader.list.count; i++) {
    const ds__counter_choice *choice = &self->reader.list.choices[i];
    if (choice->is_pattern && is_before(self, HAS_METER_PATTERNS))
      status = ds__fail(error, DS_ERROR_OLD_RUNTIME,
                        "\"%.200s\" needs .NET 10; name each Meter in full", choice->provider);
    else if (is_asked_of(self, choice, which) && which != METERS)
      status = ask_for_event_counters(choice->provider, interval, set, error);
    else if (is_asked_of(self, choice, which))
      ds__put_format(&meters, "%s%s%s%s", meters.size > 0 ? "," : "", choice->provider,
                     choice->name ? "\\" : "", choice->name ? choice->name : "");
  }
  if (status == DS_OK && which == METERS)
    status = ds__buffer_text(&meters)
                 ? ask_for_meters(self, (const char *)meters.data, interval, set, error)
                 : ds__no_memory(error);
  ds__buffer_free(&meters);
  return status;
}

static void end_sessions(watch *self, void (*how)(ds_op *op)) {
  self->stopping = true;
  for (size_t i = 0; i < SOURCE_COUNT; i++)
    how(self->sessions[i].op);
}

/* Acts on what the reader has come to know. */
static void react(watch *self) {
  const ds__counter_reader *reader = &self->reader;
  if (reader->wish == DS_ABORT)
    end_sessions(self, ds_op_cancel);
  else if (!self->stopping && (reader->wish == DS_STOP || reader->failure.status != DS_OK))
    end_sessions(self, ds_op_stop);
  session *counters = &self->sessions[EVENT_COUNTERS];
  if (counters->op && !counters->retired && !reader->collecting && reader->round > 0 &&
      !is_needed(self, EVENT_COUNTERS)) {
    counters->retired = true;
    ds_op_stop(counters->op);
  }
}

/* The runtime stops its Meters by waiting for their thread with a lock held, and in its first
 * collection that thread needs the lock. A stop that comes just then hangs the process's diagnostic
 * port for good, so around that time it waits until the collection is over. */
static bool may_stop_meters(void *user, uint64_t elapsed_ms) {
  const watch *self = user;
  uint64_t due_ms = self->reader.options.interval_ms;
  if (self->meters_began_at == 0)
    return elapsed_ms >= FIRST_EVENT_MS || elapsed_ms + STOP_MARGIN_MS < due_ms;
  elapsed_ms = ds__loop_now(self->task.op.loop) - self->meters_began_at;
  return elapsed_ms + STOP_MARGIN_MS < due_ms || elapsed_ms > due_ms + COLLECTION_PATIENCE_MS;
}

static ds_flow on_event(void *user, const ds_event *event) {
  watch *self = user;
  if (!self->meters_collected && strcmp(event->kind->provider, DS__METRICS_PROVIDER) == 0) {
    self->meters_collected = event->kind->id == DS__COLLECTION_STOP;
    if (self->meters_collected && self->sessions[METERS].op)
      ds__session_guard_stop(self->sessions[METERS].op, NULL);
    if (self->meters_began_at == 0)
      self->meters_began_at = ds__loop_now(self->task.op.loop);
  }
  ds__counter_reader_event(&self->reader, event);
  if (self->reader.changed && !self->reader.collecting && !self->flush_due) {
    self->flush_due = true;
    ds__op_wake_in(&self->task.op, 0);
  }
  react(self);
  return DS_CONTINUE;
}

static bool has_run_an_interval(const watch *self) {
  uint64_t left = (uint64_t)self->reader.options.interval_ms * (SILENT_INTERVALS - 1);
  return ds__loop_now(self->task.op.loop) + left >= self->silence_at;
}

static void conclude(watch *self) {
  ds_error *outcome = &self->task.op.outcome;
  if (outcome->status != DS_ERROR_CANCELLED)
    ds__counter_reader_flush(&self->reader);
  if (outcome->status == DS_OK && has_run_an_interval(self))
    ds__counter_reader_report_silence(&self->reader);
  if (self->reader.failure.status != DS_OK)
    *outcome = self->reader.failure;
  else if (self->reader.wish == DS_ABORT)
    ds__error_set(outcome, DS_ERROR_CANCELLED, "cancelled");
  else if (outcome->status == DS_ERROR_TRUNCATED && self->reader.time != 0)
    ds__error_set(outcome, DS_ERROR_TRUNCATED,
                  "%s crashed or was killed; the counters up to then are whole",
                  ds__client_describe(self->task.client).text);
  ds__op_finish(&self->task.op);
}

static void on_session_done(void *user, const ds_error *outcome) {
  session *ended = user;
  watch *self = ended->parent;
  /* A later session that is stopped before it has begun counts as cancelled. */
  bool matters = ended->is_first || (!ended->retired && outcome->status != DS_ERROR_CANCELLED);
  if (matters && self->task.op.outcome.status == DS_OK)
    self->task.op.outcome = *outcome;
  if (!ended->retired)
    end_sessions(self, ds_op_stop);
  if (--self->running == 0)
    conclude(self);
}

static void start_session(watch *self, source which, bool resume) {
  const ds_counters_options *options = &self->reader.options;
  session *made = &self->sessions[which];
  *made = (session){self, .is_first = self->running == 0};
  ds_session_options settings = {.size = sizeof settings,
                                 /* Room for a few collections, at about 500 bytes a series. */
                                 .buffer_mb =
                                     16 + (options->max_series + options->max_histograms) / 500,
                                 .duration_ms = made->is_first ? options->duration_ms : 0,
                                 .rundown = DS_RUNDOWN_OFF,
                                 .no_stacks = self->task.runtime_major >= HAS_STACKLESS_SESSIONS,
                                 .resume = resume,
                                 .on_event = on_event,
                                 .user = self};
  ds_call call = {sizeof call, self->task.timeout_ms, on_session_done, made, &made->op};
  ds_error *failure = &self->reader.failure;
  ds_providers *set = NULL;
  if (failure->status == DS_OK && ds_providers_new(&set, failure) == DS_OK &&
      choose_providers(self, which, set, failure) == DS_OK) {
    settings.provider_set = set;
    self->running += ds_trace(self->task.client, &settings, NULL, &call, failure) == DS_OK;
  }
  ds_providers_free(set);
  if (made->op && which == METERS)
    ds__session_guard_stop(made->op, may_stop_meters);
  ds_op_pause(made->op, self->paused);
}

static void wait_for_reports(watch *self) {
  uint64_t patience = (uint64_t)self->reader.options.interval_ms * SILENT_INTERVALS + 1000;
  self->silence_at = ds__loop_now(self->task.op.loop) + patience;
  ds__op_wake_in(&self->task.op, patience);
}

static void look_into_silence(watch *self) {
  self->silence_at = 0;
  if (is_needed(self, STAND_IN) && !self->sessions[STAND_IN].parent) {
    start_session(self, STAND_IN, false);
    wait_for_reports(self);
  } else {
    ds__counter_reader_report_silence(&self->reader);
  }
}

static void on_timer(ds_op *op) {
  watch *self = (watch *)op;
  if (self->running == 0) {
    ds__task_time_out(op);
    return;
  }
  self->flush_due = false;
  if (self->paused)
    return;
  ds__counter_reader_flush(&self->reader);
  uint64_t now = ds__loop_now(op->loop);
  if (self->silence_at > now)
    ds__op_wake_in(op, self->silence_at - now);
  else if (self->silence_at != 0 && !self->stopping)
    look_into_silence(self);
  react(self);
}

static void on_probed(ds__task *task, const ds__ipc_reply *reply) {
  (void)reply;
  watch *self = (watch *)task;
  self->reader.client_id = self->client_id;
  self->reader.session_id = task->runtime_major >= HAS_SHARED_SESSIONS ? "SHARED" : self->client_id;
  bool resume = self->reader.options.resume;
  bool needs_meters = is_needed(self, METERS);
  bool needs_counters = is_needed(self, EVENT_COUNTERS) || !needs_meters;
  if (needs_meters)
    start_session(self, METERS, resume && !needs_counters);
  if (needs_counters)
    start_session(self, EVENT_COUNTERS, resume);
  wait_for_reports(self);
  react(self);
  if (self->running == 0)
    conclude(self);
}

static void cancel(ds_op *op) {
  watch *self = (watch *)op;
  self->reader.wish = DS_ABORT;
  react(self);
  if (self->running == 0)
    conclude(self);
}

static void stop(ds_op *op) {
  watch *self = (watch *)op;
  if (self->running > 0)
    end_sessions(self, ds_op_stop);
  else
    cancel(op);
}

static void pause_reports(ds_op *op, bool paused) {
  watch *self = (watch *)op;
  self->paused = paused;
  for (size_t i = 0; i < SOURCE_COUNT; i++)
    ds_op_pause(self->sessions[i].op, paused);
  if (self->running > 0 && !paused)
    ds__op_wake_in(op, 0);
}

static void dispose(ds_op *op) {
  ds__counter_reader_free(&((watch *)op)->reader);
  ds__task_dispose(op);
}

static const ds__op_class watch_class = {sizeof(watch), stop,          cancel, pause_reports,
                                         on_timer,      ds__task_halt, dispose};

static ds_status prepare(watch *self, const ds_counters_options *options, ds_error *error) {
  ds_status status = read_options(options, &self->reader, error);
  if (status != DS_OK)
    return status;
  if (!self->reader.options.on_update)
    return ds__fail(error, DS_ERROR_ARGUMENT, "watching counters needs an on_update");
  uint8_t guid[DS__GUID_SIZE];
  int result = uv_random(NULL, NULL, guid, sizeof guid, 0, NULL);
  if (result < 0)
    return ds__os_fail(error, result, "get", "random bytes");
  ds__guid_format(guid, self->client_id);
  return DS_OK;
}

ds_status ds_counters_watch(ds_client *client, const ds_counters_options *options,
                            const ds_call *call, ds_error *error) {
  ds__task *task;
  ds_status status = ds__task_new(client, &watch_class, "start a session", DS__DEFAULT_TIMEOUT_MS,
                                  call, &task, error);
  if (status != DS_OK)
    return status;
  if (prepare((watch *)task, options, &task->op.outcome) == DS_OK)
    ds__task_probe(task, on_probed);
  else
    ds__op_finish(&task->op);
  return ds__op_run(&task->op, error);
}
