/* The names and layouts of events that the stream does not describe. */
#ifndef DS_NETTRACE_SCHEMA_H
#define DS_NETTRACE_SCHEMA_H

#include "protocol/nettrace/layout.h"

/* A layout is a list of members, separated by spaces:
 *
 *   Name:TYPE         u8, u16, u32, u64, i32, f64, bool (4 bytes), ptr, guid or str
 *   Name:str?         a string that runtimes before .NET 6 leave out if it is null; only fields of
 *                     fixed size may follow
 *   Name:{ ... }      a struct
 *   Name[Count]:TYPE  an array, counted by an earlier member; with [], by a 16-bit prefix
 *   |                 older versions of the event end here */
typedef struct ds__schema {
  ds_known_event known;
  uint32_t oldest_version; /* Those before it are laid out differently. */
  const char *name;
  const char *layout;
} ds__schema;

extern const ds__schema ds__schemas[];
extern const size_t ds__schema_count;

/* The provider's base in ds_known_event, or DS_EVENT_OTHER. */
ds_known_event ds__schema_provider(const char *provider);

/* The event's entry, or NULL. */
const ds__schema *ds__schema_find(const char *provider, uint32_t id);

/* Builds an empty `layout` from `source`, appending the fields' names to `names`. */
bool ds__schema_compile(const char *source, uint32_t pointer_size, ds__layout *layout,
                        ds__buffer *names);

#endif
