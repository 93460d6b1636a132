#include "lib/export/recorder.h"

#include "lib/export/excerpt.h"

#include <stdlib.h>
#include <string.h>

enum {
  SEGMENTS = 16, /* In a full recorder, at the least. */
  MAX_SEGMENT_SIZE = 1024 * 1024
};

struct ds__segment {
  ds__segment *next;
  int64_t latest;
  size_t size;
  uint8_t bytes[];
};

static ds_status end_segment(ds__recorder *self, ds_error *error) {
  ds_status status = ds__writer_end(&self->writer, error);
  const ds__buffer *out = &self->writer.out;
  ds__segment *segment = status == DS_OK ? malloc(sizeof *segment + out->size) : NULL;
  if (segment) {
    *segment = (ds__segment){.latest = self->latest, .size = out->size};
    memcpy(segment->bytes, out->data, out->size);
    *(self->oldest ? &self->newest->next : &self->oldest) = segment;
    self->newest = segment;
    self->bytes += segment->size;
  }
  ds__writer_free(&self->writer);
  return segment ? DS_OK : ds__no_memory(error);
}

static void drop_oldest(ds__recorder *self) {
  ds__segment *segment = self->oldest;
  self->oldest = segment->next;
  self->bytes -= segment->size;
  free(segment);
}

static uint64_t size_of(const ds__recorder *self) {
  return self->bytes + ds__writer_size(&self->writer);
}

static int64_t window_start(const ds__recorder *self) {
  return self->held ? self->held_from : self->latest - self->keep;
}

static bool segment_is_full(const ds__recorder *self) {
  uint64_t size = ds__writer_size(&self->writer);
  return size >= MAX_SEGMENT_SIZE || size >= self->max_bytes / SEGMENTS ||
         self->latest - self->begun >= self->keep / SEGMENTS;
}

ds_status ds__recorder_add(ds__recorder *recorder, const ds_event *event, uint64_t lost,
                           ds_error *error) {
  if (recorder->writer.offset == 0) {
    recorder->trace = *event->trace;
    recorder->begun = event->time;
    ds__writer_begin(&recorder->writer, event->trace);
  }
  bool has_room = !recorder->held || size_of(recorder) / 2 < recorder->max_bytes;
  ds__writer_lose(&recorder->writer, lost + !has_room);
  if (!has_room)
    return DS_OK;
  ds__writer_event(&recorder->writer, event);
  recorder->latest = event->time > recorder->latest ? event->time : recorder->latest;
  while (!recorder->held && recorder->oldest &&
         (size_of(recorder) > recorder->max_bytes ||
          recorder->oldest->latest < window_start(recorder)))
    drop_oldest(recorder);
  return segment_is_full(recorder) ? end_segment(recorder, error) : DS_OK;
}

void ds__recorder_hold(ds__recorder *recorder) {
  recorder->held_from = window_start(recorder);
  recorder->held = true;
}

typedef struct replay {
  ds__excerpt excerpt;
  int64_t from;
  ds_error failure;
} replay;

static ds_flow copy_event(void *user, const ds_event *event) {
  replay *self = user;
  bool copied =
      event->time < self->from || ds__excerpt_add(&self->excerpt, event, &self->failure) == DS_OK;
  return copied ? DS_CONTINUE : DS_ABORT;
}

static ds_status copy_segment(replay *self, const ds__segment *segment, ds_error *error) {
  ds_decoder_options options = {
      .size = sizeof options, .on_event = copy_event, .user = self, .file_order = true};
  ds_decoder *decoder;
  ds_status status = ds_decoder_new(&options, &decoder, error);
  if (status == DS_OK)
    status = ds_decoder_feed(decoder, segment->bytes, segment->size, error);
  if (status == DS_OK)
    ds__writer_lose(&self->excerpt.writer, ds_decoder_info(decoder)->lost);
  ds_decoder_free(decoder);
  return self->failure.status != DS_OK ? ds__error_copy(error, &self->failure) : status;
}

ds_status ds__recorder_save(ds__recorder *recorder, ds__catalog *catalog, const char *path,
                            ds_error *error) {
  replay self = {.from = window_start(recorder)};
  recorder->held = false;
  if (recorder->writer.offset != 0 && end_segment(recorder, error) != DS_OK)
    return DS_ERROR_MEMORY;
  if (!recorder->oldest)
    return ds__fail(error, DS_ERROR_NOT_FOUND, "the target has sent no event to save");
  ds_status status = ds__excerpt_open(&self.excerpt, path, false, catalog, &recorder->trace, error);
  for (const ds__segment *segment = recorder->oldest; segment && status == DS_OK;
       segment = segment->next)
    status = copy_segment(&self, segment, error);
  if (status == DS_OK)
    status = ds__excerpt_commit(&self.excerpt, error);
  ds__excerpt_free(&self.excerpt);
  return status;
}

void ds__recorder_free(ds__recorder *recorder) {
  while (recorder->oldest)
    drop_oldest(recorder);
  ds__writer_free(&recorder->writer);
}
