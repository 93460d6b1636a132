/* Follows collections through their events.
 *
 * A blocking one runs: suspend, start, a history for each heap, stop, heap stats, restart. A
 * background one begins in such a pause, which it may share with a blocking one, and ends long
 * after the restart. It suspends once more for itself, and foreground ones run meanwhile. The
 * sampler and debuggers suspend the program too, so each restart is matched to its suspension by
 * thread. */
#include "lib/analysis/analyze.h"
#include "protocol/base/buffer.h"

#include <dsclient/gc.h>

#include <stdlib.h>

#define NONE SIZE_MAX

enum {
  SUSPEND_FOR_GC = 1,
  SUSPEND_FOR_BACKGROUND = 6,
  BACKGROUND = 1,
  OLDEST_GENERATION = 2,

  /* Where programs allocate, in the order of an allocation event's kinds. */
  SMALL_OBJECTS = 0,
  AREAS = 3
};

static const char *const kinds[] = {"blocking", "background", "foreground"};

typedef struct row {
  ds_gc_collection facts;
  bool background;
  bool overlaps; /* It is a background collection, or runs during one. */
  bool stopped;
  bool has_sizes;
  bool resumed;
  uint32_t heaps;  /* How many histories it has. */
  size_t previous; /* The row that got its histories last before this one, or NONE. */
  uint64_t objects_before[AREAS];
  uint64_t objects_after[AREAS];
  uint64_t sampled[AREAS]; /* By allocation events, since the collection before. */
} row;

typedef struct suspension {
  bool active;
  uint64_t thread;
  int64_t start;   /* Of the part that no collection has been given yet. */
  int64_t reached; /* When all threads had stopped. */
  size_t row;      /* The latest to start in it, or NONE. */
} suspension;

struct ds_gc_stats {
  row *rows;
  size_t count;
  size_t capacity;
  uint32_t pid;
  suspension for_collection;
  suspension for_background;
  size_t background; /* The latest of each sort, or NONE. */
  size_t stopped;
  size_t measured;
  uint64_t sampled[AREAS];
  ds_gc_totals totals[DS_GC_ALL_GENERATIONS + 1];
  bool has_samples;
  bool finished;
  bool failed;
};

ds_status ds_gc_stats_new(ds_gc_stats **stats, ds_error *error) {
  if (!stats)
    return ds__fail(error, DS_ERROR_ARGUMENT, "there is no place for the stats");
  *stats = calloc(1, sizeof **stats);
  if (!*stats)
    return ds__no_memory(error);
  (*stats)->background = (*stats)->stopped = (*stats)->measured = NONE;
  return DS_OK;
}

static uint64_t number(const ds_event *event, const char *name) {
  return ds_value_uint(ds_event_field(event, name));
}

/* These wrap, as the times in a damaged trace can be anything. */
static int64_t elapsed(int64_t from, int64_t to) {
  return to > from ? (int64_t)((uint64_t)to - (uint64_t)from) : 0;
}

static void add_time(int64_t *total, int64_t time) {
  *total = (int64_t)((uint64_t)*total + (uint64_t)time);
}

static row *row_at(const ds_gc_stats *stats, size_t index) {
  return index != NONE ? &stats->rows[index] : NULL;
}

static row *running_background(const ds_gc_stats *stats) {
  row *background = row_at(stats, stats->background);
  return background && !background->stopped ? background : NULL;
}

static void on_suspend(ds_gc_stats *stats, const ds_event *event) {
  uint64_t reason = number(event, "Reason");
  suspension begun = {true, event->thread, event->time, event->time, NONE};
  if (reason == SUSPEND_FOR_GC) {
    stats->for_collection = begun;
  } else if (reason == SUSPEND_FOR_BACKGROUND) {
    begun.row = running_background(stats) ? stats->background : NONE;
    stats->for_background = begun;
  }
}

static void on_restart(ds_gc_stats *stats, suspension *pause, const ds_event *event) {
  if (!pause->active || pause->thread != event->thread)
    return;
  pause->active = false;
  row *last = row_at(stats, pause->row);
  if (last) {
    add_time(&last->facts.pause, elapsed(pause->start, event->time));
    last->resumed = true;
  }
}

