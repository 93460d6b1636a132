/* A runtime may be found by the watcher, dial in, or both in either order. It is one target for as
 * long as either of them has it, and is freed once its operations have completed too. */
#include "targets.h"

#include "cli/print.h"

#include <stdlib.h>

enum {
  SETTLE_MS = 500,
  FIRST_RETRY_MS = 1000,
  LONGEST_RETRY_MS = 30 * 1000,
  /* Values are served until this many reports have failed to come, and a little longer. */
  STALE_INTERVALS = 3,
  STALE_SLACK_MS = 2000
};

struct target {
  targets *all;
  target *next;
  uint32_t pid; /* 0 if the process cannot be seen from here. */
  bool watched;
  ds_client *port; /* While it is dialled in. */
  bool dialled_in;

  char pid_label[24];
  char app[128];   /* Empty until it is known. */
  char runtime[9]; /* Tells apart those whose pid is only their own namespace's. */

  ds_client *by_pid;
  ds_op *session;
  ds_op *naming;
  ds_info *info;
  const ds_counters *counters;
  uint64_t updated_at;
  bool limited;

  uint64_t retry_at;
  uint64_t retry_ms;
  ds_status last_failure;
};

static bool is_present(const target *self) {
  return self->watched || self->dialled_in;
}

static void free_target(target *self) {
  target **link = &self->all->first;
  while (*link != self)
    link = &(*link)->next;
  *link = self->next;
  ds_client_free(self->port);
  free(self);
}

static void check_idle(targets *all) {
  for (const target *each = all->first; each; each = each->next)
    if (each->session || each->naming)
      return;
  if (all->stopping)
    all->on_idle(all);
}

/* Called whenever something lets go of the target. */
static void settle(target *self) {
  targets *all = self->all;
  if (!is_present(self)) {
    ds_op_cancel(self->session);
    ds_op_cancel(self->naming);
    if (!self->session && !self->naming)
      free_target(self);
  }
  if (all->stopping)
    check_idle(all);
}

static void set_app(target *self, const char *name) {
  if (!self->app[0])
    snprintf(self->app, sizeof self->app, "%s", name && name[0] ? name : "dotnet");
}

static void on_named(void *user, const ds_error *outcome) {
  target *self = user;
  set_app(self, outcome->status == DS_OK ? self->info->entry_assembly : NULL);
  ds_info_free(self->info);
  settle(self);
}

static ds_flow on_update(void *user, const ds_counters *counters) {
  target *self = user;
  self->counters = counters;
  self->updated_at = uv_now(self->all->uv);
  self->retry_ms = FIRST_RETRY_MS;
  self->last_failure = DS_OK;
  /* Not asked sooner, as a runtime that is starting does not know yet. */
  ds_call call = {.size = sizeof call, .done = on_named, .user = self, .op = &self->naming};
  if (!self->app[0] && !self->naming && !self->all->stopping)
    ds_get_info(self->port, &self->info, &call, NULL);
  return DS_CONTINUE;
}

static void on_notice(void *user, const ds_error *notice) {
  target *self = user;
  self->limited |= notice->status == DS_ERROR_LIMIT;
  if (!self->all->stopping)
    note("process %s: %s", self->pid_label, notice->message);
}

static void ignore_outcome(void *user, const ds_error *outcome) {
  (void)user;
  (void)outcome;
}

static void resume(target *self) {
  ds_resume(self->port, &(ds_call){.size = sizeof(ds_call), .done = ignore_outcome}, NULL);
}

/* What the first failure usually means when a process is merely on its way out. */
static bool looks_like_exit(ds_status status) {
  return status == DS_OK || status == DS_ERROR_CANCELLED || status == DS_ERROR_TRUNCATED ||
         status == DS_ERROR_NO_PROCESS || status == DS_ERROR_DISCONNECTED ||
         status == DS_ERROR_UNREACHABLE || status == DS_ERROR_NOT_DOTNET;
}

static void plan_retry(target *self, const ds_error *outcome) {
  bool persists = self->retry_ms > 2 * FIRST_RETRY_MS && outcome->status != DS_OK;
  if (outcome->status != self->last_failure && (persists || !looks_like_exit(outcome->status))) {
    note("process %s: %s", self->pid_label, outcome->message);
    self->last_failure = outcome->status;
  }
  self->retry_at = uv_now(self->all->uv) + self->retry_ms;
  self->retry_ms = self->retry_ms < LONGEST_RETRY_MS / 2 ? 2 * self->retry_ms : LONGEST_RETRY_MS;
}

static void end_session(target *self, const ds_error *outcome) {
  self->counters = NULL;
  self->limited = false;
  ds_client_free(self->by_pid);
  self->by_pid = NULL;
  if (is_present(self) && !self->all->stopping) {
    plan_retry(self, outcome);
    /* It may have failed before it got that far. */
    if (self->dialled_in)
      resume(self);
  }
}

