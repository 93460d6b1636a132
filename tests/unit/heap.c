/* Heap snapshots from walks that are made up, and the .gcdump reader and writer. */
#include "lib/live/heap.h"
#include "lib/export/gcdump.h"
#include "protocol/base/unicode.h"
#include "tests/support/allocation.h"
#include "tests/support/runtime_events.h"

#include <inttypes.h>

enum {
  MAX_REFERENCES = 3,
  PER_EVENT = 7,
  MB = 1 << 20
};

typedef struct object {
  uint64_t address;
  uint64_t size;
  uint32_t type;                       /* In `type_names`. */
  uint64_t references[MAX_REFERENCES]; /* Addresses, up to the first 0. */
} object;

typedef enum fault {
  NO_FAULT,
  NODES_MISSING,
  EDGES_MISSING,
  END_MISSING,
  NAMES_MISSING,
  EVENT_LOST
} fault;

static const char *const type_names[] = {"Shop.Cache", "List`1[Shop.Order[,]]", "Shop.Order",
                                         "Mail.Order", "Gr\xC3\xB6\xE2\x82\xAC\xF0\x9F\x98\x80"};

static void put_pointer(const runtime_trace *trace, ds__buffer *payload, uint64_t value) {
  ds__put_u64(payload, value);
  payload->size -= 8 - trace->builder.pointer_size;
}

static void put_name(ds__buffer *payload, const char *name) {
  ds__put_utf16(payload, name, strlen(name) + 1);
}

/* Sends items of one size in several events, leaving out the second event if `drop` is set. */
static void add_bulk(runtime_trace *trace, ds_known_event event, ds__buffer *items, size_t count,
                     bool drop) {
  for (size_t first = 0; first < count; first += PER_EVENT) {
    size_t taken = count - first < PER_EVENT ? count - first : PER_EVENT;
    if (drop && first == PER_EVENT)
      continue;
    ds__buffer payload = {0};
    ds__put_u32(&payload, (uint32_t)(first / PER_EVENT));
    ds__put_u32(&payload, (uint32_t)taken);
    ds__put_u16(&payload, 0);
    ds__put(&payload, items->data + first * (items->size / count), taken * (items->size / count));
    add_runtime_event(trace, event, &payload);
  }
  ds__buffer_free(items);
}

static void add_objects(runtime_trace *trace, const object *objects, size_t count, fault wrong) {
  ds__buffer nodes = {0};
  ds__buffer edges = {0};
  size_t edge_count = 0;
  for (const object *at = objects; at < objects + count; at++) {
    size_t held = 0;
    for (; held < MAX_REFERENCES && at->references[held] != 0; held++, edge_count++) {
      put_pointer(trace, &edges, at->references[held]);
      ds__put_u32(&edges, 0);
    }
    put_pointer(trace, &nodes, at->address);
    ds__put_u64(&nodes, at->size);
    ds__put_u64(&nodes, at->type);
    ds__put_u64(&nodes, held);
  }
  add_bulk(trace, DS_EVENT_GC_BULK_EDGE, &edges, edge_count, wrong == EDGES_MISSING);
  add_bulk(trace, DS_EVENT_GC_BULK_NODE, &nodes, count, wrong == NODES_MISSING);
}

static void add_names(runtime_trace *trace) {
  ds__buffer payload = {0};
  ds__put_u32(&payload, DS__COUNT(type_names));
  ds__put_u16(&payload, 0);
  for (size_t type = 0; type < DS__COUNT(type_names); type++) {
    ds__put_u64(&payload, type);
    put_hex(&payload, "0100000000000000 00000000 00000000 12");
    put_name(&payload, type_names[type]);
    ds__put_u32(&payload, 0);
  }
  add_runtime_event(trace, DS_EVENT_TYPE_BULK_TYPE, &payload);
}

/* A static field holds the first object, and a weak handle the last. */
static void add_roots(runtime_trace *trace, const object *objects, size_t count) {
  ds__buffer payload = {0};
  put_hex(&payload, "01000000 0000000000000000 0000 0000000000000000");
  ds__put_u64(&payload, objects[0].address);
  put_hex(&payload, "0000000000000000 00000000");
  put_name(&payload, "cache");
  add_runtime_event(trace, DS_EVENT_GC_BULK_ROOT_STATIC_VAR, &payload);
  put_pointer(trace, &payload, objects[count - 1].address);
  put_hex(&payload, "02 02000000");
  put_pointer(trace, &payload, 0);
  add_bulk(trace, DS_EVENT_GC_BULK_ROOT_EDGE, &payload, 1, false);
}

