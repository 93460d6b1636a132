/* Opening the process that a command is about. */
#include "target.h"

#include <dsclient/ports.h>

char **launch_command;
bool resume_runtime = true;

static uint32_t pid;
static const char *name;
static ds_tool_port port;
static uint64_t timeout_ms;
static bool resume_given;

static int (*chosen_work)(ds_client *client);
static bool resume_first;

static const char *parse_timeout(const flag *self, const char *text) {
  const char *problem = parse_duration(self, text);
  return !problem && (timeout_ms == 0 || timeout_ms > UINT32_MAX) ? "write from 1ms to 49d"
                                                                  : problem;
}

static const char *parse_port(const flag *self, const char *text) {
  static ds_error error;
  return ds_tool_port_parse(text, self->target, &error) == DS_OK ? NULL : error.message;
}

static const char *parse_resume(const flag *self, const char *text) {
  resume_given = true;
  return parse_switch(self, text);
}

static const char *refuse_dsrouter(const flag *self, const char *text) {
  (void)self;
  (void)text;
  return "starting a router is not included; run `dsctl router`, and give its pid with -p";
}

const flag target_flags[] = {
    {"-p, --process-id", "PID", parse_count, &pid, "The target, by its pid"},
    {"-n, --name", "NAME", parse_text, &name, "The target, by a name that `dsctl ps` shows"},
    {"--diagnostic-port, --dport", "ADDRESS", parse_port, &port,
     "The target, by a socket, pipe or HOST:PORT. dsctl listens there for it, or with "
     "ADDRESS,connect dials it. A command after -- is started as the target instead"},
    {"--resume-runtime", NULL, parse_resume, &resume_runtime,
     "Resume a runtime that is suspended at start-up (default: true if it dials in or is traced)"},
    {"--timeout", "TIME", parse_timeout, &timeout_ms,
     "How long to wait for each answer (default: 30s, and 10m for a dump), and for a runtime to "
     "dial in (default: no limit)"},
    {"--show-child-io", NULL, NULL, NULL, "No effect: a started command has dsctl's streams"},
    {"--dsrouter", "KIND", refuse_dsrouter, NULL, "Not included: see `dsctl router`"},
    {0}};

static int targets_named(void) {
  return (pid != 0) + (name != NULL) + (port.address[0] != '\0') + (launch_command != NULL);
}

bool has_target(void) {
  return targets_named() > 0;
}

static bool dials_in(void) {
  return launch_command || (port.address[0] != '\0' && !port.connect);
}

/* A runtime that is too old to be resumed, or has ended, is not waiting. */
static int resume(ds_client *client) {
  ds_error error;
  ds_status status = ds_resume(client, NULL, &error);
  bool waiting = status != DS_OK && status != DS_ERROR_OLD_RUNTIME &&
                 status != DS_ERROR_NO_PROCESS && status != DS_ERROR_DISCONNECTED &&
                 status != DS_ERROR_UNREACHABLE;
  return waiting ? failed(&error) : EXIT_DONE;
}

/* One that has dialled in is also resumed by having its client freed, whatever has gone wrong. */
static int use(ds_client *client) {
  bool resumes = resume_runtime && (resume_given || dials_in());
  int exit_code = resumes && resume_first ? resume(client) : EXIT_DONE;
  if (exit_code == EXIT_DONE)
    exit_code = chosen_work(client);
  if (exit_code == EXIT_DONE && resumes && !dials_in())
    exit_code = resume(client);
  ds_output_flush(out, NULL);
  if (!dials_in())
    handle_interrupts(NULL);
  ds_client_free(client);
  return exit_code;
}

static ds_status open_target(ds_client **client, ds_error *error) {
  ds_client_options options = {.size = sizeof options, .timeout_ms = (uint32_t)timeout_ms};
  if (pid != 0)
    return ds_client_open_pid(pid, &options, client, error);
  if (name)
    return ds_client_open_name(name, &options, client, error);
  return ds_client_open_address(port.address, &options, client, error);
}

int with_target(int (*work)(ds_client *client)) {
  chosen_work = work;
  if (targets_named() != 1 || (launch_command && !launch_command[0]))
    return usage_error("name one target: -p PID, -n NAME, --diagnostic-port ADDRESS or -- COMMAND");
  if (children_handler() && !dials_in())
    return usage_error("--follow-children needs -- COMMAND, or a --diagnostic-port to listen on");
  if (launch_command && !resume_runtime)
    return usage_error("only dsctl can resume a command that it starts, so --resume-runtime cannot "
                       "be false; use --diagnostic-port");
  if (launch_command)
    return with_launched_target((uint32_t)timeout_ms, use);
  if (dials_in())
    return with_dialling_target(port.address, (uint32_t)timeout_ms, use);

  ds_client *client;
  ds_error error;
  if (open_target(&client, &error) != DS_OK)
    return failed(&error);
  handle_interrupts(ds_client_loop(client));
  return use(client);
}

int with_running_target(int (*work)(ds_client *client)) {
  resume_first = true;
  return with_target(work);
}
