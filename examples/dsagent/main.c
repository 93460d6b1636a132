/* dsagent: every .NET process's counters for Prometheus, from one libuv loop on one thread. */
#include "server.h"

#include "cli/counter_flags.h"
#include "cli/print.h"
#include "cli/system.h"

#include <dsclient/ports.h>
#include <dsclient/uv.h>

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

enum {
  RETRY_TICK_MS = 1000,
  /* How long the exit waits for a frozen target, which ends its session when it wakes. */
  GRACE_MS = 3000
};

static const char *listen_address = "127.0.0.1:9657";
static const char *diagnostic_port;
static uint32_t port_mode;
static char *names;
static bool discover = true;
static bool show_version;

static const char *parse_mode(const flag *self, const char *text) {
  char *end;
  long mode = strtol(text, &end, 8);
  *(uint32_t *)self->target = (uint32_t)mode;
  return *end != '\0' || mode < 1 || mode > 0777 ? "write permission bits such as 660" : NULL;
}

static const flag flags[] = {
    {"--listen", "HOST:PORT", parse_text, &listen_address,
     "Where /metrics is served, without authentication; * is every interface (default: "
     "127.0.0.1:9657)"},
    {"-n, --name", "NAMES", parse_list, &names,
     "Find only processes with these names, as `dsctl ps` shows them; a final * matches any "
     "ending"},
    {"--discover", NULL, parse_switch, &discover, "Look for processes (default: true)"},
    {"--diagnostic-port, --dport", "ADDRESS", parse_text, &diagnostic_port,
     "Also take, and resume, every runtime that dials this socket or TCP address"},
    {"--port-mode", "MODE", parse_mode, &port_mode,
     "That socket's permissions; a runtime needs to write to it (default: 600)"},
    {"--version", NULL, parse_switch, &show_version, "Show the version"},
    {0}};

typedef struct agent {
  targets targets; /* First, so that its callback finds the agent. */
  uv_loop_t uv;
  uv_timer_t timer;
  uv_signal_t signals[2];
  server server;
  ds_listener *listener;
  ds_op *watcher;
  int exit_code;
} agent;

static void on_retry_tick(uv_timer_t *timer) {
  retry_targets(timer->data);
}

static void on_grace_over(uv_timer_t *timer) {
  ds_loop_interrupt(((agent *)timer->data)->targets.loop, DS_ABORT);
}

/* The listener is kept until now because sessions are stopped through it. */
static void on_idle(targets *all) {
  agent *self = (agent *)all;
  if (uv_is_closing((uv_handle_t *)&self->timer))
    return;
  uv_close((uv_handle_t *)&self->timer, NULL);
  ds_listener_free(self->listener);
}

static void shut_down(agent *self) {
  if (self->targets.stopping)
    return;
  stop_server(&self->server);
  ds_op_stop(self->watcher);
  uv_timer_start(&self->timer, on_grace_over, GRACE_MS, 0);
  stop_targets(&self->targets);
}

static void on_signal(uv_signal_t *handle, int number) {
  agent *self = handle->data;
  (void)number;
  if (self->targets.stopping)
    ds_loop_interrupt(self->targets.loop, DS_ABORT);
  shut_down(self);
}

static void on_watcher_done(void *user, const ds_error *outcome) {
  agent *self = user;
  if (outcome->status != DS_OK)
    self->exit_code = failed(outcome);
  shut_down(self);
}

static int start_listener(agent *self) {
  ds_tool_port port;
  ds_error error;
  if (ds_tool_port_parse(diagnostic_port, &port, &error) != DS_OK)
    return failed(&error);
  if (port.connect)
    return usage_error("dsagent only listens on --diagnostic-port; leave out \",connect\"");
  ds_listener_options options = {.size = sizeof options,
                                 .loop = self->targets.loop,
                                 .mode = port_mode,
                                 .on_arrived = on_runtime_arrived,
                                 .on_gone = on_runtime_gone,
                                 .user = &self->targets};
  return ds_listener_open(port.address, &options, &self->listener, &error) == DS_OK
             ? EXIT_DONE
             : failed(&error);
}

