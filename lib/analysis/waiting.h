/* What a stack's leaf says about whether its thread is running. */
#ifndef DS_ANALYSIS_WAITING_H
#define DS_ANALYSIS_WAITING_H

#include <stdint.h>

typedef enum ds__activity {
  DS__MAY_WAIT, /* It waits if the thread is parked there. */
  DS__WAITS,
  DS__WORKS
} ds__activity;

ds__activity ds__activity_of(const char *frame, uint64_t runtime_major);

#endif