static const char *make_walk(const object *objects, size_t count, uint32_t pointer_size,
                             fault wrong) {
  runtime_trace trace = begin_runtime_trace(pointer_size);
  /* Neither a young collection's walk nor a full collection without one is the snapshot. */
  PLAIN_EVENT(&trace, DS_EVENT_GC_START, 1, 0, 0, 0);
  add_objects(&trace, objects, 1, NO_FAULT);
  PLAIN_EVENT(&trace, DS_EVENT_GC_STOP, 1, 0);
  PLAIN_EVENT(&trace, DS_EVENT_GC_START, 2, 2, 1, 0);
  PLAIN_EVENT(&trace, DS_EVENT_GC_STOP, 2, 2);
  PLAIN_EVENT(&trace, DS_EVENT_GC_START, 3, 2, 1, 0);
  add_roots(&trace, objects, count);
  add_objects(&trace, objects, count, wrong);
  trace.sequence += wrong == EVENT_LOST;
  if (wrong != NAMES_MISSING)
    add_names(&trace);
  if (wrong != END_MISSING)
    PLAIN_EVENT(&trace, DS_EVENT_GC_STOP, 3, 2);
  /* Nor is a later walk. */
  PLAIN_EVENT(&trace, DS_EVENT_GC_START, 4, 2, 1, 0);
  add_objects(&trace, objects, 1, NO_FAULT);
  return save_runtime_trace(&trace, "walk.nettrace");
}

/* Converts the walk, and gives what the .gcdump holds. */
static ds_heap *convert(const char *walk, ds_status expected) {
  ds_heap *heap;
  ds_heap_options options = {.size = sizeof options, .path = scratch("heap.gcdump")};
  assert_status(ds_heap_read(walk, &options, NULL, &last_error), expected);
  assert_status(ds_heap_read(options.path, NULL, &heap, &last_error), expected);
  assert_non_null(heap);
  return heap;
}

static const char *list_types(const ds_heap *heap) {
  const char *list = "";
  const ds_heap_type *type;
  assert_null(ds_heap_type_at(heap, ds_heap_type_count(heap)));
  for (size_t i = 0; i < ds_heap_type_count(heap) && (type = ds_heap_type_at(heap, i)); i++)
    list = text("%s%s %" PRIu64 " %" PRIu64 "; ", list, type->name, type->count, type->bytes);
  return list;
}

static const char *list_paths(const ds_heap *heap, const char *type, uint32_t limit) {
  const char *list = "";
  ds_heap_paths *paths;
  const ds_heap_path *path;
  assert_ok(ds_heap_paths_find(heap, type, limit, &paths, &last_error));
  for (size_t i = 0; i < ds_heap_paths_count(paths) && (path = ds_heap_paths_at(paths, i)); i++) {
    list = text("%s%" PRIu64, list, path->count);
    for (size_t step = 0; step < path->depth; step++)
      list = text("%s %s", list, path->steps[step]);
    list = text("%s; ", list);
  }
  ds_heap_paths_free(paths);
  return list;
}

static const object shop[] = {{0x1000, 24, 0, {0x1018, 0x9999000, 0x1040}},
                              {0x1018, 40, 1, {0x2000, 0x2020}},
                              {0x1040, 32, 2, {0x1000}},
                              {0x2000, 32, 2},
                              {0x2020, 32, 2, {0x3000}},
                              {0x3000, UINT64_C(5000000000), 4},
                              {0x500, 24, 3}};

TEST(a_walk_gives_counts_and_true_sizes) {
  for (uint32_t pointer_size = 4; pointer_size <= 8; pointer_size += 4) {
    ds_heap *heap = convert(make_walk(shop, DS__COUNT(shop), pointer_size, NO_FAULT), DS_OK);
    assert_string_equal(list_types(heap),
                        text("%s 1 5000000000; Shop.Order 3 96; List<Shop.Order[,]> 1 40; "
                             "Mail.Order 1 24; Shop.Cache 1 24; ",
                             type_names[4]));
    assert_int_equal(ds_heap_total(heap)->count, DS__COUNT(shop));
    assert_int_equal(heap->pointer_size, pointer_size);
    ds_heap_free(heap);
  }
}

