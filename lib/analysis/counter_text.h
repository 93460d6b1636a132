/* The numbers, quantiles and tags that a runtime sends as text. */
#ifndef DS_ANALYSIS_COUNTER_TEXT_H
#define DS_ANALYSIS_COUNTER_TEXT_H

#include "protocol/base/span.h"

#include <dsclient/counters.h>

enum {
  DS__MAX_QUANTILES = 8
};

/* A double as .NET writes it in the invariant culture or in the target's own, non-finite ones
 * included. False for anything else, such as the empty text that means "no value". */
bool ds__parse_reading(ds__span text, double *value);

/* Reads "0.5=51;0.95=95", passing over what is malformed, and returns the count. */
uint32_t ds__parse_quantiles(const char *text, ds_quantile quantiles[DS__MAX_QUANTILES]);

/* The most tags that `text` can give. */
size_t ds__most_tags(const char *text);

/* Cuts up, in place, a Meter's "KEY=VALUE,KEY=VALUE" or an EventCounter's "KEY:VALUE,KEY:VALUE",
 * and returns the count. Neither is escaped, so a comma is taken as part of a value unless what
 * follows it can be the next key. */
uint32_t ds__split_tags(char *text, bool is_meter, ds_tag *tags);

#endif
