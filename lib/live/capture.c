#include "lib/live/capture.h"

#include "lib/os/file.h"
#include "protocol/nettrace/calendar.h"

#include <dsclient/heap.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
  /* The runtime sends what it has every 100 ms. */
  SETTLE_TICKS = 300 / DS__RECORDING_TICK_MS
};

static const char *const extensions[DS__SAVE_KINDS] = {"dmp", "txt", "nettrace", "gcdump"};

void ds__capture_clear(ds__capture *capture) {
  for (size_t i = 0; i < DS__SAVE_KINDS; i++) {
    free(capture->paths[i]);
    capture->paths[i] = NULL;
  }
}

/* "20240229_235959" */
static void format_now(char out[DS__NUMBER_SIZE]) {
  uv_timeval64_t now = {0};
  uv_gettimeofday(&now);
  char moment[DS__NUMBER_SIZE];
  ds__format_moment(DS__UNIX_EPOCH + (uint64_t)now.tv_sec * 10000000, moment);
  for (const char *at = moment; !strchr(".Z", *at); at++)
    if (!strchr("-:", *at))
      *out++ = (char)(*at == 'T' ? '_' : *at);
  *out = '\0';
}

ds_status ds__capture_begin(ds__capture *capture, const char *stem, uint32_t save,
                            ds_error *error) {
  char stamp[DS__NUMBER_SIZE];
  format_now(stamp);
  uint64_t number = capture->firing.number;
  for (bool taken = true; taken; number++) {
    ds__capture_clear(capture);
    taken = false;
    for (size_t i = 0; i < DS__SAVE_KINDS; i++) {
      capture->paths[i] = ds__format("%s_%s_%" PRIu64 ".%s", stem, stamp, number, extensions[i]);
      if (!capture->paths[i])
        return ds__no_memory(error);
      taken |= ds__file_stat(capture->paths[i], &(uv_stat_t){0}) == 0;
    }
  }
  capture->firing.reason = capture->reason.message;
  capture->firing.files = capture->files;
  capture->firing.file_count = 0;
  capture->left = save;
  capture->names_asked = false;
  capture->settled_at = capture->recording->ticks + SETTLE_TICKS;
  if (save & DS_SAVE_TRACE)
    ds__recorder_hold(capture->recorder);
  return DS_OK;
}

static unsigned next_kind(const ds__capture *self) {
  unsigned kind = 0;
  while (!(self->left >> kind & 1))
    kind++;
  return kind;
}

static void conclude_step(ds__capture *self, const ds_error *outcome) {
  unsigned kind = next_kind(self);
  bool exists = ds__file_stat(self->paths[kind], &(uv_stat_t){0}) == 0;
  self->files[self->firing.file_count++] =
      (ds_saved_file){(ds_save)(1 << kind), exists ? self->paths[kind] : NULL, *outcome};
  self->left &= self->left - 1;
}

static void write_stacks(ds__capture *self, ds_error *outcome) {
  ds_output *output;
  if (ds_output_open(self->paths[next_kind(self)], NULL, &output, outcome) != DS_OK)
    return;
  ds_output_stack_report(output, self->stacks);
  ds_output_commit(output, outcome);
  ds_output_free(output);
}

static void on_child_done(void *user, const ds_error *outcome) {
  ds__capture *self = user;
  ds_error result = *outcome;
  if (self->stacks)
    write_stacks(self, &result);
  ds_stack_report_free(self->stacks);
  self->stacks = NULL;
  /* A target that was frozen has sent nothing meanwhile. */
  if (self->left & DS_SAVE_DUMP)
    self->settled_at = self->recording->ticks + SETTLE_TICKS;
  conclude_step(self, &result);
  ds__recording_advance(self->recording);
}

static ds_status start_child(ds__capture *self, ds_error *error) {
  ds_client *client = self->recording->client;
  const char *path = self->paths[next_kind(self)];
  ds_call call = ds__recording_child(self->recording, on_child_done, &self->child);
  call.user = self;
  if (self->recording->stats.target_ended)
    return ds__fail(error, DS_ERROR_NO_PROCESS, "%s had ended", ds__client_describe(client).text);
  if (self->recording->stopping)
    return ds__fail(error, DS_ERROR_CANCELLED, "the watch was stopped first");
  if (self->left & DS_SAVE_DUMP)
    return ds_dump(client, path, &(ds_dump_options){sizeof(ds_dump_options), self->dump_type},
                   &call, error);
  if (self->left & DS_SAVE_STACK)
    return ds_stack_report_collect(client, &self->stacks, &call, error);
  return ds_heap_collect(client, &(ds_heap_options){.size = sizeof(ds_heap_options), .path = path},
                         NULL, &call, error);
}

/* Waits for the events that are on their way, and then for their names. */
static bool trace_is_ready(ds__capture *self) {
  ds__recording *recording = self->recording;
  if (recording->ended)
    return true;
  if (recording->ticks < self->settled_at)
    return false;
  if (!self->names_asked)
    recording->urgent = recording->misses;
  self->names_asked = true;
  return !recording->stopping && recording->explained >= recording->urgent;
}

bool ds__capture_advance(ds__capture *capture) {
  ds__recording *recording = capture->recording;
  if (recording->failure.status != DS_OK) {
    ds_op_cancel(capture->child);
    return capture->child != NULL;
  }
  while (capture->left != 0 && !capture->child) {
    ds_error outcome = {0};
    unsigned kind = next_kind(capture);
    if (1 << kind != DS_SAVE_TRACE)
      start_child(capture, &outcome);
    else if (trace_is_ready(capture))
      ds__recorder_save(capture->recorder, capture->catalog, capture->paths[kind], &outcome);
    else
      break;
    if (!capture->child)
      conclude_step(capture, &outcome);
  }
  return capture->left != 0;
}
