/* A snapshot's totals by type, and the difference between two snapshots. */
#include "lib/analysis/heap.h"

#include <stdlib.h>
#include <string.h>

ds_status ds__heap_add_class(ds_heap *heap, uint32_t *class, ds_error *error) {
  if (heap->class_count == DS__HEAP_MAX_TYPES)
    return ds__fail(error, DS_ERROR_LIMIT, "the heap has more than %d types", DS__HEAP_MAX_TYPES);
  ds__heap_class *classes = ds__grow(heap->classes, &heap->class_capacity,
                                     (size_t)heap->class_count + 1, sizeof *classes);
  if (!classes)
    return ds__no_memory(error);
  heap->classes = classes;
  classes[heap->class_count] = (ds__heap_class){.name = DS__NO_ID, .module = DS__NO_ID};
  *class = heap->class_count++;
  return DS_OK;
}

static int compare_types(const void *left, const void *right) {
  const ds_heap_type *a = left;
  const ds_heap_type *b = right;
  return a->bytes != b->bytes ? ds__falling(a->bytes, b->bytes) : strcmp(a->name, b->name);
}

ds_status ds__heap_sum_up(ds_heap *heap, ds_error *error) {
  ds_heap_type *by_name = calloc((size_t)heap->texts.count + 1, sizeof *by_name);
  if (!by_name)
    return ds__no_memory(error);
  heap->total = (ds_heap_type){.name = ""};
  for (uint32_t i = 0; i < heap->class_count; i++) {
    const ds__heap_class *class = &heap->classes[i];
    if (class->count == 0)
      continue;
    ds_heap_type *type = &by_name[class->name];
    const char *module = ds__heap_text(heap, class->module);
    type->name = ds__heap_text(heap, class->name);
    type->module = type->count == 0 || type->module == module ? module : NULL;
    type->count += class->count;
    type->bytes += class->bytes;
    heap->total.count += class->count;
    heap->total.bytes += class->bytes;
  }
  heap->types = by_name;
  for (uint32_t i = 0; i < heap->texts.count; i++)
    if (by_name[i].count != 0)
      heap->types[heap->type_count++] = by_name[i];
  qsort(heap->types, heap->type_count, sizeof *heap->types, compare_types);
  return DS_OK;
}

size_t ds_heap_type_count(const ds_heap *heap) {
  return heap->type_count;
}

const ds_heap_type *ds_heap_type_at(const ds_heap *heap, size_t index) {
  return index < heap->type_count ? &heap->types[index] : NULL;
}

const ds_heap_type *ds_heap_total(const ds_heap *heap) {
  return &heap->total;
}

void ds_heap_free(ds_heap *heap) {
  if (!heap)
    return;
  ds__intern_free(&heap->texts);
  ds__map_free(&heap->large_sizes);
  free(heap->classes);
  free(heap->nodes);
  free(heap->addresses);
  free(heap->edge_starts);
  free(heap->edges);
  free(heap->types);
  free(heap);
}

struct ds_heap_changes {
  size_t count;
  ds_heap_change rows[];
};

static int compare_names(const void *left, const void *right) {
  return strcmp(((const ds_heap_change *)left)->name, ((const ds_heap_change *)right)->name);
}

static int compare_growth(const void *left, const void *right) {
  const ds_heap_change *a = left;
  const ds_heap_change *b = right;
  if (a->bytes_change == b->bytes_change)
    return compare_names(a, b);
  return a->bytes_change > b->bytes_change ? -1 : 1;
}

/* Wraps, as the sizes in a damaged file can be anything. */
static int64_t difference(uint64_t after, uint64_t before) {
  return (int64_t)(after - before);
}

/* Turns rows that are sorted by name into the changes from `before`, adding the types that went. */
static size_t subtract(ds_heap_change *rows, size_t count, const ds_heap *before) {
  size_t all = count;
  for (size_t i = 0; i < before->type_count; i++) {
    const ds_heap_type *type = &before->types[i];
    ds_heap_change gone = {.name = type->name};
    ds_heap_change *row = bsearch(&gone, rows, count, sizeof *rows, compare_names);
    if (!row) {
      row = &rows[all++];
      *row = gone;
    }
    row->count_change = difference(row->count, type->count);
    row->bytes_change = difference(row->bytes, type->bytes);
  }
  return all;
}

ds_status ds_heap_diff(const ds_heap *before, const ds_heap *after, ds_heap_changes **changes,
                       ds_error *error) {
  if (changes)
    *changes = NULL;
  if (!before || !after || !changes)
    return ds__fail(error, DS_ERROR_ARGUMENT, "a diff needs two heaps and a place for the changes");
  ds_heap_changes *self =
      calloc(1, sizeof *self + (before->type_count + after->type_count) * sizeof self->rows[0]);
  if (!self)
    return ds__no_memory(error);
  for (size_t i = 0; i < after->type_count; i++) {
    const ds_heap_type *type = &after->types[i];
    self->rows[i] = (ds_heap_change){type->name, type->count, type->bytes,
                                     difference(type->count, 0), difference(type->bytes, 0)};
  }
  qsort(self->rows, after->type_count, sizeof self->rows[0], compare_names);
  size_t all = subtract(self->rows, after->type_count, before);
  for (size_t i = 0; i < all; i++)
    if (self->rows[i].count_change != 0 || self->rows[i].bytes_change != 0)
      self->rows[self->count++] = self->rows[i];
  qsort(self->rows, self->count, sizeof self->rows[0], compare_growth);
  *changes = self;
  return DS_OK;
}

size_t ds_heap_changes_count(const ds_heap_changes *changes) {
  return changes->count;
}

const ds_heap_change *ds_heap_changes_at(const ds_heap_changes *changes, size_t index) {
  return index < changes->count ? &changes->rows[index] : NULL;
}

void ds_heap_changes_free(ds_heap_changes *changes) {
  free(changes);
}
