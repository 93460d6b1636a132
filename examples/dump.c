/* Dumps a process's heap, even from inside a container, and shows how to act on each error.
 *
 *   cc dump.c $(pkg-config --cflags --libs dsclient) -o dump && ./dump Shop shop.dmp */
#include <dsclient/dsclient.h>

#include <stdio.h>

static ds_status dump(ds_client *client, const char *path, ds_error *error) {
  ds_dump_options options = {.size = sizeof options, .type = DS_DUMP_HEAP, .crash_report = true};
  ds_call call = {.size = sizeof call, .timeout_ms = 2 * 60 * 1000};

  ds_status status = ds_dump(client, path, &options, &call, error);
  /* The library refuses an option that the runtime lacks, and leaves the choice to us. */
  if (status == DS_ERROR_OLD_RUNTIME) {
    fprintf(stderr, "no crash report: %s\n", error->message);
    options.crash_report = false;
    status = ds_dump(client, path, &options, &call, error);
  }
  return status;
}

int main(int argc, char **argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: %s PROCESS_NAME FILE\n", argv[0]);
    return 2;
  }

  ds_client *client;
  ds_error error;
  ds_status status = ds_client_open_name(argv[1], NULL, &client, &error);
  if (status == DS_OK)
    status = dump(client, argv[2], &error);
  ds_client_free(client);

  switch (status) {
  case DS_OK:
    printf("wrote the dump; open it with dotnet-dump analyze\n");
    return 0;
  case DS_ERROR_TIMEOUT:
  case DS_ERROR_NO_PROCESS:
    fprintf(stderr, "worth trying again later: %s\n", error.message);
    return 1;
  default:
    fprintf(stderr, "%s: %s\n", ds_status_name(status), error.message);
    return 1;
  }
}
