/* Telling a whole dump from one whose writer died, as the runtime answers OK to both. */
#ifndef DS_IPC_DUMPFILE_H
#define DS_IPC_DUMPFILE_H

#include <stddef.h>
#include <stdint.h>

enum {
  /* Holds the table of an ELF core with the most segments that its header can count. */
  DS__DUMP_HEAD_SIZE = 4 * 1024 * 1024
};

/* The least size that the first bytes of an ELF core, a Mach-O core or a minidump promise, or 0 if
 * they are none of those. */
uint64_t ds__dump_promised_size(const uint8_t *head, size_t size);

#endif
