/* Any bytes decode alike however they are cut up and ordered, every field can be read, and the
 * writer makes a whole trace of the events. */
#include "protocol/nettrace/writer.h"
#include "tests/fuzz/fuzz.h"

#include <dsclient/event_output.h>

typedef struct reading {
  ds_output *output;
  ds__writer writer;
  uint64_t delivered;
  uint64_t digest; /* Does not depend on the order. */
  ds_trace_info info;
} reading;

static ds_flow on_event(void *user, const ds_event *event) {
  reading *self = user;
  uint64_t digest = ds__mix((uint64_t)event->time ^ ds__mix(event->thread + event->kind->id));
  for (uint32_t i = 0; i < event->payload_size; i++)
    digest = digest * 31 + event->payload[i];
  self->digest += digest + event->activity_id[15] + event->related_activity_id[15];
  self->delivered++;
  if (self->output) {
    ds_output_event(self->output, event);
    ds_json_event(self->output, event);
    if (self->delivered == 1)
      ds__writer_begin(&self->writer, event->trace);
    ds__writer_event(&self->writer, event);
  }
  return DS_CONTINUE;
}

static ds_status decode(const uint8_t *data, size_t size, size_t piece, ds_event_cb callback,
                        bool file_order, reading *self) {
  ds_decoder_options options = {sizeof options, callback, self, file_order};
  ds_decoder *decoder;
  REQUIRE(ds_decoder_new(&options, &decoder, NULL) == DS_OK);
  for (size_t at = 0; at < size; at += piece)
    ds_decoder_feed(decoder, data + at, size - at < piece ? size - at : piece, NULL);
  ds_status status = ds_decoder_finish(decoder, NULL);
  self->info = *ds_decoder_info(decoder);
  ds_decoder_free(decoder);
  REQUIRE(self->info.complete == (status == DS_OK));
  REQUIRE(!callback || self->delivered == self->info.events);
  return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  reading sorted = {0};
  reading unsorted = {0};
  reading counted = {0};
  REQUIRE(ds_output_new(discard, NULL, NULL, &sorted.output, NULL) == DS_OK);
  ds_status status = decode(data, size, 1 + size % 251, on_event, false, &sorted);
  REQUIRE(decode(data, size, size, on_event, true, &unsorted) == status);
  REQUIRE(decode(data, size, 1 + size % 61, NULL, false, &counted) == status);
  REQUIRE(sorted.digest == unsorted.digest && sorted.delivered == counted.info.events);
  REQUIRE(sorted.info.lost == unsorted.info.lost && sorted.info.lost == counted.info.lost);

  if (sorted.delivered != 0) {
    reading copy = {0};
    const ds__buffer *written = &sorted.writer.out;
    ds__writer_lose(&sorted.writer, sorted.info.lost);
    REQUIRE(ds__writer_end(&sorted.writer, NULL) == DS_OK);
    REQUIRE(decode(written->data, written->size, written->size, on_event, false, &copy) == DS_OK);
    REQUIRE(copy.digest == sorted.digest && copy.info.lost == sorted.info.lost);
  }
  ds__writer_free(&sorted.writer);
  ds_output_free(sorted.output);
  return 0;
}
