/* What keeps a type alive. A breadth-first search from the roots gives each object the trail of
 * type names that led to it; objects with the same trail share one. */
#include "lib/analysis/heap.h"

#include "protocol/base/span.h"

#include <stdlib.h>
#include <string.h>

enum {
  DEFAULT_LIMIT = 10,
  LONGEST_REPEAT = 4,
  /* A path has at most this many steps; the middle of a longer one is left out. */
  MAX_DEPTH = 200,
  /* The trails that exist from the start. Neither has a name of its own. */
  UNREACHED = 0,
  AT_ROOT = 1
};

typedef struct trail {
  uint32_t id;
  uint32_t parent;
  uint32_t name;
  uint32_t depth;
  uint32_t head; /* Its ancestor at half of MAX_DEPTH, or itself if it is no deeper. */
  uint64_t count;
  uint64_t bytes;
} trail;

typedef struct search {
  const ds_heap *heap;
  trail *trails;
  size_t trail_capacity;
  uint32_t trail_count;
  ds__map extensions; /* Trails, by the parent trail and the next name. */
  uint32_t *trail_of; /* By node. */
  uint32_t *queue;
  uint32_t queued;
} search;

typedef struct path_row {
  ds_heap_path path;
  const char **steps;
} path_row;

struct ds_heap_paths {
  const ds_heap_type *type;
  path_row *rows;
  size_t count;
};

static bool ends_with_name(const char *name, const char *wanted) {
  ds__span rest = ds__span_of(name);
  return ds__span_strip_suffix(&rest, wanted) &&
         (rest.size == 0 || strchr(".+", rest.text[rest.size - 1]));
}

static ds_status match_type(const ds_heap *heap, const char *wanted, const ds_heap_type **type,
                            ds_error *error) {
  const ds_heap_type *rival = NULL;
  *type = NULL;
  for (const ds_heap_type *at = heap->types; at < heap->types + heap->type_count; at++) {
    if (strcmp(at->name, wanted) == 0) {
      *type = at;
      return DS_OK;
    }
    if (!rival && ends_with_name(at->name, wanted))
      *(*type ? &rival : type) = at;
  }
  if (!*type)
    return ds__fail(error, DS_ERROR_NOT_FOUND,
                    "the heap has no object of the type \"%.300s\"; a report lists the names",
                    wanted);
  if (rival)
    return ds__fail(error, DS_ERROR_AMBIGUOUS, "\"%.200s\" may be %.300s or %.300s; say which",
                    wanted, (*type)->name, rival->name);
  return DS_OK;
}

static ds_status find_type(const ds_heap *heap, const char *text, const ds_heap_type **type,
                           ds_error *error) {
  char *wanted = ds__span_copy(ds__span_trim(ds__span_of(text)));
  ds_status status = wanted ? match_type(heap, wanted, type, error) : ds__no_memory(error);
  free(wanted);
  return status;
}

/* If `name` would make the trail end in the same stretch twice, the trail that has it once. */
static uint32_t fold_repeat(const search *self, uint32_t parent, uint32_t name) {
  uint32_t names[2 * LONGEST_REPEAT] = {name};
  uint32_t ids[2 * LONGEST_REPEAT] = {DS__NO_ID};
  size_t known = 1;
  for (uint32_t at = parent; at > AT_ROOT && known < DS__COUNT(ids); at = self->trails[at].parent) {
    ids[known] = at;
    names[known++] = self->trails[at].name;
  }
  for (size_t length = 1; 2 * length <= known; length++)
    if (memcmp(names, names + length, length * sizeof name) == 0)
      return ids[length];
  return DS__NO_ID;
}

static uint32_t add_trail(search *self, uint32_t parent, uint32_t name) {
  uint32_t id = self->trail_count;
  trail *trails = ds__grow(self->trails, &self->trail_capacity, (size_t)id + 1, sizeof *trails);
  if (!trails)
    return DS__NO_ID;
  self->trails = trails;
  self->trail_count++;
  uint32_t depth = id > AT_ROOT ? trails[parent].depth + 1 : 0;
  trails[id] = (trail){id, parent, name, depth, depth > MAX_DEPTH / 2 ? trails[parent].head : id};
  return id;
}

/* DS__NO_ID when out of memory. */
static uint32_t extend(search *self, uint32_t parent, uint32_t node) {
  uint32_t name = self->heap->classes[self->heap->nodes[node].class].name;
  uint64_t *known = ds__map_put(&self->extensions, (uint64_t)parent << 32 | name);
  if (known && *known == 0) {
    uint32_t folded = fold_repeat(self, parent, name);
    *known = folded != DS__NO_ID ? folded : add_trail(self, parent, name);
  }
  return known ? (uint32_t)*known : DS__NO_ID;
}

/* Queues what a node refers to and has not been reached yet. */
static bool visit(search *self, uint32_t node, bool labels_only) {
  const ds_heap *heap = self->heap;
  for (uint32_t edge = heap->edge_starts[node]; edge < heap->edge_starts[node + 1]; edge++) {
    uint32_t child = heap->edges[edge];
    if (self->trail_of[child] != UNREACHED || (labels_only && heap->nodes[child].size != 0))
      continue;
    self->trail_of[child] = extend(self, self->trail_of[node], child);
    if (self->trail_of[child] == DS__NO_ID)
      return false;
    self->queue[self->queued++] = child;
  }
  return true;
}

static bool is_static_label(const ds_heap *heap, uint32_t node) {
  ds__span name = ds__span_of(ds__heap_text(heap, heap->classes[heap->nodes[node].class].name));
  return ds__span_strip_prefix(&name, "[static var");
}

