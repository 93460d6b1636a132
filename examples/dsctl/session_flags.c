/* The flags and the reporting of every command that runs a session of the user's choosing. */
#include "dsctl.h"

enum {
  DROP,
  BLOCK
};

static char *providers;
static char *profiles;
static char *clr_events;
static const char *clr_level;
static uint32_t buffer_mb;
static ds_rundown rundown;
static uint64_t rundown_keywords;
static bool stacks = true;
static int buffering = DROP;
static ds_filter_options stop_on = {.size = sizeof stop_on};

static const char *parse_rundown(const flag *self, const char *text) {
  (void)self;
  bool wanted;
  const char *problem = parse_switch(&(flag){.target = &wanted}, text);
  rundown = wanted ? DS_RUNDOWN_ON : DS_RUNDOWN_OFF;
  return problem;
}

static const char *parse_keywords(const flag *self, const char *text) {
  char *end;
  *(uint64_t *)self->target = strtoull(text, &end, 16);
  bool valid = *(uint64_t *)self->target != 0 && end[strspn(end, " \t\r\n")] == '\0';
  return valid ? NULL : "write a hexadecimal number other than 0";
}

static const char *parse_buffering(const flag *self, const char *text) {
  buffering = find_choice("0|1", text);
  return buffering < 0 ? parse_choice(self, text) : NULL;
}

const flag session_flags[] = {
    {"--providers", "LIST", parse_list, &providers,
     "NAME[:HEXKEYWORDS[:LEVEL[:KEY=VALUE;...]]], separated by commas. Double quotes protect , ; "
     "and "
     "= in a value. A provider given here replaces a profile's"},
    {"--profile", "LIST", parse_list, &profiles,
     "Named sets of providers: see `dsctl trace list-profiles`"},
    {"--clrevents", "LIST", parse_list, &clr_events,
     "Runtime events to add, such as gc+exception+contention"},
    {"--clreventlevel", "LEVEL", parse_text, &clr_level,
     "Their level: 0 to 5, or a name such as verbose (default: informational)"},
    {"--buffersize", "MB", parse_count, &buffer_mb,
     "The most that the target buffers before it drops events (default: 256)"},
    {"--buffering-mode", "drop|block", parse_buffering, &buffering,
     "With block, a full buffer makes the target wait instead. Needs .NET 11"},
    {"--rundown", NULL, parse_rundown, NULL,
     "End with the names of methods; --rundown false leaves them out (default: true)"},
    {"--rundown-keywords", "HEX", parse_keywords, &rundown_keywords,
     "What the rundown holds. Needs .NET 9"},
    {"--stackwalk", NULL, parse_switch, &stacks,
     "Record a stack with each event; false needs .NET 9 (default: true)"},
    {"--stopping-event-provider-name", "NAME", parse_text, &stop_on.providers,
     "Stop at the first event of this provider, which must be among those recorded"},
    {"--stopping-event-event-name", "NAME", parse_text, &stop_on.events,
     "... that has this name, such as Method/JittingStarted"},
    {"--stopping-event-payload-filter", "FIELD:VALUE,...", parse_text, &stop_on.fields,
     "... and these values"},
    {0}};

static ds_status choose_events(ds_providers **set, ds_error *error) {
  ds_status status = ds_providers_new(set, error);
  if (status == DS_OK && profiles)
    status = ds_providers_add_profiles(*set, profiles, error);
  if (status == DS_OK && providers)
    status = ds_providers_parse(*set, providers, error);
  if (status == DS_OK && clr_events)
    status = ds_providers_add_clr_events(*set, clr_events, clr_level, error);
  return status;
}

int read_session_flags(ds_session_options *options) {
  static ds_providers *set;
  ds_error error;
  if (clr_level && !clr_events)
    return usage_error("--clreventlevel is the level of --clrevents, which is not given");
  if (!stop_on.providers && (stop_on.events || stop_on.fields))
    return usage_error("a stopping event needs --stopping-event-provider-name");
  if (!set && (providers || profiles || clr_events) && choose_events(&set, &error) != DS_OK)
    return failed(&error);
  options->size = sizeof *options;
  options->provider_set = set;
  options->resume = resume_runtime;
  options->buffer_mb = buffer_mb;
  options->duration_ms = duration_ms;
  options->stop_on = stop_on.providers ? &stop_on : NULL;
  options->rundown = rundown;
  options->rundown_keywords = rundown_keywords;
  options->no_stacks = !stacks;
  options->lossless = buffering == BLOCK;
  return EXIT_DONE;
}

void show_session_progress(void *user, const ds_session_stats *stats) {
  (void)user;
  uint64_t seconds = stats->elapsed_ms / 1000;
  progress("%02" PRIu64 ":%02" PRIu64 "  %s, %" PRIu64 " events, %" PRIu64 " lost  %s",
           seconds / 60, seconds % 60, show_bytes(stats->bytes), stats->events, stats->lost,
           stats->stopping ? "stopping; Ctrl+C again aborts" : "Ctrl+C stops");
}

void show_trace_result(const char *path, const ds_session_stats *stats) {
  if (json) {
    ds_json_begin_object(out, NULL);
    ds_json_string(out, "path", path);
    ds_json_uint(out, "bytes", stats->bytes);
    ds_json_uint(out, "events", stats->events);
    ds_json_uint(out, "lost", stats->lost);
    ds_json_bool(out, "complete", stats->complete);
    ds_json_bool(out, "has_rundown", stats->has_rundown);
    ds_json_end_object(out);
  } else {
    print("Wrote %s: %" PRIu64 " events in %s%s\n", safe(path), stats->events,
          show_bytes(stats->bytes), stats->complete ? "" : ", cut short");
  }
}

int session_exit_code(ds_status status, const ds_session_stats *stats, const ds_error *error) {
  if (stats->lost > 0)
    note("%" PRIu64
         " events were lost, as the target's buffer filled; raise --buffersize or record less",
         stats->lost);
  if (status == DS_OK)
    return EXIT_DONE;
  bool has_result = stats->bytes > 0 && status != DS_ERROR_IO && status != DS_ERROR_PERMISSION;
  return has_result ? partial(error) : failed(error);
}
