/* Facts about a process, from /proc. */
#include "lib/os/linux.h"

#include "protocol/base/number.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
  READ_SIZE = 4000,
  /* Counted from the state, which follows the name. */
  THREADS_FIELD = 17,
  START_TIME_FIELD = 19
};

ds__proc_path ds__proc_path_of(uint32_t pid, const char *entry) {
  ds__proc_path path;
  snprintf(path.text, sizeof path.text, "/proc/%" PRIu32 "/%s", pid, entry);
  return path;
}

ds__proc_path ds__proc_fd_path(int fd) {
  ds__proc_path path;
  snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
  return path;
}

int ds__read_text(const char *path, ds__buffer *contents) {
  ds__buffer_clear(contents);
  int fd = open(path, O_RDONLY | O_CLOEXEC);
  if (fd < 0)
    return -errno;
  int result = 0;
  for (ssize_t got = 1; got != 0 && result == 0;) {
    uint8_t *room = ds__buffer_reserve(contents, READ_SIZE);
    got = room ? read(fd, room, READ_SIZE) : 0;
    if (got >= 0)
      contents->size += (size_t)got;
    else if (errno != EINTR)
      result = -errno;
  }
  close(fd);
  return ds__buffer_text(contents) ? result : UV_ENOMEM;
}

int ds__proc_read(uint32_t pid, const char *entry, ds__buffer *contents) {
  return ds__read_text(ds__proc_path_of(pid, entry).text, contents);
}

ds__span ds__proc_word(ds__span *line) {
  *line = ds__span_trim(*line);
  ds__span word = {line->text, 0};
  while (word.size < line->size && word.text[word.size] != ' ' && word.text[word.size] != '\t')
    word.size++;
  *line = (ds__span){line->text + word.size, line->size - word.size};
  return word;
}

static uint64_t number_at(ds__span line, unsigned index) {
  uint64_t number;
  while (index-- > 0)
    ds__proc_word(&line);
  return ds__parse_uint(ds__proc_word(&line), 10, &number) ? number : 0;
}

/* Under hidepid, /proc has no entry for another user's process. */
static int explain_absence(uint32_t pid) {
  bool exists = pid != 0 && pid <= INT32_MAX && (kill((pid_t)pid, 0) == 0 || errno == EPERM);
  return exists ? UV_EACCES : UV_ESRCH;
}

int ds__proc_read_stat(uint32_t pid, ds__proc_stat *stat) {
  char text[1024];
  int fd = open(ds__proc_path_of(pid, "stat").text, O_RDONLY | O_CLOEXEC);
  if (fd < 0)
    return errno == ENOENT ? explain_absence(pid) : -errno;
  ssize_t size = read(fd, text, sizeof text - 1);
  close(fd);
  text[size > 0 ? size : 0] = '\0';
  /* The name is in brackets, and may hold anything. */
  const char *name_end = strrchr(text, ')');
  if (!name_end)
    return UV_ESRCH;
  ds__span fields = ds__span_trim(ds__span_of(name_end + 1));
  *stat = (ds__proc_stat){number_at(fields, START_TIME_FIELD), number_at(fields, THREADS_FIELD)};
  bool ended = fields.size == 0 || (strchr("ZX", fields.text[0]) && stat->threads <= 1);
  return ended ? UV_ESRCH : 0;
}

int ds__proc_read_identity(uint32_t pid, ds__buffer *status, ds__proc_identity *identity) {
  *identity = (ds__proc_identity){.leader = pid, .inner_pid = pid, .groups = {"", 0}};
  int result = ds__proc_read(pid, "status", status);
  ds__span rest = {(const char *)status->data, status->size};
  for (ds__span line; result == 0 && ds__span_split(&rest, '\n', &line);)
    if (ds__span_strip_prefix(&line, "Tgid:"))
      identity->leader = (uint32_t)number_at(line, 0);
    else if (ds__span_strip_prefix(&line, "Uid:"))
      identity->uid = (uint32_t)number_at(line, 3);
    else if (ds__span_strip_prefix(&line, "Gid:"))
      identity->gid = (uint32_t)number_at(line, 3);
    else if (ds__span_strip_prefix(&line, "Groups:"))
      identity->groups = line;
    else if (ds__span_strip_prefix(&line, "NSpid:"))
      for (; number_at(line, 0) != 0; ds__proc_word(&line))
        identity->inner_pid = (uint32_t)number_at(line, 0);
  return result;
}

int ds__os_start_time(uint32_t pid, uint64_t *start_time) {
  ds__proc_stat stat = {0};
  int result = ds__proc_read_stat(pid, &stat);
  *start_time = stat.start_time;
  return result;
}

int ds__os_arguments(uint32_t pid, ds__buffer *arguments) {
  return ds__proc_read(pid, "cmdline", arguments);
}

/* Reads /etc/passwd itself: getpwuid_r() would load modules into a static program, and may wait on
 * the network. */
void ds__os_describe_owner(uint32_t pid, char *text, size_t capacity) {
  ds__buffer contents = {0};
  ds__proc_identity identity;
  snprintf(text, capacity, "another user");
  if (ds__proc_read_identity(pid, &contents, &identity) == 0) {
    snprintf(text, capacity, "uid %" PRIu32, identity.uid);
    int result = ds__read_text("/etc/passwd", &contents);
    ds__span rest = {(const char *)contents.data, contents.size};
    for (ds__span line, name, uid; result == 0 && ds__span_split(&rest, '\n', &line);) {
      uint64_t number;
      if (ds__span_split(&line, ':', &name) && ds__span_split(&line, ':', &uid) &&
          ds__span_split(&line, ':', &uid) && ds__parse_uint(uid, 10, &number) &&
          number == identity.uid) {
        snprintf(text, capacity, "%.*s (uid %" PRIu32 ")", DS__SHOW(name), identity.uid);
        break;
      }
    }
  }
  ds__buffer_free(&contents);
}