static int start_watcher(agent *self) {
  ds_process_watch_options options = {.size = sizeof options,
                                      .names = names,
                                      .on_found = on_process_found,
                                      .on_gone = on_process_gone,
                                      .user = &self->targets};
  ds_call call = {.size = sizeof call, .done = on_watcher_done, .user = self, .op = &self->watcher};
  ds_error error;
  return ds_process_watch(self->targets.loop, &options, &call, &error) == DS_OK ? EXIT_DONE
                                                                                : failed(&error);
}

static int start(agent *self) {
  for (size_t i = 0; i < 2; i++) {
    uv_signal_init(&self->uv, &self->signals[i]);
    self->signals[i].data = self;
    uv_signal_start(&self->signals[i], on_signal, i == 0 ? SIGINT : SIGTERM);
    uv_unref((uv_handle_t *)&self->signals[i]);
  }
  uv_timer_init(&self->uv, &self->timer);
  self->timer.data = self;
  uv_timer_start(&self->timer, on_retry_tick, RETRY_TICK_MS, RETRY_TICK_MS);

  int exit_code = diagnostic_port ? start_listener(self) : EXIT_DONE;
  if (exit_code == EXIT_DONE)
    exit_code = start_server(&self->server, listen_address, &self->targets);
  return exit_code == EXIT_DONE && discover ? start_watcher(self) : exit_code;
}

static int run(agent *self) {
  ds_error error;
  int result = uv_loop_init(&self->uv);
  if (result != 0) {
    note("cannot make an event loop: %s", uv_strerror(result));
    return EXIT_FAILED;
  }
  self->targets.uv = &self->uv;
  self->targets.started_at = uv_now(&self->uv);
  self->targets.on_idle = on_idle;
  if (ds_loop_from_uv(&self->uv, &self->targets.loop, &error) != DS_OK)
    return failed(&error);
  self->exit_code = start(self);
  if (self->exit_code != EXIT_DONE)
    shut_down(self);
  uv_run(&self->uv, UV_RUN_DEFAULT);

  for (size_t i = 0; i < 2; i++)
    uv_close((uv_handle_t *)&self->signals[i], NULL);
  free_targets(&self->targets);
  ds_loop_free(self->targets.loop);
  uv_run(&self->uv, UV_RUN_DEFAULT);
  uv_loop_close(&self->uv);
  return self->exit_code;
}

static void prepare_for_many_targets(void) {
#ifdef __GLIBC__
  /* Large blocks, of which a quiet session touches little, go back to the system when freed. */
  mallopt(M_MMAP_THRESHOLD, 48 * 1024);
#endif
  /* Each target takes a few descriptors. */
  struct rlimit limit;
  if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
}

static int read_arguments_and_run(int argc, char **argv) {
  static const flag *const tables[] = {flags, counter_flags, NULL};
  static agent self;
  arguments parsed;
  if (!parse_flags(argc, argv, tables, &parsed))
    return EXIT_USAGE;
  if (parsed.help) {
    print("Usage: dsagent [FLAGS]\n\n"
          "Serves the counters of every .NET process that it can reach, for Prometheus to scrape.\n"
          "SIGINT or SIGTERM ends its sessions, and then it.\n\n"
          "  dsagent --counters System.Runtime,Microsoft.AspNetCore.Hosting\n");
    print_flags(tables);
    return EXIT_DONE;
  }
  if (show_version) {
    print("dsagent %s\n", ds_version());
    return EXIT_DONE;
  }
  if (parsed.operand_count > 0 || parsed.after_dashes)
    return usage_error("there are only flags to give; dsagent --help lists them");
  if (!discover && !diagnostic_port)
    return usage_error("with --discover false there is nothing to do without a --diagnostic-port");
  int exit_code = read_counter_flags(&self.targets.options);
  prepare_for_many_targets();
  signal(SIGPIPE, SIG_IGN);
  return exit_code == EXIT_DONE ? run(&self) : exit_code;
}

int main(int argc, char **argv) {
  prepare_process(&argc, &argv);
  begin_printing("dsagent");
  return end_printing(read_arguments_and_run(argc, argv));
}
