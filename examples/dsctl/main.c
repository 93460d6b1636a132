/* Finding the command, and the help. */
#include "dsctl.h"

#define COMMAND(name) extern const command name;
#include "commands.inc"
#undef COMMAND

static const command *const commands[] = {
#define COMMAND(name) &(name),
#include "commands.inc"
#undef COMMAND
    NULL};

/* What Microsoft's tools have and this one leaves to others. */
static const struct {
  const char *group;
  const char *verbs;
  const char *instead;
} left_out[] = {
    {"dump", "analyze", "open the dump with dotnet-dump analyze, or with lldb and SOS"},
    {"stack", "symbolicate", "use dotnet-stack symbolicate"},
    {"trace", "collect-linux",
     "use trace collect, or dotnet-trace collect-linux for kernel events"},
};

bool json;
uint64_t duration_ms;

const flag json_flags[] = {{"--json", NULL, parse_switch, &json, "Print the result as JSON"}, {0}};

const flag duration_flags[] = {{"--duration", "TIME", parse_duration, &duration_ms,
                                "Stop after this long, such as 30, 500ms, 2m or 00:00:30"},
                               {0}};

static bool in_group(const command *entry, const char *group) {
  return find_choice(format("%.*s", (int)strcspn(entry->name, " "), entry->name), group) == 0;
}

static int list_commands(const char *group) {
  print("Usage: dsctl COMMAND [FLAGS]\n\n"
        "Talks to running .NET processes through their diagnostic ports.\n\nCommands:\n");
  for (const command *const *entry = commands; *entry; entry++)
    if (!group || in_group(*entry, group))
      print_entry((*entry)->name, 24, (*entry)->summary);
  print("\n`dsctl COMMAND --help` has the flags of each, and `dsctl --version` the version.\n"
        "Exit codes: 0 done, 1 failed, 2 bad usage, 3 the result is partial.\n");
  return EXIT_DONE;
}

static bool takes_target(const command *chosen) {
  for (const flag *const *table = chosen->flags; *table; table++)
    if (*table == target_flags)
      return true;
  return false;
}

static const char *usage_of(const command *chosen) {
  return format("dsctl %s%s%s [FLAGS]", chosen->name, chosen->operands ? " " : "",
                chosen->operands ? chosen->operands : "");
}

static int show_help(const command *chosen) {
  print("Usage: %s\n\n%s.\n", usage_of(chosen), chosen->summary);
  if (chosen->details)
    print("\n%s", chosen->details);
  print_flags(chosen->flags);
  return EXIT_DONE;
}

static int run_command(const command *chosen, int argc, char **argv) {
  arguments parsed;
  if (!parse_flags(argc, argv, chosen->flags, &parsed))
    return EXIT_USAGE;
  if (parsed.help)
    return show_help(chosen);
  if (takes_target(chosen))
    launch_command = parsed.after_dashes;
  else
    for (char **rest = parsed.after_dashes; rest && *rest; rest++)
      parsed.operands[parsed.operand_count++] = *rest;
  if (parsed.operand_count > chosen->max_operands)
    return usage_error("did not expect \"%.100s\"; usage: %s",
                       parsed.operands[chosen->max_operands], usage_of(chosen));
  if (parsed.operand_count < chosen->min_operands)
    return usage_error("something is missing; usage: %s", usage_of(chosen));
  handle_interrupts(NULL);
  return chosen->run(parsed.operands, parsed.operand_count);
}

static const command *find_command(const char *name) {
  const command *const *entry = commands;
  while (*entry && find_choice((*entry)->name, name) != 0)
    entry++;
  return *entry;
}

static bool is_group(const char *word) {
  const command *const *entry = commands;
  while (*entry && !in_group(*entry, word))
    entry++;
  return *entry != NULL;
}

static bool asks_for_help(const char *word) {
  return find_choice("help|--help|-h|-?", word) >= 0;
}

static int dispatch(int argc, char **argv) {
  if (argc < 2)
    return usage_error("name a command; dsctl --help lists them");
  if (find_choice("--version|version", argv[1]) >= 0) {
    print("dsctl %s\n", ds_version());
    return EXIT_DONE;
  }
  bool help = asks_for_help(argv[1]);
  argc -= help;
  argv += help;
  if (argc < 2)
    return list_commands(NULL);

  if (find_choice("dsrouter", argv[1]) == 0)
    argv[1] = format("router");
  const char *verb = argc > 2 ? argv[2] : "";
  const command *chosen = find_command(format("%s %s", argv[1], verb));
  /* Each of Microsoft's tools has a ps of its own. */
  if (!chosen && is_group(argv[1]) && find_choice("ps", verb) == 0)
    chosen = find_command("ps");
  int words = chosen ? 2 : 1;
  if (chosen || (chosen = find_command(argv[1])))
    return help ? show_help(chosen) : run_command(chosen, argc - words, argv + words);

  for (size_t i = 0; i < sizeof left_out / sizeof left_out[0]; i++)
    if (find_choice(left_out[i].group, argv[1]) == 0 && find_choice(left_out[i].verbs, verb) >= 0)
      return usage_error("%s %s is not included; %s", argv[1], verb, left_out[i].instead);
  if (!is_group(argv[1]))
    return usage_error("there is no command \"%.100s\"; dsctl --help lists them", argv[1]);
  if (help || asks_for_help(verb))
    return list_commands(argv[1]);
  return usage_error("\"%s\" needs a verb that it knows; dsctl %s --help lists them", argv[1],
                     argv[1]);
}

int main(int argc, char **argv) {
  prepare_process(&argc, &argv);
  begin_printing("dsctl");
  return end_printing(dispatch(argc, argv));
}
