#include "gcdump.h"

static void show_json(const ds_heap_paths *paths, bool complete) {
  const ds_heap_type *type = ds_heap_paths_type(paths);
  const ds_heap_path *path;
  ds_json_begin_object(out, NULL);
  ds_json_bool(out, "complete", complete);
  ds_json_string(out, "name", type->name);
  ds_json_uint(out, "count", type->count);
  ds_json_uint(out, "bytes", type->bytes);
  ds_json_begin_array(out, "paths");
  for (size_t i = 0; (path = ds_heap_paths_at(paths, i)) != NULL; i++) {
    ds_json_begin_object(out, NULL);
    ds_json_uint(out, "count", path->count);
    ds_json_uint(out, "bytes", path->bytes);
    ds_json_begin_array(out, "path");
    for (size_t step = 0; step < path->depth; step++)
      ds_json_string(out, NULL, path->steps[step]);
    ds_json_end_array(out);
    ds_json_end_object(out);
  }
  ds_json_end_array(out);
  ds_json_end_object(out);
}

static void show_text(const ds_heap_paths *paths) {
  const ds_heap_path *path;
  for (size_t i = 0; (path = ds_heap_paths_at(paths, i)) != NULL; i++) {
    print("%s%" PRIu64 " of %" PRIu64 " %s (%s), held by\n", i == 0 ? "" : "\n", path->count,
          ds_heap_paths_type(paths)->count, safe(path->steps[0]), show_bytes(path->bytes));
    for (size_t step = 1; step < path->depth; step++)
      print("  %s\n", safe(path->steps[step]));
  }
}

static int run(char **operands, int count) {
  (void)count;
  ds_heap *heap;
  ds_heap_paths *paths = NULL;
  ds_error error;
  int exit_code = read_heap(operands[0], NULL, true, &heap);
  if (heap && ds_heap_paths_find(heap, operands[1], heap_top, &paths, &error) != DS_OK)
    exit_code = failed(&error);
  if (paths && json)
    show_json(paths, exit_code == EXIT_DONE);
  else if (paths)
    show_text(paths);
  ds_heap_paths_free(paths);
  ds_heap_free(heap);
  return exit_code;
}

const command gcdump_roots_command = {
    .name = "gcdump roots",
    .operands = "FILE TYPE",
    .summary = "Show the commonest paths that keep a type alive",
    .details =
        "TYPE is a name from gcdump report, with or without its namespace. Each object counts\n"
        "once, on its shortest path from a root.\n\n"
        "  dsctl gcdump roots shop.gcdump Session\n",
    .flags = {heap_top_flags, json_flags},
    .min_operands = 2,
    .max_operands = 2,
    .run = run};
