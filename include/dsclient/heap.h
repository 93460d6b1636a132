/* Heap snapshots: which objects are alive, how many of each type, and what keeps them so.
 *
 * ds_heap_collect() and ds_heap_read() depart from one rule of base.h: with DS_ERROR_INCOMPLETE
 * they still give the snapshot, whose counts are then lower bounds, and `error` says what is
 * missing. */
#ifndef DSCLIENT_HEAP_H
#define DSCLIENT_HEAP_H

#include "client.h"
#include "output.h"

DS_BEGIN_DECLS

typedef struct ds_heap ds_heap;

typedef struct ds_heap_options {
  uint32_t size;
  /* Keep no object, so that memory follows the number of types. Such a snapshot cannot be written
   * and has no paths. */
  bool counts_only;
  const char *path; /* If not NULL, the snapshot is also written there: see ds_output_open(). */

  /* The rest is for ds_heap_collect() alone. The target may hold the whole walk in its buffer, and
   * drops what does not fit. The default is half of the memory that it has left, up to 4,095, or
   * 1,024 where that cannot be known. */
  uint32_t buffer_mb;
  /* Hears, before the walk, that it may not fit in the target's memory. */
  ds_notice_cb on_notice;
  void *user;
} ds_heap_options;

/* Has the target run a full collection and describe what survives; it is paused meanwhile. `heap`
 * may be NULL if there is a `path`. Free `*heap` with ds_heap_free(). Linking the objects and
 * writing the file block the loop. Stopping the operation cancels it.
 *
 * The timeout applies to each step; for the walk itself the default is 10 min. Errors: those of
 * ds_trace() and ds_heap_write(); DS_ERROR_INCOMPLETE, with the file written and marked so;
 * DS_ERROR_NOT_FOUND if the runtime made no walk; DS_ERROR_STATE if it stays suspended for 3 s. */
DS_API ds_status ds_heap_collect(ds_client *client, const ds_heap_options *options, ds_heap **heap,
                                 const ds_call *call, ds_error *error);

/* Reads a .gcdump, or the first heap walk in a .nettrace, gzipped or not; "-" is standard input.
 * `heap` is as above. Errors: DS_ERROR_INCOMPLETE, DS_ERROR_IO, DS_ERROR_PERMISSION,
 * DS_ERROR_FORMAT, DS_ERROR_TRUNCATED, DS_ERROR_DAMAGED, DS_ERROR_LIMIT; DS_ERROR_NOT_FOUND for a
 * trace without a walk. */
DS_API ds_status ds_heap_read(const char *path, const ds_heap_options *options, ds_heap **heap,
                              ds_error *error);

/* Writes a .gcdump. The caller commits `output`. Errors: DS_ERROR_STATE after `counts_only`;
 * DS_ERROR_LIMIT if the format cannot hold the heap; those of ds_output_flush(). */
DS_API ds_status ds_heap_write(const ds_heap *heap, ds_output *output, ds_error *error);

DS_API void ds_heap_free(ds_heap *heap);

/* The library makes the structs below, and later versions may add members at their ends. Names are
 * the target's: pass them through ds_text_escape() before a terminal sees them. */

/* The objects of all types with one name. */
typedef struct ds_heap_type {
  const char *name;   /* Such as "System.Collections.Generic.List<System.String>". */
  const char *module; /* Its path; NULL if that is unknown or there are several. */
  uint64_t count;
  uint64_t bytes; /* Their own sizes, without what they refer to. */
} ds_heap_type;

/* The types, by falling `bytes`. */
DS_API size_t ds_heap_type_count(const ds_heap *heap);
DS_API const ds_heap_type *ds_heap_type_at(const ds_heap *heap, size_t index);

/* The sum of all types, named "". Never NULL. */
DS_API const ds_heap_type *ds_heap_total(const ds_heap *heap);

/* What grew ------------------------------------------------------------------------------------ */

typedef struct ds_heap_changes ds_heap_changes;

typedef struct ds_heap_change {
  const char *name;
  uint64_t count; /* In the later snapshot. */
  uint64_t bytes;
  int64_t count_change;
  int64_t bytes_change;
} ds_heap_change;

/* Lists the types whose count or bytes differ. Free `*changes` with ds_heap_changes_free(), before
 * either heap. */
DS_API ds_status ds_heap_diff(const ds_heap *before, const ds_heap *after,
                              ds_heap_changes **changes, ds_error *error);

/* The changes, by falling `bytes_change`. */
DS_API size_t ds_heap_changes_count(const ds_heap_changes *changes);
DS_API const ds_heap_change *ds_heap_changes_at(const ds_heap_changes *changes, size_t index);

DS_API void ds_heap_changes_free(ds_heap_changes *changes);

/* What keeps a type alive ---------------------------------------------------------------------- */

typedef struct ds_heap_paths ds_heap_paths;

/* The objects whose shortest way from a root leads through the same types. */
typedef struct ds_heap_path {
  /* The type itself first, then what holds it, and last a root such as "[static vars]". A stretch
   * of up to four types that repeats, as in a linked list, appears once. Past 200 steps, "[...]"
   * stands for the middle. */
  const char *const *steps;
  size_t depth;
  uint64_t count;
  uint64_t bytes;
} ds_heap_path;

/* Finds the `limit` commonest paths (0 for 10) to a type. `type` is a whole name or, in any letter
 * case, the end of just one, such as "String". Free `*paths` with ds_heap_paths_free(), before the
 * heap. Errors: DS_ERROR_NOT_FOUND, DS_ERROR_AMBIGUOUS; DS_ERROR_STATE after `counts_only`. */
DS_API ds_status ds_heap_paths_find(const ds_heap *heap, const char *type, uint32_t limit,
                                    ds_heap_paths **paths, ds_error *error);

/* The type that was meant, with the totals of all its paths. Never NULL. */
DS_API const ds_heap_type *ds_heap_paths_type(const ds_heap_paths *paths);

/* The paths, by falling `count`. */
DS_API size_t ds_heap_paths_count(const ds_heap_paths *paths);
DS_API const ds_heap_path *ds_heap_paths_at(const ds_heap_paths *paths, size_t index);

DS_API void ds_heap_paths_free(ds_heap_paths *paths);

DS_END_DECLS

#endif
