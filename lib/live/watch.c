/* A watch: feeds the recorder and the triggers, and decides when a firing counts. */
#include "lib/file/directory.h"
#include "lib/live/capture.h"
#include "lib/live/trigger.h"
#include "lib/os/os.h"

#include <stdlib.h>
#include <string.h>

enum {
  DEFAULT_KEEP_MS = 30 * 1000,
  DEFAULT_COOLDOWN_MS = 10 * 1000,
  DEFAULT_BYTES = 64 * 1000 * 1000,
  LEAST_BYTES = 256 * 1000,
  MAX_TRIGGERS = 100,
  MILLISECOND = 1000 * 1000,
  /* How late an event may be in coming, when no later one shows that it is not on its way. */
  DELIVERY_MS = 500,
  SILENCE_NOTICE_TICKS = 10 * 1000 / DS__RECORDING_TICK_MS
};

#define LONGEST_MS (INT64_MAX / 4 / MILLISECOND)

typedef struct watch {
  ds__recording recording;
  ds_watch_options options; /* Its texts and its triggers are not kept. */
  char *stem;
  ds__catalog catalog;
  ds__recorder recorder;

  ds__trigger *triggers;
  uint32_t trigger_count;
  ds__verdict verdict;
  bool on_exit;
  ds__buffer counter_list; /* Emptied once the counters have been asked for. */
  ds_op *counters;
  int64_t latest;       /* The time of the latest event, */
  uint64_t latest_tick; /* and when it came. */
  bool silence_noted;

  ds__capture capture;
  bool capturing;
  bool saved;
  uint64_t armed_at;
  ds_error shortfall; /* The first file that was not saved whole. */
} watch;

static bool may_fire(const watch *self) {
  return !self->capturing && self->capture.firing.number < self->options.limit &&
         !self->recording.stopping && self->recording.failure.status == DS_OK;
}

static void fire(watch *self, ds_trigger_kind kind, const ds_error *reason) {
  uint32_t usual = DS_SAVE_TRACE | (kind == DS_TRIGGER_SLOW ? DS_SAVE_DUMP : 0);
  uint32_t save = self->options.save != 0 && kind != DS_TRIGGER_EXIT ? self->options.save : usual;
  self->capture.firing.number++;
  self->capture.firing.kind = kind;
  self->capture.reason = *reason;
  self->capturing =
      ds__capture_begin(&self->capture, self->stem, save, &self->recording.failure) == DS_OK;
  ds__op_wake_in(&self->recording.op, 0);
}

/* Leaves the verdict ready for the next trigger. */
static void act_on(watch *self, const ds__trigger *trigger) {
  ds__verdict *verdict = &self->verdict;
  ds__recording_fail(&self->recording, &verdict->failure);
  if (verdict->fired && may_fire(self) && uv_now(self->recording.op.loop->uv) >= self->armed_at)
    fire(self, trigger->kind, &verdict->reason);
  verdict->fired = false;
}

static void reset_triggers(watch *self) {
  for (uint32_t i = 0; i < self->trigger_count; i++)
    ds__trigger_reset(&self->triggers[i]);
}

static ds_status take_event(ds__recording *recording, const ds_event *event, uint64_t lost,
                            ds_error *error) {
  watch *self = (watch *)recording;
  self->latest = event->time > self->latest ? event->time : self->latest;
  self->latest_tick = recording->ticks;
  ds_status status = ds__recorder_add(&self->recorder, event, lost, error);
  for (uint32_t i = 0; i < self->trigger_count; i++) {
    /* A Stop may be among the lost. */
    if (lost != 0)
      ds__pairs_free(&self->triggers[i].opens);
    ds__trigger_on_event(&self->triggers[i], event, &self->verdict);
    act_on(self, &self->triggers[i]);
  }
  return status;
}

/* Ticks measure the silence, because they do not count time in which our own loop was held up. */
static void check_silence(watch *self) {
  if (self->recording.paused)
    self->latest_tick = self->recording.ticks;
  uint64_t quiet_ms = (self->recording.ticks - self->latest_tick) * DS__RECORDING_TICK_MS;
  for (uint32_t i = 0; quiet_ms > DELIVERY_MS && i < self->trigger_count; i++) {
    int64_t time = self->latest + (int64_t)(quiet_ms - DELIVERY_MS) * MILLISECOND;
    ds__trigger_on_time(&self->triggers[i], time, &self->verdict);
    act_on(self, &self->triggers[i]);
  }
}

static void on_notice(void *user, const ds_error *notice) {
  const watch *self = user;
  if (self->options.on_notice)
    self->options.on_notice(self->recording.options.user, notice);
}

