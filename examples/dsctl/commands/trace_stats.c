#include "report.h"

static void print_json(const ds_trace_info *info, const ds_event_counts *counts) {
  ds_json_begin_object(out, NULL);
  ds_json_uint(out, "events", info->events);
  ds_json_uint(out, "lost", info->lost);
  ds_json_bool(out, "complete", info->complete);
  ds_json_bool(out, "has_rundown", info->has_rundown);
  ds_json_uint(out, "bytes", info->bytes);
  ds_json_fixed(out, "start_time", info->start_time, 9);
  ds_json_fixed(out, "duration", info->duration, 9);
  ds_json_uint(out, "pid", info->pid);
  ds_json_uint(out, "pointer_size", info->pointer_size);
  ds_json_uint(out, "processors", info->processors);
  ds_json_uint(out, "format_version", info->format_version);
  ds_json_begin_array(out, "kinds");
  const ds_event_count *row;
  for (size_t i = 0; (row = ds_event_counts_at(counts, i)); i++) {
    ds_json_begin_object(out, NULL);
    ds_json_string(out, "provider", row->provider);
    ds_json_uint(out, "id", row->id);
    ds_json_string(out, "name", row->name);
    ds_json_uint(out, "count", row->count);
    ds_json_uint(out, "payload_bytes", row->payload_bytes);
    ds_json_end_object(out);
  }
  ds_json_end_array(out);
  ds_json_end_object(out);
}

static void print_text(const ds_trace_info *info, const ds_event_counts *counts) {
  print("%" PRIu64 " events in %.3f s and %s, %" PRIu64 " lost; process %" PRIu32 ", %" PRIu32
        "-bit; %s, %s rundown\n",
        info->events, (double)info->duration / 1e9, show_bytes(info->bytes), info->lost, info->pid,
        info->pointer_size * 8, info->complete ? "complete" : "incomplete",
        info->has_rundown ? "with" : "without");
  const ds_event_count *row;
  for (size_t i = 0; (row = ds_event_counts_at(counts, i)); i++) {
    if (i == 0 || strcmp(row->provider, ds_event_counts_at(counts, i - 1)->provider) != 0)
      print("\n%12s %10s %6s  %s\n", "COUNT", "PAYLOAD", "ID", safe(row->provider));
    print("%12" PRIu64 " %10s %6" PRIu32 "  %s\n", row->count, show_bytes(row->payload_bytes),
          row->id, safe(row->name));
  }
}

static int run(char **operands, int count) {
  (void)count;
  ds_event_counts *counts;
  ds_trace_info info;
  ds_error error;
  if (ds_event_counts_new(&counts, &error) != DS_OK)
    return failed(&error);
  int exit_code = read_trace(operands[0], ds_event_counts_add, counts, &info);
  if (ds_event_counts_finish(counts, &error) != DS_OK)
    exit_code = failed(&error);
  if (has_result(exit_code))
    (json ? print_json : print_text)(&info, counts);
  ds_event_counts_free(counts);
  return exit_code;
}

const command trace_stats_command = {
    .name = "trace stats",
    .operands = "FILE",
    .summary = "Count a trace's events, and say whether any are missing",
    .details = "FILE may be gzipped, or - for standard input. A trace that is cut or damaged is\n"
               "counted as far as it goes, and the exit code is 3.\n",
    .flags = {json_flags},
    .min_operands = 1,
    .max_operands = 1,
    .run = run};