static void describe(ds_gc_collection *facts, uint64_t reason, uint64_t kind) {

  static const struct {
    const char *name;
    bool induced;
  } reasons[] = {{"AllocSmall"},
                 {"Induced", true},
                 {"LowMemory"},
                 {"Empty"},
                 {"AllocLarge"},
                 {"OutOfSpaceSOH"},
                 {"OutOfSpaceLOH"},
                 {"InducedNotForced", true},
                 {"Internal"},
                 {"InducedLowMemory"},
                 {"InducedCompacting", true},
                 {"LowMemoryHost"},
                 {"PMFullGC"},
                 {"LowMemoryHostBlocking"},
                 {"BgcTuningSOH"},
                 {"BgcTuningLOH"},
                 {"BgcStepping"},
                 {"InducedAggressive", true}};
  facts->kind = kinds[kind < DS__COUNT(kinds) ? kind : 0];
  facts->reason = reason < DS__COUNT(reasons) ? reasons[reason].name : "Unknown";
  facts->induced = reason < DS__COUNT(reasons) && reasons[reason].induced;
}

static bool on_start(ds_gc_stats *stats, const ds_event *event) {
  suspension *pause = &stats->for_collection;
  uint64_t generation = number(event, "Depth");
  if (!pause->active || !ds_event_fields(event) || generation > OLDEST_GENERATION)
    return true;
  row *rows = ds__grow(stats->rows, &stats->capacity, stats->count + 1, sizeof *rows);
  if (!rows)
    return false;
  stats->rows = rows;
  stats->pid = event->pid;

  /* A shared pause is split. A background collection's part is the wait for threads to stop. */
  row *earlier = row_at(stats, pause->row);
  if (earlier) {
    add_time(&earlier->facts.pause,
             elapsed(pause->start, earlier->background ? pause->reached : event->time));
    earlier->resumed = true;
    pause->start = event->time;
  }
  pause->row = stats->count++;
  row *added = &rows[pause->row];
  *added = (row){.facts = {.index = (uint32_t)number(event, "Count"),
                           .generation = (uint32_t)generation,
                           .time = event->time},
                 .background = number(event, "Type") == BACKGROUND,
                 .previous = NONE};
  describe(&added->facts, number(event, "Reason"), number(event, "Type"));
  if (added->background)
    stats->background = pause->row;
  added->overlaps = running_background(stats) != NULL;
  return true;
}

static void on_stop(ds_gc_stats *stats, const ds_event *event) {
  size_t candidates[] = {stats->count != 0 ? stats->count - 1 : NONE, stats->background};
  stats->stopped = NONE;
  for (size_t i = 0; i < DS__COUNT(candidates); i++) {
    row *ended = row_at(stats, candidates[i]);
    if (ended && ended->facts.index == number(event, "Count")) {
      ended->stopped = true;
      ended->facts.duration = elapsed(ended->facts.time, event->time);
      stats->stopped = candidates[i];
    }
  }
  /* The runtime may announce a background collection, and then run all of it in the first pause. */
  row *ended = row_at(stats, stats->stopped);
  if (ended && ended->background && !ended->resumed) {
    ended->background = ended->overlaps = false;
    ended->facts.kind = kinds[0];
  }
}

static void on_heap_stats(ds_gc_stats *stats, const ds_event *event) {
  static const char *const fields[][2] = {{"GenerationSize0", "TotalPromotedSize0"},
                                          {"GenerationSize1", "TotalPromotedSize1"},
                                          {"GenerationSize2", "TotalPromotedSize2"},
                                          {"GenerationSize3", "TotalPromotedSize3"},
                                          {"GenerationSize4", "TotalPromotedSize4"}};
  row *ended = row_at(stats, stats->stopped);
  if (ended && !ended->has_sizes) {
    ended->has_sizes = true;
    for (size_t i = 0; i < DS__COUNT(fields); i++) {
      ended->facts.heap_after += number(event, fields[i][0]);
      ended->facts.promoted += number(event, fields[i][1]);
    }
    for (size_t area = 0; area < AREAS; area++)
      ended->sampled[area] = stats->sampled[area];
  }
  for (size_t area = 0; area < AREAS; area++)
    stats->sampled[area] = 0;
}

