/* What the kernels of macOS, FreeBSD and NetBSD tell of processes. The search for ports needs no
 * more than this, so it can be tested on any Unix. */
#ifndef DS_OS_BSD_H
#define DS_OS_BSD_H

#include "lib/os/os.h"

enum {
  /* sun_path has 104 bytes, and the runtime cuts a longer name to fit. */
  DS__BSD_LONGEST_SOCKET_PATH = 103,
  DS__BSD_PATH_SIZE = 1024
};

typedef struct ds__bsd_process {
  uint32_t pid;
  uint32_t uid;
  uint64_t start_seconds; /* Since 1970. It is the key in the name of the process's port. */
} ds__bsd_process;

/* UV_ESRCH if the process has ended. */
int ds__bsd_read_process(uint32_t pid, ds__bsd_process *process);

/* Fills an empty buffer with a ds__bsd_process for each living process. */
int ds__bsd_read_processes(ds__buffer *table);

/* Fills an empty buffer with the variables that the process began with, each with its terminator.
 */
int ds__bsd_read_environment(uint32_t pid, ds__buffer *environment);

/* The temporary directory that the system gives our user, or "" where there is none. */
void ds__bsd_user_directory(char directory[DS__BSD_PATH_SIZE]);

/* Narrows macOS's KERN_PROCARGS2 to the arguments, or to the environment. */
void ds__bsd_select_strings(ds__buffer *strings, bool environment);

/* Where a runtime with this TMPDIR, which may be NULL, has its default port. */
void ds__bsd_port_path(const char *directory, const ds__bsd_process *process, bool router,
                       char path[DS__BSD_LONGEST_SOCKET_PATH + 1]);

#endif
