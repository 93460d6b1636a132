/* Finding default diagnostic ports on macOS and the BSDs, without connecting to any. */
#include "lib/os/bsd.h"

#include "lib/os/common.h"
#include "lib/os/file.h"
#include "protocol/base/span.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* The count of arguments, the program's path, NULs as padding, the arguments, and the variables up
 * to an empty one. */
void ds__bsd_select_strings(ds__buffer *strings, bool environment) {
  int32_t count;
  char *all = ds__buffer_text(strings);
  if (!all || strings->size < sizeof count) {
    strings->size = 0;
    return;
  }
  memcpy(&count, all, sizeof count);
  const char *end = all + strings->size;
  const char *first = all + sizeof count + strlen(all + sizeof count);
  while (first < end && *first == '\0')
    first++;
  const char *last = first;
  for (; count > 0 && last < end; count--)
    last += strlen(last) + 1;
  if (environment)
    for (first = last; last < end && *last != '\0';)
      last += strlen(last) + 1;
  strings->size = (size_t)(last - first);
  memmove(all, first, strings->size);
}

void ds__bsd_port_path(const char *directory, const ds__bsd_process *process, bool router,
                       char path[DS__BSD_LONGEST_SOCKET_PATH + 1]) {
  ds__span base = ds__span_of(directory && directory[0] ? directory : "/tmp");
  ds__span_strip_suffix(&base, "/");
  if (snprintf(path, DS__BSD_LONGEST_SOCKET_PATH + 1,
               "%.*s/dotnet-diagnostic-%s%" PRIu32 "-%" PRIu64 "-socket", DS__SHOW(base),
               router ? "dsrouter-" : "", process->pid, process->start_seconds) < 0)
    path[0] = '\0';
}

/* A name that was cut before the end of its pid could be any process's. */
static bool is_port(const char *path, const ds__bsd_process *process) {
  char pid[16];
  struct stat info;
  snprintf(pid, sizeof pid, "-%" PRIu32 "-", process->pid);
  return strstr(ds__os_base_name(path), pid) && lstat(path, &info) == 0 && S_ISSOCK(info.st_mode) &&
         info.st_uid == process->uid;
}

/* Microsoft's router is a .NET program too, and the port that it routes is the one wanted. */
static int try_directory(const char *directory, const ds__bsd_process *facts,
                         ds__os_process *process) {
  for (int router = 1; router >= 0; router--) {
    char path[DS__BSD_LONGEST_SOCKET_PATH + 1];
    ds__bsd_port_path(directory, facts, router, path);
    if (is_port(path, facts)) {
      *process = (ds__os_process){facts->pid, facts->pid, facts->start_seconds, router,
                                  ds__copy_text(path)};
      return process->address ? 0 : UV_ENOMEM;
    }
  }
  return UV_ENOENT;
}

/* The system may hide a process's environment, so the likely directories are tried too. */
static int locate(const ds__bsd_process *facts, const char *user_directory,
                  ds__os_process *process) {
  ds__buffer environment = {0};
  int result =
      ds__bsd_read_environment(facts->pid, &environment) == UV_ENOMEM ? UV_ENOMEM : UV_ENOENT;
  const char *directories[] = {ds__os_variable(&environment, "TMPDIR"), user_directory,
                               getenv("TMPDIR"), /* NOLINT(concurrency-mt-unsafe) */
                               "/tmp"};
  for (size_t i = 0; i < DS__COUNT(directories) && result == UV_ENOENT; i++)
    if (directories[i] && directories[i][0] == '/')
      result = try_directory(directories[i], facts, process);
  ds__buffer_free(&environment);
  return result;
}

static ds_status explain(uint32_t pid, ds_error *error) {
  ds__buffer environment = {0};
  int result = ds__bsd_read_environment(pid, &environment);
  ds_status status = ds__os_check_switches(pid, &environment, error);
  ds__buffer_free(&environment);
  if (result != UV_EPERM)
    return status != DS_OK ? status : ds__os_fail_not_dotnet(pid, error);
  return ds__os_fail_closed(pid, "root", error);
}

ds_status ds__os_find_port(uint32_t pid, ds__os_process *process, ds_error *error) {
  ds__bsd_process facts;
  char user_directory[DS__BSD_PATH_SIZE];
  ds__bsd_user_directory(user_directory);
  int result = ds__bsd_read_process(pid, &facts);
  if (result == 0)
    result = locate(&facts, user_directory, process);
  if (result == UV_ESRCH)
    return ds__os_fail_no_process(pid, error);
  if (result == UV_ENOENT)
    return explain(pid, error);
  return result == 0 ? DS_OK : ds__os_fail(error, result, "look for", "the process");
}

ds_status ds__os_list_ports(bool (*wanted)(void *user, uint32_t pid),
                            ds_status (*found)(void *user, ds__os_process *process), void *user,
                            ds_error *error) {
  ds__buffer table = {0};
  char user_directory[DS__BSD_PATH_SIZE];
  ds__bsd_user_directory(user_directory);
  int result = ds__bsd_read_processes(&table);
  ds_status status = result == 0 ? DS_OK : ds__os_fail(error, result, "list", "the processes");
  const ds__bsd_process *all = (const void *)table.data;
  for (size_t i = 0; i < table.size / sizeof *all && status == DS_OK; i++) {
    ds__os_process process;
    result =
        !wanted || wanted(user, all[i].pid) ? locate(&all[i], user_directory, &process) : UV_ENOENT;
    if (result != UV_ENOENT)
      status = result == 0 ? found(user, &process) : ds__no_memory(error);
  }
  ds__buffer_free(&table);
  return status;
}
