#include "lib/analysis/thread_stacks.h"

#include <stdlib.h>
#include <string.h>

static void put(ds_stack_report *report, ds__map *map, uint64_t thread, uint32_t id) {
  uint64_t *slot = id != DS__NO_ID ? ds__map_put(map, thread) : NULL;
  if (slot)
    *slot = id;
  else
    report->stacks.names.failed = true;
}

ds_flow ds__stack_report_add(void *user, const ds_event *event) {
  ds_stack_report *report = user;
  if (event->kind->known == DS_EVENT_SAMPLE && event->stack->depth != 0) {
    if (ds__map_find(&report->stack_by_thread, event->thread))
      report->whole = true;
    else
      put(report, &report->stack_by_thread, event->thread,
          ds__stacks_add(&report->stacks, event->stack));
  }
  return ds_names_add(&report->stacks.names, event);
}

void ds__stack_report_name_thread(void *user, uint64_t thread, const char *name) {
  ds_stack_report *report = user;
  put(report, &report->name_by_thread, thread,
      ds__intern_add(&report->thread_names, name, strlen(name)));
}

static int compare_ids(const void *left, const void *right) {
  const ds_thread_stack *a = left;
  const ds_thread_stack *b = right;
  return (a->thread > b->thread) - (a->thread < b->thread);
}

ds_status ds__stack_report_finish(ds_stack_report *report, ds_error *error) {
  if (ds__stacks_name(&report->stacks, error) != DS_OK)
    return DS_ERROR_MEMORY;
  size_t most = report->stack_by_thread.count + 1;
  report->threads = calloc(most, sizeof *report->threads);
  report->frames = calloc(most, ((size_t)report->stacks.max_depth + 1) * sizeof *report->frames);
  if (!report->threads || !report->frames)
    return ds__no_memory(error);
  const char **room = report->frames;
  ds__map_slot entry;
  for (size_t position = 0; ds__map_next(&report->stack_by_thread, &position, &entry);) {
    const uint64_t *name = ds__map_find(&report->name_by_thread, entry.key);
    ds_frames stack = ds__stacks_frames(&report->stacks, (uint32_t)entry.value, room);
    room += stack.depth;
    report->threads[report->count++] = (ds_thread_stack){
        entry.key, name ? ds__intern_get(&report->thread_names, (uint32_t)*name, NULL) : NULL,
        stack};
  }
  qsort(report->threads, report->count, sizeof *report->threads, compare_ids);
  return DS_OK;
}

size_t ds_stack_report_count(const ds_stack_report *report) {
  return report ? report->count : 0;
}

const ds_thread_stack *ds_stack_report_at(const ds_stack_report *report, size_t index) {
  return index < ds_stack_report_count(report) ? &report->threads[index] : NULL;
}

void ds_stack_report_free(ds_stack_report *report) {
  if (!report)
    return;
  ds__stacks_free(&report->stacks);
  ds__map_free(&report->stack_by_thread);
  ds__map_free(&report->name_by_thread);
  ds__intern_free(&report->thread_names);
  free(report->threads);
  free(report->frames);
  free(report);
}
