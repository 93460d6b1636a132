#include "gcdump.h"

static const char *path;

static int collect(ds_client *client) {
  ds_heap *heap;
  if (!path)
    path = default_file_name(target_file_prefix(client), ".gcdump");
  int exit_code = collect_heap(client, path, &heap);
  return show_saved_heap(exit_code, path, heap);
}

static int run(char **operands, int count) {
  (void)operands;
  (void)count;
  return !path || may_write_binary(path) ? with_running_target(collect) : EXIT_USAGE;
}

static const flag flags[] = {{"-o, --output", "FILE", parse_text, &path,
                              "Where the snapshot goes: gzipped if it ends in .gz, - for standard "
                              "output (default: APP_DATE_TIME.gcdump)"},
                             {0}};

const command gcdump_collect_command = {
    .name = "gcdump collect",
    .summary = "Write a snapshot of a process's managed heap",
    .details = "The target runs a full collection, and is paused while it lists what survives. A\n"
               "snapshot with gaps is kept and marked so, and the exit code is 3.\n\n"
               "  dsctl gcdump collect -n Shop -o shop.gcdump\n",
    .flags = {flags, heap_buffer_flags, target_flags, json_flags},
    .run = run};
