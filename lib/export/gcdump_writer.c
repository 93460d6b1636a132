#include "lib/export/gcdump.h"

#include "lib/file/output.h"
#include "protocol/base/cursor.h"
#include "protocol/base/unicode.h"

#include <stdlib.h>

#define TICKS_AT_1970 INT64_C(621355968000000000)

typedef struct writer {
  const ds_heap *heap;
  ds_output *output;
  uint64_t offset;
  uint32_t *usual_sizes; /* By class: that of its first object. */
  ds__buffer units;
  bool out_of_memory;
} writer;

/* Stores all eight bytes, which is one instruction, and keeps `width` of them. */
static inline void put(writer *self, uint64_t value, size_t width) {
  const uint8_t bytes[] = {(uint8_t)value,         (uint8_t)(value >> 8),  (uint8_t)(value >> 16),
                           (uint8_t)(value >> 24), (uint8_t)(value >> 32), (uint8_t)(value >> 40),
                           (uint8_t)(value >> 48), (uint8_t)(value >> 56)};
  memcpy(ds__output_room(self->output, sizeof bytes), bytes, sizeof bytes);
  self->output->used += width;
  self->offset += width;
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

/* Returns the size of a signed number in the nodes' encoding, and writes it if there is a writer.
 */
static inline size_t pack(writer *self, uint32_t bits) {
  uint32_t sign = 0U - (bits >> 31);
  size_t size = 1;
  for (uint32_t rest = (bits ^ sign) >> 6; rest != 0; rest >>= 7)
    size++;
  if (self) {
    uint64_t wide = (uint64_t)sign << 32 | bits;
    uint64_t packed = wide & 0x7F;
    for (size_t i = 1; i < size; i++)
      packed = packed << 8 | 0x80 | (wide >> 7 * i & 0x7F);
    put(self, packed, size);
  }
  return size;
}

/* The same for a whole node. */
static inline uint64_t pack_node(const writer *source, writer *self, uint32_t index) {
  const ds_heap *heap = source->heap;
  ds__heap_node node = heap->nodes[index];
  uint32_t first = heap->edge_starts[index];
  uint32_t end = heap->edge_starts[index + 1];
  bool sized = node.size != source->usual_sizes[node.class];
  uint64_t size = pack(self, node.class << 1 | sized);
  if (sized)
    size += pack(self, node.size);
  size += pack(self, end - first);
  for (uint32_t edge = first; edge < end; edge++)
    size += pack(self, heap->edges[edge] - index);
  return size;
}

static void put_types(writer *self) {
  const ds_heap *heap = self->heap;
  for (uint32_t node = heap->node_count; node-- > 0;)
    self->usual_sizes[heap->nodes[node].class] = heap->nodes[node].size;
  put(self, heap->class_count, 4);
  for (uint32_t i = 0; i < heap->class_count; i++) {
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

  uint64_t packed_size = 0;
  put(self, heap->node_count, 4);
  for (uint32_t node = 0; node < heap->node_count; node++) {
    put(self, packed_size, 4);
    packed_size += pack_node(self, NULL, node);
  }
  if (packed_size > INT32_MAX)
    return ds__fail(error, DS_ERROR_LIMIT,
                    "a .gcdump has 2 GiB for objects and references, and this heap needs more; "
                    "only counts by type go further");
  put(self, packed_size, 4);
  for (uint32_t node = 0; node < heap->node_count; node++)
    pack_node(self, self, node);

  put(self, heap->node_count, 4);
  for (uint32_t node = 0; node < heap->node_count; node++)
    put(self, heap->nodes[node].address, 8);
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
  for (uint32_t node = 0; node < heap->node_count; node++) {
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
  uint64_t table = self->offset;
  put(self, 0, 4);
  put(self, table, 4);
  put(self, table + 4, 4);
}

ds_status ds_heap_write(const ds_heap *heap, ds_output *output, ds_error *error) {
  if (!heap || !output)
    return ds__fail(error, DS_ERROR_ARGUMENT, "the heap or the output is NULL");
  if (heap->counts_only)
    return ds__fail(error, DS_ERROR_STATE, "a snapshot of counts only cannot be written");
  writer self = {heap, output, DS__GCDUMP_SIGNATURE_SIZE,
                 calloc(heap->class_count, sizeof *self.usual_sizes)};
  if (!self.usual_sizes)
    return ds__no_memory(error);
  ds_output_write(output, DS__GCDUMP_SIGNATURE, DS__GCDUMP_SIGNATURE_SIZE);
  begin_object(&self, DS__GCDUMP_OBJECT, DS__GCDUMP_VERSION, 8);
  ds_status status = put_graph(&self, error);
  if (status == DS_OK) {
    put_details(&self);
    put_extensions(&self);
    put_trailer(&self);
    status = self.out_of_memory ? ds__no_memory(error) : ds_output_flush(output, error);
  }
  ds__buffer_free(&self.units);
  free(self.usual_sizes);
  return status;
}
