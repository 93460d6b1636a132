#include "profile.h"

static ds_session_options session;
static const char *path;
static bool follow;

static int record(ds_client *client) {
  ds_session_stats stats = {.size = sizeof stats};
  ds_error error;
  session.on_progress = show_session_progress;
  if (rolling_wanted())
    return collect_rolling(client, &session);
  ds_status status = ds_trace(client, &session, &stats, NULL, &error);

  int exit_code = session_exit_code(status, &stats, &error);
  if (status == DS_OK && stats.target_ended)
    note("the target has exited");
  if (stats.bytes > 0 && (!stats.complete || wants_conversion()) && !stats.has_rundown)
    note("the trace has no rundown, so methods that were compiled before it began have no names");
  if (stats.saved && strcmp(session.path, "-") != 0 && !(json && wants_conversion()))
    show_trace_result(session.path, &stats);
  return exit_code;
}

static int record_and_convert(ds_client *client, const char *name, ds_output *output) {
  ds_profile *profile;
  ds_error error;
  if (ds_profile_new((ds_profile_view)profile_view, &profile, &error) != DS_OK)
    return failed(&error);
  session.on_event = ds_profile_add;
  session.user = profile;
  int exit_code = record(client);
  if (has_result(exit_code))
    exit_code = ds_profile_finish(profile, &error) == DS_OK
                    ? write_converted(profile, name, output, exit_code)
                    : failed(&error);
  ds_profile_free(profile);
  return exit_code;
}

static int collect(ds_client *client) {
  const char *name = path ? path : default_file_name(target_file_prefix(client), ".nettrace");
  session.path = wants_conversion() && is_converted_path(name) ? NULL : name;
  if (!wants_conversion())
    return record(client);
  name = session.path ? converted_path(name) : name;
  ds_output *output;
  int exit_code = open_converted(name, &output);
  if (exit_code == EXIT_DONE)
    exit_code = record_and_convert(client, name, output);
  ds_output_free(output);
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
  if (follow && wants_conversion())
    return usage_error("--follow-children cannot take --format; use trace convert on each file");
  if (rolling_wanted() && (follow || wants_conversion()))
    return usage_error("rolling files cannot be had with --follow-children or --format");
  shield_command = session.rundown != DS_RUNDOWN_OFF;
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
        "exit code is 3. --format writes a second file beside the trace, or in its place if -o is "
        "- or\n"
        "has the format's extension.\n\n"
        "  dsctl trace collect -n Shop --duration 30s -o shop.nettrace\n"
        "  dsctl trace collect -p 1234 --clrevents gc+exception --providers My-Source:0xF:5\n"
        "  dsctl trace collect -n Shop --duration 10s --format flamegraph --view running\n"
        "  dsctl trace collect -o start.nettrace -- dotnet Shop.dll\n",
    .flags = {flags, format_flags, view_flags, rolling_flags, session_flags, duration_flags,
              target_flags, json_flags},
    .run = run};
