/* Finding default diagnostic ports on Linux, without connecting to any.
 *
 * The usual name in the process's TMPDIR settles nearly every case. For the rest (a name cut to fit
 * sun_path, another key in a time namespace, a TMPDIR that was set late) the kernel's table of
 * sockets says what the process really listens on, which no stale or planted file can fake. */
#include "lib/os/linux.h"

#include "lib/os/file.h"
#include "protocol/base/map.h"
#include "protocol/base/number.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREFIX "dotnet-diagnostic-"

enum {
  LONGEST_SOCKET_PATH = 107
};

/* Memory and knowledge that are shared while looking at several processes. */
typedef struct port_search {
  ds__buffer scratch;
  ds__buffer environment;
  ds__map tables;       /* From a network namespace to where its rows start in `listeners`. */
  ds__buffer listeners; /* Rows "INODE PATH\n"; a NUL ends each namespace's. */
  bool no_table;        /* The last table asked for cannot be read, as in some sandboxes. */
  bool deleted;         /* A port was found whose file is gone. */
} port_search;

static void end_search(port_search *search) {
  ds__buffer_free(&search->scratch);
  ds__buffer_free(&search->environment);
  ds__buffer_free(&search->listeners);
  ds__map_free(&search->tables);
}

static bool is_socket(const char *path, const uint32_t *owner) {
  struct stat info;
  return lstat(path, &info) == 0 && S_ISSOCK(info.st_mode) && (!owner || info.st_uid == *owner);
}

/* Takes `path`, in the process's terms, as its port if a socket is there. UV_ENOENT if not. */
static int try_path(port_search *search, ds__os_process *process, const char *path,
                    const uint32_t *owner) {
  char ours[PATH_MAX];
  bool found;
  if (path[0] == '/') {
    found = ds__proc_our_path(process->pid, path, ours) == 0 && is_socket(ours, owner);
  } else {
    /* Relative to where the process started, which it may have left. */
    if (ds__proc_read(process->pid, "environ", &search->environment) == UV_ENOMEM)
      return UV_ENOMEM;
    const char *start = ds__os_variable(&search->environment, "PWD");
    char joined[PATH_MAX];
    if (start && start[0] == '/' &&
        snprintf(joined, sizeof joined, "%s/%s", start, path) < (int)sizeof joined) {
      int result = try_path(search, process, joined, owner);
      if (result != UV_ENOENT)
        return result;
    }
    found = snprintf(ours, sizeof ours, "%s/%s", ds__proc_path_of(process->pid, "cwd").text, path) <
                (int)sizeof ours &&
            is_socket(ours, owner);
  }
  if (!found)
    return UV_ENOENT;
  process->is_router = strstr(ds__os_base_name(path), "dsrouter") != NULL;
  process->address = ds__copy_text(ours);
  return process->address ? 0 : UV_ENOMEM;
}

static int try_usual_name(port_search *search, ds__os_process *process, uint32_t owner) {
  if (ds__proc_read(process->pid, "environ", &search->environment) == UV_ENOMEM)
    return UV_ENOMEM;
  const char *variable = ds__os_variable(&search->environment, "TMPDIR");
  ds__span directory = ds__span_of(variable && variable[0] ? variable : "/tmp");
  ds__span_strip_suffix(&directory, "/");
  int result = UV_ENOENT;
  /* Microsoft's router is a .NET program too, and the port that it routes is the one wanted. */
  for (int router = 1; router >= 0 && result == UV_ENOENT; router--) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s/" PREFIX "%s%" PRIu32 "-%" PRIu64 "-socket",
             DS__SHOW(directory), router ? "dsrouter-" : "", process->inner_pid,
             process->start_time);
    result = try_path(search, process, path, &owner);
  }
  return result;
}

/* Whether a socket's path is that of a default port, or what is left of one that was too long. */
static bool could_be_port(ds__span path, const char *prefix) {
  const char *slash = memrchr(path.text, '/', path.size);
  size_t size = slash ? path.size - (size_t)(slash + 1 - path.text) : 0;
  size_t wanted = strlen(prefix);
  return size > 0 && (size >= wanted || path.size == LONGEST_SOCKET_PATH) &&
         memcmp(slash + 1, prefix, size < wanted ? size : wanted) == 0;
}

/* The listening sockets in the process's network namespace that look like ports, or NULL. */
static const char *port_listeners(port_search *search, uint32_t pid) {
  struct stat namespace = {0};
  stat(ds__proc_path_of(pid, "ns/net").text, &namespace);
  const uint64_t *known = ds__map_find(&search->tables, namespace.st_ino);
  search->no_table = false;
  if (known)
    return (const char *)search->listeners.data + *known;

  size_t start = search->listeners.size;
  int result = ds__proc_read(pid, "net/unix", &search->scratch);
  ds__span rest = {(const char *)search->scratch.data, search->scratch.size};
  for (ds__span line; result == 0 && ds__span_split(&rest, '\n', &line);) {
    ds__span columns[7];
    for (size_t i = 0; i < DS__COUNT(columns); i++)
      columns[i] = ds__proc_word(&line);
    line = ds__span_trim(line);
    if (ds__span_is(columns[3], "00010000") && could_be_port(line, PREFIX))
      ds__put_format(&search->listeners, "%.*s %.*s\n", DS__SHOW(columns[6]), DS__SHOW(line));
  }
  ds__put_u8(&search->listeners, 0);
  search->no_table = result != 0;
  if (result == UV_ENOMEM || search->listeners.failed)
    return NULL;
  uint64_t *slot = result == 0 ? ds__map_put(&search->tables, namespace.st_ino) : NULL;
  if (slot)
    *slot = start;
  return (const char *)search->listeners.data + start;
}

