#include "dsctl.h"

static ds_dump_options options = {.size = sizeof options};
static const char *path;
static int type;

static void show_result(void) {
  const char *report = options.crash_report ? format("%s.crashreport.json", path) : NULL;
  if (json) {
    ds_json_begin_object(out, NULL);
    ds_json_string(out, "path", path);
    ds_json_string(out, "crash_report", report);
    ds_json_end_object(out);
  } else {
    print("Wrote %s%s%s\n", safe(path), report ? " and " : "", report ? safe(report) : "");
  }
}

static int collect(ds_client *client) {
  ds_error error;
  progress("Writing the dump; the target is frozen meanwhile");
  if (ds_dump(client, path, &options, NULL, &error) != DS_OK)
    return failed(&error);
  if (strcmp(path, "-") != 0)
    show_result();
  return EXIT_DONE;
}

static int run(char **operands, int count) {
  (void)operands;
  (void)count;
  options.type = (ds_dump_type)type;
  if (!path)
    path = default_file_name("core", "");
  return may_write_binary(path) ? with_target(collect) : EXIT_USAGE;
}

static const flag flags[] = {
    {"-o, --output", "FILE", parse_text, &path,
     "Where the dump goes: gzipped if it ends in .gz, - for standard output (default: "
     "core_DATE_TIME)"},
    {"--type", "full|heap|mini|triage", parse_choice, &type,
     "All memory; all but module images; stacks only; or stacks without personal data (default: "
     "full)"},
    {"--diag", NULL, parse_switch, &options.log, "Log progress on the target's console"},
    {"--verbose", NULL, parse_switch, &options.verbose_log, "Log all detail there. Needs .NET 6"},
    {"--crashreport", NULL, parse_switch, &options.crash_report,
     "Also write FILE.crashreport.json. Needs .NET 6"},
    {"--staging-dir", "DIR", parse_text, &options.staging_directory,
     "Where a target that cannot write beside FILE puts the dump first (default: its TMPDIR)"},
    {0}};

const command dump_collect_command = {
    .name = "dump collect",
    .summary = "Write a memory dump of a process",
    .details = "FILE is a path of ours, even if the target is in a container. Open the dump with\n"
               "dotnet-dump analyze.\n\n"
               "  dsctl dump collect -n Shop --type heap -o shop.dmp\n",
    .flags = {flags, target_flags, json_flags},
    .run = run};
