/* Looking for a port costs a hundred times more than seeing that a pid is there, so each look at
 * the process table examines only what is new, and the rest less often the longer it has had no
 * port. */
#include <dsclient/process.h>

#include "lib/client/client.h"
#include "lib/client/discovery.h"
#include "protocol/base/map.h"

#include <stdlib.h>
#include <string.h>

enum {
  DEFAULT_INTERVAL_MS = 1000,
  MOST_SCANS_APART = 10
};

typedef struct sighting {
  struct sighting *next;
  uint32_t pid;
  uint64_t first_scan;
  uint64_t last_scan; /* The last in which the pid was there. */
  uint64_t due_scan;  /* The next in which to look for its port. */
  bool has_port;
  bool reported;
  ds__described_process described;
  void *data;
} sighting;

typedef struct watcher {
  ds_op op;
  ds_process_watch_options options;
  char *names;
  sighting *sightings;
  ds__map by_pid;
  uint64_t scan;
} watcher;

static sighting *sighting_of(watcher *self, uint32_t pid) {
  const uint64_t *slot = ds__map_find(&self->by_pid, pid);
  return slot ? (sighting *)(uintptr_t)*slot : NULL; /* NOLINT(performance-no-int-to-ptr) */
}

static sighting *add_sighting(watcher *self, uint32_t pid) {
  sighting *made = malloc(sizeof *made);
  uint64_t *slot = made ? ds__map_put(&self->by_pid, pid) : NULL;
  if (!slot) {
    free(made);
    ds__op_fail(&self->op, DS_ERROR_MEMORY, "out of memory");
    return NULL;
  }
  *made = (sighting){.next = self->sightings, .pid = pid, .first_scan = self->scan};
  *slot = (uintptr_t)made;
  return self->sightings = made;
}

static void forget_process(watcher *self, sighting *seen) {
  if (seen->reported && self->options.on_gone && !self->op.finished)
    self->options.on_gone(self->options.user, &seen->described.process, &seen->data);
  ds__buffer_free(&seen->described.text);
  *seen = (sighting){.next = seen->next, .pid = seen->pid, .first_scan = self->scan};
}

static bool is_worth_a_look(void *user, uint32_t pid) {
  watcher *self = user;
  sighting *seen = sighting_of(self, pid);
  if (self->op.finished || (!seen && !(seen = add_sighting(self, pid))))
    return false;
  if (seen->has_port && ds__process_ended(&(ds__os_process){
                            .pid = pid, .start_time = seen->described.process.start_time}))
    forget_process(self, seen);
  seen->last_scan = self->scan;
  if (seen->has_port || self->scan < seen->due_scan)
    return false;
  uint64_t gap = (self->scan - seen->first_scan) / 4 + 1;
  seen->due_scan = self->scan + (gap < MOST_SCANS_APART ? gap : MOST_SCANS_APART);
  return true;
}

static bool name_matches(ds__span pattern, const char *name) {
  ds__span given = ds__span_of(name);
  if (ds__span_strip_suffix(&pattern, "*") && given.size > pattern.size)
    given.size = pattern.size;
  return ds__span_equals(pattern, given);
}

static bool is_wanted(const watcher *self, const ds_process *process) {
  if (!self->names)
    return true;
  ds__span rest = ds__span_of(self->names);
  for (ds__span pattern; ds__span_split(&rest, ',', &pattern);) {
    pattern = ds__without_extension(ds__span_trim(pattern));
    if (pattern.size > 0 &&
        (name_matches(pattern, process->name) || name_matches(pattern, process->app)))
      return true;
  }
  return false;
}

static ds_status on_port(void *user, ds__os_process *process) {
  watcher *self = user;
  sighting *seen = sighting_of(self, process->pid);
  bool described = ds__describe_process(process, &seen->described);
  free(process->address);
  if (!described)
    return DS_ERROR_MEMORY;
  seen->has_port = true;
  seen->reported = !self->op.finished && is_wanted(self, &seen->described.process);
  if (seen->reported)
    self->options.on_found(self->options.user, &seen->described.process, &seen->data);
  return DS_OK;
}

static void drop_unseen(watcher *self) {
  for (sighting **link = &self->sightings, *seen; (seen = *link);) {
    if (seen->last_scan == self->scan) {
      link = &seen->next;
      continue;
    }
    forget_process(self, seen);
    ds__map_remove(&self->by_pid, seen->pid);
    *link = seen->next;
    free(seen);
  }
}

static void scan(ds_op *op) {
  watcher *self = (watcher *)op;
  ds_error failure;
  self->scan++;
  ds_status status = ds__os_list_ports(is_worth_a_look, on_port, self, &failure);
  if (status == DS_OK)
    drop_unseen(self);
  else if (status == DS_ERROR_MEMORY)
    ds__op_fail(op, status, "out of memory");
  else if (self->scan == 1)
    ds__op_fail(op, status, "%s", failure.message);
  ds__op_wake_in(op, self->options.interval_ms);
}

static void dispose(ds_op *op) {
  watcher *self = (watcher *)op;
  self->scan++;
  drop_unseen(self);
  ds__map_free(&self->by_pid);
  free(self->names);
}

static const ds__op_class watcher_class = {
    .size = sizeof(watcher), .stop = ds__op_finish, .timer = scan, .dispose = dispose};

ds_status ds_process_watch(ds_loop *loop, const ds_process_watch_options *options,
                           const ds_call *call, ds_error *error) {
  ds_process_watch_options settings;
  if (ds__options_read(&settings, sizeof settings, options, error) != DS_OK)
    return DS_ERROR_ARGUMENT;
  if (!loop || !settings.on_found)
    return ds__fail(error, DS_ERROR_ARGUMENT, "watching processes needs a loop and an on_found");
  if (settings.names && settings.names[strspn(settings.names, ", \t\r\n")] == '\0')
    return ds__fail(error, DS_ERROR_ARGUMENT, "the list of process names is empty");
  if (settings.interval_ms == 0)
    settings.interval_ms = DEFAULT_INTERVAL_MS;
  ds_op *op;
  ds_status status = ds__op_new(loop, &watcher_class, call, &op, error);
  if (status != DS_OK)
    return status;
  watcher *self = (watcher *)op;
  self->options = settings;
  if (settings.names && !(self->names = ds__copy_text(settings.names)))
    ds__op_fail(op, DS_ERROR_MEMORY, "out of memory");
  ds__op_wake_in(op, 0);
  return ds__op_run(op, error);
}
