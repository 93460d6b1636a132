#include "lib/export/gcdump.h"

#include "protocol/base/cursor.h"
#include "protocol/base/unicode.h"

#include <stdlib.h>
#include <string.h>

enum {
  OLDEST_VERSION = 9,
  SMALLEST_TYPE = 12,
  /* dotnet-gcdump leaves out the rest of a heap once it has this many nodes. */
  PEER_NODE_CAP = 10 * 1000 * 1000
};

typedef struct reader {
  ds_heap *heap;
  ds__cursor cursor;
  uint32_t *usual_sizes; /* By class. */
  uint32_t node_count;
  const uint8_t *offsets;
  ds__cursor packed;
  size_t edge_capacity;
  ds__buffer units;
  ds__buffer text;
  bool out_of_memory;
} reader;

static ds_status damaged(ds_error *error, const char *what) {
  return ds__fail(error, DS_ERROR_DAMAGED, "the .gcdump is damaged: %s", what);
}

static bool take_tag(reader *self, uint8_t tag) {
  return self->cursor.left != 0 && self->cursor.at[0] == tag && ds__take(&self->cursor, 1);
}

static const uint8_t *take_list(reader *self, uint32_t count, size_t item_size) {
  return ds__take(&self->cursor, count <= SIZE_MAX / item_size ? count * item_size : SIZE_MAX);
}

/* Valid until the next one. NULL for a null string, and after a failure. */
static char *take_string(reader *self) {
  ds__cursor *cursor = &self->cursor;
  uint32_t count = ds__take_u32(cursor);
  if (count == UINT32_MAX)
    return NULL;
  ds__buffer_clear(&self->units);
  ds__buffer_clear(&self->text);
  for (uint32_t i = 0; i < count && !cursor->failed; i++) {
    unsigned unit = ds__take_u8(cursor);
    int more = (unit >= 0x80) + (unit >= 0xE0);
    for (unit &= more == 0 ? 0x7F : 0x1F; more > 0; more--)
      unit = unit << 6 | (ds__take_u8(cursor) & 0x3F);
    ds__put_u16(&self->units, (uint16_t)unit);
  }
  if (self->units.size != 0)
    ds__put_utf8(&self->text, self->units.data, self->units.size / 2);
  char *text = ds__buffer_text(&self->text);
  self->out_of_memory |= !text || self->units.failed;
  return text;
}

static uint32_t keep_text(reader *self, const char *text) {
  uint32_t id = ds__intern_add(&self->heap->texts, text, strlen(text));
  self->out_of_memory |= id == DS__NO_ID;
  return id;
}

/* Whether an object of this type starts here, in a version that is read. */
static bool begin_object(reader *self, const char *type, uint32_t oldest, uint32_t newest) {
  bool begins = take_tag(self, DS__GCDUMP_BEGIN);
  begins = begins && take_tag(self, DS__GCDUMP_BEGIN) && take_tag(self, DS__GCDUMP_NULL);
  uint32_t version = ds__take_u32(&self->cursor);
  uint32_t needed = ds__take_u32(&self->cursor);
  const char *name = begins ? take_string(self) : NULL;
  return name && strcmp(name, type) == 0 && version >= oldest && needed <= newest &&
         take_tag(self, DS__GCDUMP_END);
}

/* Microsoft's tools split a type with remarks, as in "Byte[] (Bytes > 10K)", and write "Byte<,>"
 * for an array of two dimensions. */
static char *restore_name(char *name) {
  static const char *const suffixes[] = {" (Bytes > ", " (Ptrs,", " (NoPtrs,"};
  for (size_t i = 0; i < DS__COUNT(suffixes); i++) {
    char *suffix = strstr(name, suffixes[i]);
    if (suffix)
      *suffix = '\0';
  }
  for (char *at = name; (at = strstr(at, "<,")) != NULL; at++) {
    char *end = at + 1 + strspn(at + 1, ",");
    if (*end == '>') {
      *at = '[';
      *end = ']';
    }
  }
  return name;
}

static ds_status take_types(reader *self, ds_error *error) {
  ds_heap *heap = self->heap;
  uint32_t count = ds__take_u32(&self->cursor);
  if (count > self->cursor.left / SMALLEST_TYPE)
    return damaged(error, "it is too short for its types");
  self->usual_sizes = calloc((size_t)count + 1, sizeof *self->usual_sizes);
  ds_status status = self->usual_sizes ? DS_OK : ds__no_memory(error);
  for (uint32_t class = 0; status == DS_OK && heap->class_count < count;) {
    if ((status = ds__heap_add_class(heap, &class, error)) != DS_OK)
      break;
    char *name = take_string(self);
    heap->classes[class].name = keep_text(self, name ? restore_name(name) : "");
    self->usual_sizes[class] = ds__take_u32(&self->cursor);
    const char *module = take_string(self);
    heap->classes[class].module = module ? keep_text(self, module) : DS__NO_ID;
  }
  return status;
}

