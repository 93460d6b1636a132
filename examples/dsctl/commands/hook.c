#include "dsctl.h"

static ds_hook_options hook = {.size = sizeof hook};

static int apply(ds_client *client) {
  ds_error error;
  return ds_apply_startup_hook(client, &hook, NULL, &error) == DS_OK ? EXIT_DONE : failed(&error);
}

static int run(char **operands, int count) {
  (void)count;
  hook.path = operands[0];
  return with_target(apply);
}

static const flag flags[] = {
    {"--unchecked", NULL, parse_switch, &hook.unchecked,
     "Do not look at the file first, as the target is on another machine. A "
     "wrong path then aborts the target"},
    {0}};

const command hook_command = {
    .name = "hook",
    .operands = "ASSEMBLY",
    .summary = "Run a managed startup hook in a process",
    .details =
        "The assembly's StartupHook.Initialize() runs at once, or when a suspended runtime "
        "resumes.\n"
        "If it throws, the target ends. ASSEMBLY is a path as the target sees it. Needs .NET 8.\n\n"
        "  dsctl hook ./Hook.dll -p 1234\n",
    .flags = {flags, target_flags},
    .min_operands = 1,
    .max_operands = 1,
    .run = run};
