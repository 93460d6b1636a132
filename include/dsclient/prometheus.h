/* The counters of any number of processes as one page in Prometheus's text format, version 0.0.4.
 *
 * A Meter's instrument keeps its name and gets a label `meter`, and an EventCounter is named after
 * its provider too. Names become lower case with underscores, and end in the base unit to which the
 * values are converted. Totals become counters, histograms summaries, and the rest gauges. A
 * summary's quantiles are those of the last interval with measurements, for up to a minute. */
#ifndef DSCLIENT_PROMETHEUS_H
#define DSCLIENT_PROMETHEUS_H

#include "counters.h"
#include "output.h"

DS_BEGIN_DECLS

#define DS_PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Gathers series, as the format wants those of one name together. Adding does not fail by itself:
 * the first failure is kept for ds_prometheus_write(). */
typedef struct ds_prometheus ds_prometheus;

/* Free `*page` with ds_prometheus_free(). */
DS_API ds_status ds_prometheus_new(ds_prometheus **page, ds_error *error);
DS_API void ds_prometheus_free(ds_prometheus *page);

/* Adds a process's series, each with `labels` to say whose it is. A tag with the name of an earlier
 * label gets the prefix "exported_", and a series that would be the same as an earlier one a label
 * `duplicate`. */
DS_API void ds_prometheus_add_counters(ds_prometheus *page, const ds_counters *counters,
                                       const ds_tag *labels, size_t label_count);

/* Adds a gauge of the caller's own. */
DS_API void ds_prometheus_add_gauge(ds_prometheus *page, const char *name, const char *help,
                                    const ds_tag *labels, size_t label_count, double value);

/* Writes the page and flushes. Errors: those of ds_output_flush(). */
DS_API ds_status ds_prometheus_write(const ds_prometheus *page, ds_output *output, ds_error *error);

DS_END_DECLS

#endif
