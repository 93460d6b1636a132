/* Choosing events by name: profiles, and the runtime's keywords. The names are dotnet-trace's. */
#include "protocol/ipc/providers.h"
#include "protocol/ipc/requests.h"

#include <string.h>

#define COMMON_EVENTS DS_RUNTIME_PROVIDER ":0x100003801D:4"

#define SQL_FIELDS                                                                                 \
  "Command.Connection.ServerVersion;Command.CommandTimeout;Command.CommandType;"                   \
  "Command.Connection.ConnectionString;Command.Connection.Database;"                               \
  "Command.Connection.DataSource;Command.Connection.PacketSize\n"
#define SQL_CLIENT "SqlClientDiagnosticListener/System.Data.SqlClient.WriteCommand"
#define EF_CORE                                                                                    \
  "Microsoft.EntityFrameworkCore/Microsoft.EntityFrameworkCore.Database.Command.Command"

static const ds_provider_profile profiles[] = {
    {"dotnet-common", "Collections, loading, JIT, exceptions and threads, at low cost",
     COMMON_EVENTS},
    {"dotnet-sampled-thread-time", "The stack of each managed thread, about every millisecond",
     DS_SAMPLE_PROVIDER},
    {"cpu-sampling", "Both of the above, which is the default",
     COMMON_EVENTS "," DS_SAMPLE_PROVIDER},
    {"gc-verbose", "Collections, handles, exceptions and sampled allocations",
     DS_RUNTIME_PROVIDER ":0x8003:5"},
    {"gc-collect", "Collections only, at very low cost",
     DS_RUNTIME_PROVIDER ":0x1:4," DS_RUNTIME_PROVIDER "Private:0x1:4", 0x1},
    /* These add JIT and loader events (0x18, verbose) to name code that is gone by the rundown. */
    {"threads", "Who starts threads, for `trace report threads`", DS_RUNTIME_PROVIDER ":0x10018:5"},
    {"exceptions", "Who throws, for `trace report exceptions`", DS_RUNTIME_PROVIDER ":0x8018:5"},
    {"alloc", "Who allocates, for `trace report alloc`", DS_RUNTIME_PROVIDER ":0x19:5"},
    {"contention", "Who waits for locks, for `trace report contention`",
     DS_RUNTIME_PROVIDER ":0x4018:5"},
    {"loads", "Who loads assemblies, for `trace report loads`", DS_RUNTIME_PROVIDER ":0x1C:5"},
    {"open", "GC handles, and activity ids for operations, for `trace report open`",
     DS_RUNTIME_PROVIDER ":0x1A:4," DS_ACTIVITY_PROVIDER},
    {"database", "ADO.NET and Entity Framework commands",
     DS_ACTIVITY_PROVIDER
     ","
     "Microsoft-Diagnostics-DiagnosticSource:0x3:5:FilterAndPayloadSpecs=\"" SQL_CLIENT
     "Before@Activity1Start:-Command;Command.CommandText;ConnectionId;Operation;" SQL_FIELDS
         SQL_CLIENT "After@Activity1Stop:\n" EF_CORE
     "Executing@Activity2Start:-Command.CommandText;Command;ConnectionId;IsAsync;"
     "Command.Connection.ClientConnectionId;" SQL_FIELDS EF_CORE "Executed@Activity2Stop:\""},
};

