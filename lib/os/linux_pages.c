#include "lib/os/pages.h"

#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
  LEAST_SIZE = 4 * 1024 * 1024
};

/* The advice covers the block's whole mapping, as realloc() would have to copy a divided one. */
void ds__os_prefer_large_pages(void *block) {
  size_t size = malloc_usable_size(block);
  if (size < LEAST_SIZE)
    return;
  size_t before = (uintptr_t)block % (size_t)sysconf(_SC_PAGESIZE);
  madvise((char *)block - before, before + size, MADV_HUGEPAGE);
}
