#include "dsctl.h"

static int resume(ds_client *client) {
  ds_error error;
  return ds_resume(client, NULL, &error) == DS_OK ? EXIT_DONE : failed(&error);
}

static int run(char **operands, int count) {
  (void)operands;
  (void)count;
  return with_target(resume);
}

const command resume_command = {
    .name = "resume",
    .summary = "Let a runtime that is suspended at start-up go on",
    .details =
        "With a pid or a name it lifts DOTNET_DefaultDiagnosticPortSuspend=1. A runtime that "
        "waits\n"
        "for a port in DOTNET_DiagnosticPorts must be resumed through that port, which\n"
        "--diagnostic-port does. Needs .NET 5.\n",
    .flags = {target_flags},
    .run = run};
