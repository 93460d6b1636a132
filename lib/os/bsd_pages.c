#include "lib/os/pages.h"

/* These kernels choose the size of pages by themselves. */
void ds__os_prefer_large_pages(void *block) {
  (void)block;
}