static uint64_t used(const ds_value *generation, const char *size, const char *listed,
                     const char *unlisted) {
  return ds_value_uint(ds_value_field(generation, size)) -
         ds_value_uint(ds_value_field(generation, listed)) -
         ds_value_uint(ds_value_field(generation, unlisted));
}

static void on_history(ds_gc_stats *stats, const ds_event *event) {
  static const uint32_t generation_of[AREAS] = {0, 3, 4};
  row *owner = stats->for_collection.active ? row_at(stats, stats->for_collection.row) : NULL;
  /* With the server collector, a background one's histories follow its stop. */
  if (!owner)
    owner = row_at(stats, stats->background);
  if (!owner)
    return;
  if (owner->heaps == 0) {
    owner->previous = stats->measured;
    stats->measured = (size_t)(owner - stats->rows);
  }
  const ds_value *generations = ds_event_field(event, "Values");
  owner->heaps++;
  for (uint32_t i = 0; i < ds_value_count(generations); i++)
    owner->facts.heap_before +=
        ds_value_uint(ds_value_field(ds_value_at(generations, i), "SizeBefore"));
  for (size_t area = 0; area < AREAS; area++) {
    const ds_value *generation = ds_value_at(generations, generation_of[area]);
    owner->objects_before[area] +=
        used(generation, "SizeBefore", "FreeListSpaceBefore", "FreeObjSpaceBefore");
    owner->objects_after[area] +=
        used(generation, "SizeAfter", "FreeListSpaceAfter", "FreeObjSpaceAfter");
  }
}

static void on_allocation(ds_gc_stats *stats, const ds_event *event) {
  uint64_t area = number(event, "AllocationKind");
  uint64_t amount = number(event, "AllocationAmount64");
  stats->has_samples = true;
  if (area < AREAS)
    stats->sampled[area] += amount != 0 ? amount : number(event, "AllocationAmount");
}

ds_flow ds_gc_stats_add(void *user, const ds_event *event) {
  ds_gc_stats *stats = user;
  if (stats->finished)
    return DS_STOP;
  if (stats->count != 0 && event->pid != stats->pid)
    return DS_CONTINUE;
  switch (event->kind->known) {
  case DS_EVENT_GC_SUSPEND_EE_START:
    on_suspend(stats, event);
    break;
  case DS_EVENT_GC_SUSPEND_EE_STOP:
    if (event->thread == stats->for_collection.thread)
      stats->for_collection.reached = event->time;
    break;
  case DS_EVENT_GC_RESTART_EE_STOP:
    on_restart(stats, &stats->for_collection, event);
    on_restart(stats, &stats->for_background, event);
    break;
  case DS_EVENT_GC_START:
    stats->failed |= !on_start(stats, event);
    break;
  case DS_EVENT_GC_STOP:
    on_stop(stats, event);
    break;
  case DS_EVENT_GC_HEAP_STATS:
    on_heap_stats(stats, event);
    break;
  case DS_EVENT_GC_PER_HEAP_HISTORY:
    on_history(stats, event);
    break;
  case DS_EVENT_GC_ALLOCATION_TICK:
    on_allocation(stats, event);
    break;
  default:
    break;
  }
  return stats->failed ? DS_ABORT : DS_CONTINUE;
}

/* What an area held, less what the collection that ended before left in it. The program goes on
 * allocating during a background collection, whose sizes then give only an estimate. */
static uint64_t growth(size_t area, const row *previous, const row *current) {
  /* A collection that ran inside this one has counted its small objects. */
  if (area == SMALL_OBJECTS && previous > current)
    return 0;
  /* It leaves no small objects: those that it reports are new, and are still here. */
  if (previous->background && area == SMALL_OBJECTS)
    return current->objects_before[area];
  uint64_t left = previous->objects_after[area];
  /* A collection of generation 0 may leave the sizes of the others out. */
  if (left == 0 && area != SMALL_OBJECTS && previous->facts.generation == 0)
    left = previous->objects_before[area];
  return current->objects_before[area] > left ? current->objects_before[area] - left : 0;
}

