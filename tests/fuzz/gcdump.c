/* Whatever reads as a .gcdump can be searched, and survives being written and read again. */
#include "lib/export/gcdump.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/test.h"

static void require_same_types(const ds_heap *first, const ds_heap *second) {
  ds_heap_changes *changes;
  REQUIRE(ds_heap_diff(first, second, &changes, NULL) == DS_OK);
  REQUIRE(ds_heap_changes_at(changes, 0) == NULL);
  ds_heap_changes_free(changes);
}

static void check_paths(const ds_heap *heap, const ds_heap_type *type) {
  ds_heap_paths *paths;
  if (!type || ds_heap_paths_find(heap, type->name, UINT32_MAX, &paths, NULL) != DS_OK)
    return;
  uint64_t count = 0;
  const ds_heap_path *path;
  for (size_t i = 0; (path = ds_heap_paths_at(paths, i)) != NULL; i++) {
    REQUIRE(path->depth != 0 && path->steps[0] == ds_heap_paths_type(paths)->name);
    count += path->count;
  }
  REQUIRE(count == ds_heap_paths_type(paths)->count);
  ds_heap_paths_free(paths);
}

static void check_round_trip(const ds_heap *heap) {
  ds__buffer bytes = {0};
  ds_output *output;
  ds_heap *again;
  REQUIRE(ds_output_new(collect_bytes, &bytes, NULL, &output, NULL) == DS_OK);
  REQUIRE(ds_heap_write(heap, output, NULL) == DS_OK);
  REQUIRE(ds__gcdump_parse(bytes.data, bytes.size, false, &again, NULL) == DS_OK);
  require_same_types(heap, again);
  REQUIRE(again->gaps.status == heap->gaps.status && again->node_count == heap->node_count);
  size_t edges = heap->edge_starts[heap->node_count];
  REQUIRE(again->edge_starts[again->node_count] == edges);
  REQUIRE(memcmp(again->edges, heap->edges, edges * sizeof *heap->edges) == 0);
  ds_heap_free(again);
  ds_output_free(output);
  ds__buffer_free(&bytes);
}

static void check(const uint8_t *data, size_t size) {
  ds_heap *heap;
  ds_heap *counts;
  ds__gcdump_parse(data, size, true, &counts, NULL);
  if (ds__gcdump_parse(data, size, false, &heap, NULL) == DS_OK) {
    REQUIRE(counts != NULL);
    require_same_types(heap, counts);
    check_paths(heap, ds_heap_type_at(heap, 0));
    check_round_trip(heap);
  }
  ds_heap_free(heap);
  ds_heap_free(counts);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  check(data, size);
  /* Again with a right trailer, so that a change of length gets past the first check. */
  ds__buffer mended = {0};
  ds__put(&mended, data, size);
  ds__put_u32(&mended, (uint32_t)(size - 4));
  check(mended.data, mended.size);
  ds__buffer_free(&mended);
  return 0;
}
