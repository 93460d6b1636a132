/* The two analyses of the collector's events. A walk's graph is sound, whatever the events say. */
#include "lib/analysis/heap_walk.h"
#include "tests/fuzz/fuzz.h"

#include <dsclient/gc.h>

typedef struct analyses {
  ds__heap_walk walk;
  ds_gc_stats *stats;
} analyses;

static ds_flow add(void *user, const ds_event *event) {
  analyses *self = user;
  REQUIRE(ds_gc_stats_add(self->stats, event) == DS_CONTINUE);
  return ds__heap_walk_add(&self->walk, event);
}

static void check_graph(const ds_heap *heap) {
  for (uint32_t node = 0; node < heap->node_count; node++) {
    REQUIRE(heap->classes[heap->nodes[node].class].name != DS__NO_ID);
    REQUIRE(heap->edge_starts[node] <= heap->edge_starts[node + 1]);
  }
  for (uint32_t edge = 0; edge < heap->edge_starts[heap->node_count]; edge++)
    REQUIRE(heap->edges[edge] < heap->node_count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  analyses self;
  ds_decoder *decoder;
  ds_heap *heap = NULL;
  ds_decoder_options options = {.size = sizeof options, .on_event = add, .user = &self};
  REQUIRE(ds__heap_walk_init(&self.walk, false, NULL) == DS_OK);
  REQUIRE(ds_gc_stats_new(&self.stats, NULL) == DS_OK);
  REQUIRE(ds_decoder_new(&options, &decoder, NULL) == DS_OK);
  ds_decoder_feed(decoder, data, size, NULL);
  ds_decoder_finish(decoder, NULL);

  if (ds__heap_walk_finish(&self.walk, DS_OK, 0, &heap, NULL) == DS_OK)
    check_graph(heap);
  REQUIRE(ds_gc_stats_finish(self.stats, NULL) == DS_OK);
  size_t count = (size_t)ds_gc_stats_totals(self.stats, DS_GC_ALL_GENERATIONS)->count;
  REQUIRE(!ds_gc_stats_at(self.stats, count));
  REQUIRE(count == 0 || ds_gc_stats_at(self.stats, count - 1));

  ds_heap_free(heap);
  ds_decoder_free(decoder);
  ds_gc_stats_free(self.stats);
  ds__heap_walk_free(&self.walk);
  return 0;
}
