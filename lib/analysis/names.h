/* The inside of a ds_names, and frames: numbers for "the method that held this address then", which
 * can be handed out before the trace has said what that method is. All zeros is an empty table. */
#ifndef DS_ANALYSIS_NAMES_H
#define DS_ANALYSIS_NAMES_H

#include "lib/analysis/methods.h"
#include "protocol/base/intern.h"

#include <dsclient/names.h>

#define DS__UNNAMED "?!?"

enum {
  DS__RUNTIME_MAX_FRAMES = 100
};

typedef struct ds__frame_entry {
  uint32_t module;
  uint32_t name; /* In `texts`, or DS__NO_ID while the method is unknown. */
} ds__frame_entry;

/* An address that has a frame, in a list with the others of its page. */
typedef struct ds__site {
  uint64_t address;
  uint32_t next; /* Lists count sites from 1, and end in 0. */
} ds__site;

struct ds_names {
  ds__methods methods;
  int64_t methods_seen;
  ds__intern texts;

  ds__map module_by_id;
  uint32_t *module_names; /* In `texts`, or DS__NO_ID. */
  size_t module_capacity;
  uint32_t module_count;

  ds__frame_entry *frames;
  size_t frame_capacity;
  uint32_t frame_count;

  ds__map frame_by_address;
  ds__map sites_by_page;
  ds__site *sites;
  size_t site_capacity;
  uint32_t site_count;
  uint32_t free_sites;
  uint64_t epoch; /* Changes whenever an address stops leading to the frame that it had. */

  ds__buffer scratch;
  const char **resolved;
  size_t resolved_capacity;
  bool failed; /* An allocation did. */
};

uint32_t ds__names_add_site(ds_names *names, uint64_t address);

/* The frame for an address at the latest event. DS__NO_ID when out of memory. */
static inline uint32_t ds__names_frame(ds_names *names, uint64_t address) {
  const uint64_t *known = ds__map_find(&names->frame_by_address, address);
  return known ? (uint32_t)*known : ds__names_add_site(names, address);
}

/* A frame that no address leads to. DS__NO_ID when out of memory. */
uint32_t ds__names_new_frame(ds_names *names);

/* Appends a frame's name, as far as it is known. */
void ds__names_put_frame(const ds_names *names, uint32_t frame, ds__buffer *text);

/* Whether the method in a frame's name, after the module, starts with one of the prefixes. */
bool ds__frame_is_among(const char *frame, const char *const *prefixes, size_t count);

/* Frees what the table holds, and leaves it empty. */
void ds__names_clear(ds_names *names);

#endif
