/* Opening the process that a command is about. */
#include "dsctl.h"

char **launch_command;

static uint32_t pid;
static const char *name;
static const char *port;
static uint64_t timeout_ms;

static const char *parse_timeout(const flag *self, const char *text) {
  const char *problem = parse_duration(self, text);
  return !problem && (timeout_ms == 0 || timeout_ms > UINT32_MAX) ? "write from 1ms to 49d"
                                                                  : problem;
}

const flag target_flags[] = {
    {"-p, --process-id", "PID", parse_count, &pid, "The target, by its pid"},
    {"-n, --name", "NAME", parse_text, &name, "The target, by a name that `dsctl ps` shows"},
    {"--diagnostic-port, --dport", "ADDRESS,connect", parse_text, &port,
     "The target, by the socket or pipe that it listens on"},
    {"--timeout", "TIME", parse_timeout, &timeout_ms,
     "How long to wait for each answer (default: 30s, and 10m for a dump)"},
    {0}};

static int targets_named(void) {
  return (pid != 0) + (name != NULL) + (port != NULL) + (launch_command != NULL);
}

bool has_target(void) {
  return targets_named() > 0;
}

static ds_status open_target(const ds_client_options *options, ds_client **client,
                             ds_error *error) {
  if (pid != 0)
    return ds_client_open_pid(pid, options, client, error);
  if (name)
    return ds_client_open_name(name, options, client, error);
  return ds_client_open_address(format("%.*s", (int)strcspn(port, ","), port), options, client,
                                error);
}

int with_target(int (*work)(ds_client *client)) {
  if (targets_named() != 1 || launch_command)
    return usage_error("name one target: -p PID, -n NAME or --diagnostic-port ADDRESS,connect");
  ds_client_options options = {.size = sizeof options, .timeout_ms = (uint32_t)timeout_ms};
  ds_client *client;
  ds_error error;
  if (open_target(&options, &client, &error) != DS_OK)
    return failed(&error);
  handle_interrupts(ds_client_loop(client));
  int exit_code = work(client);
  handle_interrupts(NULL);
  ds_client_free(client);
  return exit_code;
}
