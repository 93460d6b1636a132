/* Hearing of .NET processes as they come and go, those in containers included. */
#ifndef DSCLIENT_PROCESS_WATCH_H
#define DSCLIENT_PROCESS_WATCH_H

#include "loop.h"
#include "process.h"

DS_BEGIN_DECLS

/* `process` is lent until its `on_gone` returns or the operation completes. `*data` starts as NULL,
 * and is the caller's to set. */
typedef void (*ds_process_cb)(void *user, const ds_process *process, void **data);

typedef struct ds_process_watch_options {
  uint32_t size;
  uint32_t interval_ms; /* Between looks. The default is 1000. */

  /* Only processes whose `name` or `app` is in this comma-separated list, in any letter case. A
   * final * matches any ending. NULL for all. */
  const char *names;

  ds_process_cb on_found; /* For those that are there at the start too. */
  ds_process_cb on_gone;  /* May be NULL. Runs before `on_found` for a pid that is used again. */
  void *user;
} ds_process_watch_options;

/* Watches until it is stopped (see loop.h), and then succeeds; it has no deadline. It connects to
 * nothing. A process that turns into a .NET one long after its start, through exec(), may take ten
 * intervals to be found, and one that lives less than an interval may be missed.
 * Errors: DS_ERROR_IO if the first look fails; later ones are tried again. */
DS_API ds_status ds_watch_processes(ds_loop *loop, const ds_process_watch_options *options,
                                    const ds_call *call, ds_error *error);

DS_END_DECLS

#endif