TEST(paths_come_commonest_first) {
  ds_heap *heap = convert(make_walk(shop, DS__COUNT(shop), 8, NO_FAULT), DS_OK);
  const char *first =
      "2 Shop.Order List<Shop.Order[,]> Shop.Cache [static var cache] [static vars]; ";
  assert_string_equal(list_paths(heap, " shop.ORDER\r\n", 1), first);
  assert_string_equal(list_paths(heap, "Shop.Order", 0),
                      text("%s1 Shop.Order Shop.Cache [static var cache] [static vars]; ", first));
  assert_string_equal(list_paths(heap, "Mail.Order", 0), "1 Mail.Order [no path from a root]; ");
  assert_string_equal(list_paths(heap, "cache", 0),
                      "1 Shop.Cache [static var cache] [static vars]; ");
  ds_heap_paths *paths;
  assert_status(ds_heap_paths_find(heap, "Order", 0, &paths, &last_error), DS_ERROR_AMBIGUOUS);
  assert_status(ds_heap_paths_find(heap, "ache", 0, &paths, &last_error), DS_ERROR_NOT_FOUND);
  assert_status(ds_heap_paths_find(heap, "", 0, &paths, &last_error), DS_ERROR_NOT_FOUND);
  ds_heap_free(heap);
}

/* A linked list whose types repeat as the digits of `pattern` do, and which ends in a Mail.Order.
 */
static ds_heap *make_chain(const char *pattern, fault wrong) {
  static object chain[1001];
  for (size_t i = 0; i < DS__COUNT(chain); i++)
    chain[i] =
        (object){24 * (i + 1), 24, (uint32_t)(pattern[i % strlen(pattern)] - '0'), {24 * (i + 2)}};
  chain[DS__COUNT(chain) - 1].type = 3;
  return convert(make_walk(chain, DS__COUNT(chain), 8, wrong),
                 wrong == NO_FAULT ? DS_OK : DS_ERROR_INCOMPLETE);
}

TEST(long_paths_are_folded_or_cut) {
  ds_heap *heap = make_chain("02", NO_FAULT);
  assert_string_equal(list_paths(heap, "Shop.Order", 0),
                      "500 Shop.Order Shop.Cache [static var cache] [static vars]; ");
  ds_heap_free(heap);

  ds_heap_paths *paths;
  heap = make_chain("012024", NO_FAULT);
  assert_ok(ds_heap_paths_find(heap, "Mail.Order", 0, &paths, &last_error));
  const ds_heap_path *path = ds_heap_paths_at(paths, 0);
  assert_int_equal(path->depth, 200);
  assert_string_equal(path->steps[99], "[...]");
  assert_string_equal(path->steps[199], "[static vars]");
  ds_heap_paths_free(paths);
  ds_heap_free(heap);
}

TEST(every_gap_marks_the_snapshot_and_its_file) {
  for (fault wrong = NODES_MISSING; wrong <= EVENT_LOST; wrong++) {
    ds_heap *heap = make_chain("02", wrong);
    assert_contains(last_error.message, "incomplete");
    assert_int_equal(ds_heap_total(heap)->count, wrong == NODES_MISSING ? 1001 - PER_EVENT : 1001);
    /* No reference is given to the wrong object. */
    for (uint32_t node = 0; node < heap->root; node++)
      for (uint32_t edge = heap->edge_starts[node]; edge < heap->edge_starts[node + 1]; edge++)
        assert_int_equal(heap->addresses[heap->edges[edge]], heap->addresses[node] + 24);
    ds_heap_free(heap);
  }
}

/* Objects come in runs of rising addresses, and the runs in any order. */
static void scatter(object *objects, size_t count, uint64_t *seed) {
  uint64_t address = 0x10000;
  for (size_t i = 0; i < count; i++) {
    uint64_t size = 24 + 8 * random_below(seed, random_below(seed, 50) == 0 ? 100000 : 5);
    objects[i] = (object){address, size, (uint32_t)random_below(seed, DS__COUNT(type_names))};
    address += size;
  }
  for (size_t swaps = random_below(seed, count); swaps > 0; swaps--) {
    object *a = &objects[random_below(seed, count)];
    object *b = &objects[random_below(seed, count)];
    object moved = *a;
    *a = *b;
    *b = moved;
  }
  for (size_t i = 0; i < count; i++)
    for (size_t held = random_below(seed, MAX_REFERENCES + 1); held > 0; held--)
      objects[i].references[held - 1] = objects[random_below(seed, count)].address;
}

