#include "dsctl.h"

static ds_session_options session;
static const char *path;
static bool follow;

static int collect(ds_client *client) {
  ds_session_stats stats = {.size = sizeof stats};
  ds_error error;
  session.path = path ? path : default_file_name(target_file_prefix(client), ".nettrace");
  session.on_progress = show_session_progress;
  ds_status status = ds_trace(client, &session, &stats, NULL, &error);

  int exit_code = session_exit_code(status, &stats, &error);
  if (status == DS_OK && stats.target_ended)
    note("the target has exited");
  if (stats.saved && !stats.complete && !stats.has_rundown)
    note("the trace has no rundown, so methods that were compiled before it began have no names");
  if (stats.saved && strcmp(session.path, "-") != 0)
    show_trace_result(session.path, &stats);
  return exit_code;
}

static int run(char **operands, int count) {
  (void)operands;
  (void)count;
  int exit_code = read_session_flags(&session);
  if (exit_code != EXIT_DONE)
    return exit_code;
  if (follow && path && strcmp(path, "-") == 0)
    return usage_error("--follow-children writes several files, so it cannot use standard output");
  if (follow)
    follow_children(&session);
  return !path || may_write_binary(path) ? with_target(collect) : EXIT_USAGE;
}

static const flag flags[] = {
    {"-o, --output", "FILE", parse_text, &path,
     "Where the trace goes: gzipped if it ends in .gz, - for standard output (default: "
     "APP_DATE_TIME.nettrace)"},
    {"--follow-children", NULL, parse_switch, &follow,
     "Trace each further runtime that starts or dials in, to FILE with its pid added"},
    {0}};

const command trace_collect_command = {
    .name = "trace collect",
    .summary = "Record a process's events in a .nettrace file",
    .details =
        "It records until --duration is over, the target exits, or the first SIGINT or SIGTERM; a\n"
        "second signal gives up on the rest. With no choice of events it takes the profiles\n"
        "dotnet-common and dotnet-sampled-thread-time. A trace that is cut short is kept, and the\n"
        "exit code is 3.\n\n"
        "  dsctl trace collect -n Shop --duration 30s -o shop.nettrace\n"
        "  dsctl trace collect -p 1234 --clrevents gc+exception --providers My-Source:0xF:5\n"
        "  dsctl trace collect -o start.nettrace -- dotnet Shop.dll\n",
    .flags = {flags, session_flags, duration_flags, target_flags, json_flags},
    .run = run};