static void add_to_totals(ds_gc_totals *totals, const ds_gc_collection *facts, uint64_t peak) {
  totals->count++;
  totals->induced += facts->induced;
  add_time(&totals->total_pause, facts->pause);
  totals->mean_pause = totals->total_pause / (int64_t)totals->count;
  totals->max_pause = facts->pause > totals->max_pause ? facts->pause : totals->max_pause;
  totals->allocated += facts->allocated;
  totals->allocated_is_rough |= facts->allocated_is_rough;
  totals->promoted += facts->promoted;
  totals->peak_heap = peak > totals->peak_heap ? peak : totals->peak_heap;
}

/* The heap goes on growing while a background collection runs. */
static uint64_t peak_during(const row *current, const row *end) {
  uint64_t peak = current->facts.heap_before;
  for (const row *next = current + 1;
       current->background && next < end && !next->background &&
       elapsed(current->facts.time, next->facts.time) <= current->facts.duration;
       next++)
    peak = next->facts.heap_before > peak ? next->facts.heap_before : peak;
  return peak;
}

static void find_allocated(const ds_gc_stats *stats, row *current) {
  const row *previous = row_at(stats, current->previous);
  bool exact = previous && !previous->overlaps && !current->overlaps;
  current->facts.allocated_is_rough = !exact && !stats->has_samples;
  for (size_t area = 0; area < AREAS; area++)
    current->facts.allocated += previous && (exact || !stats->has_samples)
                                    ? growth(area, previous, current)
                                    : current->sampled[area];
}

static void keep_whole_rows(ds_gc_stats *stats) {
  size_t kept = 0;
  for (size_t i = 0; i < stats->count; i++) {
    const row *current = &stats->rows[i];
    if (!current->has_sizes || !current->resumed)
      continue;
    uint64_t peak = peak_during(current, stats->rows + stats->count);
    add_to_totals(&stats->totals[current->facts.generation], &current->facts, peak);
    add_to_totals(&stats->totals[DS_GC_ALL_GENERATIONS], &current->facts, peak);
    stats->rows[kept++] = *current;
  }
  stats->count = kept;
}

ds_status ds_gc_stats_finish(ds_gc_stats *stats, ds_error *error) {
  if (!stats->finished) {
    for (size_t i = 0; i < stats->count; i++)
      find_allocated(stats, &stats->rows[i]);
    keep_whole_rows(stats);
  }
  stats->finished = true;
  return stats->failed ? ds__no_memory(error) : DS_OK;
}

static ds_status finish(void *stats, ds_error *error) {
  return ds_gc_stats_finish(stats, error);
}

ds_status ds_gc_stats_read(const char *path, ds_gc_stats **stats, ds_trace_info *info,
                           ds_error *error) {
  ds_status status = ds_gc_stats_new(stats, error);
  if (status != DS_OK)
    return status;
  status = ds__analyze(path, ds_gc_stats_add, finish, *stats, info, error);
  if (!ds__has_result(status)) {
    ds_gc_stats_free(*stats);
    *stats = NULL;
  }
  return status;
}

size_t ds_gc_stats_count(const ds_gc_stats *stats) {
  return stats->finished ? stats->count : 0;
}

const ds_gc_collection *ds_gc_stats_at(const ds_gc_stats *stats, size_t index) {
  return index < ds_gc_stats_count(stats) ? &stats->rows[index].facts : NULL;
}

const ds_gc_totals *ds_gc_stats_totals(const ds_gc_stats *stats, uint32_t generation) {
  return generation <= DS_GC_ALL_GENERATIONS ? &stats->totals[generation] : NULL;
}

void ds_gc_stats_free(ds_gc_stats *stats) {
  if (stats)
    free(stats->rows);
  free(stats);
}
