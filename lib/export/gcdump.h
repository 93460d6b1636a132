/* The .gcdump format, a FastSerialization stream:
 *
 *   signature, then the object GCHeapDump {
 *     the object Graphs.MemoryGraph {
 *       u64 total size, u32 root, types (name, u32 usual size, module), a u32 offset for each node,
 *       the nodes' bytes, a u64 address for each node, tagged: whether the process is 64-bit }
 *     bool, two f32 that scale a sampled heap, two optional objects, log, u64 time, machine,
 *     process name, u32 pid, two u64 memory sizes, f32 scales by type, tagged: COM data, tool }
 *   an end tag, a table of forward references, and two u32 offsets that lead to it
 *
 * Lists have u32 counts. A node is its type times two, plus one if a size follows; the number of
 * its references; and each as a difference from its own number. These are signed, in groups of
 * seven bits, highest first.
 *
 * Readers skip tagged values that they do not know, so ours follow the tool's name: a byte that
 * says whether the snapshot is complete, then a node and its size for each object over 2 GiB. */
#ifndef DS_EXPORT_GCDUMP_H
#define DS_EXPORT_GCDUMP_H

#include "lib/analysis/heap.h"

#define DS__GCDUMP_SIGNATURE "\x14\0\0\0!FastSerialization.1"
#define DS__GCDUMP_OBJECT "GCHeapDump"
#define DS__GCDUMP_GRAPH "Graphs.MemoryGraph"
#define DS__GCDUMP_TOOL "dsclient"

enum {
  DS__GCDUMP_SIGNATURE_SIZE = sizeof DS__GCDUMP_SIGNATURE - 1,
  DS__GCDUMP_VERSION = 10,
  DS__GCDUMP_UNSCALED = 0x3F800000, /* 1 as an f32. */

  DS__GCDUMP_NULL = 1,
  DS__GCDUMP_BEGIN = 4,
  DS__GCDUMP_END = 6,
  DS__GCDUMP_BYTE = 8,
  DS__GCDUMP_INT64 = 11,
  DS__GCDUMP_REGION = 12,
  DS__GCDUMP_STRING = 13
};

/* Reads a whole file's bytes, noting the heap's `gaps`.
 * Errors: DS_ERROR_FORMAT, DS_ERROR_TRUNCATED, DS_ERROR_DAMAGED, DS_ERROR_LIMIT. */
ds_status ds__gcdump_parse(const uint8_t *data, size_t size, bool counts_only, ds_heap **heap,
                           ds_error *error);

/* A file that is written in two steps, as the bulk of it does not depend on the heap's `gaps`. */
typedef struct ds__gcdump_file {
  ds_output *output;
  uint64_t size; /* So far. */
} ds__gcdump_file;

/* The first writes the graph, unless that has been done; the second does that and the rest.
 * Errors: those of ds_heap_write(). */
ds_status ds__gcdump_begin(ds__gcdump_file *file, const ds_heap *heap, ds_error *error);
ds_status ds__gcdump_end(ds__gcdump_file *file, const ds_heap *heap, ds_error *error);

/* heap_file.c: how collecting and reading begin and end. */

/* Checks the arguments that they share, clears `*result`, and opens `*output` if there is a path.
 */
ds_status ds__heap_begin(const ds_heap_options *options, ds_heap **result,
                         ds_heap_options *settings, ds_output **output, ds_error *error);

/* Takes over `heap`: commits it to the file's output and gives it to `result`; either may be NULL.
 * Errors: those of ds_heap_write(), and DS_ERROR_INCOMPLETE. */
ds_status ds__heap_deliver(ds_heap *heap, ds__gcdump_file *file, ds_heap **result, ds_error *error);

#endif