/* A signed number in the nodes' encoding, as its low 32 bits. */
static inline uint32_t unpack(ds__cursor *cursor) {
  uint32_t byte = ds__take_u8(cursor);
  uint32_t bits = (byte & 0x3F) - (byte & 0x40);
  for (int more = 4; byte >= 0x80 && more > 0; more--) {
    byte = ds__take_u8(cursor);
    bits = bits << 7 | (byte & 0x7F);
  }
  return bits;
}

/* Leaves `*rest` at the node's references. False if the node makes no sense. */
static inline bool unpack_node(const reader *self, uint32_t index, ds__heap_node *node,
                               ds__cursor *rest) {
  *rest = self->packed;
  ds__take(rest, ds__load_u32(self->offsets + (size_t)index * 4));
  uint32_t head = unpack(rest);
  node->class = head >> 1;
  if (node->class >= self->heap->class_count)
    return false;
  node->size = head & 1 ? unpack(rest) : self->usual_sizes[node->class];
  return node->size <= DS__HEAP_LARGE && !rest->failed;
}

static ds_status take_edges(reader *self, uint32_t index, ds__cursor *rest, ds_error *error) {
  ds_heap *heap = self->heap;
  uint32_t first = heap->edge_starts[index];
  uint32_t count = unpack(rest);
  /* Nodes could share their bytes, and so claim more references than the file has room for. */
  if (count > self->packed.left - first)
    return damaged(error, "it is too short for its references");
  uint32_t *edges =
      ds__grow(heap->edges, &self->edge_capacity, (size_t)first + count + 1, sizeof *edges);
  if (!edges)
    return ds__no_memory(error);
  heap->edges = edges;
  for (uint32_t i = 0; i < count; i++)
    if ((edges[first + i] = index + unpack(rest)) >= self->node_count)
      return damaged(error, "a reference leads to no object");
  heap->edge_starts[index + 1] = first + count;
  return rest->failed ? damaged(error, "an object runs past the end") : DS_OK;
}

static ds_status take_nodes(reader *self, const uint8_t *addresses, ds_error *error) {
  ds_heap *heap = self->heap;
  if (!heap->counts_only) {
    heap->nodes = calloc(self->node_count, sizeof *heap->nodes);
    heap->addresses = calloc(self->node_count, sizeof *heap->addresses);
    heap->edge_starts = calloc((size_t)self->node_count + 1, sizeof *heap->edge_starts);
    heap->node_count = self->node_count;
    if (!heap->nodes || !heap->addresses || !heap->edge_starts)
      return ds__no_memory(error);
  }
  ds_status status = DS_OK;
  for (uint32_t index = 0; status == DS_OK && index < self->node_count; index++) {
    ds__heap_node node = {0};
    ds__cursor rest;
    if (!unpack_node(self, index, &node, &rest))
      return damaged(error, "an object has no type or size");
    heap->classes[node.class].count += node.size != 0;
    heap->classes[node.class].bytes += node.size;
    if (!heap->counts_only) {
      heap->nodes[index] = node;
      heap->addresses[index] = ds__load_u64(addresses + (size_t)index * 8);
      status = take_edges(self, index, &rest, error);
    }
  }
  return status;
}

static ds_status take_graph(reader *self, ds_error *error) {
  ds__cursor *cursor = &self->cursor;
  ds__take_u64(cursor);
  self->heap->root = ds__take_u32(cursor);
  ds_status status = take_types(self, error);
  if (status != DS_OK)
    return status;
  self->node_count = ds__take_u32(cursor);
  self->offsets = take_list(self, self->node_count, 4);
  uint32_t packed_size = ds__take_u32(cursor);
  self->packed = ds__cursor_over(ds__take(cursor, packed_size), packed_size);
  uint32_t address_count = ds__take_u32(cursor);
  const uint8_t *addresses = take_list(self, address_count, 8);
  self->heap->pointer_size = take_tag(self, DS__GCDUMP_BYTE) && ds__take_u8(cursor) ? 8 : 4;
  if (!take_tag(self, DS__GCDUMP_END) || !self->offsets || !addresses ||
      address_count != self->node_count || self->heap->root >= self->node_count ||
      self->node_count > DS__HEAP_MAX_NODES || packed_size > INT32_MAX)
    return damaged(error, "its lists of objects do not agree");
  return take_nodes(self, addresses, error);
}

static ds_status take_large_size(reader *self, ds_error *error) {
  uint64_t index = ds__take_u64(&self->cursor);
  uint64_t size = take_tag(self, DS__GCDUMP_INT64) ? ds__take_u64(&self->cursor) : 0;
  ds__heap_node node;
  ds__cursor rest;
  if (index >= self->node_count || !unpack_node(self, (uint32_t)index, &node, &rest) ||
      node.size != DS__HEAP_LARGE || size <= DS__HEAP_LARGE ||
      ds__map_find(&self->heap->large_sizes, index))
    return damaged(error, "the size of a large object makes no sense");
  uint64_t *slot = ds__map_put(&self->heap->large_sizes, index);
  if (!slot)
    return ds__no_memory(error);
  *slot = size;
  self->heap->classes[node.class].bytes += size - DS__HEAP_LARGE;
  return DS_OK;
}