TEST(any_graph_survives_the_file) {
  static object objects[9000];
  for (uint64_t round = 1; round <= 40; round++) {
    uint64_t seed = round;
    size_t count = 1 + random_below(&seed, round % 10 == 0 ? DS__COUNT(objects) : 200);
    scatter(objects, count, &seed);
    ds_heap *heap = convert(make_walk(objects, count, round % 2 == 0 ? 8 : 4, NO_FAULT), DS_OK);
    assert_int_equal(ds_heap_total(heap)->count, count);
    for (uint32_t node = 0; node < count; node++) {
      assert_int_equal(heap->addresses[node], objects[node].address);
      assert_int_equal(heap->nodes[node].size, objects[node].size);
      uint32_t edge = heap->edge_starts[node];
      for (size_t i = 0; i < MAX_REFERENCES && objects[node].references[i] != 0; i++)
        assert_int_equal(heap->addresses[heap->edges[edge++]], objects[node].references[i]);
      assert_int_equal(edge, heap->edge_starts[node + 1]);
    }
    ds_heap_free(heap);
  }
}

static uint8_t *shop_file(size_t *size) {
  ds_heap_free(convert(make_walk(shop, DS__COUNT(shop), 8, NO_FAULT), DS_OK));
  return (uint8_t *)read_file(scratch("heap.gcdump"), size);
}

TEST(a_file_cut_anywhere_is_refused) {
  size_t size;
  const uint8_t *file = shop_file(&size);
  for (size_t kept = 0; kept < size; kept++) {
    ds_heap *heap;
    assert_status(ds__gcdump_parse(file, kept, false, &heap, &last_error),
                  kept < DS__GCDUMP_SIGNATURE_SIZE ? DS_ERROR_FORMAT : DS_ERROR_TRUNCATED);
  }
}

TEST(a_changed_file_is_refused_or_sound) {
  size_t size;
  uint8_t *file = shop_file(&size);
  uint64_t seed = 1;
  size_t refused = 0;
  for (int round = 0; round < 20000; round++) {
    uint8_t *at = &file[random_below(&seed, size)];
    uint8_t original = *at;
    *at = (uint8_t)random_below(&seed, 256);
    ds_heap *heap;
    refused += ds__gcdump_parse(file, size, false, &heap, NULL) != DS_OK;
    for (uint32_t edge = 0; heap && edge < heap->edge_starts[heap->node_count]; edge++)
      assert_true(heap->edges[edge] < heap->node_count);
    ds_heap_free(heap);
    *at = original;
  }
  assert_true(refused > 1000);
}

TEST(a_diff_has_what_came_grew_and_went) {
  static const object later[] = {
      {0x1000, 24, 0}, {0x2000, 32, 2}, {0x3000, 32, 3}, {0x4000, 32, 3}};
  ds_heap *before = convert(make_walk(shop, 5, 8, NO_FAULT), DS_OK);
  ds_heap *after = convert(make_walk(later, DS__COUNT(later), 8, NO_FAULT), DS_OK);
  ds_heap_changes *changes;
  assert_ok(ds_heap_diff(before, after, &changes, &last_error));
  const char *list = "";
  const ds_heap_change *change;
  for (size_t i = 0;
       i < ds_heap_changes_count(changes) && (change = ds_heap_changes_at(changes, i)); i++)
    list = text("%s%s %" PRIu64 " %" PRId64 " %" PRId64 "; ", list, change->name, change->count,
                change->count_change, change->bytes_change);
  assert_string_equal(list,
                      "Mail.Order 2 2 64; List<Shop.Order[,]> 0 -1 -40; Shop.Order 1 -2 -64; ");
  ds_heap_changes_free(changes);
  ds_heap_free(before);
  ds_heap_free(after);
}

