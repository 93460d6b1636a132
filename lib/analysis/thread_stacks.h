/* A ds_stack_report in the making: the first sample of each thread. */
#ifndef DS_ANALYSIS_THREAD_STACKS_H
#define DS_ANALYSIS_THREAD_STACKS_H

#include "lib/analysis/stacks.h"

#include <dsclient/stack_report.h>

/* Made by calloc(). */
struct ds_stack_report {
  ds__stacks stacks;
  ds__map stack_by_thread;
  bool whole; /* A thread has come twice, so the sampler has been through all of them. */
  ds__intern thread_names;
  ds__map name_by_thread;

  ds_thread_stack *threads;
  size_t count;
  const char **frames;
};

/* A ds_event_cb whose `user` is the report. */
ds_flow ds__stack_report_add(void *user, const ds_event *event);

void ds__stack_report_name_thread(void *user, uint64_t thread, const char *name);

ds_status ds__stack_report_finish(ds_stack_report *report, ds_error *error);

#endif