/* If its descriptors are closed to us, `otherwise` is the answer. */
static bool holds_socket(uint32_t pid, ds__span inode, bool otherwise) {
  DIR *descriptors = opendir(ds__proc_path_of(pid, "fd").text);
  if (!descriptors)
    return otherwise;
  char wanted[256];
  int wanted_size = snprintf(wanted, sizeof wanted, "socket:[%.*s]", DS__SHOW(inode));
  bool held = false;
  for (const struct dirent *entry; !held && (entry = readdir(descriptors));) {
    char link[64];
    held = readlinkat(dirfd(descriptors), entry->d_name, link, sizeof link) == wanted_size &&
           memcmp(link, wanted, (size_t)wanted_size) == 0;
  }
  closedir(descriptors);
  return held;
}

static int try_listeners(port_search *search, ds__os_process *process, const char *listeners) {
  char prefix[64];
  char suffix[64];
  snprintf(prefix, sizeof prefix, PREFIX "%" PRIu32 "-", process->inner_pid);
  snprintf(suffix, sizeof suffix, "-%" PRIu64 "-socket", process->start_time);
  char router_prefix[64];
  snprintf(router_prefix, sizeof router_prefix, PREFIX "dsrouter-%" PRIu32 "-", process->inner_pid);

  int result = UV_ENOENT;
  ds__span rest = ds__span_of(listeners);
  for (ds__span line, inode; result == UV_ENOENT && ds__span_split(&rest, '\n', &line);) {
    if (!ds__span_split(&line, ' ', &inode) || !line.text ||
        !(could_be_port(line, prefix) || could_be_port(line, router_prefix)))
      continue;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s", DS__SHOW(line));
    if (holds_socket(process->pid, inode, ds__span_strip_suffix(&line, suffix))) {
      result = try_path(search, process, path, NULL);
      search->deleted = result == UV_ENOENT;
    }
  }
  return result;
}

static bool has_key(const char *listeners, uint64_t start_time) {
  char key[DS__NUMBER_SIZE];
  ds__format_uint(start_time, key);
  return strstr(listeners, key) != NULL;
}

/* UV_ENOENT if the process has no port. With `listing`, only the table is asked about a process
 * that is unlikely to have one, and only once for all of a namespace. */
static int locate(port_search *search, uint32_t pid, bool listing, ds__os_process *process) {
  *process = (ds__os_process){.pid = pid};
  const char *listeners = listing ? port_listeners(search, pid) : NULL;
  if (listing && !listeners)
    return UV_ENOMEM;
  listing &= !search->no_table;
  if (listing && listeners[0] == '\0')
    return UV_ENOENT;

  ds__proc_stat stat = {0};
  ds__proc_identity identity;
  int result = ds__proc_read_stat(pid, &stat);
  /* A runtime serves its port from a second thread; only a router can do with one. */
  if (result == 0 && listing && stat.threads < 2 && !has_key(listeners, stat.start_time))
    return UV_ENOENT;
  process->start_time = stat.start_time;
  if (result == 0)
    result = ds__proc_read_identity(pid, &search->scratch, &identity);
  if (result != 0)
    return result == UV_ENOENT ? UV_ESRCH : result;
  process->inner_pid = identity.inner_pid;
  result = listing ? UV_ENOENT : try_usual_name(search, process, identity.uid);
  if (result != UV_ENOENT)
    return result;
  if (!listeners)
    listeners = port_listeners(search, pid);
  return listeners ? try_listeners(search, process, listeners) : UV_ENOMEM;
}

ds_status ds__os_find_port(uint32_t pid, ds__os_process *process, ds_error *error) {
  port_search search = {0};
  int result = locate(&search, pid, false, process);
  end_search(&search);
  if (result == 0)
    return DS_OK;
  if (result == UV_ESRCH)
    return ds__os_fail_no_process(pid, error);
  if (result != UV_ENOENT)
    return ds__os_fail(error, result, "read", ds__proc_path_of(pid, "").text);
  if (search.deleted && access(ds__proc_path_of(pid, "root").text, F_OK) == 0)
    return ds__fail(error, DS_ERROR_UNREACHABLE,
                    "the socket file of process %" PRIu32 " has been deleted, and the runtime does "
                    "not make another; restart it, and keep cleaners out of its TMPDIR",
                    pid);
  return ds__proc_explain(pid, error);
}

/* One call, where reading "stat" takes three. Most entries of /proc are the kernel's threads. */
static bool has_executable(uint32_t pid) {
  char first;
  return readlink(ds__proc_path_of(pid, "exe").text, &first, 1) >= 0 || errno != ENOENT;
}

ds_status ds__os_list_ports(bool (*wanted)(void *user, uint32_t pid),
                            ds_status (*found)(void *user, ds__os_process *process), void *user,
                            ds_error *error) {
  DIR *directory = opendir("/proc");
  if (!directory)
    return ds__os_fail(error, -errno, "read", "/proc");
  port_search search = {0};
  ds_status status = DS_OK;
  for (const struct dirent *entry; status == DS_OK && (entry = readdir(directory));) {
    uint64_t pid;
    ds__os_process process;
    if (!ds__parse_uint(ds__span_of(entry->d_name), 10, &pid) ||
        (wanted && !wanted(user, (uint32_t)pid)) || !has_executable((uint32_t)pid))
      continue;
    int result = locate(&search, (uint32_t)pid, true, &process);
    if (result == 0)
      status = found(user, &process);
    else if (result == UV_ENOMEM || result == UV_EMFILE || result == UV_ENFILE)
      status = ds__os_fail(error, result, "read", "/proc");
  }
  end_search(&search);
  closedir(directory);
  return status;
}