TEST(misuse_is_named) {
  ds_heap *heap;
  ds_heap_paths *paths;
  const char *walk = make_walk(shop, DS__COUNT(shop), 8, NO_FAULT);
  ds_heap_options options = {.size = sizeof options, .path = walk};
  assert_status(ds_heap_read(walk, &options, &heap, &last_error), DS_ERROR_ARGUMENT);
  assert_status(ds_heap_read(walk, NULL, NULL, &last_error), DS_ERROR_ARGUMENT);
  options = (ds_heap_options){.size = sizeof options, .counts_only = true};
  assert_ok(ds_heap_read(walk, &options, &heap, &last_error));
  assert_int_equal(ds_heap_total(heap)->count, DS__COUNT(shop));
  assert_status(ds_heap_paths_find(heap, "Cache", 0, &paths, &last_error), DS_ERROR_STATE);
  ds_heap_free(heap);

  runtime_trace empty = begin_runtime_trace(8);
  assert_status(ds_heap_read(save_runtime_trace(&empty, "empty"), NULL, &heap, &last_error),
                DS_ERROR_NOT_FOUND);
  write_file(walk, "hello", 5);
  assert_status(ds_heap_read(walk, NULL, &heap, &last_error), DS_ERROR_FORMAT);
  assert_contains(last_error.message, "walk.nettrace: this is neither");
}

TEST(the_buffer_fits_the_memory_that_is_left) {
  static const struct {
    uint32_t wanted_mb;
    uint64_t used_mb;
    uint64_t room_mb;
    uint32_t buffer_mb;
    const char *warning;
  } cases[] = {{0, 100, 1000, 500},
               {0, 9000, 64000, 4095},
               {0, 300, 200, 100, "may be incomplete"},
               {0, 300, 0, 1, "may be incomplete"},
               {1024, 300, 200, 1024, "may be killed"},
               {1024, 50, 200, 1024},
               {100, 300, 200, 100}};
  for (size_t i = 0; i < DS__COUNT(cases); i++) {
    ds__os_memory memory = {cases[i].used_mb * MB, cases[i].room_mb * MB};
    ds_error warning = {0};
    assert_int_equal(ds__heap_plan_buffer(cases[i].wanted_mb, &memory, &warning),
                     cases[i].buffer_mb);
    assert_int_equal(warning.status != DS_OK, cases[i].warning != NULL);
    assert_contains(warning.message, cases[i].warning ? cases[i].warning : "");
  }
  assert_int_equal(ds__heap_plan_buffer(0, NULL, NULL), 1024);
}

static ds_status use_everything(void *user) {
  const char **files = (const char **)user;
  ds_heap *heap = NULL;
  ds_heap_paths *paths = NULL;
  ds_heap_changes *changes = NULL;
  ds_heap_options options = {.size = sizeof options, .path = files[1]};
  ds_status status = ds_heap_read(files[0], &options, NULL, NULL);
  if (status == DS_OK)
    status = ds_heap_read(files[1], NULL, &heap, NULL);
  if (status == DS_OK)
    status = ds_heap_paths_find(heap, "Shop.Order", 0, &paths, NULL);
  if (status == DS_OK)
    status = ds_heap_diff(heap, heap, &changes, NULL);
  ds_heap_changes_free(changes);
  ds_heap_paths_free(paths);
  ds_heap_free(heap);
  return status;
}

TEST(out_of_memory_is_an_error) {
  const char *files[] = {make_walk(shop, DS__COUNT(shop), 8, NO_FAULT), scratch("heap.gcdump")};
  fail_each_allocation(use_everything, (void *)files);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_walk_gives_counts_and_true_sizes),
                                     cmocka_unit_test(paths_come_commonest_first),
                                     cmocka_unit_test(long_paths_are_folded_or_cut),
                                     cmocka_unit_test(every_gap_marks_the_snapshot_and_its_file),
                                     cmocka_unit_test(any_graph_survives_the_file),
                                     cmocka_unit_test(a_file_cut_anywhere_is_refused),
                                     cmocka_unit_test(a_changed_file_is_refused_or_sound),
                                     cmocka_unit_test(a_diff_has_what_came_grew_and_went),
                                     cmocka_unit_test(misuse_is_named),
                                     cmocka_unit_test(the_buffer_fits_the_memory_that_is_left),
                                     cmocka_unit_test(out_of_memory_is_an_error)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
