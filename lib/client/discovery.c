#include "lib/client/discovery.h"

#include "lib/os/os.h"
#include "protocol/base/span.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef ds__described_process entry;

struct ds_process_list {
  entry *entries;
  size_t count;
  size_t capacity;
};

ds__span ds__without_extension(ds__span name) {
  if (!ds__span_strip_suffix(&name, ".dll"))
    ds__span_strip_suffix(&name, ".exe");
  return name;
}

static ds__span name_of(const char *path) {
  return ds__without_extension(ds__span_of(ds__os_base_name(path)));
}

static ds__span app_of(const char *arguments, size_t size) {
  ds__span host = name_of(arguments);
  for (size_t at = 0; ds__span_is(host, "dotnet") && at < size; at += strlen(arguments + at) + 1) {
    ds__span argument = ds__span_of(arguments + at);
    if (ds__span_strip_suffix(&argument, ".dll"))
      return name_of(arguments + at);
  }
  return host;
}

static size_t put_string(ds__buffer *text, ds__span span) {
  size_t start = text->size;
  ds__put(text, span.text, span.size);
  ds__put_u8(text, 0);
  return start;
}

static bool fill(entry *out, const ds__os_process *process, char *arguments, size_t size) {
  ds__buffer *text = &out->text;
  size_t name = put_string(text, name_of(arguments));
  size_t app = put_string(text, app_of(arguments, size));
  size_t address = put_string(text, ds__span_of(process->address));
  for (size_t at = 0; at + 1 < size; at++)
    if (arguments[at] == '\0')
      arguments[at] = ' ';
  size_t command_line = put_string(text, ds__span_of(arguments));
  const char *all = ds__buffer_text(text);
  if (all)
    out->process = (ds_process){process->pid, process->inner_pid, process->start_time, all + name,
                                all + app,    all + command_line, all + address};
  return all != NULL;
}

bool ds__describe_process(const ds__os_process *process, ds__described_process *described) {
  ds__buffer arguments = {0};
  bool done = ds__os_arguments(process->pid, &arguments) != UV_ENOMEM &&
              ds__buffer_text(&arguments) &&
              fill(described, process, (char *)arguments.data, arguments.size);
  ds__buffer_free(&arguments);
  return done;
}

static ds_status add(void *user, ds__os_process *process) {
  ds_process_list *list = user;
  entry *entries = ds__grow(list->entries, &list->capacity, list->count + 1, sizeof *entries);
  if (entries) {
    list->entries = entries;
    entries[list->count] = (entry){0};
  }
  bool described = entries && ds__describe_process(process, &entries[list->count++]);
  free(process->address);
  return described ? DS_OK : DS_ERROR_MEMORY;
}

static int compare_pids(const void *left, const void *right) {
  uint32_t first = ((const entry *)left)->process.pid;
  uint32_t second = ((const entry *)right)->process.pid;
  return (first > second) - (first < second);
}

ds_status ds_list_processes(ds_process_list **list, ds_error *error) {
  *list = NULL;
  ds_process_list *made = calloc(1, sizeof *made);
  ds_status status = made ? ds__os_list_ports(NULL, add, made, error) : DS_ERROR_MEMORY;
  if (status != DS_OK) {
    ds_process_list_free(made);
    return status == DS_ERROR_MEMORY ? ds__no_memory(error) : status;
  }
  if (made->count > 1)
    qsort(made->entries, made->count, sizeof *made->entries, compare_pids);
  *list = made;
  return DS_OK;
}

size_t ds_process_list_count(const ds_process_list *list) {
  return list->count;
}

const ds_process *ds_process_list_at(const ds_process_list *list, size_t index) {
  return index < list->count ? &list->entries[index].process : NULL;
}

void ds_process_list_free(ds_process_list *list) {
  if (!list)
    return;
  for (size_t i = 0; i < list->count; i++)
    ds__buffer_free(&list->entries[i].text);
  free(list->entries);
  free(list);
}

ds_status ds__find_by_name(const char *name, uint32_t *pid, ds_error *error) {
  ds__span wanted = ds__without_extension(ds__span_trim(ds__span_of(name)));
  if (wanted.size == 0)
    return ds__fail(error, DS_ERROR_ARGUMENT, "the name of the process is empty");
  ds_process_list *list;
  ds_status status = ds_list_processes(&list, error);
  if (status != DS_OK)
    return status;

  size_t matches = 0;
  ds__buffer pids = {0};
  for (size_t i = 0; i < list->count; i++) {
    const ds_process *process = &list->entries[i].process;
    if (ds__span_is(wanted, process->name) || ds__span_is(wanted, process->app)) {
      *pid = process->pid;
      ds__put_format(&pids, "%s%" PRIu32, matches++ > 0 ? ", " : "", process->pid);
    }
  }
  if (!ds__buffer_text(&pids))
    status = ds__no_memory(error);
  else if (matches == 0)
    status =
        ds__fail(error, DS_ERROR_NO_PROCESS,
                 "no such process: no .NET process with a diagnostic port is called %.*s; list "
                 "them to see their names",
                 DS__SHOW(wanted));
  else if (matches > 1)
    status =
        ds__fail(error, DS_ERROR_AMBIGUOUS, "%zu processes are called %.*s; give one pid of %s",
                 matches, DS__SHOW(wanted), (const char *)pids.data);
  ds__buffer_free(&pids);
  ds_process_list_free(list);
  return status;
}
