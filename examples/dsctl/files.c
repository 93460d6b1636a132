/* Naming the files that commands write. */
#include "dsctl.h"

#include <ctype.h>
#include <time.h>

bool binary_on_stdout;

bool file_exists(const char *path) {
  return ds_same_file(path, path);
}

int without_ending(const char *path, int size, const char *ending) {
  int rest = size - (int)strlen(ending);
  return rest > 0 && find_choice(ending, format("%.*s", size - rest, path + rest)) == 0 ? rest
                                                                                        : size;
}

int trace_stem(const char *path) {
  return without_ending(path, without_ending(path, (int)strlen(path), ".gz"), ".nettrace");
}

const char *default_file_name(const char *prefix, const char *extension) {
  char stamp[32];
  time_t now = time(NULL);
  strftime(stamp, sizeof stamp, "%Y%m%d_%H%M%S", localtime(&now));
  const char *path = format("%s_%s%s", prefix, stamp, extension);
  for (int copy = 2; file_exists(path); copy++)
    path = format("%s_%s_%d%s", prefix, stamp, copy, extension);
  return path;
}

const char *target_file_prefix(ds_client *client) {
  const ds_process *process;
  char *prefix =
      ds_client_process(client, &process, NULL) == DS_OK ? format("%.64s", process->app) : NULL;
  for (char *at = prefix; at && *at; at++)
    if (!isalnum((unsigned char)*at) && (at == prefix || !strchr(".-", *at)))
      *at = '_';
  return prefix && prefix[0] ? prefix : "dotnet";
}

bool may_write_binary(const char *path) {
  binary_on_stdout |= strcmp(path, "-") == 0;
  bool refused = strcmp(path, "-") == 0 && is_terminal(stdout);
  if (refused)
    usage_error("standard output is a terminal, and this is binary; redirect it or name a file");
  return !refused;
}
