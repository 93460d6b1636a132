/* Where the time goes: the samples of a trace, as the hottest methods or in a viewer's format.
 * Memory follows the number of distinct stacks and methods, not the length of the trace.
 *
 *   ds_profile *profile;
 *   if (ds_profile_read("app.nettrace", DS_VIEW_RUNNING, &profile, NULL, &error) == DS_OK)
 *     ds_profile_save(profile, DS_PROFILE_FLAMEGRAPH, "app.html", &error);
 *   ds_profile_free(profile);
 *
 * A sample weighs the time until its thread's next one. Frames are named as in names.h; a stack
 * that the runtime cut has the root "[truncated]", and one with no managed frame is "[native
 * code]". Past two million distinct stacks, new ones keep only their leaf, under the root
 * "[too many stacks]". */
#ifndef DSCLIENT_PROFILE_H
#define DSCLIENT_PROFILE_H

#include "events.h"

DS_BEGIN_DECLS

typedef enum ds_profile_view {
  DS_VIEW_WALL = 0,   /* Every thread all of the time, asleep or not. */
  DS_VIEW_RUNNING = 1 /* Without the samples in which a thread appears to wait: an estimate. */
} ds_profile_view;

typedef struct ds_profile ds_profile;

/* Profiles a whole trace; `path` and `info` are as for ds_trace_read(). Errors: those of it and of
 * ds_profile_finish(). After DS_ERROR_TRUNCATED or DS_ERROR_DAMAGED, `*profile` has the samples
 * before the fault, if there were any. Free it with ds_profile_free(). */
DS_API ds_status ds_profile_read(const char *path, ds_profile_view view, ds_profile **profile,
                                 ds_trace_info *info, ds_error *error);

/* The same in steps, for a session or a decoder. Free `*profile` with ds_profile_free(). */
DS_API ds_status ds_profile_new(ds_profile_view view, ds_profile **profile, ds_error *error);

/* A ds_event_cb whose `user` is the ds_profile, which takes all the events of one decoder or
 * session in time order. Gives DS_ABORT when out of memory. */
DS_API ds_flow ds_profile_add(void *user, const ds_event *event);

/* Ends the profile and names its stacks. The calls below need this to have succeeded.
 * Errors: DS_ERROR_NOT_FOUND if there was no sample; DS_ERROR_STATE if it is repeated. */
DS_API ds_status ds_profile_finish(ds_profile *profile, ds_error *error);

DS_API void ds_profile_free(ds_profile *profile);

/* Nanoseconds in all, summed over threads. 0 in a view of running threads if none ran. */
DS_API uint64_t ds_profile_time(const ds_profile *profile);

/* Lent by its profile. Later versions may add fields at the end. */
typedef struct ds_method_time {
  const char *name;
  uint64_t exclusive; /* Nanoseconds as the leaf of a stack. */
  uint64_t inclusive; /* Nanoseconds anywhere in a stack; recursion counts once. */
} ds_method_time;

typedef enum ds_method_order {
  DS_BY_EXCLUSIVE = 0,
  DS_BY_INCLUSIVE = 1
} ds_method_order;

/* The methods, from the top down. */
DS_API size_t ds_profile_method_count(const ds_profile *profile);
DS_API const ds_method_time *ds_profile_method_at(const ds_profile *profile, ds_method_order order,
                                                  size_t index);

typedef enum ds_profile_format {
  DS_PROFILE_SPEEDSCOPE = 0, /* JSON for speedscope, a timeline for each thread. */
  DS_PROFILE_CHROMIUM = 1,   /* JSON for Perfetto and chrome://tracing, the same. */
  DS_PROFILE_PPROF = 2,      /* Protobuf for `go tool pprof` and profile servers. */
  DS_PROFILE_FOLDED = 3,     /* A line for each stack: "root;leaf MICROSECONDS". */
  DS_PROFILE_FLAMEGRAPH = 4  /* One HTML page that needs nothing else. */
} ds_profile_format;

/* The usual end of a file's name, such as ".speedscope.json"; NULL for an unknown format. Static;
 * any thread. */
DS_API const char *ds_profile_format_extension(ds_profile_format format);

/* Writes a file as ds_output_open() does, gzipped for pprof. Errors: those of ds_output_open() and
 * ds_output_commit(); DS_ERROR_STATE. */
DS_API ds_status ds_profile_save(ds_profile *profile, ds_profile_format format, const char *path,
                                 ds_error *error);

/* Writes to an output, which the caller commits, and which for pprof should have `gzip` set.
 * Errors: those of ds_output_flush(); DS_ERROR_STATE. */
DS_API ds_status ds_profile_write(ds_profile *profile, ds_profile_format format, ds_output *output,
                                  ds_error *error);

DS_END_DECLS

#endif
