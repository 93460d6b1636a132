#include "cli/counter_flags.h"

#include "cli/print.h"

static char *list;
static uint64_t interval_ms = 1000;
static uint32_t max_series;
static uint32_t max_histograms;

const flag counter_flags[] = {
    {"--counters", "LIST", parse_list, &list,
     "PROVIDER or PROVIDER[NAME,NAME], with commas between them. A provider is a Meter or else an "
     "EventSource; EventCounters\\PROVIDER takes only the latter (default: System.Runtime)"},
    {"--refresh-interval", "TIME", parse_duration, &interval_ms,
     "How often the target reports (default: 1s)"},
    {"--maxTimeSeries", "COUNT", parse_count, &max_series,
     "The most series that the target keeps for its Meters (default: 1000)"},
    {"--maxHistograms", "COUNT", parse_count, &max_histograms,
     "The most histograms that it keeps (default: 10)"},
    {0}};

int read_counter_flags(ds_counters_options *options) {
  if (interval_ms == 0 || interval_ms > UINT32_MAX)
    return usage_error("--refresh-interval must be from 100ms to 1d");
  options->size = sizeof *options;
  options->counters = list;
  options->interval_ms = (uint32_t)interval_ms;
  options->max_series = max_series;
  options->max_histograms = max_histograms;
  ds_error error;
  return ds_counters_options_check(options, &error) == DS_OK ? EXIT_DONE : failed(&error);
}
