#include "gcdump.h"

static void show_json(const ds_heap_changes *changes, bool complete) {
  const ds_heap_change *change;
  ds_json_begin_object(out, NULL);
  ds_json_bool(out, "complete", complete);
  ds_json_begin_array(out, "types");
  for (size_t i = 0; within_top(i) && (change = ds_heap_changes_at(changes, i)) != NULL; i++) {
    ds_json_begin_object(out, NULL);
    ds_json_string(out, "name", change->name);
    ds_json_uint(out, "count", change->count);
    ds_json_uint(out, "bytes", change->bytes);
    ds_json_int(out, "count_change", change->count_change);
    ds_json_int(out, "bytes_change", change->bytes_change);
    ds_json_end_object(out);
  }
  ds_json_end_array(out);
  ds_json_end_object(out);
}

static void show_table(const ds_heap_changes *changes) {
  const ds_heap_change *change;
  print("%15s %12s %15s %12s  Type\n", "Bytes grown", "Count grown", "Bytes", "Count");
  for (size_t i = 0; within_top(i) && (change = ds_heap_changes_at(changes, i)) != NULL; i++)
    print("%+15" PRId64 " %+12" PRId64 " %15" PRIu64 " %12" PRIu64 "  %s\n", change->bytes_change,
          change->count_change, change->bytes, change->count, safe(change->name));
}

static int compare(const ds_heap *before, const ds_heap *after, bool complete) {
  ds_heap_changes *changes;
  ds_error error;
  if (ds_heap_diff(before, after, &changes, &error) != DS_OK)
    return failed(&error);
  if (json)
    show_json(changes, complete);
  else
    show_table(changes);
  ds_heap_changes_free(changes);
  return complete ? EXIT_DONE : EXIT_PARTIAL;
}

static int run(char **operands, int count) {
  (void)count;
  ds_heap *before;
  ds_heap *after = NULL;
  bool complete = read_heap(operands[0], NULL, false, &before) == EXIT_DONE;
  if (before)
    complete &= read_heap(operands[1], NULL, false, &after) == EXIT_DONE;
  int exit_code = after ? compare(before, after, complete) : EXIT_FAILED;
  ds_heap_free(before);
  ds_heap_free(after);
  return exit_code;
}

const command gcdump_diff_command = {
    .name = "gcdump diff",
    .operands = "BEFORE AFTER",
    .summary = "Show which types grew between two snapshots",
    .details = "The most growth comes first, and types that did not change are left out.\n\n"
               "  dsctl gcdump diff morning.gcdump evening.gcdump --top 10\n",
    .flags = {heap_top_flags, json_flags},
    .min_operands = 2,
    .max_operands = 2,
    .run = run};
