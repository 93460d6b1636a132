/* Profiles and stack reports beside dotnet-trace and dotnet-stack. The peer needs minutes, and
 * several gigabytes of memory and of temporary disk. */
#include "protocol/nettrace/writer.h"
#include "tests/bench/bench.h"

#include <dsclient/session.h>

enum {
  SAMPLES = 1000 * 1000,
  GIGABYTE = 1000 * 1000 * 1000,
  MEMORY_CAP_KIB = 128 * 1024
};

static ds_flow count_samples(void *user, const ds_event *event) {
  uint64_t *samples = user;
  *samples += event->kind->known == DS_EVENT_SAMPLE;
  return *samples < SAMPLES ? DS_CONTINUE : DS_STOP;
}

static void record(const char *path) {
  child *target = start_target("Wanderer", "", "100 10000");
  uint64_t samples = 0;
  ds_session_stats stats = {.size = sizeof stats};
  ds_session_options options = {.size = sizeof options,
                                .providers = DS_SAMPLE_PROVIDER,
                                .path = path,
                                .on_event = count_samples,
                                .user = &samples};
  ds_client *client;
  assert_ok(ds_client_open_pid((uint32_t)target->pid, NULL, &client, &last_error));
  assert_ok(ds_trace(client, &options, &stats, NULL, &last_error));
  printf("(%.2f M samples in %.0f MB)\n", (double)samples / 1e6, (double)stats.bytes / 1e6);
  ds_client_free(client);
  kill_children();
}

typedef struct repeater {
  ds__writer writer;
  ds_output *output;
  int64_t shift;
  bool last;
} repeater;

static void drain(repeater *self) {
  ds_output_write(self->output, self->writer.out.data, self->writer.out.size);
  self->writer.out.size = 0;
}

static ds_flow repeat_event(void *user, const ds_event *event) {
  repeater *self = user;
  ds_event later = *event;
  later.time += self->shift;
  if (self->writer.offset == 0)
    ds__writer_begin(&self->writer, event->trace);
  if (self->last || event->kind->known == DS_EVENT_SAMPLE)
    ds__writer_event(&self->writer, &later);
  drain(self);
  return DS_CONTINUE;
}

/* Plays the samples again and again, as if the program had run that long. */
static void lengthen(const char *path, const char *longer) {
  repeater self = {0};
  ds_decoder_options options = {sizeof options, repeat_event, &self};
  assert_ok(ds_output_open(longer, NULL, &self.output, &last_error));
  for (ds_trace_info info = {.size = sizeof info}; !self.last; self.shift += info.duration) {
    self.last = self.writer.offset >= GIGABYTE;
    assert_ok(ds_trace_read(path, &options, &info, &last_error));
  }
  assert_ok(ds__writer_end(&self.writer, &last_error));
  drain(&self);
  assert_ok(ds_output_commit(self.output, &last_error));
  ds_output_free(self.output);
  ds__writer_free(&self.writer);
}

static void compare(const char *work, cost ours, cost peer, double faster) {
  report(text("%s: time", work), "s", ours.seconds, peer.seconds, faster);
  report(text("%s: memory", work), "MiB", ours.peak_mib, peer.peak_mib, 20);
}

static void convert_under_cap(const char *path) {
  static const char *const formats[] = {"speedscope", "chromium", "pprof", "folded", "flamegraph"};
  for (size_t i = 0; i < DS__COUNT(formats); i++) {
    cost ours = measure(1, "prlimit --as=%d " DSCTL " trace convert %s --format %s -o /dev/null",
                        MEMORY_CAP_KIB * 1024, path, formats[i]);
    printf("1 GB to %s under a cap of 128 MiB: %.1f s, %.0f MiB\n", formats[i], ours.seconds,
           ours.peak_mib);
  }
}

int main(void) {
  select_runtime(NEWEST);
  child *target = start_target("Culprits", "", "");
  ask(target, "sleepers 20");
  cost ours = measure(9, DSCTL " stack report -p %d", target->pid);
  cost peer = measure(9, "%s report -p %d", peer_tool("dotnet-stack"), target->pid);
  report("stack report: time", "s", ours.seconds, peer.seconds, 2);
  report("stack report: CPU", "s", ours.cpu_seconds, peer.cpu_seconds, 10);
  kill_children();

  const char *trace = scratch("varied.nettrace");
  const char *tool = peer_tool("dotnet-trace");
  record(trace);
  ours = measure(5, DSCTL " trace report %s topN", trace);
  compare("topN of 1 M varied samples", ours, measure(1, "%s report %s topN", tool, trace), 50);
  ours = measure(5, DSCTL " trace convert %s --format speedscope", trace);
  compare("The same to speedscope", ours,
          measure(1, "%s convert %s --format speedscope", tool, trace), 30);
  remove(scratch("varied.speedscope.json"));

  lengthen(trace, scratch("long.nettrace"));
  convert_under_cap(scratch("long.nettrace"));
  return goals_missed();
}
