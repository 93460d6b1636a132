/* A session of any length in a fixed amount of disk: a series of files that each stand alone. */
#ifndef DSCLIENT_ROLLING_H
#define DSCLIENT_ROLLING_H

#include "session.h"

DS_BEGIN_DECLS

/* A file of the series that is whole. Later versions may add fields at the end. */
typedef struct ds_rolled_file {
  const char *path;
  uint64_t bytes; /* Before any compression. */
  uint64_t events;
} ds_rolled_file;

typedef struct ds_rolling_options {
  uint32_t size;
  uint32_t max_files; /* The oldest is removed to make room for a new one. The default is 10. */
  uint64_t max_bytes; /* Of each, with its names. At least 256,000; the default is 100,000,000. */
  void (*on_file)(void *user, const ds_rolled_file *file); /* Gets the session's `user`. */
} ds_rolling_options;

/* Like ds_trace(), but for a `path` of "app.nettrace" it writes app.000001.nettrace and so on,
 * counting on from any that are there, which it leaves alone. Each event is in exactly one file, in
 * time order. A file ends with the names of the methods on its stacks, even if the target is
 * killed. For that, unless rundown is off, the runtime's loader and JIT events are added to the
 * session, and up to two more sessions run beside it. Errors: those of ds_trace(). */
DS_API ds_status ds_trace_rolling(ds_client *client, const ds_session_options *session,
                                  const ds_rolling_options *options, ds_session_stats *stats,
                                  const ds_call *call, ds_error *error);

DS_END_DECLS

#endif
