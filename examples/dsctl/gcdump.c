#include "gcdump.h"

static uint32_t buffer_mb;
uint32_t heap_top;

const flag heap_buffer_flags[] = {
    {"--buffersize", "MB", parse_count, &buffer_mb,
     "The most memory that the walk may take in the target (default: half of what it has left)"},
    {0}};

const flag heap_top_flags[] = {{"--top", "COUNT", parse_count, &heap_top,
                                "Show only this many (default: all types, 10 paths)"},
                               {0}};

bool within_top(size_t index) {
  return heap_top == 0 || index < heap_top;
}

static int exit_code_of(ds_status status, const ds_error *error) {
  if (status == DS_ERROR_INCOMPLETE)
    return partial(error);
  return status == DS_OK ? EXIT_DONE : failed(error);
}

static void warn(void *user, const ds_error *notice) {
  (void)user;
  note("%s", notice->message);
}

int collect_heap(ds_client *client, const char *path, ds_heap **heap) {
  ds_heap_options options = {.size = sizeof options,
                             .counts_only = !path,
                             .path = path,
                             .buffer_mb = buffer_mb,
                             .on_notice = warn};
  ds_error error;
  progress("Walking the heap; the target is paused meanwhile");
  return exit_code_of(ds_heap_collect(client, &options, heap, NULL, &error), &error);
}

int read_heap(const char *file, const char *path, bool graph, ds_heap **heap) {
  ds_heap_options options = {.size = sizeof options, .counts_only = !path && !graph, .path = path};
  ds_error error;
  return exit_code_of(ds_heap_read(file, &options, heap, &error), &error);
}

static void show_totals(const char *path, const ds_heap_type *total, bool complete) {
  if (json) {
    ds_json_begin_object(out, NULL);
    ds_json_string(out, "path", path);
    ds_json_bool(out, "complete", complete);
    ds_json_uint(out, "count", total->count);
    ds_json_uint(out, "bytes", total->bytes);
    ds_json_end_object(out);
  } else {
    print("Wrote %s: %" PRIu64 " objects of %s in all%s\n", safe(path), total->count,
          show_bytes(total->bytes), complete ? "" : ", incomplete");
  }
}

int show_saved_heap(int exit_code, const char *path, ds_heap *heap) {
  if (heap && strcmp(path, "-") != 0)
    show_totals(path, ds_heap_total(heap), exit_code == EXIT_DONE);
  ds_heap_free(heap);
  return exit_code;
}
