#include "gcdump.h"

static int report_type;

static void show_json(const ds_heap *heap, bool complete) {
  const ds_heap_type *type;
  ds_json_begin_object(out, NULL);
  ds_json_bool(out, "complete", complete);
  ds_json_uint(out, "count", ds_heap_total(heap)->count);
  ds_json_uint(out, "bytes", ds_heap_total(heap)->bytes);
  ds_json_begin_array(out, "types");
  for (size_t i = 0; within_top(i) && (type = ds_heap_type_at(heap, i)) != NULL; i++) {
    ds_json_begin_object(out, NULL);
    ds_json_string(out, "name", type->name);
    ds_json_string(out, "module", type->module);
    ds_json_uint(out, "count", type->count);
    ds_json_uint(out, "bytes", type->bytes);
    ds_json_end_object(out);
  }
  ds_json_end_array(out);
  ds_json_end_object(out);
}

static void show_table(const ds_heap *heap, bool complete) {
  const ds_heap_type *type = ds_heap_total(heap);
  print("%15s %12s  Type\n%15" PRIu64 " %12" PRIu64 "  (all%s)\n", "Bytes", "Count", type->bytes,
        type->count, complete ? "" : " that arrived");
  for (size_t i = 0; within_top(i) && (type = ds_heap_type_at(heap, i)) != NULL; i++)
    print("%15" PRIu64 " %12" PRIu64 "  %s\n", type->bytes, type->count, safe(type->name));
}

static int show(int exit_code, ds_heap *heap) {
  if (heap)
    (json ? show_json : show_table)(heap, exit_code == EXIT_DONE);
  ds_heap_free(heap);
  return exit_code;
}

static int report_process(ds_client *client) {
  ds_heap *heap;
  int exit_code = collect_heap(client, NULL, &heap);
  return show(exit_code, heap);
}

static int run(char **operands, int count) {
  if ((count == 1) == has_target())
    return usage_error("name either a file or a target, such as -p PID");
  if (count == 0)
    return with_running_target(report_process);
  ds_heap *heap;
  int exit_code = read_heap(operands[0], NULL, false, &heap);
  return show(exit_code, heap);
}

static const flag flags[] = {{"-t, --report-type", "heapstat", parse_choice, &report_type,
                              "The kind of report; there is one"},
                             {0}};

const command gcdump_report_command = {
    .name = "gcdump report",
    .operands = "[FILE]",
    .summary = "Count the objects and bytes of each type, in a process or a snapshot",
    .details =
        "FILE is a .gcdump, or a .nettrace with a heap walk. A process is paused for a full\n"
        "collection. If the snapshot has gaps, the counts are lower bounds and the exit code\n"
        "is 3.\n\n"
        "  dsctl gcdump report -n Shop --top 20\n"
        "  dsctl gcdump report shop.gcdump --json\n",
    .flags = {heap_top_flags, flags, heap_buffer_flags, target_flags, json_flags},
    .max_operands = 1,
    .run = run};
