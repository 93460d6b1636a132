#include "dsctl.h"

static void show(const char *key, const char *label, const char *value) {
  if (json)
    ds_json_string(out, key, value);
  else if (value)
    print("%-16s %s\n", label, safe(value));
}

static int show_info(ds_client *client) {
  ds_info *info;
  ds_error error;
  if (ds_get_info(client, &info, NULL, &error) != DS_OK)
    return failed(&error);
  uint64_t outer_pid = ds_client_pid(client);
  if (json) {
    ds_json_begin_object(out, NULL);
    ds_json_uint(out, "pid", info->pid);
    if (outer_pid != 0)
      ds_json_uint(out, "outer_pid", outer_pid);
  } else if (outer_pid != 0 && outer_pid != info->pid) {
    print("%-16s %" PRIu64 " (reached through %" PRIu64 ")\n", "Pid", info->pid, outer_pid);
  } else {
    print("%-16s %" PRIu64 "\n", "Pid", info->pid);
  }
  show("cookie", "Cookie", info->cookie);
  show("command_line", "Command line", info->command_line);
  show("os", "OS", info->os);
  show("arch", "Architecture", info->arch);
  show("entry_assembly", "Entry assembly", info->entry_assembly);
  show("runtime_version", "Runtime version", info->runtime_version);
  show("rid", "Runtime id", info->rid);
  if (json)
    ds_json_end_object(out);
  ds_info_free(info);
  return EXIT_DONE;
}

static int run(char **operands, int count) {
  (void)operands;
  (void)count;
  return with_target(show_info);
}

const command info_command = {
    .name = "info",
    .summary = "Show a process's runtime, platform and command line",
    .details =
        "Needs .NET 5. The assembly and the version need .NET 6, and the runtime id .NET 8.\n\n"
        "  dsctl info -n Shop --json\n",
    .flags = {target_flags, json_flags},
    .run = run};