static void on_session_done(void *user, const ds_error *outcome) {
  end_session(user, outcome);
  settle(user);
}

static void start_session(target *self) {
  ds_counters_options options = self->all->options;
  options.resume = self->dialled_in;
  options.on_update = on_update;
  options.on_notice = on_notice;
  options.user = self;
  ds_client_options opening = {.size = sizeof opening, .loop = self->all->loop};
  ds_call call = {.size = sizeof call, .done = on_session_done, .user = self, .op = &self->session};
  ds_error error;
  if ((!self->dialled_in &&
       ds_client_open_pid(self->pid, &opening, &self->by_pid, &error) != DS_OK) ||
      ds_counters_watch(self->dialled_in ? self->port : self->by_pid, &options, &call, &error) !=
          DS_OK)
    end_session(self, &error);
}

/* The target with that pid which the other side has already, or else a new one. */
static target *find_or_add(targets *all, uint32_t pid, bool by_watcher) {
  for (target *each = all->first; each && pid != 0; each = each->next)
    if (each->pid == pid &&
        (by_watcher ? each->dialled_in && !each->watched : each->watched && !each->port))
      return each;
  target *made = calloc(1, sizeof *made);
  if (!made) {
    note("process %" PRIu32 ": out of memory", pid);
    return NULL;
  }
  *made = (target){.all = all, .next = all->first, .pid = pid, .retry_ms = FIRST_RETRY_MS};
  snprintf(made->pid_label, sizeof made->pid_label, "%" PRIu32, pid);
  return all->first = made;
}

void on_process_found(void *user, const ds_process *process, void **data) {
  target *self = *data = find_or_add(user, process->pid, true);
  if (!self)
    return;
  self->watched = true;
  set_app(self, process->app);
  /* One that has only just appeared is left to finish starting: a runtime whose first EventCounter
   * report meets the creation of its first Meter can deadlock. */
  uint64_t now = uv_now(self->all->uv);
  if (!self->dialled_in && now - self->all->started_at < SETTLE_MS / 2)
    start_session(self);
  else if (!self->dialled_in)
    self->retry_at = now + SETTLE_MS;
}

void on_process_gone(void *user, const ds_process *process, void **data) {
  (void)user;
  (void)process;
  target *self = *data;
  if (self) {
    self->watched = false;
    settle(self);
  }
}

void on_runtime_arrived(void *user, ds_client *client, ds_arrival *arrival) {
  targets *all = user;
  target *self = arrival->data =
      all->stopping ? NULL : find_or_add(all, ds_client_pid(client), false);
  if (!self) {
    ds_client_free(client); /* Which resumes it. */
    return;
  }
  self->port = client;
  self->dialled_in = true;
  if (self->pid == 0) {
    snprintf(self->pid_label, sizeof self->pid_label, "%" PRIu64, arrival->pid);
    snprintf(self->runtime, sizeof self->runtime, "%.8s", arrival->cookie);
  }
  if (self->session)
    resume(self);
  else
    start_session(self);
}

void on_runtime_gone(void *user, ds_arrival *arrival) {
  (void)user;
  target *self = arrival->data;
  if (self) {
    self->dialled_in = false;
    settle(self);
  }
}

void retry_targets(targets *all) {
  for (target *each = all->first; each && !all->stopping; each = each->next)
    if (!each->session && is_present(each) && each->retry_at <= uv_now(all->uv))
      start_session(each);
}

void add_targets_to_page(const targets *all, ds_prometheus *page) {
  uint64_t lifetime = (uint64_t)all->options.interval_ms * STALE_INTERVALS + STALE_SLACK_MS;
  size_t count = 0;
  for (const target *each = all->first; each; each = each->next) {
    count += is_present(each);
    if (!is_present(each) || !each->app[0])
      continue;
    const ds_tag labels[] = {
        {"app", each->app}, {"pid", each->pid_label}, {"runtime", each->runtime}};
    size_t label_count = sizeof labels / sizeof labels[0];
    bool up = each->counters && uv_now(all->uv) - each->updated_at <= lifetime;
    ds_prometheus_add_gauge(page, "dsagent_target_up", "Whether the process is reporting counters.",
                            labels, label_count, up);
    ds_prometheus_add_gauge(page, "dsagent_target_limited",
                            "Whether series are left out because the process has too many.", labels,
                            label_count, each->limited);
    if (up)
      ds_prometheus_add_counters(page, each->counters, labels, label_count);
  }
  ds_prometheus_add_gauge(page, "dsagent_targets", "The .NET processes that the agent knows of.",
                          NULL, 0, (double)count);
}

void stop_targets(targets *all) {
  all->stopping = true;
  for (target *each = all->first; each; each = each->next) {
    ds_op_stop(each->session);
    ds_op_cancel(each->naming);
  }
  check_idle(all);
}

void free_targets(targets *all) {
  for (target *each; (each = all->first); free(each)) {
    all->first = each->next;
    ds_client_free(each->port);
  }
}
