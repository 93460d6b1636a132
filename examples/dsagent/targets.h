/* The processes that the agent reads counters from. */
#ifndef DSAGENT_TARGETS_H
#define DSAGENT_TARGETS_H

#include <dsclient/listener.h>
#include <dsclient/process.h>
#include <dsclient/prometheus.h>

#include <uv.h>

typedef struct target target;

typedef struct targets {
  uv_loop_t *uv;
  ds_loop *loop;
  ds_counters_options options;
  uint64_t started_at;                  /* By uv_now(). */
  void (*on_idle)(struct targets *all); /* After stop_targets(), once no session is left. */

  target *first;
  bool stopping;
} targets;

/* The watcher's callbacks and the listener's. `user` is the `targets`. */
void on_process_found(void *user, const ds_process *process, void **data);
void on_process_gone(void *user, const ds_process *process, void **data);
void on_runtime_arrived(void *user, ds_client *client, ds_arrival *arrival);
void on_runtime_gone(void *user, ds_arrival *arrival);

/* Starts again the sessions that have ended, each in its own time. Call it about once a second. */
void retry_targets(targets *all);

void add_targets_to_page(const targets *all, ds_prometheus *page);

/* Ends every session, and takes no new targets. */
void stop_targets(targets *all);

/* For when `on_idle` has run, and the watcher and the listener have ended. */
void free_targets(targets *all);

#endif
