#include "lib/os/os.h"

int ds__os_name_threads(uint32_t pid, ds__thread_name_cb found, void *user) {
  (void)pid;
  (void)found;
  (void)user;
  return UV_ENOTSUP;
}
