/* Listing the .NET processes of this machine, those in containers included. */
#ifndef DSCLIENT_PROCESS_H
#define DSCLIENT_PROCESS_H

#include "base.h"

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
DS_API const ds_process *ds_process_list_get(const ds_process_list *list, size_t index);
DS_API void ds_process_list_free(ds_process_list *list);

DS_END_DECLS

#endif
