#include "dsctl.h"

#define KINDS "all|jitdump|perfmap"

static int kind;
static bool enable;

static int switch_perf_map(ds_client *client) {
  ds_error error;
  ds_perf_map wanted = enable ? (ds_perf_map)(DS_PERF_MAP_ALL + kind) : DS_PERF_MAP_OFF;
  return ds_set_perf_map(client, wanted, NULL, &error) == DS_OK ? EXIT_DONE : failed(&error);
}

static int run(char **operands, int count) {
  (void)count;
  enable = find_choice("enable|on", operands[0]) >= 0;
  if (!enable && find_choice("disable|off", operands[0]) < 0)
    return usage_error("write perfmap enable or perfmap disable");
  return with_target(switch_perf_map);
}

static const flag flags[] = {
    {"--type", KINDS, parse_choice, &kind, "Which files to write (default: all)"}, {0}};

const command perfmap_command = {
    .name = "perfmap",
    .operands = "enable|disable",
    .summary = "Switch the files that name managed code for Linux perf",
    .details = "The target writes perf-PID.map and jit-PID.dump in its /tmp, or in its\n"
               "DOTNET_PerfMapJitDumpPath. Needs .NET 8.\n\n"
               "  dsctl perfmap enable -p 1234 --type perfmap\n",
    .flags = {flags, target_flags},
    .min_operands = 1,
    .max_operands = 1,
    .run = run};
