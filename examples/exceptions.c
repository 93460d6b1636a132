/* Prints a process's exceptions as they are thrown, until it exits or Ctrl+C ends this program.
 *
 *   cc exceptions.c $(pkg-config --cflags --libs dsclient) -o exceptions && ./exceptions 1234 */
#include <dsclient/dsclient.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static ds_flow print_exception(void *user, const ds_event *event) {
  (void)user;
  if (event->kind->known != DS_EVENT_EXCEPTION_START)
    return DS_CONTINUE;

  /* The target chooses its own strings, so they are escaped before a terminal sees them. */
  char type[200];
  char message[1000];
  ds_text_escape(ds_value_text(ds_event_field(event, "ExceptionType")), type, sizeof type);
  ds_text_escape(ds_value_text(ds_event_field(event, "ExceptionMessage")), message, sizeof message);
  printf("%.3f s, thread %" PRIu64 ": %s: %s\n", (double)event->time / 1e9, event->thread, type,
         message);
  return fflush(stdout) == 0 ? DS_CONTINUE : DS_STOP;
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: %s PID\n", argv[0]);
    return 2;
  }

  ds_session_options options = {.size = sizeof options,
                                .providers = DS_RUNTIME_PROVIDER ":0x8000:error",
                                .rundown = DS_RUNDOWN_OFF,
                                .on_event = print_exception};
  ds_session_stats stats = {.size = sizeof stats};
  ds_client *client;
  ds_error error;
  ds_status status =
      ds_client_open_pid((uint32_t)strtoul(argv[1], NULL, 10), NULL, &client, &error);
  if (status == DS_OK)
    status = ds_trace(client, &options, &stats, NULL, &error);
  ds_client_free(client);

  if (stats.lost > 0)
    fprintf(stderr, "%" PRIu64 " events were lost\n", stats.lost);
  if (status != DS_OK)
    fprintf(stderr, "%s\n", error.message);
  return status == DS_OK ? 0 : 1;
}
