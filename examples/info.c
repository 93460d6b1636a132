/* Lists the .NET processes, and asks each one what it is. With a pid, asks only that one.
 *
 *   cc info.c $(pkg-config --cflags --libs dsclient) -o info && ./info */
#include <dsclient/dsclient.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* The target chooses its own strings, so they are escaped before a terminal sees them. */
static void print_field(const char *label, const char *value) {
  char text[200];
  ds_text_escape(value ? value : "(this runtime is too old to say)", text, sizeof text);
  printf("  %-10s %s\n", label, text);
}

static bool describe(uint32_t pid) {
  ds_client_options options = {.size = sizeof options, .timeout_ms = 2000};
  ds_client *client;
  ds_info *info = NULL;
  ds_error error;

  printf("process %" PRIu32 "\n", pid);
  ds_status status = ds_client_open_pid(pid, &options, &client, &error);
  if (status == DS_OK)
    status = ds_get_info(client, &info, NULL, &error);
  if (status == DS_OK) {
    print_field("assembly", info->entry_assembly);
    print_field("runtime", info->runtime_version);
    print_field("command", info->command_line);
  } else {
    printf("  %s\n", error.message);
  }

  ds_info_free(info);
  ds_client_free(client);
  return status == DS_OK;
}

int main(int argc, char **argv) {
  if (argc > 1)
    return describe((uint32_t)strtoul(argv[1], NULL, 10)) ? 0 : 1;

  ds_process_list *list;
  ds_error error;
  if (ds_list_processes(&list, &error) != DS_OK) {
    fprintf(stderr, "%s\n", error.message);
    return 1;
  }
  for (size_t i = 0; i < ds_process_list_count(list); i++)
    describe(ds_process_list_at(list, i)->pid);
  ds_process_list_free(list);
  return 0;
}
