/* The compiled methods that a process holds, found by address. All zeros is an empty index. */
#ifndef DS_ANALYSIS_METHODS_H
#define DS_ANALYSIS_METHODS_H

#include "protocol/base/map.h"

enum {
  /* Code past this much of one method goes unnamed. */
  DS__METHOD_MAX_SIZE = 8 * 1024 * 1024
};

typedef struct ds__method {
  struct ds__method *next; /* In its bucket. */
  uint64_t start;
  uint32_t size; /* From 1 to DS__METHOD_MAX_SIZE. */
  uint32_t module;
  uint32_t frame; /* DS__NO_ID until a stack has met it. */
  int64_t rank;   /* Where methods overlap, the highest holds the address. */
  char name[];
} ds__method;

typedef struct ds__methods {
  ds__map buckets;
} ds__methods;

/* Takes over a method from malloc(). False when out of memory, and then it is freed. */
bool ds__methods_add(ds__methods *methods, ds__method *method);

/* The method that holds the address, or NULL. */
ds__method *ds__methods_find(ds__methods *methods, uint64_t address);

/* A method that overlaps this one and would share its bucket, or NULL. Buckets stay short as long
 * as no method is added while it has a rival. */
ds__method *ds__methods_rival(ds__methods *methods, const ds__method *method);

/* Frees one method of the index. */
void ds__methods_remove(ds__methods *methods, ds__method *method);

void ds__methods_free(ds__methods *methods);

#endif
