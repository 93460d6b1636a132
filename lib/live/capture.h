/* What a watch does when it fires: saves one kind of file after another. */
#ifndef DS_LIVE_CAPTURE_H
#define DS_LIVE_CAPTURE_H

#include "lib/export/recorder.h"
#include "lib/live/recording.h"

#include <dsclient/stack_report.h>
#include <dsclient/watch.h>

enum {
  DS__SAVE_KINDS = 4,
  DS__SAVE_ALL = (1 << DS__SAVE_KINDS) - 1
};

typedef struct ds__capture {
  /* The owner sets these once. */
  ds__recording *recording;
  ds__recorder *recorder;
  ds__catalog *catalog;
  ds_dump_type dump_type;

  ds_firing firing; /* Its `files` are filled as they are saved. */
  ds_error reason;
  uint32_t left; /* ds_save bits. */
  char *paths[DS__SAVE_KINDS];
  ds_saved_file files[DS__SAVE_KINDS];
  ds_op *child;
  ds_stack_report *stacks;
  uint64_t settled_at; /* The tick by which the events from before the firing will have come. */
  bool names_asked;
} ds__capture;

/* Names the files, which start with `stem`. Set `firing.number`, `firing.kind` and `reason` first.
 */
ds_status ds__capture_begin(ds__capture *capture, const char *stem, uint32_t save, ds_error *error);

/* Goes on as far as it can. False once there is nothing more to save. */
bool ds__capture_advance(ds__capture *capture);

/* Frees what the last firing holds. */
void ds__capture_clear(ds__capture *capture);

#endif
