#include "lib/os/pages.h"

/* Large pages need a privilege, and an allocator of their own. */
void ds__os_prefer_large_pages(void *block) {
  (void)block;
}
