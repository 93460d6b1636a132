/* The events that name a process's code, kept as they came so that they can be written again at the
 * end of any part of its trace. All zeros is an empty catalog. */
#ifndef DS_EXPORT_CATALOG_H
#define DS_EXPORT_CATALOG_H

#include "lib/analysis/methods.h"
#include "protocol/nettrace/kinds.h"

enum {
  DS__MAX_CATALOG_SIZE = 512 * 1024 * 1024 /* About a million methods. */
};

typedef struct ds__catalog_entry {
  ds_known_event known; /* The event to write it as. */
  uint32_t version;
  uint64_t module;
  uint64_t start; /* Of a method's code. */
  uint32_t payload_size;
  uint8_t payload[];
} ds__catalog_entry;

enum {
  DS__ABOUT_PROCESS,
  DS__ABOUT_RUNTIME,
  DS__ABOUT_COUNT
};

typedef struct ds__catalog {
  ds__methods methods; /* Each has its entry in place of a name. */
  int64_t last_rank;
  ds__map modules;
  ds__catalog_entry *about[DS__ABOUT_COUNT];
  ds__buffer process_metadata; /* Readers have the layouts of the others built in. */
  size_t size;
} ds__catalog;

/* Gives a ds__catalog what any event says of methods and modules. Errors: DS_ERROR_LIMIT. */
ds_status ds__catalog_learn(void *user, const ds_event *event, ds_error *error);

/* These give NULL for what is not known. An entry is valid until the catalog next learns. */
const ds__catalog_entry *ds__catalog_method(ds__catalog *catalog, uint64_t address);
const ds__catalog_entry *ds__catalog_module(ds__catalog *catalog, uint64_t id);

void ds__catalog_free(ds__catalog *catalog);

#endif
