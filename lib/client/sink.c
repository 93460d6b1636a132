#include "lib/client/sink.h"

#include "lib/file/output.h"
#include "protocol/base/error.h"

static void note_wish(ds__sink *sink, ds_flow flow) {
  if (flow > sink->wish)
    sink->wish = flow;
}

/* After DS_STOP the rest of the stream, with its rundown, is still delivered. */
static ds_flow relay_event(void *user, const ds_event *event) {
  ds__sink *sink = user;
  if (sink->stop_on && sink->wish == DS_CONTINUE && ds_filter_matches(sink->stop_on, event))
    sink->wish = DS_STOP;
  if (sink->on_event && sink->wish != DS_ABORT)
    note_wish(sink, sink->on_event(sink->user, event));
  return sink->wish == DS_ABORT ? DS_ABORT : DS_CONTINUE;
}

ds_status ds__sink_open(ds__sink *sink, const ds_session_options *options, ds_error *error) {
  *sink = (ds__sink){
      .on_bytes = options->on_bytes, .on_event = options->on_event, .user = options->user};
  ds_decoder_options decoding = {.size = sizeof decoding,
                                 .on_event =
                                     options->on_event || options->stop_on ? relay_event : NULL,
                                 .user = sink,
                                 .file_order = options->file_order || !options->on_event};
  ds_status status = ds_decoder_new(&decoding, &sink->decoder, error);
  if (status == DS_OK && options->stop_on)
    status = ds_filter_new(options->stop_on, &sink->stop_on, error);
  if (status != DS_OK || !options->path)
    return status;
  ds_output_options writing = {.size = sizeof writing, .growing = true};
  return ds_output_open(options->path, &writing, &sink->output, error);
}

ds_status ds__sink_write(ds__sink *sink, const uint8_t *data, size_t size, ds_error *error) {
  if (size == 0)
    return DS_OK;
  sink->bytes += size;
  if (sink->output) {
    ds_output_write(sink->output, data, size);
    if (ds_output_status(sink->output) != DS_OK)
      return ds_output_flush(sink->output, error);
  }
  if (sink->on_bytes && sink->wish != DS_ABORT)
    note_wish(sink, sink->on_bytes(sink->user, data, size));
  /* A recording goes on past what our decoder cannot read: another reader may do better. */
  if (sink->on_event)
    return ds_decoder_feed(sink->decoder, data, size, error);
  ds_decoder_feed(sink->decoder, data, size, NULL);
  return DS_OK;
}

ds_status ds__sink_flush(ds__sink *sink, ds_error *error) {
  ds_status status = sink->output ? ds_output_flush(sink->output, error) : DS_OK;
  return status == DS_OK && sink->on_event ? ds_decoder_flush(sink->decoder, error) : status;
}

ds_status ds__sink_end(ds__sink *sink, ds_error *error) {
  ds_status decoded = ds_decoder_finish(sink->decoder, error);
  if (!sink->output || sink->bytes == 0)
    return decoded;
  ds_status written = ds_output_commit(sink->output, error);
  sink->saved = written == DS_OK || ds__output_has_grown(sink->output);
  return written != DS_OK ? written : decoded;
}

void ds__sink_count(const ds__sink *sink, ds_session_stats *stats) {
  if (!sink->decoder)
    return;
  const ds_trace_info *info = ds_decoder_info(sink->decoder);
  stats->bytes = sink->bytes;
  stats->events = info->events;
  stats->lost = info->lost;
  stats->complete = info->complete;
  stats->has_rundown = info->has_rundown;
  stats->saved = sink->saved;
}

void ds__sink_free(ds__sink *sink) {
  ds_decoder_free(sink->decoder);
  ds_filter_free(sink->stop_on);
  ds_output_free(sink->output);
}
