/* The report on garbage collections. */
#include "report.h"

static const ds_gc_collection *shown_row(const ds_gc_stats *stats, size_t index) {
  return row_limit == 0 || index < row_limit ? ds_gc_stats_at(stats, index) : NULL;
}

/* Nanoseconds as milliseconds, or bytes as MB. */
static void json_millions(const char *key, int64_t units) {
  ds_json_fixed(out, key, units, 6);
}

static void json_totals(const ds_gc_totals *totals) {
  ds_json_uint(out, "count", totals->count);
  ds_json_uint(out, "induced", totals->induced);
  json_millions("mean_pause_ms", totals->mean_pause);
  json_millions("max_pause_ms", totals->max_pause);
  json_millions("total_pause_ms", totals->total_pause);
  json_millions("allocated_mb", (int64_t)totals->allocated);
  ds_json_bool(out, "allocated_is_rough", totals->allocated_is_rough);
  json_millions("promoted_mb", (int64_t)totals->promoted);
  json_millions("peak_heap_mb", (int64_t)totals->peak_heap);
}

static void json_collection(const ds_gc_collection *row) {
  ds_json_begin_object(out, NULL);
  ds_json_uint(out, "index", row->index);
  ds_json_uint(out, "generation", row->generation);
  ds_json_string(out, "reason", row->reason);
  ds_json_string(out, "kind", row->kind);
  json_millions("time_ms", row->time);
  json_millions("duration_ms", row->duration);
  json_millions("pause_ms", row->pause);
  json_millions("heap_before_mb", (int64_t)row->heap_before);
  json_millions("heap_after_mb", (int64_t)row->heap_after);
  json_millions("promoted_mb", (int64_t)row->promoted);
  json_millions("allocated_mb", (int64_t)row->allocated);
  ds_json_bool(out, "allocated_is_rough", row->allocated_is_rough);
  ds_json_end_object(out);
}

static void print_json(const ds_gc_stats *stats) {
  ds_json_begin_object(out, NULL);
  ds_json_begin_object(out, "total");
  json_totals(ds_gc_stats_totals(stats, DS_GC_ALL_GENERATIONS));
  ds_json_end_object(out);
  ds_json_begin_array(out, "generations");
  for (uint32_t generation = 0; generation < DS_GC_ALL_GENERATIONS; generation++) {
    ds_json_begin_object(out, NULL);
    ds_json_uint(out, "generation", generation);
    json_totals(ds_gc_stats_totals(stats, generation));
    ds_json_end_object(out);
  }
  ds_json_end_array(out);
  ds_json_begin_array(out, "collections");
  const ds_gc_collection *row;
  for (size_t i = 0; (row = shown_row(stats, i)) != NULL; i++)
    json_collection(row);
  ds_json_end_array(out);
  ds_json_end_object(out);
}

static double ms(int64_t nanoseconds) {
  return (double)nanoseconds / 1e6;
}

static double mb(uint64_t bytes) {
  return (double)bytes / 1e6;
}

static void print_text(const ds_gc_stats *stats) {
  static const char *const names[] = {"0", "1", "2", "All"};
  print("Gen    Count  Induced  Mean pause ms  Max pause ms  Total pause ms  Allocated MB  Peak "
        "heap MB\n");
  for (uint32_t generation = 0; generation <= DS_GC_ALL_GENERATIONS; generation++) {
    const ds_gc_totals *totals = ds_gc_stats_totals(stats, generation);
    print("%3s %8" PRIu64 " %8" PRIu64 " %14.3f %13.3f %15.3f %12.2f%c %13.2f\n", names[generation],
          totals->count, totals->induced, ms(totals->mean_pause), ms(totals->max_pause),
          ms(totals->total_pause), mb(totals->allocated), totals->allocated_is_rough ? '~' : ' ',
          mb(totals->peak_heap));
  }
  if (ds_gc_stats_totals(stats, DS_GC_ALL_GENERATIONS)->allocated_is_rough)
    print("~ An estimate; `trace collect --profile gc-verbose` records what makes it exact.\n");
  if (shown_row(stats, 0))
    print("\n%7s %12s %3s  %-17s %-10s %9s %10s %9s %12s\n", "GC", "Time ms", "Gen", "Reason",
          "Kind", "Pause ms", "Before MB", "After MB", "Promoted MB");
  const ds_gc_collection *row;
  for (size_t i = 0; (row = shown_row(stats, i)) != NULL; i++)
    print("%7" PRIu32 " %12.3f %3" PRIu32 "  %-17s %-10s %9.3f %10.2f %9.2f %12.2f\n", row->index,
          ms(row->time), row->generation, row->reason, row->kind, ms(row->pause),
          mb(row->heap_before), mb(row->heap_after), mb(row->promoted));
}

int report_gc(const char *path) {
  ds_gc_stats *stats;
  ds_trace_info info;
  ds_error error;
  if (ds_gc_stats_new(&stats, &error) != DS_OK)
    return failed(&error);
  int exit_code = read_trace(path, ds_gc_stats_add, stats, &info);
  if (has_result(exit_code) && ds_gc_stats_finish(stats, &error) != DS_OK)
    exit_code = failed(&error);
  if (has_result(exit_code)) {
    (json ? print_json : print_text)(stats);
    if (ds_gc_stats_count(stats) == 0)
      note("there is no collection in this trace; `trace collect --profile gc-collect` records "
           "them");
  }
  ds_gc_stats_free(stats);
  return exit_code;
}
