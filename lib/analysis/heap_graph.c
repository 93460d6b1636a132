/* Turns a finished walk, in which everything goes by address, into a graph of numbered nodes. */
#include "lib/analysis/heap_walk.h"

#include "lib/os/pages.h"

#include <stdlib.h>
#include <string.h>

enum {
  BLOCK_WORDS = 32,
  PAGE_BLOCKS = 64
};

/* The walk follows memory, so the objects that start in a block have consecutive numbers. */
typedef struct block {
  uint32_t first_node;
  uint32_t starts; /* A bit for each word at which one does. */
} block;

typedef struct page {
  block blocks[PAGE_BLOCKS];
} page;

/* Finds a node by its address, with far less memory and fewer cache misses than a hash of each. */
typedef struct address_index {
  unsigned word_shift;
  ds__map places; /* In `pages`, by the page's number. */
  page *pages;
  size_t page_count;
  size_t page_capacity;
  uint64_t last_number; /* Most lookups are for the same page as the one before. */
  page *last_page;
  ds__map strays; /* Nodes by address, for those that break the order. */
} address_index;

static inline uint32_t count_bits(uint32_t bits) {
  bits -= bits >> 1 & 0x55555555;
  bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
  return ((bits + (bits >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24;
}

static inline uint64_t block_of(const address_index *index, uint64_t address) {
  return (address >> index->word_shift) / BLOCK_WORDS;
}

static inline uint32_t bit_of(const address_index *index, uint64_t address) {
  return (uint32_t)1 << (address >> index->word_shift) % BLOCK_WORDS;
}

/* NULL if no object starts in its page. */
static inline block *find_block(address_index *index, uint64_t number) {
  if (number / PAGE_BLOCKS != index->last_number || !index->last_page) {
    const uint64_t *place = ds__map_find(&index->places, number / PAGE_BLOCKS);
    index->last_number = number / PAGE_BLOCKS;
    index->last_page = place ? &index->pages[*place] : NULL;
  }
  return index->last_page ? &index->last_page->blocks[number % PAGE_BLOCKS] : NULL;
}

/* NULL when out of memory. */
static block *add_block(address_index *index, uint64_t number) {
  page *pages = ds__grow(index->pages, &index->page_capacity, index->page_count + 1, sizeof *pages);
  if (!pages)
    return NULL;
  index->pages = pages;
  uint64_t *place = ds__map_put(&index->places, number / PAGE_BLOCKS);
  if (!place)
    return NULL;
  memset(&pages[index->page_count], 0, sizeof *pages);
  *place = index->page_count++;
  return find_block(index, number);
}

/* Enters the rising run of nodes that starts at `*node` and stays in one block. */
static bool index_run(address_index *index, const ds_heap *heap, uint32_t *node) {
  uint64_t number = block_of(index, heap->addresses[*node]);
  block *entry = find_block(index, number);
  if (!entry && !(entry = add_block(index, number)))
    return false;
  if (entry->starts != 0) {
    uint64_t *stray = ds__map_put(&index->strays, heap->addresses[*node]);
    if (stray)
      *stray = (*node)++;
    return stray != NULL;
  }
  uint32_t next = entry->first_node = *node;
  uint32_t starts = 0;
  for (; next < heap->node_count; next++) {
    uint64_t address = heap->addresses[next];
    if (block_of(index, address) != number || bit_of(index, address) <= starts)
      break;
    starts |= bit_of(index, address);
  }
  entry->starts = starts;
  *node = next;
  return true;
}

/* DS__NO_ID for what the walk left out, such as the runtime's frozen strings. */
static inline uint32_t node_at(address_index *index, uint64_t address) {
  const block *entry = find_block(index, block_of(index, address));
  uint32_t bit = bit_of(index, address);
  if (entry && entry->starts & bit)
    return entry->first_node + count_bits(entry->starts & (bit - 1));
  const uint64_t *stray = ds__map_find(&index->strays, address);
  return stray ? (uint32_t)*stray : DS__NO_ID;
}

static ds_status add_label(ds_heap *heap, const char *name, ds_error *error) {
  uint32_t class;
  ds_status status = ds__heap_add_class(heap, &class, error);
  if (status != DS_OK)
    return status;
  heap->classes[class].name = ds__intern_add(&heap->texts, name, strlen(name));
  heap->addresses[heap->node_count] = 0;
  heap->nodes[heap->node_count++] = (ds__heap_node){.class = class};
  return heap->classes[class].name != DS__NO_ID ? DS_OK : ds__no_memory(error);
}

/* Appends the labels as nodes, and to `links` a link to each from the label above it. */
static ds_status add_labels(ds__heap_walk *walk, ds__heap_links *links, ds_error *error) {
  static const char *const names[DS__FIXED_LABELS] = {
      "[.NET Roots]",        "[static vars]",       "[thread static vars]",
      "[local vars]",        "[strong Handles]",    "[pinning Handles]",
      "[COM/WinRT Objects]", "[finalizer Handles]", "[other Handles]"};
  ds_heap *heap = walk->heap;
  size_t count = (size_t)DS__FIXED_LABELS + walk->statics.count;
  ds_status status = ds__heap_walk_reserve(walk, count, error);
  heap->root = heap->node_count;
  for (uint32_t label = 0; status == DS_OK && label < count; label++) {
    const char *key = label < DS__FIXED_LABELS
                          ? NULL
                          : ds__intern_get(&walk->statics, label - DS__FIXED_LABELS, NULL);
    uint32_t parent = key ? (uint8_t)key[0] : DS__ALL_ROOTS;
    if (label != DS__ALL_ROOTS)
      links->items[links->count++] = (ds__heap_link){heap->root + parent, heap->root + label};
    status = add_label(heap, key ? key + 1 : names[label], error);
  }
  return status;
}

static int compare_links(const void *left, const void *right) {
  const ds__heap_link *a = left;
  const ds__heap_link *b = right;
  return a->from != b->from ? ds__falling(b->from, a->from) : ds__falling(b->to, a->to);
}

static void keep_link(ds__heap_links *links, uint32_t from, uint32_t to) {
  if (from != DS__NO_ID && to != DS__NO_ID)
    links->items[links->count++] = (ds__heap_link){from, to};
}

/* Lists, by node and in order, every reference that is not in a field. A weak table's value lives
 * as long as its key, so it counts as held by the key. */
static ds_status list_links(ds__heap_walk *walk, address_index *index, ds__heap_links *links,
                            ds_error *error) {
  size_t most = walk->roots.count + walk->dependents.count + DS__FIXED_LABELS + walk->statics.count;
  if (most > INT32_MAX)
    return ds__fail(error, DS_ERROR_LIMIT, "a graph holds at most %d roots", INT32_MAX);
  links->items = calloc(most, sizeof *links->items);
  ds_status status = links->items ? add_labels(walk, links, error) : ds__no_memory(error);
  if (status != DS_OK)
    return status;
  for (size_t i = 0; i < walk->roots.count; i++) {
    const ds__heap_link *root = &walk->roots.items[i];
    keep_link(links, walk->heap->root + (uint32_t)root->from, node_at(index, root->to));
  }
  for (size_t i = 0; i < walk->dependents.count; i++) {
    const ds__heap_link *entry = &walk->dependents.items[i];
    uint32_t key = node_at(index, entry->from);
    keep_link(links, key, node_at(index, entry->to));
  }
  qsort(links->items, links->count, sizeof *links->items, compare_links);
  return DS_OK;
}

/* Rewrites `edge_starts`, which counts the walk's targets, to count the edges that are kept. */
static ds_status resolve_edges(ds__heap_walk *walk, address_index *index,
                               const ds__heap_links *links, ds_error *error) {
  ds_heap *heap = walk->heap;
  size_t targets =
      (size_t)(walk->target_count < walk->claimed_edges ? walk->target_count : walk->claimed_edges);
  uint32_t *edges = heap->edges = calloc(targets + links->count + 1, sizeof *edges);
  if (!edges)
    return ds__no_memory(error);
  ds__os_prefer_large_pages(edges);
  uint32_t kept = 0;
  size_t target = 0;
  size_t link = 0;
  for (uint32_t node = 0; node < heap->node_count; node++) {
    size_t end = node + 1 < heap->root ? heap->edge_starts[node + 1] : targets;
    heap->edge_starts[node] = kept;
    for (; target < end && target < targets; target++) {
      uint32_t to = node_at(index, walk->targets[target]);
      if (to != DS__NO_ID)
        edges[kept++] = to;
    }
    for (; link < links->count && links->items[link].from == node; link++)
      edges[kept++] = (uint32_t)links->items[link].to;
  }
  heap->edge_starts[heap->node_count] = kept;
  return DS_OK;
}

ds_status ds__heap_walk_link(ds__heap_walk *walk, ds_error *error) {
  if (walk->heap->counts_only || walk->linked || walk->failure.status != DS_OK)
    return walk->failure.status;
  walk->linked = true;
  address_index index = {.word_shift = walk->heap->pointer_size == 4 ? 2 : 3};
  ds__heap_links links = {0};
  ds_status status = DS_OK;
  for (uint32_t node = 0; status == DS_OK && node < walk->heap->node_count;)
    if (!index_run(&index, walk->heap, &node))
      status = ds__no_memory(error);
  if (status == DS_OK)
    status = list_links(walk, &index, &links, error);
  if (status == DS_OK)
    status = resolve_edges(walk, &index, &links, error);
  free(walk->targets);
  walk->targets = NULL;
  free(links.items);
  free(index.pages);
  ds__map_free(&index.places);
  ds__map_free(&index.strays);
  return status;
}
