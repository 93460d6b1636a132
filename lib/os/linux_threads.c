#include "lib/os/linux.h"

#include "protocol/base/number.h"

#include <dirent.h>
#include <errno.h>

/* /proc has an entry for each thread's id, though it lists only those of processes. */
static int name_thread(uint32_t thread, ds__buffer *text, ds__thread_name_cb found, void *user) {
  ds__proc_identity identity;
  int result = ds__proc_read_identity(thread, text, &identity);
  if (result == 0)
    result = ds__proc_read(thread, "comm", text);
  if (result == 0 && text->size > 1) {
    text->data[text->size - 1] = '\0';
    found(user, identity.inner_pid, (const char *)text->data);
  }
  return result;
}

int ds__os_name_threads(uint32_t pid, ds__thread_name_cb found, void *user) {
  DIR *threads = opendir(ds__proc_path_of(pid, "task").text);
  if (!threads)
    return -errno;
  ds__buffer text = {0};
  int result = 0;
  for (const struct dirent *entry; result == 0 && (entry = readdir(threads));) {
    uint64_t thread;
    if (ds__parse_uint(ds__span_of(entry->d_name), 10, &thread) &&
        name_thread((uint32_t)thread, &text, found, user) == UV_ENOMEM)
      result = UV_ENOMEM;
  }
  ds__buffer_free(&text);
  closedir(threads);
  return result;
}