/* The runtime takes any name for a provider, so silence is the only sign of a wrong one. */
static void note_silent_triggers(watch *self) {
  self->silence_noted = true;
  for (uint32_t i = 0; i < self->trigger_count; i++) {
    const ds__trigger *trigger = &self->triggers[i];
    if (!trigger->filter || trigger->heard || trigger->runtime_event)
      continue;
    ds_error notice;
    ds__error_set(&notice, DS_ERROR_NOT_FOUND,
                  "no %.300s/%.300s has come so far; if one should have, check the names, and the "
                  "letter case of the provider's",
                  trigger->provider, trigger->name);
    on_notice(self, &notice);
  }
}

static ds_flow on_counters(void *user, const ds_counters *counters) {
  watch *self = user;
  for (uint32_t i = 0; i < self->trigger_count; i++) {
    ds__trigger_on_counters(&self->triggers[i], counters, &self->verdict);
    act_on(self, &self->triggers[i]);
  }
  return DS_CONTINUE;
}

/* If the target has gone or we are ending, the main session says so. */
static void on_counters_done(void *user, const ds_error *outcome) {
  watch *self = user;
  ds_status status = outcome->status;
  if (status != DS_ERROR_CANCELLED && status != DS_ERROR_TRUNCATED && !self->recording.ended &&
      !ds__client_target_gone(self->recording.client))
    ds__recording_fail(&self->recording, outcome);
  ds__recording_advance(&self->recording);
}

static void start_counters(watch *self) {
  ds_counters_options options = {.size = sizeof options,
                                 .counters = ds__buffer_text(&self->counter_list),
                                 .on_update = on_counters,
                                 .on_notice = on_notice,
                                 .user = self};
  ds_call call = ds__recording_child(&self->recording, on_counters_done, &self->counters);
  ds_counters_watch(self->recording.client, &options, &call, &self->recording.failure);
  ds__buffer_free(&self->counter_list);
}

static void end_firing(watch *self) {
  const ds_firing *firing = &self->capture.firing;
  for (uint32_t i = 0; i < firing->file_count; i++) {
    const ds_error *outcome = &firing->files[i].outcome;
    self->saved |= firing->files[i].path != NULL;
    if (outcome->status != DS_OK && self->shortfall.status == DS_OK)
      ds__error_set(&self->shortfall, DS_ERROR_INCOMPLETE, "not everything was saved: %s",
                    outcome->message);
  }
  if (self->options.on_firing && (firing->file_count != 0 || self->capture.left == 0))
    self->options.on_firing(self->recording.options.user, firing);
  /* What was under way has been slowed by our own dump, or has had its firing. */
  reset_triggers(self);
  self->armed_at = ds__loop_now(self->recording.op.loop) + self->options.cooldown_ms;
  self->capturing = false;
}

static void advance_capture(watch *self) {
  if (self->capturing && !ds__capture_advance(&self->capture))
    end_firing(self);
}

static bool is_spent(const watch *self) {
  return !self->capturing && self->capture.firing.number == self->options.limit;
}

static bool advance(ds__recording *recording) {
  watch *self = (watch *)recording;
  if (recording->started && !recording->ended) {
    if (self->counter_list.size != 0 && !recording->stopping)
      start_counters(self);
    check_silence(self);
  }
  advance_capture(self);
  if (self->on_exit && recording->stats.target_ended && may_fire(self)) {
    self->on_exit = false;
    ds_error reason;
    ds__error_set(&reason, DS_OK, "%s %s", ds__client_describe(recording->client).text,
                  recording->stats.complete ? "exited" : "crashed or was killed");
    fire(self, DS_TRIGGER_EXIT, &reason);
    advance_capture(self);
  }
  if (!self->silence_noted && recording->started && !is_spent(self) &&
      (recording->ended || recording->ticks >= SILENCE_NOTICE_TICKS))
    note_silent_triggers(self);
  /* Cancelling spares the target a rundown that nobody would read. */
  if (is_spent(self))
    ds_op_cancel(recording->session);
  if (recording->ended)
    ds_op_cancel(self->counters);
  return self->capturing || self->counters;
}

static void dispose(ds_op *op) {
  watch *self = (watch *)op;
  ds__recording *recording = &self->recording;
  ds_status ending = recording->session_outcome.status;
  if (ending == DS_OK || is_spent(self) ||
      (ending == DS_ERROR_TRUNCATED && recording->stats.target_ended))
    recording->session_outcome = self->shortfall;
  recording->stats.saved = self->saved;
  for (uint32_t i = 0; i < self->trigger_count; i++)
    ds__trigger_free(&self->triggers[i]);
  free(self->triggers);
  free(self->stem);
  ds__buffer_free(&self->counter_list);
  ds__capture_clear(&self->capture);
  ds__recorder_free(&self->recorder);
  ds__catalog_free(&self->catalog);
  ds__recording_dispose(op);
}

static const ds__recording_class watch_class = {{sizeof(watch), ds__recording_stop,
                                                 ds__recording_cancel, ds__recording_pause,
                                                 ds__recording_tick, NULL, dispose},
                                                ds__catalog_learn,
                                                take_event,
                                                advance};

