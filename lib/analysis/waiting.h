/* What a stack's leaf says about whether its thread is running. */
#ifndef DS_ANALYSIS_WAITING_H
#define DS_ANALYSIS_WAITING_H

typedef enum ds__activity {
  DS__MAY_WAIT,
  DS__WAITS,
  DS__WORKS
} ds__activity;

ds__activity ds__activity_of(const char *frame);

#endif
