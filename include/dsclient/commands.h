/* Asking a runtime about itself, and changing it. The errors of client.h apply to every call.
 *
 * A runtime carries out a request even if its sender has given up. So a call that changes something
 * first checks that the target answers, and a timeout against a frozen target leaves it unchanged.
 * Only ds_resume() is sent unchecked. */
#ifndef DSCLIENT_COMMANDS_H
#define DSCLIENT_COMMANDS_H

#include "client.h"

DS_BEGIN_DECLS

/* Made by the library; later versions may add fields at the end. */
typedef struct ds_info {
  uint64_t pid;                /* As the process sees itself; differs in a container. */
  const char *cookie;          /* A GUID that names this run of the runtime. */
  const char *command_line;    /* Joined by spaces, without quotes. */
  const char *os;              /* Such as "Linux". */
  const char *arch;            /* Such as "x64". */
  const char *entry_assembly;  /* NULL before .NET 6. */
  const char *runtime_version; /* Such as "8.0.15". NULL before .NET 6. */
  const char *rid;             /* Such as "linux-x64". NULL before .NET 8. */
} ds_info;

/* Needs .NET 5. Free `*info` with ds_info_free().
 * Errors: DS_ERROR_UNSAFE on .NET 5 if the command line is so long that asking would abort it. */
DS_API ds_status ds_get_info(ds_client *client, ds_info **info, const ds_call *call,
                             ds_error *error);
DS_API void ds_info_free(ds_info *info);

typedef struct ds_environment ds_environment;

/* The environment as managed code sees it now. Needs .NET 5. Free `*environment` with
 * ds_environment_free(). */
DS_API ds_status ds_get_environment(ds_client *client, ds_environment **environment,
                                    const ds_call *call, ds_error *error);

/* These cannot fail. An index past the end, or a name that is not set, gives NULL. */
DS_API size_t ds_environment_count(const ds_environment *environment);
DS_API const char *ds_environment_name(const ds_environment *environment, size_t index);
DS_API const char *ds_environment_value(const ds_environment *environment, size_t index);
DS_API const char *ds_environment_find(const ds_environment *environment, const char *name);
DS_API void ds_environment_free(ds_environment *environment);

/* Sets a variable for managed code and its children. A NULL `value` removes it, and succeeds if it
 * was not set. Needs .NET 6. */
DS_API ds_status ds_set_variable(ds_client *client, const char *name, const char *value,
                                 const ds_call *call, ds_error *error);

/* Lets a runtime that is suspended at start-up go on; harmless otherwise. Needs .NET 5. */
DS_API ds_status ds_resume(ds_client *client, const ds_call *call, ds_error *error);

typedef enum ds_perf_map {
  DS_PERF_MAP_OFF = 0,
  DS_PERF_MAP_ALL = 1,
  DS_PERF_MAP_JITDUMP = 2,
  DS_PERF_MAP_MAP = 3
} ds_perf_map;

/* Starts or stops the files that give Linux perf the names of managed code. Needs .NET 8.
 * Errors: DS_ERROR_UNSAFE on a suspended .NET 8 or 9, which it would crash. */
DS_API ds_status ds_set_perf_map(ds_client *client, ds_perf_map kind, const ds_call *call,
                                 ds_error *error);

typedef struct ds_profiler_options {
  uint32_t size;
  bool at_startup;   /* Load it when a suspended runtime resumes, rather than attach it now. */
  const char *clsid; /* A GUID. */
  const char *path;  /* As the target sees it. A relative one is taken from our directory. */
  const void *data;  /* For InitializeForAttach; not with `at_startup`. */
  size_t data_size;
} ds_profiler_options;

/* Loads a native profiler into the target. `at_startup` needs .NET 6, and gives DS_ERROR_STATE
 * unless the runtime is suspended and DS_ERROR_NOT_FOUND if it cannot read the file. */
DS_API ds_status ds_load_profiler(ds_client *client, const ds_profiler_options *options,
                                  const ds_call *call, ds_error *error);

typedef struct ds_hook_options {
  uint32_t size;
  bool unchecked;   /* Send it without looking at the file, for a target on another machine. */
  const char *path; /* As the target sees it. A relative one is taken from our directory. */
} ds_hook_options;

/* Runs StartupHook.Initialize() of an assembly in the target: at once, or when a suspended runtime
 * resumes. Needs .NET 8. A hook that throws ends the target.
 * Errors: DS_ERROR_UNSAFE if the file is unreadable or holds no hook, which would end it too. */
DS_API ds_status ds_apply_startup_hook(ds_client *client, const ds_hook_options *options,
                                       const ds_call *call, ds_error *error);

DS_END_DECLS

#endif
