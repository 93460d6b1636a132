/* Naming the files that commands write. */
#include "dsctl.h"

#include <ctype.h>
#include <time.h>

bool binary_on_stdout;

const char *default_file_name(const char *prefix, const char *extension) {
  char stamp[32];
  time_t now = time(NULL);
  strftime(stamp, sizeof stamp, "%Y%m%d_%H%M%S", localtime(&now));
  const char *path = format("%s_%s%s", prefix, stamp, extension);
  for (int copy = 2; ds_same_file(path, path); copy++)
    path = format("%s_%s_%d%s", prefix, stamp, copy, extension);
  return path;
}

const char *target_file_prefix(const ds_client *client) {
  char *prefix = NULL;
  ds_process_list *list;
  if (ds_list_processes(&list, NULL) == DS_OK)
    for (size_t i = 0; i < ds_process_list_count(list); i++)
      if (ds_process_list_get(list, i)->pid == ds_client_pid(client))
        prefix = format("%.64s", ds_process_list_get(list, i)->app);
  ds_process_list_free(list);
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
