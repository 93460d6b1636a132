#include "lib/export/gcdump.h"

#include "lib/file/output.h"
#include "protocol/base/cursor.h"
#include "protocol/base/unicode.h"

#include <stdlib.h>

#define TICKS_AT_1970 INT64_C(621355968000000000)

/* A place in the output's buffer. Loops over nodes take it by value, so that it stays in registers.
 */
typedef struct pen {
  ds__gcdump_file *file;
  char *at;
  char *limit; /* Eight bytes fit up to here. */
} pen;

typedef struct writer {
  const ds_heap *heap;
  pen pen;
  uint32_t *usual_sizes; /* By class: the mean. */
  ds__buffer units;
  bool out_of_memory;
} writer;

static pen pick_up(ds__gcdump_file *file) {
  ds_output *output = file->output;
  char *at = ds__output_room(output, sizeof(uint64_t));
  return (pen){file, at, output->buffer + sizeof output->buffer - sizeof(uint64_t)};
}

/* Counts what has been written up to `at`, and returns where to go on. */
static char *settle(ds__gcdump_file *file, const char *at) {
  size_t used = (size_t)(at - file->output->buffer);
  file->size += used - file->output->used;
  file->output->used = used;
  return pick_up(file).at;
}

/* Stores all eight bytes, which is one instruction, and keeps `width` of them. */
static inline void draw(pen *with, uint64_t value, size_t width) {
  const uint8_t bytes[] = {(uint8_t)value,         (uint8_t)(value >> 8),  (uint8_t)(value >> 16),
                           (uint8_t)(value >> 24), (uint8_t)(value >> 32), (uint8_t)(value >> 40),
                           (uint8_t)(value >> 48), (uint8_t)(value >> 56)};
  if (DS__UNLIKELY(with->at > with->limit))
    with->at = settle(with->file, with->at);
  memcpy(with->at, bytes, sizeof bytes);
  with->at += width;
}

static void put(writer *self, uint64_t value, size_t width) {
  draw(&self->pen, value, width);
}

/* A count of UTF-16 units, then each unit as if it were a character in UTF-8. */
static void put_string(writer *self, const char *text) {
  ds__buffer_clear(&self->units);
  if (text)
    ds__put_utf16(&self->units, text, strlen(text));
  self->out_of_memory |= self->units.failed;
  put(self, text ? self->units.size / 2 : UINT32_MAX, 4);
  for (size_t at = 0; at + 1 < self->units.size; at += 2) {
    unsigned unit = ds__load_u16(self->units.data + at);
    if (unit >= 0x800)
      put(self, 0xE0 | unit >> 12, 1);
    if (unit >= 0x80)
      put(self, unit >= 0x800 ? 0x80 | (unit >> 6 & 0x3F) : 0xC0 | unit >> 6, 1);
    put(self, unit >= 0x80 ? 0x80 | (unit & 0x3F) : unit, 1);
  }
}

static void begin_object(writer *self, const char *type, uint32_t version, uint32_t oldest_reader) {
  put(self, DS__GCDUMP_BEGIN, 1);
  put(self, DS__GCDUMP_BEGIN, 1);
  put(self, DS__GCDUMP_NULL, 1);
  put(self, version, 4);
  put(self, oldest_reader, 4);
  put_string(self, type);
  put(self, DS__GCDUMP_END, 1);
}

/* Returns the size of a signed number in the nodes' encoding, and writes it if there is a pen. */
static DS__ALWAYS_INLINE size_t pack(pen *with, uint32_t bits) {
  uint32_t sign = 0U - (bits >> 31);
  uint64_t wide = (uint64_t)sign << 32 | bits;
  uint64_t packed = wide & 0x7F;
  size_t size = 1;
  for (uint32_t rest = (bits ^ sign) >> 6; DS__UNLIKELY(rest != 0); rest >>= 7)
    packed = packed << 8 | 0x80 | (wide >> 7 * size++ & 0x7F);
  if (with)
    draw(with, packed, size);
  return size;
}

/* Writes each node or, with `offsets`, where it will be. Returns the size of them all. */
static DS__ALWAYS_INLINE uint64_t put_nodes(writer *self, bool offsets) {
  const ds__heap_node *nodes = self->heap->nodes;
  const uint32_t *starts = self->heap->edge_starts;
  const uint32_t *edges = self->heap->edges;
  const uint32_t *usual_sizes = self->usual_sizes;
  pen own = self->pen;
  pen *with = offsets ? NULL : &own;
  uint64_t size = 0;
  for (uint32_t index = 0, count = self->heap->node_count; index < count; index++) {
    ds__heap_node node = nodes[index];
    uint32_t first = starts[index];
    uint32_t end = starts[index + 1];
    bool sized = node.size != usual_sizes[node.class];
    if (offsets)
      draw(&own, size, 4);
    size += pack(with, node.class << 1 | sized);
    if (sized)
      size += pack(with, node.size);
    size += pack(with, end - first);
    for (uint32_t edge = first; edge < end; edge++)
      size += pack(with, edges[edge] - index);
  }
  self->pen = own;
  return size;
}

static void put_addresses(writer *self) {
  pen own = self->pen;
  const uint64_t *addresses = self->heap->addresses;
  for (uint32_t node = 0, count = self->heap->node_count; node < count; node++)
    draw(&own, addresses[node], 8);
  self->pen = own;
}

