#include "lib/export/series.h"
#include "lib/live/recording.h"

typedef struct rolling {
  ds__recording recording;
  ds__catalog catalog;
  ds__series series;
} rolling;

static ds_status take_event(ds__recording *recording, const ds_event *event, uint64_t lost,
                            ds_error *error) {
  ds__series *series = &((rolling *)recording)->series;
  ds_status status = ds__series_add(series, event, recording->misses, error);
  ds__series_lose(series, lost);
  return status == DS_OK ? ds__series_release(series, recording->explained, error) : status;
}

/* What has come is kept however the session ends. */
static bool advance(ds__recording *recording) {
  ds__series *series = &((rolling *)recording)->series;
  ds_error failure = {0};
  if (recording->ended) {
    ds__series_lose(series, recording->stats.lost - recording->lost);
    ds__series_end(series, &failure);
    recording->stats.saved = series->saved;
  } else {
    ds__series_release(series, recording->explained, &failure);
  }
  ds__recording_fail(recording, &failure);
  return false;
}

static void dispose(ds_op *op) {
  ds__series_free(&((rolling *)op)->series);
  ds__catalog_free(&((rolling *)op)->catalog);
  ds__recording_dispose(op);
}

static const ds__recording_class rolling_class = {{sizeof(rolling), ds__recording_stop,
                                                   ds__recording_cancel, ds__recording_pause,
                                                   ds__recording_tick, NULL, dispose},
                                                  ds__catalog_learn,
                                                  take_event,
                                                  advance};

ds_status ds_trace_rolling(ds_client *client, const ds_session_options *session,
                           const ds_rolling_options *options, ds_session_stats *stats,
                           const ds_call *call, ds_error *error) {
  ds__recording *recording;
  ds_status status =
      ds__recording_new(client, &rolling_class, session, stats, call, &recording, error);
  if (status != DS_OK)
    return status;
  rolling *self = (rolling *)recording;
  recording->names = &self->catalog;
  recording->methods = &self->catalog.methods;
  if (recording->failure.status == DS_OK)
    ds__series_open(&self->series, recording->options.path, options, recording->options.user,
                    &self->catalog, &recording->failure);
  recording->options.path = NULL;
  return ds__recording_run(recording, error);
}
