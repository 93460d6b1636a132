/* A file that holds part of a trace and stands alone. It ends with a rundown of just the methods
 * that are on its stacks, and their modules. */
#ifndef DS_EXPORT_EXCERPT_H
#define DS_EXPORT_EXCERPT_H

#include "lib/export/catalog.h"
#include "protocol/nettrace/writer.h"

typedef struct ds__excerpt {
  ds__catalog *catalog;
  ds_output *output;
  ds__writer writer; /* Tell it of lost events. */
  uint64_t events;
  int64_t latest;
  uint64_t last_thread;

  /* What the rundown must name. */
  ds__map addresses;
  ds__map methods;
  ds__map modules;
  uint64_t rundown_size; /* With an allowance for each address that has no name yet. */
  bool failed;           /* An allocation did. */
} ds__excerpt;

/* Free the excerpt whatever the result. Errors: those of ds_output_open(). */
ds_status ds__excerpt_open(ds__excerpt *excerpt, const char *path, bool growing,
                           ds__catalog *catalog, const ds_trace_info *trace, ds_error *error);

/* The most that the file would take if it ended after this event. */
uint64_t ds__excerpt_size_with(ds__excerpt *excerpt, const ds_event *event);

/* Errors: DS_ERROR_IO. */
ds_status ds__excerpt_add(ds__excerpt *excerpt, const ds_event *event, ds_error *error);

/* Writes the rundown from what the catalog knows now. Errors: those of ds_output_commit(). */
ds_status ds__excerpt_commit(ds__excerpt *excerpt, ds_error *error);

void ds__excerpt_free(ds__excerpt *excerpt);

#endif
