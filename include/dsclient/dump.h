/* Memory dumps. */
#ifndef DSCLIENT_DUMP_H
#define DSCLIENT_DUMP_H

#include "client.h"

DS_BEGIN_DECLS

typedef enum ds_dump_type {
  DS_DUMP_FULL = 0,  /* All memory. */
  DS_DUMP_HEAP = 1,  /* All but the images of modules. */
  DS_DUMP_MINI = 2,  /* Threads, stacks and the list of modules. */
  DS_DUMP_TRIAGE = 3 /* A mini dump without personal data. */
} ds_dump_type;

typedef struct ds_dump_options {
  uint32_t size;
  ds_dump_type type;
  bool log;          /* Print progress on the target's console. */
  bool verbose_log;  /* Print all detail there. Needs .NET 6. */
  bool crash_report; /* Also write PATH.crashreport.json. Needs .NET 6, and not Windows. */
  /* Where the target puts the dump if it cannot write in the directory of `path`; an absolute path
   * in its own terms. The default is its TMPDIR. */
  const char *staging_directory;
} ds_dump_options;

/* Has the target write a dump, checks that it is whole, and puts it at `path`, which is ours and is
 * taken literally: see ds_output_open(). A dump written inside a container is brought out, and the
 * copy there removed. After a failure, a file that was at `path` is as it was.
 *
 * The target is frozen while it writes, and cannot be told to stop: ds_op_stop() waits for it.
 * Errors: those of client.h; DS_ERROR_IO; DS_ERROR_DAMAGED if the file is missing or cut short;
 * DS_ERROR_UNSAFE if the runtime lacks createdump, when asking would cost it its port. */
DS_API ds_status ds_dump(ds_client *client, const char *path, const ds_dump_options *options,
                         const ds_call *call, ds_error *error);

DS_END_DECLS

#endif
