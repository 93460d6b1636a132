/* Listing and watching the .NET processes of this machine, those in containers included. */
#ifndef DSCLIENT_PROCESS_H
#define DSCLIENT_PROCESS_H

#include "loop.h"

DS_BEGIN_DECLS

/* Lent by its list. Later versions may add fields at the end. */
typedef struct ds_process {
  uint32_t pid;
  uint32_t inner_pid;       /* As the process sees itself; differs in a container. */
  uint64_t start_time;      /* In the system's units. Tells apart processes that had one pid. */
  const char *name;         /* The executable's, such as "dotnet". */
  const char *app;          /* "Shop" for `dotnet Shop.dll`; otherwise the same as `name`. */
  const char *command_line; /* Empty if it cannot be read. Not always valid UTF-8. */
  const char *address;      /* Its diagnostic port, as seen from here. */
} ds_process;

typedef struct ds_process_list ds_process_list;

/* Lists, by pid, the processes whose diagnostic port can be seen. It connects to none of them and
 * never waits for one. Free `*list` with ds_process_list_free(). Errors: DS_ERROR_IO. */
DS_API ds_status ds_list_processes(ds_process_list **list, ds_error *error);

/* These cannot fail. An index past the end gives NULL. */
DS_API size_t ds_process_list_count(const ds_process_list *list);
DS_API const ds_process *ds_process_list_at(const ds_process_list *list, size_t index);
DS_API void ds_process_list_free(ds_process_list *list);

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
DS_API ds_status ds_process_watch(ds_loop *loop, const ds_process_watch_options *options,
                                  const ds_call *call, ds_error *error);

DS_END_DECLS

#endif