static ds_status check_options(const ds_watch_options *options, const char *path, ds_error *error) {
  if (path || !options->directory || options->directory[0] == '\0')
    return ds__fail(error, DS_ERROR_ARGUMENT, "a watch needs a directory, and its session no path");
  if (options->prefix && ds__os_base_name(options->prefix) != options->prefix)
    return ds__fail(error, DS_ERROR_ARGUMENT, "the prefix of a file name cannot hold a directory");
  if (options->save > DS__SAVE_ALL || (unsigned)options->dump_type > DS_DUMP_TRIAGE)
    return ds__fail(error, DS_ERROR_ARGUMENT, "what to save, or the type of dump, is unknown");
  if (options->max_bytes != 0 && options->max_bytes < LEAST_BYTES)
    return ds__fail(error, DS_ERROR_ARGUMENT, "the recorder needs at least %d kB",
                    LEAST_BYTES / 1000);
  if (options->trigger_count > MAX_TRIGGERS)
    return ds__fail(error, DS_ERROR_LIMIT, "a watch takes at most %d triggers", MAX_TRIGGERS);
  if (options->trigger_count != 0 && !options->triggers)
    return ds__fail(error, DS_ERROR_ARGUMENT, "the triggers are NULL");
  return DS_OK;
}

static uint64_t time_or(uint64_t milliseconds, uint64_t usual) {
  return milliseconds == 0 ? usual : milliseconds < LONGEST_MS ? milliseconds : LONGEST_MS;
}

static ds_status add_triggers(watch *self, ds_error *error) {
  self->triggers = calloc(self->options.trigger_count + 1, sizeof *self->triggers);
  ds_status status = self->triggers ? DS_OK : ds__no_memory(error);
  for (uint32_t i = 0; status == DS_OK && i < self->options.trigger_count; i++) {
    ds__trigger *trigger = &self->triggers[self->trigger_count++];
    status = ds__trigger_parse(trigger, &self->options.triggers[i], error);
    if (status == DS_OK)
      status = ds__trigger_request(trigger, self->recording.providers, &self->counter_list, error);
    self->on_exit |= trigger->kind == DS_TRIGGER_EXIT;
  }
  return status;
}

static ds_status prepare(watch *self, const ds_watch_options *given, ds_error *error) {
  ds_watch_options *options = &self->options;
  ds_status status = ds__options_read(options, sizeof *options, given, error);
  status = status == DS_OK ? check_options(options, self->recording.options.path, error) : status;
  status = status == DS_OK ? add_triggers(self, error) : status;
  status = status == DS_OK ? ds__directory_make(options->directory, error) : status;
  status = status == DS_OK ? ds__directory_check(options->directory, error) : status;
  if (status != DS_OK)
    return status;
  options->limit = options->limit != 0 ? options->limit : 1;
  options->cooldown_ms = time_or(options->cooldown_ms, DEFAULT_COOLDOWN_MS);
  self->recorder.keep = (int64_t)time_or(options->keep_ms, DEFAULT_KEEP_MS) * MILLISECOND;
  self->recorder.max_bytes = options->max_bytes != 0 ? options->max_bytes : DEFAULT_BYTES;
  self->recording.names = &self->catalog;
  self->recording.methods = &self->catalog.methods;
  self->capture =
      (ds__capture){&self->recording, &self->recorder, &self->catalog, options->dump_type};
  self->stem = ds__format("%s%s%s", options->directory,
                          *ds__os_base_name(options->directory) != '\0' ? "/" : "",
                          options->prefix ? options->prefix : "dotnet");
  return self->stem ? DS_OK : ds__no_memory(error);
}

ds_status ds_watch(ds_client *client, const ds_session_options *session,
                   const ds_watch_options *options, ds_session_stats *stats, const ds_call *call,
                   ds_error *error) {
  ds__recording *recording;
  ds_status status =
      ds__recording_new(client, &watch_class, session, stats, call, &recording, error);
  if (status != DS_OK)
    return status;
  if (recording->failure.status == DS_OK)
    prepare((watch *)recording, options, &recording->failure);
  return ds__recording_run(recording, error);
}

ds_status ds_watch_fire(ds_op *op, const char *reason, ds_error *error) {
  if (op && op->type != &watch_class.op)
    return ds__fail(error, DS_ERROR_ARGUMENT, "the operation is not a watch");
  watch *self = (watch *)op;
  if (!self || !self->recording.started || self->recording.ended || !may_fire(self))
    return ds__fail(error, DS_ERROR_STATE, "the watch is %s",
                    self && self->capturing ? "still saving" : "not recording");
  ds_error sentence;
  ds__error_set(&sentence, DS_OK, "%.900s", reason ? reason : "it was asked for");
  fire(self, DS_TRIGGER_CALL, &sentence);
  return ds__error_copy(error, &self->recording.failure);
}
