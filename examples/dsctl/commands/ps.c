#include "dsctl.h"

static void print_json(const ds_process *process) {
  ds_json_begin_object(out, NULL);
  ds_json_uint(out, "pid", process->pid);
  ds_json_uint(out, "inner_pid", process->inner_pid);
  ds_json_string(out, "name", process->name);
  ds_json_string(out, "app", process->app);
  ds_json_string(out, "command_line", process->command_line);
  ds_json_string(out, "address", process->address);
  ds_json_end_object(out);
}

static void print_row(const ds_process *process) {
  const char *inner =
      process->inner_pid == process->pid ? "-" : format("%" PRIu32, process->inner_pid);
  print("%8" PRIu32 " %7s  %-24s %s\n", process->pid, inner, safe(process->app),
        safe(process->command_line));
}

static int run(char **operands, int count) {
  (void)operands;
  (void)count;
  ds_process_list *list;
  ds_error error;
  if (ds_list_processes(&list, &error) != DS_OK)
    return failed(&error);
  if (json)
    ds_json_begin_array(out, NULL);
  else if (ds_process_list_count(list) == 0)
    note("no .NET process with a diagnostic port can be seen");
  else
    print("%8s %7s  %-24s %s\n", "PID", "INNER", "NAME", "COMMAND");
  for (size_t i = 0; i < ds_process_list_count(list); i++)
    (json ? print_json : print_row)(ds_process_list_at(list, i));
  if (json)
    ds_json_end_array(out);
  ds_process_list_free(list);
  return EXIT_DONE;
}

static const flag flags[] = {
    {"--timeout", "TIME", NULL, NULL, "No effect: listing waits for no process"}, {0}};

const command ps_command = {
    .name = "ps",
    .summary = "List the .NET processes",
    .details =
        "It connects to none of them. INNER is the pid that a process in a container has there;\n"
        "other commands take PID. Other users' containers are seen only by root.\n",
    .flags = {flags, json_flags},
    .run = run};
