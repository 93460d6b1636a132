#include "dsctl.h"

enum {
  MAX_TRIGGERS = 100
};

#define SAVE_NAMES "dump|stack|trace|gcdump"

static ds_session_options session;
static ds_trigger triggers[MAX_TRIGGERS];
static ds_watch_options options = {.size = sizeof options, .triggers = triggers};
static int dump_type;
static bool on_exit_wanted;
static ds_op *running;
static bool requested;
static uint32_t firings;

static const char *add_trigger(ds_trigger trigger) {
  static ds_error error;
  if (options.trigger_count == MAX_TRIGGERS)
    return "a watch takes at most 100 triggers";
  triggers[options.trigger_count++] = trigger;
  return ds_trigger_check(&trigger, &error) == DS_OK ? NULL : error.message;
}

static const char *parse_trigger(const flag *self, const char *text) {
  return add_trigger((ds_trigger){*(ds_trigger_kind *)self->target, text});
}

static const char *parse_save(const flag *self, const char *text) {
  (void)self;
  for (char *name = strtok(format("%s", text), ", "); name; name = strtok(NULL, ", ")) {
    int choice = find_choice(SAVE_NAMES, name);
    if (choice < 0)
      return "choose from trace, stack, dump and gcdump";
    options.save |= 1U << choice;
  }
  return options.save != 0 ? NULL : "name something to save";
}

/* To the library, 0 is the default. */
static const char *parse_span(const flag *self, const char *text) {
  const char *problem = parse_duration(self, text);
  if (*(uint64_t *)self->target == 0)
    *(uint64_t *)self->target = 1;
  return problem;
}

static const char *name_of(ds_save what) {
  return what == DS_SAVE_DUMP    ? "dump"
         : what == DS_SAVE_STACK ? "stack"
         : what == DS_SAVE_TRACE ? "trace"
                                 : "gcdump";
}

static void show_json(const ds_firing *firing) {
  static const char *const kinds[] = {"signal", "counter", "exception", "event", "slow", "exit"};
  ds_json_begin_object(out, NULL);
  ds_json_uint(out, "number", firing->number);
  ds_json_string(out, "trigger", kinds[firing->kind]);
  ds_json_string(out, "reason", firing->reason);
  ds_json_begin_array(out, "files");
  for (const ds_saved_file *file = firing->files; file < firing->files + firing->file_count;
       file++) {
    ds_json_begin_object(out, NULL);
    ds_json_string(out, "kind", name_of(file->what));
    ds_json_string(out, "path", file->path);
    ds_json_string(out, "error", file->outcome.status != DS_OK ? file->outcome.message : NULL);
    ds_json_end_object(out);
  }
  ds_json_end_array(out);
  ds_json_end_object(out);
}

static void show_text(const ds_firing *firing) {
  print("Fired: %s\n", firing->reason);
  for (const ds_saved_file *file = firing->files; file < firing->files + firing->file_count; file++)
    if (file->path)
      print("Wrote %s\n", safe(file->path));
    else
      print("No %s: %s\n", name_of(file->what), file->outcome.message);
}

static void show_firing(void *user, const ds_firing *firing) {
  (void)user;
  firings++;
  (json ? show_json : show_text)(firing);
  ds_output_flush(out, NULL);
}

static void show_notice(void *user, const ds_error *notice) {
  (void)user;
  note("%s", notice->message);
}

/* A signal that comes while a firing is being saved waits for its turn. */
static void on_progress(void *user, const ds_session_stats *stats) {
  static bool announced;
  if (!announced)
    note("watching; what fires is saved in %s", options.directory);
  announced = true;
  requested |= take_user_signal();
  if (requested && ds_watch_fire(running, "SIGUSR1", NULL) == DS_OK)
    requested = false;
  show_session_progress(user, stats);
}

static int watch(ds_client *client) {
  ds_session_stats stats = {.size = sizeof stats};
  ds_call call = {.size = sizeof call, .op = &running};
  ds_error error;
  options.prefix = target_file_prefix(client);
  ds_status status = ds_watch(client, &session, &options, &stats, &call, &error);
  session_exit_code(DS_OK, &stats, NULL);
  if (status != DS_OK)
    return stats.saved ? partial(&error) : failed(&error);
  if (firings == 0)
    note("%snothing fired", stats.target_ended ? "the target has exited, and " : "");
  return EXIT_DONE;
}

static int run(char **operands, int count) {
  (void)operands;
  (void)count;
  catch_user_signal();
  if (!options.directory)
    return usage_error("name the directory to save in with -o DIR");
  if (on_exit_wanted && add_trigger((ds_trigger){DS_TRIGGER_EXIT}))
    return usage_error("there are too many triggers");
  int exit_code = read_session_flags(&session);
  session.on_progress = on_progress;
  options.dump_type = (ds_dump_type)dump_type;
  options.on_firing = show_firing;
  options.on_notice = show_notice;
  return exit_code == EXIT_DONE ? with_target(watch) : exit_code;
}

static const flag flags[] = {
    {"-o, --output", "DIR", parse_text, &options.directory,
     "Where the files go. It is made if it is missing"},
    {"--on-counter", "NAME>VALUE[:TIME]", parse_trigger, &(ds_trigger_kind){DS_TRIGGER_COUNTER},
     "A counter of System.Runtime, or PROVIDER[NAME], is past a value, for that long. Also <"},
    {"--on-exception", "TYPE", parse_trigger, &(ds_trigger_kind){DS_TRIGGER_EXCEPTION},
     "An exception of this type, or with * of any, is thrown"},
    {"--on-event", "PROVIDER/EVENT", parse_trigger, &(ds_trigger_kind){DS_TRIGGER_EVENT},
     "This event comes"},
    {"--on-slow", "PROVIDER/OPERATION:TIME", parse_trigger, &(ds_trigger_kind){DS_TRIGGER_SLOW},
     "An OPERATIONStart has had no OPERATIONStop for that long"},
    {"--on-exit", NULL, parse_switch, &on_exit_wanted, "The target exits, crashes or is killed"},
    {"--save", "LIST", parse_save, NULL,
     "Any of trace, stack, dump and gcdump (default: trace, and for --on-slow a dump too)"},
    {"--dump-type", "full|heap|mini|triage", parse_choice, &dump_type,
     "As for `dump collect --type` (default: full)"},
    {"--keep", "TIME", parse_span, &options.keep_ms, "How far back a trace reaches (default: 30s)"},
    {"--keep-size", "SIZE", parse_size, &options.max_bytes,
     "The most memory that those events take (default: 64MB)"},
    {"--limit", "COUNT", parse_count, &options.limit, "Exit after this many firings (default: 1)"},
    {"--cooldown", "TIME", parse_span, &options.cooldown_ms,
     "After a firing, only SIGUSR1 and --on-exit fire for this long (default: 10s)"},
    {0}};

const command watch_command = {
    .name = "watch",
    .summary = "Keep the last seconds of events, and save them when something happens",
    .details =
        "Triggers may be repeated and mixed, and SIGUSR1 always fires. The events that they need\n"
        "are added to those of `trace collect`. With --json, each firing is one line.\n\n"
        "  dsctl watch -n Shop -o incidents --on-slow Shop/Checkout:5s --on-exit\n"
        "  dsctl watch -p 1234 -o incidents --on-counter 'cpu-usage>80:10s' --save trace,stack\n",
    .flags = {flags, session_flags, duration_flags, target_flags, json_flags},
    .run = run};
