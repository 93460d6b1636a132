/* The inside of a set of providers. */
#ifndef DS_IPC_PROVIDERS_H
#define DS_IPC_PROVIDERS_H

#include "protocol/base/buffer.h"
#include "protocol/base/span.h"

#include <dsclient/providers.h>

/* What happens when a provider is added twice depends on where each came from. */
typedef enum ds__provider_origin {
  DS__BY_NAME,    /* Replaces a profile's. */
  DS__BY_PROFILE, /* Gives way to one added by name. */
  DS__BY_MERGING  /* Adds to either. */
} ds__provider_origin;

typedef struct ds__provider_argument {
  char *key;
  char *value;
} ds__provider_argument;

typedef struct ds__provider {
  char *name;
  uint64_t keywords;
  ds_level level;
  ds__provider_origin origin;
  ds__provider_argument *arguments;
  size_t argument_count;
  size_t argument_capacity;
  bool keep_ids;
  ds__buffer ids; /* As on the wire. */
} ds__provider;

struct ds_providers {
  ds__provider *items;
  size_t count;
  size_t capacity;
  uint64_t rundown_keywords; /* What the profiles in the set need; 0 without any. */
};

/* Sets `*added` to the entry, or to NULL if the provider gave way. */
ds_status ds__providers_add(ds_providers *set, ds__span name, uint64_t keywords, ds_level level,
                            ds__provider_origin origin, ds__provider **added, ds_error *error);

ds_status ds__provider_set_argument(ds__provider *provider, ds__span key, ds__span value,
                                    ds_error *error);

/* Fills an empty set with what another has. */
ds_status ds__providers_copy(ds_providers *set, const ds_providers *source, ds_error *error);

ds_status ds__providers_parse(ds_providers *set, const char *text, ds__provider_origin origin,
                              ds_error *error);
ds_status ds__parse_level(ds__span text, ds_level *level, ds_error *error);

#endif
