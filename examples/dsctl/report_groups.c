/* The reports that say who did it. */
#include "report.h"

enum {
  USUAL_ROWS = 10
};

static void print_json(const ds_groups *groups, size_t rows) {
  ds_json_begin_array(out, NULL);
  for (size_t i = 0; i < rows; i++) {
    const ds_group *group = ds_groups_at(groups, i);
    ds_json_begin_object(out, NULL);
    ds_json_string(out, "name", group->name);
    ds_json_uint(out, "count", group->count);
    ds_json_uint(out, "bytes", group->bytes);
    ds_json_fixed(out, "time_ms", (int64_t)group->time, 6);
    ds_json_frames(out, &group->stack);
    ds_json_end_object(out);
  }
  ds_json_end_array(out);
}

static void print_amounts(const ds_group *group) {
  if (group->bytes != 0)
    print(", %s", show_bytes(group->bytes));
  if (group->time != 0)
    print(", %.2f ms", (double)group->time / 1e6);
}

static void print_text(const ds_groups *groups, size_t rows, const char *unit) {
  size_t count = ds_groups_count(groups);
  ds_group total = {0};
  for (size_t i = 0; i < count; i++) {
    total.count += ds_groups_at(groups, i)->count;
    total.bytes += ds_groups_at(groups, i)->bytes;
    total.time += ds_groups_at(groups, i)->time;
  }
  print("%s: %" PRIu64, unit, total.count);
  print_amounts(&total);
  print("\n");
  for (size_t i = 0; i < rows; i++) {
    const ds_group *group = ds_groups_at(groups, i);
    print("\n%" PRIu64 " x %s", group->count, safe(group->name));
    print_amounts(group);
    print("\n%s", group->stack.depth == 0 ? "    [no stack]\n" : "");
    ds_output_frames(out, &group->stack);
  }
  if (rows < count)
    print("\nThese are the first %zu of %zu groups; -n shows more.\n", rows, count);
}

void print_groups(const ds_groups *groups, const char *unit) {
  size_t rows = row_limit != 0 ? row_limit : json ? SIZE_MAX : USUAL_ROWS;
  if (rows > ds_groups_count(groups))
    rows = ds_groups_count(groups);
  if (json)
    print_json(groups, rows);
  else
    print_text(groups, rows, unit);
}

static int report(const char *path, ds_group_topic topic, const char *profile, const char *unit) {
  ds_groups *groups;
  ds_trace_info info;
  ds_error error;
  if (ds_groups_new(topic, &groups, &error) != DS_OK)
    return failed(&error);
  int exit_code = read_trace(path, ds_groups_add, groups, &info);
  if (has_result(exit_code) && ds_groups_finish(groups, &error) != DS_OK)
    exit_code = failed(&error);
  if (has_result(exit_code)) {
    print_groups(groups, unit);
    if (ds_groups_count(groups) == 0)
      note("there are none in this trace; `trace collect --profile %s` records them", profile);
    else
      note_missing_rundown(&info);
  }
  ds_groups_free(groups);
  return exit_code;
}

int report_threads(const char *path) {
  return report(path, DS_GROUP_THREADS, "threads", "Threads started");
}

int report_exceptions(const char *path) {
  return report(path, DS_GROUP_EXCEPTIONS, "exceptions", "Exceptions thrown");
}

int report_alloc(const char *path) {
  return report(path, DS_GROUP_ALLOCATIONS, "alloc", "Allocation samples");
}

int report_contention(const char *path) {
  return report(path, DS_GROUP_CONTENTION, "contention", "Waits for a lock");
}

int report_loads(const char *path) {
  return report(path, DS_GROUP_LOADS, "loads", "Assembly loads");
}
