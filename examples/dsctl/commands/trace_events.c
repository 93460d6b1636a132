#include "report.h"

static char *providers;
static char *events;
static char *fields;
static uint64_t from_ms;
static uint64_t until_ms = UINT64_MAX;
static uint32_t limit;
static bool stacks;

static ds_session_options session;
static ds_filter *filter;
static ds_names *names;
static uint64_t shown;
static ds_error failure;

static int64_t nanoseconds(uint64_t milliseconds) {
  return milliseconds < INT64_MAX / 1000000 ? (int64_t)milliseconds * 1000000 : INT64_MAX;
}

static void show(const ds_event *event) {
  ds_frames frames = {0};
  if (stacks && ds_names_resolve(names, event->stack, &frames, &failure) != DS_OK)
    return;
  if (json) {
    ds_json_begin_object(out, NULL);
    ds_json_event(out, event);
    if (stacks)
      ds_json_frames(out, &frames);
    ds_json_end_object(out);
  } else {
    ds_output_event(out, event);
    ds_output_frames(out, &frames);
  }
}

static ds_flow on_event(void *user, const ds_event *event) {
  (void)user;
  if (failure.status != DS_OK)
    return DS_ABORT;
  if (event->time > nanoseconds(until_ms) || (limit != 0 && shown == limit))
    return DS_STOP;
  if (!ds_filter_matches(filter, event))
    return DS_CONTINUE;
  show(event);
  return ++shown == limit || ds_output_status(out) != DS_OK ? DS_STOP : DS_CONTINUE;
}

static ds_flow learn_and_show(void *user, const ds_event *event) {
  return ds_names_add(names, event) == DS_CONTINUE ? on_event(user, event) : DS_ABORT;
}

static int from_file(const char *path) {
  ds_trace_info info;
  ds_error error;
  if (session.provider_set || session.duration_ms != 0)
    return usage_error("those flags set up a session; pick from a file with --provider, --event, "
                       "--field, --from and --until");
  if (stacks && strcmp(path, "-") == 0)
    note("standard input cannot be read twice, so methods that only its end names show as ?!?");
  else if (stacks && ds_names_preload(names, path, &error) != DS_OK)
    return failed(&error);
  return read_trace(path, stacks ? learn_and_show : on_event, NULL, &info);
}

static void flush_output(void *user, const ds_session_stats *stats) {
  (void)user;
  (void)stats;
  ds_output_flush(out, NULL);
}

static int from_target(ds_client *client) {
  ds_session_stats stats = {.size = sizeof stats};
  ds_error error;
  session.rundown = session.rundown == DS_RUNDOWN_DEFAULT ? DS_RUNDOWN_OFF : session.rundown;
  session.on_event = on_event;
  session.on_progress = flush_output;
  ds_status status = stacks ? ds_trace_with_names(client, names, &session, &stats, NULL, &error)
                            : ds_trace(client, &session, &stats, NULL, &error);
  return session_exit_code(status, &stats, &error);
}

static int from_session(void) {
  ds_providers *set = NULL;
  ds_error error;
  ds_status status = session.provider_set ? DS_OK : ds_providers_new(&set, &error);
  if (set) {
    session.provider_set = set;
    status = providers ? ds_providers_parse(set, providers, &error)
                       : ds_providers_add_profiles(set, "dotnet-common", &error);
  }
  int exit_code = status == DS_OK ? with_target(from_target) : failed(&error);
  ds_providers_free(set);
  return exit_code;
}

static int run(char **operands, int count) {
  if ((count == 1) == has_target())
    return usage_error("name either a file or a target, such as -p PID");
  int exit_code = read_session_flags(&session);
  if (exit_code != EXIT_DONE)
    return exit_code;
  ds_filter_options wanted = {sizeof wanted,        providers, events, fields, nanoseconds(from_ms),
                              nanoseconds(until_ms)};
  if (ds_filter_new(&wanted, &filter, &failure) == DS_OK && ds_names_new(&names, &failure) == DS_OK)
    exit_code = count == 1 ? from_file(operands[0]) : from_session();
  if (failure.status != DS_OK)
    exit_code = failed(&failure);
  else if (shown == 0 && exit_code == EXIT_DONE)
    note("there were no such events%s", count == 1 ? "; `dsctl trace stats` lists a file's" : "");
  ds_names_free(names);
  ds_filter_free(filter);
  return exit_code;
}

static const flag flags[] = {
    {"--provider", "LIST", parse_list, &providers, "Show only these providers' events"},
    {"--event", "LIST", parse_list, &events, "Show only these events, by name or id"},
    {"--field", "LIST", parse_list, &fields, "Show only events that have each NAME=VALUE"},
    {"--from", "TIME", parse_duration, &from_ms, "Begin this long after the trace's start"},
    {"--until", "TIME", parse_duration, &until_ms, "End this long after the trace's start"},
    {"--limit", "COUNT", parse_count, &limit, "End after showing this many"},
    {"--stacks", NULL, parse_switch, &stacks, "Show each event's call stack"},
    {0}};

const command trace_events_command = {
    .name = "trace events",
    .operands = "[FILE]",
    .summary = "Print the events of a trace or of a running process",
    .details =
        "Each line has the seconds since the start, the thread, the provider, the event and its\n"
        "fields. FILE may be gzipped, or - for standard input. With a target and no choice of\n"
        "events, it records the providers of --provider, or else the profile dotnet-common.\n"
        "There, --stacks raises the runtime's events to the verbose level.\n\n"
        "  dsctl trace events shop.nettrace --event GC/Start --field Depth=2 --json\n"
        "  dsctl trace events -n Shop --clrevents exception --event Exception/Start --stacks\n",
    .flags = {flags, session_flags, duration_flags, target_flags, json_flags},
    .max_operands = 1,
    .run = run};