static ds_status take_extensions(reader *self, ds_error *error) {
  if (!take_tag(self, DS__GCDUMP_BYTE) || ds__take_u8(&self->cursor) == 0)
    ds__error_set(&self->heap->gaps, DS_ERROR_INCOMPLETE,
                  "the snapshot is incomplete: it had gaps when it was taken");
  ds_status status = DS_OK;
  while (status == DS_OK && take_tag(self, DS__GCDUMP_INT64))
    status = take_large_size(self, error);
  return status;
}

/* The name of the tool that wrote the file, or NULL if what comes before it cannot be skipped. */
static const char *take_tool(reader *self) {
  ds__cursor *cursor = &self->cursor;
  if (ds__take_u16(cursor) != (DS__GCDUMP_NULL << 8 | DS__GCDUMP_NULL))
    return NULL;
  take_string(self);
  ds__take_u64(cursor);
  take_string(self);
  take_string(self);
  self->heap->pid = ds__take_u32(cursor);
  ds__take(cursor, 2 * sizeof(uint64_t));
  take_list(self, ds__take_u32(cursor), 4);
  if (take_tag(self, DS__GCDUMP_REGION) &&
      !(ds__take(cursor, 4) && take_tag(self, DS__GCDUMP_NULL)))
    return NULL;
  return take_tag(self, DS__GCDUMP_STRING) ? take_string(self) : NULL;
}

static ds_status take_details(reader *self, ds_error *error) {
  ds_error *gaps = &self->heap->gaps;
  ds__take_u8(&self->cursor);
  uint32_t count_scale = ds__take_u32(&self->cursor);
  ds__take_u32(&self->cursor);
  if (count_scale > DS__GCDUMP_UNSCALED)
    ds__error_set(gaps, DS_ERROR_INCOMPLETE,
                  "the snapshot is incomplete: it holds only a sample of the objects");
  const char *tool = take_tool(self);
  if (tool && strcmp(tool, "dotnet-gcdump") == 0 && self->node_count >= PEER_NODE_CAP)
    ds__error_set(gaps, DS_ERROR_INCOMPLETE,
                  "the snapshot is incomplete: dotnet-gcdump stops at %d objects", PEER_NODE_CAP);
  ds_status status =
      tool && strcmp(tool, DS__GCDUMP_TOOL) == 0 ? take_extensions(self, error) : DS_OK;
  return self->cursor.failed ? damaged(error, "its details run past the end") : status;
}

/* The last four bytes give the offset of the four before them, which give that of a table. */
static bool has_trailer(const uint8_t *data, size_t size) {
  return ds__load_u32(data + size - 4) == (uint32_t)(size - 8) &&
         ds__load_u32(data + size - 8) != 0;
}

static ds_status take_file(reader *self, const uint8_t *data, size_t size, ds_error *error) {
  const uint8_t *signature = ds__take(&self->cursor, DS__GCDUMP_SIGNATURE_SIZE);
  if (!signature || memcmp(signature, DS__GCDUMP_SIGNATURE, DS__GCDUMP_SIGNATURE_SIZE) != 0)
    return ds__fail(error, DS_ERROR_FORMAT, "this is neither a .gcdump nor a .nettrace");
  if (!has_trailer(data, size))
    return ds__fail(error, DS_ERROR_TRUNCATED, "the .gcdump is cut short");
  if (!begin_object(self, DS__GCDUMP_OBJECT, OLDEST_VERSION, DS__GCDUMP_VERSION) ||
      !begin_object(self, DS__GCDUMP_GRAPH, 0, 0))
    return ds__fail(error, DS_ERROR_FORMAT,
                    "this is not a .gcdump of version %d or %d with the names of its types",
                    OLDEST_VERSION, DS__GCDUMP_VERSION);
  ds_status status = take_graph(self, error);
  return status == DS_OK ? take_details(self, error) : status;
}

ds_status ds__gcdump_parse(const uint8_t *data, size_t size, bool counts_only, ds_heap **heap,
                           ds_error *error) {
  *heap = NULL;
  reader self = {calloc(1, sizeof *self.heap), ds__cursor_over(data, size)};
  if (!self.heap)
    return ds__no_memory(error);
  self.heap->counts_only = counts_only;
  ds_status status = take_file(&self, data, size, error);
  if (self.out_of_memory)
    status = ds__no_memory(error);
  if (status == DS_OK)
    status = ds__heap_sum_up(self.heap, error);
  if (status == DS_OK)
    *heap = self.heap;
  else
    ds_heap_free(self.heap);
  ds__buffer_free(&self.units);
  ds__buffer_free(&self.text);
  free(self.usual_sizes);
  return status;
}
