/* Pairs the events that open something with those that close it, and so knows what is still open.
 * All zeros is an empty table.
 *
 * An `operation` is the caller's number for one sort of thing, such as a provider's "Request". A
 * close takes the latest open of its operation with the same activity id; failing that, the latest
 * on its thread. A GC handle or a collection is known by its number alone. */
#ifndef DS_ANALYSIS_PAIRS_H
#define DS_ANALYSIS_PAIRS_H

#include "protocol/base/error.h"
#include "protocol/base/map.h"
#include "protocol/base/span.h"

#include <dsclient/events.h>

enum {
  DS__MAX_OPENS = 16 * 1024 * 1024
};

/* An open is on a list for each of these. */
enum {
  DS__BY_AGE,
  DS__BY_IDENTITY,
  DS__BY_THREAD,
  DS__OPEN_LISTS
};

typedef struct ds__open {
  int64_t time;
  uint64_t thread;
  uint64_t tag; /* The caller's. */
  struct {
    uint64_t key;   /* 0 if it is not on this list. */
    uint32_t older; /* Positions in `opens`, where 0 is none. */
    uint32_t newer;
  } links[DS__OPEN_LISTS];
} ds__open;

typedef struct ds__pairs {
  ds__open *opens;
  size_t capacity;
  uint32_t used;
  uint32_t spare;
  uint32_t oldest;
  ds__map newest; /* Of each list, by its key. */
} ds__pairs;

/* DS_OPCODE_START or DS_OPCODE_STOP, with the name that the two share, such as "Request" or "GC";
 * or 0 for a kind that is neither. */
uint32_t ds__operation_of(const ds_event_kind *kind, ds__span *name);

/* Errors: DS_ERROR_LIMIT. */
ds_status ds__pairs_open(ds__pairs *pairs, uint32_t operation, const ds_event *event, uint64_t tag,
                         ds_error *error);

/* False if the event closes nothing that is open. */
bool ds__pairs_close(ds__pairs *pairs, uint32_t operation, const ds_event *event);

/* NULL if nothing is open. Valid until the next change. */
const ds__open *ds__pairs_oldest(const ds__pairs *pairs);
void ds__pairs_drop_oldest(ds__pairs *pairs);

/* Leaves the table empty. */
void ds__pairs_free(ds__pairs *pairs);

#endif
