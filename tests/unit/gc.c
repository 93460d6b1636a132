/* The GC analysis, on orders of events that a real runtime shows only now and then. */
#include "tests/support/allocation.h"
#include "tests/support/runtime_events.h"

#include <dsclient/gc.h>

#include <inttypes.h>

enum {
  MS = 1000 * 1000,
  FOR_SAMPLING = 0,
  FOR_GC = 1,
  FOR_BACKGROUND = 6,
  BLOCKING = 0,
  BACKGROUND = 1,
  FOREGROUND = 2
};

/* Each step takes a millisecond. */
static void restart(runtime_trace *trace, uint32_t thread) {
  trace->time++;
  trace->thread = thread;
  add_plain_event(trace, DS_EVENT_GC_RESTART_EE_STOP, NULL, 0);
}

static void suspend(runtime_trace *trace, uint32_t thread, uint32_t reason) {
  trace->thread = thread;
  trace->time++;
  PLAIN_EVENT(trace, DS_EVENT_GC_SUSPEND_EE_START, reason, 0);
  trace->time++;
  add_plain_event(trace, DS_EVENT_GC_SUSPEND_EE_STOP, NULL, 0);
}

static void start(runtime_trace *trace, uint32_t index, uint32_t generation, uint32_t kind) {
  trace->time++;
  PLAIN_EVENT(trace, DS_EVENT_GC_START, index, generation, index == 9 ? 10 : 0, kind);
}

/* Leaves as many bytes as its index. */
static void stop(runtime_trace *trace, uint32_t index) {
  uint32_t sizes[23] = {index};
  trace->time++;
  PLAIN_EVENT(trace, DS_EVENT_GC_STOP, index, 0);
  add_plain_event(trace, DS_EVENT_GC_HEAP_STATS, sizes, DS__COUNT(sizes));
}

static const char *make_trace(void) {
  runtime_trace trace = begin_runtime_trace(8);
  /* The trace begins inside a collection. */
  stop(&trace, 4);
  restart(&trace, 1);

  /* A background collection shares its first pause, and has a foreground one inside it. */
  suspend(&trace, 1, FOR_GC);
  start(&trace, 5, 2, BACKGROUND);
  start(&trace, 6, 1, BLOCKING);
  stop(&trace, 6);
  restart(&trace, 1);
  suspend(&trace, 1, FOR_GC);
  start(&trace, 7, 0, FOREGROUND);
  stop(&trace, 7);
  restart(&trace, 1);
  suspend(&trace, 2, FOR_BACKGROUND);
  restart(&trace, 2);
  stop(&trace, 5);

  /* One that is announced as background ends within its pause. */
  suspend(&trace, 1, FOR_GC);
  start(&trace, 8, 2, BACKGROUND);
  stop(&trace, 8);
  restart(&trace, 1);

  /* The sampler's restart is not the collector's. */
  suspend(&trace, 3, FOR_SAMPLING);
  suspend(&trace, 1, FOR_GC);
  restart(&trace, 3);
  start(&trace, 9, 2, BLOCKING);
  stop(&trace, 9);
  restart(&trace, 1);

  /* The trace ends inside a collection. */
  suspend(&trace, 1, FOR_GC);
  start(&trace, 10, 0, BLOCKING);
  return save_runtime_trace(&trace, "gc.nettrace");
}

TEST(each_pause_goes_to_its_collection) {
  ds_gc_stats *stats;
  assert_ok(ds_gc_stats_read(make_trace(), &stats, NULL, &last_error));
  assert_ok(ds_gc_stats_finish(stats, &last_error));
  assert_int_equal(ds_gc_stats_count(stats), 5);
  const char *list = "";
  const ds_gc_collection *row;
  for (size_t i = 0; (row = ds_gc_stats_at(stats, i)) != NULL; i++) {
    assert_int_equal(row->heap_after, row->index);
    list = text("%s%" PRIu32 " %s %" PRId64 "; ", list, row->index, row->kind, row->pause / MS);
  }
  assert_string_equal(list,
                      "5 background 3; 6 blocking 2; 7 foreground 4; 8 blocking 4; 9 blocking 5; ");
  const ds_gc_totals *oldest = ds_gc_stats_totals(stats, 2);
  assert_int_equal(oldest->count, 3);
  assert_int_equal(oldest->induced, 1);
  assert_int_equal(oldest->mean_pause, 4 * MS);
  assert_int_equal(oldest->max_pause, 5 * MS);
  assert_int_equal(ds_gc_stats_totals(stats, DS_GC_ALL_GENERATIONS)->total_pause, 18 * MS);
  assert_null(ds_gc_stats_totals(stats, DS_GC_ALL_GENERATIONS + 1));
  ds_gc_stats_free(stats);
}

static ds_status analyse_and_free(void *user) {
  ds_gc_stats *stats;
  ds_status status = ds_gc_stats_read(*(const char **)user, &stats, NULL, &last_error);
  ds_gc_stats_free(stats);
  return status;
}

TEST(out_of_memory_is_an_error) {
  const char *path = make_trace();
  fail_each_allocation(analyse_and_free, (void *)&path);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(each_pause_goes_to_its_collection),
                                     cmocka_unit_test(out_of_memory_is_an_error)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
