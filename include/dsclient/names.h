/* Method names for the addresses in events' stacks. Profiles and groups name their own stacks; this
 * is for code that handles events itself.
 *
 * A frame reads "Module!Namespace.Type.Method(arguments)". "?" stands for a module that the trace
 * does not name, and "?!?" for an address in no known method. Names are the target's text. */
#ifndef DSCLIENT_NAMES_H
#define DSCLIENT_NAMES_H

#include "events.h"

DS_BEGIN_DECLS

/* A call stack by name. */
typedef struct ds_frames {
  const char *const *names; /* Leaf first. */
  uint32_t depth;
  uint32_t unnamed; /* How many of them are "?!?". */
  bool truncated;   /* It is at the runtime's limit of 100 frames, which drops the outermost. */
} ds_frames;

/* The methods of one process, as they stand at the latest event. */
typedef struct ds_names ds_names;

/* Free `*names` with ds_names_free(). */
DS_API ds_status ds_names_new(ds_names **names, ds_error *error);
DS_API void ds_names_free(ds_names *names);

/* A ds_event_cb whose `user` is the ds_names. Give it every event, in time order: it follows
 * methods and modules as they load and unload. Gives DS_ABORT when out of memory. */
DS_API ds_flow ds_names_add(void *user, const ds_event *event);

/* Reads ahead in a trace for the methods that only its end names. Call it before the first
 * ds_names_add(). A trace that is cut or damaged gives what it has. Errors: the others of
 * ds_trace_read(). */
DS_API ds_status ds_names_preload(ds_names *names, const char *path, ds_error *error);

/* Names a stack by what is known now. `*frames` is valid until the next call on `names`. */
DS_API ds_status ds_names_resolve(ds_names *names, const ds_stack *stack, ds_frames *frames,
                                  ds_error *error);

/* Writes a line for each frame, indented and safe in a terminal, and one that marks a cut. */
DS_API void ds_output_frames(ds_output *output, const ds_frames *frames);

/* Adds `stack`, a list of names, and `truncated` to a JSON object that the caller has begun. */
DS_API void ds_json_frames(ds_output *output, const ds_frames *frames);

DS_END_DECLS

#endif
