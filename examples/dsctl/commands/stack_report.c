#include "dsctl.h"

static void print_json(const ds_stack_report *report) {
  const ds_thread_stack *thread;
  ds_json_begin_array(out, NULL);
  for (size_t i = 0; (thread = ds_stack_report_at(report, i)); i++) {
    ds_json_begin_object(out, NULL);
    ds_json_uint(out, "thread", thread->thread);
    ds_json_string(out, "name", thread->name);
    ds_json_frames(out, &thread->stack);
    ds_json_end_object(out);
  }
  ds_json_end_array(out);
}

static int report_stacks(ds_client *client) {
  ds_stack_report *report;
  ds_error error;
  if (ds_stack_report_collect(client, &report, NULL, &error) != DS_OK)
    return failed(&error);
  if (json)
    print_json(report);
  else
    ds_output_stack_report(out, report);
  ds_stack_report_free(report);
  return EXIT_DONE;
}

static int run(char **operands, int count) {
  (void)operands;
  (void)count;
  return with_running_target(report_stacks);
}

static uint64_t unused_duration;

static const flag flags[] = {{"--duration", "TIME", parse_duration, &unused_duration,
                              "Has no effect: sampling goes on until every thread has been seen"},
                             {0}};

const command stack_report_command = {
    .name = "stack report",
    .summary = "Show what each managed thread is doing",
    .details = "Frames are leaf first. A thread with no managed frame is left out.\n\n"
               "  dsctl stack report -n Shop\n",
    .flags = {flags, target_flags, json_flags},
    .run = run};
