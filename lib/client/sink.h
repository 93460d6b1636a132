/* Where a session's bytes go: a file, a callback, and the decoder, which every session runs to tell
 * a whole trace from a cut one and to count what was lost. */
#ifndef DS_CLIENT_SINK_H
#define DS_CLIENT_SINK_H

#include <dsclient/output.h>
#include <dsclient/session.h>

typedef struct ds__sink {
  ds_output *output;
  ds_decoder *decoder;
  ds_filter *stop_on;
  ds_bytes_cb on_bytes;
  ds_event_cb on_event;
  void *user;
  uint64_t bytes;
  ds_flow wish; /* The strongest answer that a callback has given. DS_ABORT silences them. */
  bool saved;
} ds__sink;

/* The sink must not move afterwards. */
ds_status ds__sink_open(ds__sink *sink, const ds_session_options *options, ds_error *error);

ds_status ds__sink_write(ds__sink *sink, const uint8_t *data, size_t size, ds_error *error);

/* Passes on what is held back, as the stream has gone quiet. */
ds_status ds__sink_flush(ds__sink *sink, ds_error *error);

/* Delivers the last events and saves the file. DS_OK only for a whole trace. */
ds_status ds__sink_end(ds__sink *sink, ds_error *error);

/* Fills in what the sink knows. */
void ds__sink_count(const ds__sink *sink, ds_session_stats *stats);

void ds__sink_free(ds__sink *sink);

#endif
