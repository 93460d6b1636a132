/* Names and units by Prometheus's conventions. */
#ifndef DS_EXPORT_PROMETHEUS_NAME_H
#define DS_EXPORT_PROMETHEUS_NAME_H

#include "protocol/base/buffer.h"

#include <dsclient/counters.h>

/* Two numbers, as dividing by 1000 is exact where multiplying by 0.001 is not. */
typedef struct ds__scale {
  double times;
  double over;
} ds__scale;

/* Appends `text` as lower-case words, with an underscore before each unless the buffer is empty. */
void ds__put_words(ds__buffer *name, const char *text);

/* Fills an empty buffer with the counter's metric name, and returns what takes its values to the
 * unit in that name. */
ds__scale ds__put_metric_name(ds__buffer *name, const ds_counter *counter, ds_counter_kind kind);

#endif
