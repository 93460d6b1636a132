/* How much memory a process has, and how much more its control groups and the machine allow. */
#include "lib/os/linux.h"

#include "protocol/base/number.h"

#include <stdio.h>
#include <string.h>

enum {
  KB_SHIFT = 10
};

typedef struct hierarchy {
  const char *controller; /* As /proc/PID/cgroup names it. */
  const char *mount;
  const char *limit;
  const char *usage;
  const char *cache; /* The line of memory.stat for what the kernel would drop first. */
} hierarchy;

static const hierarchy hierarchies[] = {{"", "", "memory.max", "memory.current", "inactive_file "},
                                        {"memory", "/memory", "memory.limit_in_bytes",
                                         "memory.usage_in_bytes", "total_inactive_file "}};

/* The number after `key` on the first line that starts with it. */
static bool read_number(const char *directory, const char *file, const char *key,
                        uint64_t *number) {
  char path[PATH_MAX];
  ds__buffer contents = {0};
  bool found = false;
  if (snprintf(path, sizeof path, "%s/%s", directory, file) < PATH_MAX &&
      ds__read_text(path, &contents) == 0) {
    ds__span rest = {(const char *)contents.data, contents.size};
    for (ds__span line; !found && ds__span_split(&rest, '\n', &line);)
      found = ds__span_strip_prefix(&line, key) && ds__parse_uint(ds__proc_word(&line), 10, number);
  }
  ds__buffer_free(&contents);
  return found;
}

/* Any group above may have the tightest limit. In a container the top one is its own. */
static uint64_t room_in_groups(const hierarchy *kind, const char *root, ds__span group) {
  uint64_t room = UINT64_MAX;
  char directory[PATH_MAX];
  size_t top = strlen(root) + strlen(kind->mount);
  snprintf(directory, sizeof directory, "%s%s%.*s/", root, kind->mount, (int)group.size,
           group.text);
  for (char *end; (end = strrchr(directory, '/')) != NULL && (size_t)(end - directory) >= top;) {
    uint64_t limit;
    uint64_t usage;
    uint64_t cache = 0;
    *end = '\0';
    if (!read_number(directory, kind->limit, "", &limit) ||
        !read_number(directory, kind->usage, "", &usage))
      continue;
    read_number(directory, "memory.stat", kind->cache, &cache);
    usage -= cache < usage ? cache : usage;
    uint64_t left = limit > usage ? limit - usage : 0;
    room = left < room ? left : room;
  }
  return room;
}

static bool lists(ds__span controllers, const char *wanted) {
  for (ds__span name; ds__span_split(&controllers, ',', &name);)
    if (ds__span_is(name, wanted))
      return true;
  return false;
}

uint64_t ds__cgroup_room(const char *root, ds__span membership) {
  uint64_t room = UINT64_MAX;
  for (ds__span line, id, controllers; ds__span_split(&membership, '\n', &line);) {
    if (!ds__span_split(&line, ':', &id) || !ds__span_split(&line, ':', &controllers) || !line.text)
      continue;
    for (size_t i = 0; i < DS__COUNT(hierarchies); i++) {
      uint64_t left = lists(controllers, hierarchies[i].controller)
                          ? room_in_groups(&hierarchies[i], root, line)
                          : UINT64_MAX;
      room = left < room ? left : room;
    }
  }
  return room;
}

int ds__os_read_memory(uint32_t pid, ds__os_memory *memory) {
  if (!read_number(ds__proc_path_of(pid, "").text, "status", "RssAnon:", &memory->used) ||
      !read_number("/proc", "meminfo", "MemAvailable:", &memory->room))
    return UV_ENOENT;
  memory->used <<= KB_SHIFT;
  memory->room <<= KB_SHIFT;
  ds__buffer membership = {0};
  if (ds__proc_read(pid, "cgroup", &membership) == 0) {
    uint64_t room = ds__cgroup_room("/sys/fs/cgroup", ds__span_of((const char *)membership.data));
    memory->room = room < memory->room ? room : memory->room;
  }
  ds__buffer_free(&membership);
  return 0;
}
