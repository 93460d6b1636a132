/* An operation that runs a session and knows the target's methods all along, so that its stacks can
 * be named as they come, or after a crash. The runtime names methods only as a session ends, so it
 * takes a rundown from a short session first, follows method loads from then on, and takes another
 * when stacks show precompiled code, whose first call raises no event.
 *
 * A larger operation starts with this struct, and uses the ds__recording_ hooks of ds__op_class. */
#ifndef DS_LIVE_RECORDING_H
#define DS_LIVE_RECORDING_H

#include "lib/analysis/methods.h"
#include "lib/client/client.h"

#include <dsclient/session.h>

enum {
  DS__RECORDING_TICK_MS = 50,
  DS__CHECKED_STACKS = 1024
};

typedef struct ds__recording ds__recording;

typedef struct ds__recording_class {
  ds__op_class op;
  /* Gives `names` each event, of the side sessions too. */
  ds_status (*learn)(void *names, const ds_event *event, ds_error *error);

  /* The rest may be NULL. This takes each event but the rundown; `lost` were dropped before it. */
  ds_status (*event)(ds__recording *self, const ds_event *event, uint64_t lost, ds_error *error);
  /* Runs at each tick and when a child ends. True while it has work that the end must wait for. */
  bool (*advance)(ds__recording *self);
  /* Whether to keep an event from the caller's `on_event`. */
  bool (*hides)(const ds__recording *self, const ds_event_kind *kind);
} ds__recording_class;

struct ds__recording {
  ds_op op;
  ds_client *client;
  ds_session_options options; /* The caller's. Its texts and its set are not kept. */
  char *path;

  /* The owner sets these up before the run. */
  ds_providers *providers;
  bool wants_names; /* At first, unless rundown is off. */
  void *names;
  ds__methods *methods; /* Those of `names`. */

  ds_op *session;
  ds_op *verbosity;
  ds_op *rundown;
  bool prepared; /* The first rundown has been asked for, or passed over. */
  bool started;  /* The session has begun. */
  bool ended;    /* It is over, or never will begin. */
  bool paused;
  bool stopping;
  ds_error failure; /* Ends everything at once. */
  ds_error session_outcome;
  ds_session_stats stats;
  ds_session_stats *result;
  uint64_t lost;
  uint64_t ticks;

  ds__map unknown; /* Addresses that no method held when they were seen. */
  uint64_t checked_stacks[DS__CHECKED_STACKS];

  /* Counts of such addresses. */
  uint64_t misses;
  uint64_t explained; /* A rundown has been taken, or tried, since these. */
  uint64_t asked;
  uint64_t urgent; /* Someone waits for these. */
  uint64_t rundown_began;
  uint64_t rundowns_paid_at;
};

/* Like ds__op_new(). After DS_OK, call ds__recording_run(), with any failure put in `failure`. */
ds_status ds__recording_new(ds_client *client, const ds__recording_class *type,
                            const ds_session_options *options, ds_session_stats *stats,
                            const ds_call *call, ds__recording **recording, ds_error *error);
ds_status ds__recording_run(ds__recording *self, ds_error *error);

/* A ds_call for a child operation, which is kept in `*child` while it runs. */
ds_call ds__recording_child(ds__recording *self, ds_done_cb done, ds_op **child);

/* Keeps the first failure. Accepts a success. */
void ds__recording_fail(ds__recording *self, const ds_error *failure);

/* Decides what to do next. Not for a callback of the session. */
void ds__recording_advance(ds__recording *self);

void ds__recording_stop(ds_op *op);
void ds__recording_cancel(ds_op *op);
void ds__recording_pause(ds_op *op, bool paused);
void ds__recording_tick(ds_op *op);
void ds__recording_dispose(ds_op *op);

#endif