static const struct {
  const char *name;
  unsigned bit;
} clr_keywords[] = {
    {"gc", 0},
    {"gchandle", 1},
    {"assemblyloader", 2},
    {"fusion", 2},
    {"loader", 3},
    {"jit", 4},
    {"ngen", 5},
    {"startenumeration", 6},
    {"endenumeration", 7},
    {"security", 10},
    {"appdomainresourcemanagement", 11},
    {"jittracing", 12},
    {"interop", 13},
    {"contention", 14},
    {"exception", 15},
    {"threading", 16},
    {"jittedmethodiltonativemap", 17},
    {"overrideandsuppressngenevents", 18},
    {"type", 19},
    {"gcheapdump", 20},
    {"gcsampledobjectallocationhigh", 21},
    {"gcheapsurvivalandmovement", 22},
    {"gcheapcollect", 23},
    {"managedheapcollect", 23},
    {"managedheadcollect", 23},
    {"gcheapandtypenames", 24},
    {"gcsampledobjectallocationlow", 25},
    {"perftrack", 29},
    {"stack", 30},
    {"threadtransfer", 31},
    {"debugger", 32},
    {"monitoring", 33},
    {"codesymbols", 34},
    {"eventsource", 35},
    {"compilation", 36},
    {"compilationdiagnostic", 37},
    {"methoddiagnostic", 38},
    {"typediagnostic", 39},
    {"jitinstrumentationdata", 40},
    {"profiler", 41},
    {"waithandle", 42},
    {"allocationsampling", 43},
};

size_t ds_provider_profile_count(void) {
  return DS__COUNT(profiles);
}

const ds_provider_profile *ds_provider_profile_at(size_t index) {
  return index < DS__COUNT(profiles) ? &profiles[index] : NULL;
}

static const char *profile_name(size_t index) {
  return index < DS__COUNT(profiles) ? profiles[index].name : NULL;
}

static const char *clr_keyword_name(size_t index) {
  return index < DS__COUNT(clr_keywords) ? clr_keywords[index].name : NULL;
}

/* Sets the bit of each name in a list, by its index among those that `name_at` gives. */
static ds_status choose(const char *list, const char *(*name_at)(size_t), const char *kind,
                        uint64_t *chosen, ds_error *error) {
  static const char separators[] = ",+ \t\r\n";
  *chosen = 0;
  while (*(list += strspn(list, separators))) {
    ds__span word = {list, strcspn(list, separators)};
    size_t index = 0;
    while (name_at(index) && !ds__span_is(word, name_at(index)))
      index++;
    if (!name_at(index)) {
      ds__error_set(error, DS_ERROR_ARGUMENT, "there is no %s \"%.*s\"; choose from", kind,
                    DS__SHOW(word));
      for (index = 0; error && name_at(index); index++)
        ds__error_set(error, DS_ERROR_ARGUMENT, "%s%s %s", error->message, index > 0 ? "," : "",
                      name_at(index));
      return DS_ERROR_ARGUMENT;
    }
    *chosen |= UINT64_C(1) << index;
    list += word.size;
  }
  return *chosen != 0 ? DS_OK : ds__fail(error, DS_ERROR_ARGUMENT, "no %s is named", kind);
}

ds_status ds_providers_add_profiles(ds_providers *set, const char *names, ds_error *error) {
  uint64_t chosen;
  ds_status status = choose(names, profile_name, "profile", &chosen, error);
  for (size_t i = 0; status == DS_OK && i < DS__COUNT(profiles); i++)
    if (chosen >> i & 1) {
      uint64_t rundown = profiles[i].rundown_keywords;
      set->rundown_keywords |= rundown != 0 ? rundown : DS__USUAL_RUNDOWN;
      status = ds__providers_parse(set, profiles[i].providers, DS__BY_PROFILE, error);
    }
  return status;
}

ds_status ds_providers_add_clr_events(ds_providers *set, const char *names, const char *level,
                                      ds_error *error) {
  uint64_t chosen;
  ds_level parsed_level;
  if (choose(names, clr_keyword_name, "runtime event", &chosen, error) != DS_OK ||
      ds__parse_level(ds__span_of(level ? level : ""), &parsed_level, error) != DS_OK)
    return DS_ERROR_ARGUMENT;
  uint64_t keywords = 0;
  for (size_t i = 0; i < DS__COUNT(clr_keywords); i++)
    keywords |= (chosen >> i & 1) << clr_keywords[i].bit;
  ds__provider *added;
  return ds__providers_add(set, ds__span_of(DS_RUNTIME_PROVIDER), keywords, parsed_level,
                           DS__BY_MERGING, &added, error);
}
