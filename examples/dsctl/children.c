/* --follow-children: a trace of its own for each runtime after the first. */
#include "target.h"

typedef struct followed {
  ds_client *client;
  const char *path;
  ds_session_stats stats;
} followed;

static const ds_session_options *parent;
static bool finishing;
static bool any_failed;

void follow_children(const ds_session_options *session) {
  parent = session;
}

/* shop.nettrace.gz gives shop.PID.nettrace.gz. */
static const char *path_for(uint64_t pid) {
  const char *path = parent->path ? parent->path : "dotnet.nettrace";
  const char *name = path + strlen(path);
  while (name > path && !strchr("/\\", name[-1]))
    name--;
  const char *ending = strstr(name, ".nettrace");
  if (!ending)
    ending = strrchr(name, '.') ? strrchr(name, '.') : name + strlen(name);
  const char *stem = format("%.*s.%" PRIu64, (int)(ending - path), path, pid);
  path = format("%s%s", stem, ending);
  for (int copy = 2; file_exists(path); copy++)
    path = format("%s_%d%s", stem, copy, ending);
  return path;
}

static void on_traced(void *user, const ds_error *outcome) {
  followed *child = user;
  if (outcome->status != DS_ERROR_CANCELLED || child->stats.saved)
    any_failed |= session_exit_code(outcome->status, &child->stats, outcome) != EXIT_DONE;
  if (child->stats.saved)
    show_trace_result(child->path, &child->stats);
  ds_client_free(child->client);
  free(child);
}

static void on_child(void *user, ds_client *client, ds_arrival *arrival) {
  (void)user;
  followed *child = finishing || interrupted() ? NULL : malloc(sizeof *child);
  if (!child) {
    ds_client_free(client);
    return;
  }
  *child = (followed){client, path_for(arrival->pid), {.size = sizeof child->stats}};
  ds_session_options session = *parent;
  session.path = child->path;
  session.resume = resume_runtime;
  session.on_progress = NULL;
  ds_call call = {.size = sizeof call, .done = on_traced, .user = child};
  ds_error error;
  if (ds_trace(client, &session, &child->stats, &call, &error) != DS_OK)
    on_traced(child, &error);
}

ds_arrived_cb children_handler(void) {
  return parent ? on_child : NULL;
}

int finish_children(ds_loop *loop, int exit_code) {
  finishing = true;
  ds_loop_interrupt(loop, DS_STOP);
  ds_loop_run(loop, 0, NULL);
  return exit_code == EXIT_DONE && any_failed ? EXIT_PARTIAL : exit_code;
}
