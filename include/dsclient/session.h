/* EventPipe sessions: a running process's events, to a file, as bytes, or decoded. */
#ifndef DSCLIENT_SESSION_H
#define DSCLIENT_SESSION_H

#include "client.h"
#include "events.h"
#include "filter.h"
#include "providers.h"

DS_BEGIN_DECLS

/* How a session stands. As a result of ds_trace(), the caller sets `size`. */
typedef struct ds_session_stats {
  uint32_t size;
  bool stopping;     /* It has been asked to end, and is receiving the rest. */
  bool complete;     /* The trace reached its end mark. */
  bool has_rundown;  /* It names the methods that were compiled before it began. */
  bool target_ended; /* The stream ended without being asked to. */
  bool saved;        /* There is a file at `path`, whole or not. */
  uint64_t elapsed_ms;
  uint64_t bytes;
  uint64_t events;
  uint64_t lost; /* Dropped by the runtime because its buffer was full. */
} ds_session_stats;

typedef void (*ds_progress_cb)(void *user, const ds_session_stats *stats);

typedef enum ds_rundown {
  DS_RUNDOWN_DEFAULT = 0, /* On; smaller if the profiles need less and the runtime can. */
  DS_RUNDOWN_ON = 1,
  DS_RUNDOWN_OFF = 2
} ds_rundown;

typedef struct ds_session_options {
  uint32_t size;

  /* What to record. With neither text nor set: the profiles dotnet-common and
   * dotnet-sampled-thread-time. */
  uint32_t buffer_mb;    /* The most that the runtime buffers. The default is 256. */
  const char *providers; /* As for ds_providers_parse(). */
  const ds_providers *provider_set;
  uint64_t duration_ms;             /* Stop after this long; 0 to go on until told. */
  const ds_filter_options *stop_on; /* Stop at the first event that matches. */
  uint64_t rundown_keywords;        /* In place of the usual ones. Needs .NET 9. */
  ds_rundown rundown;               /* The list of methods and modules that ends a trace. */
  bool no_stacks;                   /* Needs .NET 9. */
  bool lossless; /* A full buffer makes the target's threads wait. Needs .NET 11. */
  bool resume;   /* Resume a suspended runtime once the session has begun. */

  /* Where it goes: at least one of `path`, `on_bytes` and `on_event`. */
  bool file_order;  /* Events as they arrive, rather than sorted by time. */
  const char *path; /* See ds_output_open(). Writing blocks the loop: for a slow destination use
                       `on_bytes` and ds_op_pause(). */
  ds_bytes_cb on_bytes;
  ds_event_cb on_event;
  ds_progress_cb on_progress; /* When the session has begun, then four times a second. */
  void *user;                 /* For these three. */
} ds_session_options;

/* Runs a session until its duration is over, a callback answers DS_STOP, it is stopped (see loop.h)
 * or the target ends, and then to the end of its stream. The runtime is told to stop even
 * after a failure or a cancel, as far as it can be reached.
 *
 * DS_OK means a whole trace. `stats` may be NULL, and is filled after a failure too. What arrived
 * before a failure is kept at `path`, unless writing it was what failed and an older file is there.
 *
 * The timeout applies to starting, with 2 s more once the runtime has the request, and to silence
 * while stopping; stopping as a whole may take 20 times as long. Errors: those of client.h;
 * DS_ERROR_TRUNCATED if the target died; DS_ERROR_IO if the file cannot be written;
 * DS_ERROR_DAMAGED. */
DS_API ds_status ds_trace(ds_client *client, const ds_session_options *options,
                          ds_session_stats *stats, const ds_call *call, ds_error *error);

DS_END_DECLS

#endif
