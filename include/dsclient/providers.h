/* Saying which events a session should record. Most callers need only the `providers` text of
 * ds_session_options; a set adds profiles, arguments that need no quoting, and event filters. */
#ifndef DSCLIENT_PROVIDERS_H
#define DSCLIENT_PROVIDERS_H

#include "base.h"

DS_BEGIN_DECLS

#define DS_RUNTIME_PROVIDER "Microsoft-Windows-DotNETRuntime"
#define DS_SAMPLE_PROVIDER "Microsoft-DotNETCore-SampleProfiler"

/* With its keywords and level: gives events their activity ids. */
#define DS_ACTIVITY_PROVIDER "System.Threading.Tasks.TplEventSource:0x80:4"

typedef enum ds_level {
  DS_LEVEL_DEFAULT = 0, /* Informational. */
  DS_LEVEL_CRITICAL = 1,
  DS_LEVEL_ERROR = 2,
  DS_LEVEL_WARNING = 3,
  DS_LEVEL_INFORMATIONAL = 4,
  DS_LEVEL_VERBOSE = 5
} ds_level;

/* A set of at most 1,000 providers; more give DS_ERROR_LIMIT. After a failed call it may hold part
 * of what that call was to add. */
typedef struct ds_providers ds_providers;

/* Free `*set` with ds_providers_free(). */
DS_API ds_status ds_providers_new(ds_providers **set, ds_error *error);
DS_API void ds_providers_free(ds_providers *set);

/* Adds a provider. A repeated one gets both sets of keywords and the higher level. Keywords 0 mean
 * all of an EventSource's events, but only the basic ones of the runtime's own providers. */
DS_API ds_status ds_providers_add(ds_providers *set, const char *name, uint64_t keywords,
                                  ds_level level, ds_error *error);

/* Adds providers in dotnet-trace's syntax: NAME[:HEXKEYWORDS[:LEVEL[:KEY=VALUE;...]]], separated by
 * commas. Double quotes protect , ; and = in a key or a value. */
DS_API ds_status ds_providers_parse(ds_providers *set, const char *text, ds_error *error);

/* Adds the profiles in a comma-separated list. A provider that is added by name, before or after,
 * takes the place of a profile's. */
DS_API ds_status ds_providers_add_profiles(ds_providers *set, const char *names, ds_error *error);

/* Adds runtime events by name, such as "gc+exception", to whatever the set has. `level` is a number
 * or a name, or NULL for informational. */
DS_API ds_status ds_providers_add_clr_events(ds_providers *set, const char *names,
                                             const char *level, ds_error *error);

/* Gives an argument to a provider of the set. Neither text can hold a double quote, as the runtime
 * has no way to read one. Errors: DS_ERROR_NOT_FOUND. */
DS_API ds_status ds_providers_set_argument(ds_providers *set, const char *name, const char *key,
                                           const char *value, ds_error *error);

/* Limits a provider of the set to these event ids (`keep`), or to all others. A session that has a
 * filter needs .NET 10. Errors: DS_ERROR_NOT_FOUND. */
DS_API ds_status ds_providers_filter_events(ds_providers *set, const char *name, bool keep,
                                            const uint32_t *ids, size_t count, ds_error *error);

/* A named choice of providers. Later versions may add fields at the end. */
typedef struct ds_provider_profile {
  const char *name;
  const char *description;
  const char *providers;     /* In the syntax of ds_providers_parse(). */
  uint64_t rundown_keywords; /* 0 if it needs the usual rundown. */
} ds_provider_profile;

/* The built-in profiles. Static; any thread. */
DS_API size_t ds_provider_profile_count(void);
DS_API const ds_provider_profile *ds_provider_profile_at(size_t index);

DS_END_DECLS

#endif
