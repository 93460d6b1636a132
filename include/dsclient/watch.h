/* A flight recorder with triggers: keeps the last seconds of a session in bounded memory, and when
 * something happens saves them, with a dump or more if asked, while recording goes on.
 *
 *   ds_trigger hang = {DS_TRIGGER_SLOW, "Shop/Checkout:5s"};
 *   ds_watch_options options = {.size = sizeof options, .directory = "incidents",
 *                               .triggers = &hang, .trigger_count = 1};
 *   ds_status status = ds_watch(client, NULL, &options, NULL, NULL, &error); */
#ifndef DSCLIENT_WATCH_H
#define DSCLIENT_WATCH_H

#include "counters.h"
#include "dump.h"
#include "session.h"

DS_BEGIN_DECLS

/* Each says how its `condition` is written. Letter case matters only in a provider's name. */
typedef enum ds_trigger_kind {
  /* ds_watch_fire(), which needs no entry among the triggers. */
  DS_TRIGGER_CALL = 0,
  /* "NAME>VALUE" or "NAME>VALUE:TIME": any series of a counter has been past a value for that long.
   * NAME is one of System.Runtime's, or PROVIDER[NAME]. Also <, >= and <=. A total is compared by
   * its rate for a second, and a histogram by its 95th percentile. */
  DS_TRIGGER_COUNTER = 1,
  /* "TYPE", with or without its namespace, or "*": one is thrown, whether or not it is caught. A
   * derived type does not count. */
  DS_TRIGGER_EXCEPTION = 2,
  /* "PROVIDER/EVENT", by the event's name or id. */
  DS_TRIGGER_EVENT = 3,
  /* "PROVIDER/OPERATION:TIME": an OPERATIONStart has had no OPERATIONStop for that long. They are
   * paired as unclosed.h says. */
  DS_TRIGGER_SLOW = 4,
  /* No condition: the target exits, crashes or is killed. Only the trace can be saved then. */
  DS_TRIGGER_EXIT = 5
} ds_trigger_kind;

typedef struct ds_trigger {
  ds_trigger_kind kind;
  const char *condition;
} ds_trigger;

/* What a firing saves, in this order, so that a dump finds a stuck call still stuck. */
typedef enum ds_save {
  DS_SAVE_DUMP = 1,  /* .dmp */
  DS_SAVE_STACK = 2, /* .txt, with each thread's stack */
  DS_SAVE_TRACE = 4, /* .nettrace */
  DS_SAVE_GCDUMP = 8 /* .gcdump */
} ds_save;

typedef struct ds_saved_file {
  ds_save what;
  const char *path; /* NULL if there is no file. */
  ds_error outcome; /* DS_ERROR_INCOMPLETE for a file that has gaps. */
} ds_saved_file;

/* Later versions may add fields at the end. */
typedef struct ds_firing {
  uint32_t number; /* From 1. */
  ds_trigger_kind kind;
  const char *reason; /* One line, safe to print. */
  const ds_saved_file *files;
  uint32_t file_count;
} ds_firing;

typedef struct ds_watch_options {
  uint32_t size;
  uint32_t trigger_count;
  const ds_trigger *triggers;

  /* Files are DIRECTORY/PREFIX_DATE_TIME_NUMBER.EXTENSION, in UTC, and never replace another. */
  const char *directory; /* Required. It is made if it is missing. */
  const char *prefix;    /* The default is "dotnet". */
  uint32_t save; /* ds_save bits. The default is the trace, and for a slow operation a dump too. */
  ds_dump_type dump_type;

  /* The recorder forgets what is older than the first or beyond the second. From a firing until its
   * trace is saved it forgets nothing, and may grow to twice the size. */
  uint64_t keep_ms;   /* The default is 30 s. */
  uint64_t max_bytes; /* At least 256,000. The default is 64,000,000. */

  uint32_t limit;       /* End after this many firings. The default is 1. */
  uint64_t cooldown_ms; /* After each, only a call or the exit fires for this long. Default 10 s. */

  /* These may be NULL, and get the session's `user`. */
  void (*on_firing)(void *user, const ds_firing *firing); /* When its files have been saved. */
  ds_notice_cb on_notice; /* Hears of a trigger whose provider or counter stays silent. */
} ds_watch_options;

/* Records a session until the limit of firings is reached, or until it ends as in ds_trace().
 * `session` may be NULL, and has no `path`. What the triggers need is added to its providers, and
 * methods are named as rolling.h says. Saving a trace blocks the loop while it is written.
 *
 * The target's death is no error: see `stats->target_ended`. Errors: the others of ds_trace() and
 * ds_counters_watch(); DS_ERROR_INCOMPLETE if a firing could not save all that it should. */
DS_API ds_status ds_watch(ds_client *client, const ds_session_options *session,
                          const ds_watch_options *options, ds_session_stats *stats,
                          const ds_call *call, ds_error *error);

/* Fires a watch now. `op` comes from the ds_call of ds_watch(), which may be a blocking one: call
 * this on the loop's thread, such as from the session's `on_progress`. `reason` may be NULL.
 * Errors: DS_ERROR_STATE if it is not recording, or has not finished with the last firing. */
DS_API ds_status ds_watch_fire(ds_op *op, const char *reason, ds_error *error);

/* Gives the DS_ERROR_ARGUMENT that ds_watch() would give for a trigger. Any thread. */
DS_API ds_status ds_trigger_check(const ds_trigger *trigger, ds_error *error);

DS_END_DECLS

#endif