/* Labels are no part of a path's length, so they all come first. Static fields lead, as of two
 * equally short paths the one with a field's name says more. */
static bool explore(search *self) {
  const ds_heap *heap = self->heap;
  bool ok = true;
  self->trail_of[heap->root] = AT_ROOT;
  self->queue[self->queued++] = heap->root;
  for (uint32_t i = 0; ok && i < self->queued; i++)
    ok = visit(self, self->queue[i], true);
  uint32_t labels = self->queued;
  for (uint32_t i = 0; ok && i < labels; i++)
    ok = !is_static_label(heap, self->queue[i]) || visit(self, self->queue[i], false);
  for (uint32_t i = 0; ok && i < self->queued; i++)
    ok = visit(self, self->queue[i], false);
  return ok;
}

static bool tally(search *self, const ds_heap_type *type) {
  const ds_heap *heap = self->heap;
  for (uint32_t node = 0; node < heap->node_count; node++) {
    if (heap->nodes[node].size == 0 ||
        ds__heap_text(heap, heap->classes[heap->nodes[node].class].name) != type->name)
      continue;
    uint32_t id = self->trail_of[node];
    if (id <= AT_ROOT && (id = extend(self, id, node)) == DS__NO_ID)
      return false;
    self->trails[id].count++;
    self->trails[id].bytes += ds__heap_node_size(heap, node);
  }
  return true;
}

static int compare_trails(const void *left, const void *right) {
  const trail *a = left;
  const trail *b = right;
  return a->count != b->count ? ds__falling(a->count, b->count) : ds__falling(b->id, a->id);
}

static bool spell_out(const search *self, const trail *end, path_row *kept) {
  size_t most = (end->depth < MAX_DEPTH ? end->depth : MAX_DEPTH) + (size_t)1;
  const char **steps = (const char **)calloc(most, sizeof *steps);
  *kept = (path_row){{.steps = steps, .count = end->count, .bytes = end->bytes}, steps};
  ds_heap_path *row = &kept->path;
  if (!steps)
    return false;
  uint32_t at = end->id;
  for (; at > AT_ROOT; at = self->trails[at].parent) {
    if (end->depth > MAX_DEPTH && row->depth == MAX_DEPTH / 2 - 1) {
      steps[row->depth++] = "[...]";
      at = end->head;
    }
    steps[row->depth++] = ds__heap_text(self->heap, self->trails[at].name);
  }
  if (at == UNREACHED)
    steps[row->depth++] = "[no path from a root]";
  return true;
}

static bool keep_commonest(const search *self, uint32_t limit, ds_heap_paths *paths) {
  trail *ends = calloc(self->trail_count, sizeof *ends);
  size_t count = 0;
  for (uint32_t i = 0; ends && i < self->trail_count; i++)
    if (self->trails[i].count != 0)
      ends[count++] = self->trails[i];
  size_t kept = count < limit ? count : limit;
  paths->rows = ends ? calloc(kept + 1, sizeof *paths->rows) : NULL;
  bool ok = paths->rows != NULL;
  if (ok)
    qsort(ends, count, sizeof *ends, compare_trails);
  for (; ok && paths->count < kept; paths->count++)
    ok = spell_out(self, &ends[paths->count], &paths->rows[paths->count]);
  free(ends);
  return ok;
}

static bool run_search(const ds_heap *heap, uint32_t limit, ds_heap_paths *paths) {
  search self = {.heap = heap,
                 .trail_of = calloc(heap->node_count, sizeof *self.trail_of),
                 .queue = calloc(heap->node_count, sizeof *self.queue)};
  bool ok = self.trail_of && self.queue && add_trail(&self, 0, 0) == UNREACHED &&
            add_trail(&self, 0, 0) == AT_ROOT && explore(&self) && tally(&self, paths->type) &&
            keep_commonest(&self, limit, paths);
  ds__map_free(&self.extensions);
  free(self.trails);
  free(self.trail_of);
  free(self.queue);
  return ok;
}

ds_status ds_heap_paths_find(const ds_heap *heap, const char *type, uint32_t limit,
                             ds_heap_paths **paths, ds_error *error) {
  if (paths)
    *paths = NULL;
  if (!heap || !type || !paths)
    return ds__fail(error, DS_ERROR_ARGUMENT,
                    "a search needs a heap, a type and a place for paths");
  if (heap->counts_only)
    return ds__fail(error, DS_ERROR_STATE, "a snapshot of counts only has no paths");
  ds_heap_paths *self = calloc(1, sizeof *self);
  ds_status status = self ? find_type(heap, type, &self->type, error) : ds__no_memory(error);
  if (status == DS_OK && !run_search(heap, limit != 0 ? limit : DEFAULT_LIMIT, self))
    status = ds__no_memory(error);
  if (status == DS_OK)
    *paths = self;
  else
    ds_heap_paths_free(self);
  return status;
}

const ds_heap_type *ds_heap_paths_type(const ds_heap_paths *paths) {
  return paths->type;
}

size_t ds_heap_paths_count(const ds_heap_paths *paths) {
  return paths->count;
}

const ds_heap_path *ds_heap_paths_at(const ds_heap_paths *paths, size_t index) {
  return index < paths->count ? &paths->rows[index].path : NULL;
}

void ds_heap_paths_free(ds_heap_paths *paths) {
  if (!paths)
    return;
  for (size_t i = 0; i < paths->count; i++)
    free((void *)paths->rows[i].steps);
  free(paths->rows);
  free(paths);
}
