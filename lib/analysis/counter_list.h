/* Which counters are wanted: the list of ds_counters_options, and what has matched it. */
#ifndef DS_ANALYSIS_COUNTER_LIST_H
#define DS_ANALYSIS_COUNTER_LIST_H

#include "protocol/base/error.h"

#define DS__RUNTIME_COUNTERS "System.Runtime"

typedef struct ds__counter_choice {
  char *provider;
  char *name;       /* NULL for all of the provider's. */
  bool no_meters;   /* It had the prefix EventCounters\. */
  bool is_pattern;  /* The provider ends in a star. */
  bool has_meter;   /* An instrument has matched, so EventCounters no longer do. */
  bool has_matched; /* Anything has. */
} ds__counter_choice;

/* All zeros is an empty list. */
typedef struct ds__counter_list {
  ds__counter_choice *choices;
  size_t count;
  size_t capacity;
} ds__counter_list;

/* The list needs freeing after a failure too. */
ds_status ds__counter_list_parse(ds__counter_list *list, const char *text, ds_error *error);

/* Whether the counter is wanted, noting the match. With a NULL `name`, whether any of the
 * provider's may be. */
bool ds__counter_list_match(ds__counter_list *list, bool is_meter, const char *provider,
                            const char *name);

void ds__counter_list_free(ds__counter_list *list);

#endif