static void put_types(writer *self) {
  const ds_heap *heap = self->heap;
  put(self, heap->class_count, 4);
  for (uint32_t i = 0; i < heap->class_count; i++) {
    uint64_t mean = heap->classes[i].count ? heap->classes[i].bytes / heap->classes[i].count : 0;
    self->usual_sizes[i] = mean < DS__HEAP_LARGE ? (uint32_t)mean : DS__HEAP_LARGE;
    put_string(self, ds__heap_text(heap, heap->classes[i].name));
    put(self, self->usual_sizes[i], 4);
    put_string(self, ds__heap_text(heap, heap->classes[i].module));
  }
}

static ds_status put_graph(writer *self, ds_error *error) {
  const ds_heap *heap = self->heap;
  begin_object(self, DS__GCDUMP_GRAPH, 1, 0);
  put(self, heap->total.bytes, 8);
  put(self, heap->root, 4);
  put_types(self);

  put(self, heap->node_count, 4);
  uint64_t packed_size = put_nodes(self, true);
  if (packed_size > INT32_MAX)
    return ds__fail(error, DS_ERROR_LIMIT,
                    "a .gcdump has 2 GiB for objects and references, and this heap needs more; "
                    "only counts by type go further");
  put(self, packed_size, 4);
  put_nodes(self, false);

  put(self, heap->node_count, 4);
  put_addresses(self);
  put(self, DS__GCDUMP_BYTE, 1);
  put(self, heap->pointer_size == 8, 1);
  put(self, DS__GCDUMP_END, 1);
  return DS_OK;
}

static void put_details(writer *self) {
  const ds_heap *heap = self->heap;
  put(self, heap->pointer_size == 8, 1);
  put(self, DS__GCDUMP_UNSCALED, 4);
  put(self, DS__GCDUMP_UNSCALED, 4);
  put(self, DS__GCDUMP_NULL, 1);
  put(self, DS__GCDUMP_NULL, 1);
  put_string(self, heap->gaps.status != DS_OK ? heap->gaps.message : NULL);
  put(self, heap->time > 0 ? (uint64_t)(TICKS_AT_1970 + heap->time / 100) : 0, 8);
  put_string(self, NULL);
  put_string(self, NULL);
  put(self, heap->pid, 4);
  put(self, 0, 8);
  put(self, 0, 8);
  put(self, 0, 4);
  put(self, DS__GCDUMP_STRING, 1);
  put_string(self, DS__GCDUMP_TOOL);
}

static void put_extensions(writer *self) {
  const ds_heap *heap = self->heap;
  put(self, DS__GCDUMP_BYTE, 1);
  put(self, heap->gaps.status == DS_OK, 1);
  for (uint32_t node = 0; heap->large_sizes.count != 0 && node < heap->node_count; node++) {
    if (ds__heap_node_size(heap, node) <= DS__HEAP_LARGE)
      continue;
    put(self, DS__GCDUMP_INT64, 1);
    put(self, node, 8);
    put(self, DS__GCDUMP_INT64, 1);
    put(self, ds__heap_node_size(heap, node), 8);
  }
}

static void put_trailer(writer *self) {
  put(self, DS__GCDUMP_END, 1);
  put(self, DS__GCDUMP_END, 1);
  self->pen.at = settle(self->pen.file, self->pen.at);
  uint64_t table = self->pen.file->size;
  put(self, 0, 4);
  put(self, table, 4);
  put(self, table + 4, 4);
}

static ds_status put_down(writer *self, ds_status status, ds_error *error) {
  settle(self->pen.file, self->pen.at);
  ds__buffer_free(&self->units);
  free(self->usual_sizes);
  return status == DS_OK && self->out_of_memory ? ds__no_memory(error) : status;
}

ds_status ds__gcdump_begin(ds__gcdump_file *file, const ds_heap *heap, ds_error *error) {
  if (file->size != 0)
    return DS_OK;
  uint32_t *usual_sizes = calloc(heap->class_count, sizeof *usual_sizes);
  if (!usual_sizes)
    return ds__no_memory(error);
  ds_output_write(file->output, DS__GCDUMP_SIGNATURE, DS__GCDUMP_SIGNATURE_SIZE);
  file->size = DS__GCDUMP_SIGNATURE_SIZE;
  writer self = {heap, pick_up(file), usual_sizes};
  begin_object(&self, DS__GCDUMP_OBJECT, DS__GCDUMP_VERSION, 8);
  return put_down(&self, put_graph(&self, error), error);
}

ds_status ds__gcdump_end(ds__gcdump_file *file, const ds_heap *heap, ds_error *error) {
  ds_status status = ds__gcdump_begin(file, heap, error);
  if (status != DS_OK)
    return status;
  writer self = {heap, pick_up(file)};
  put_details(&self);
  put_extensions(&self);
  put_trailer(&self);
  status = put_down(&self, DS_OK, error);
  return status == DS_OK ? ds_output_flush(file->output, error) : status;
}

ds_status ds_heap_write(const ds_heap *heap, ds_output *output, ds_error *error) {
  if (!heap || !output)
    return ds__fail(error, DS_ERROR_ARGUMENT, "the heap or the output is NULL");
  if (heap->counts_only)
    return ds__fail(error, DS_ERROR_STATE, "a snapshot of counts only cannot be written");
  return ds__gcdump_end(&(ds__gcdump_file){output}, heap, error);
}
