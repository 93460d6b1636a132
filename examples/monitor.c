/* Greets and resumes every runtime that dials an address, and says when each has gone.
 *
 *   cc monitor.c $(pkg-config --cflags --libs dsclient) -o monitor && ./monitor /tmp/monitor.sock
 *   DOTNET_DiagnosticPorts=/tmp/monitor.sock dotnet app.dll */
#include <dsclient/commands.h>
#include <dsclient/listener.h>

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct guest {
  ds_client *client;
  ds_info *info;
} guest;

static ds_loop *loop;

/* Freeing the client resumes the runtime. The listener still reports its end. */
static void on_info(void *user, const ds_error *outcome) {
  guest *self = user;
  char text[200];
  ds_text_escape(self->info ? self->info->command_line : outcome->message, text, sizeof text);
  printf("hello %" PRIu32 " %s\n", ds_client_pid(self->client), text);
  fflush(stdout);
  ds_info_free(self->info);
  ds_client_free(self->client);
  free(self);
}

/* The runtime has run no managed code yet: the time to start a session or set a hook. */
static void on_arrived(void *user, ds_client *client, ds_arrival *arrival) {
  (void)user;
  (void)arrival;
  guest *self = calloc(1, sizeof *self);
  if (!self) {
    ds_client_free(client);
    return;
  }
  self->client = client;
  ds_call call = {.size = sizeof call, .done = on_info, .user = self};
  ds_error error;
  if (ds_get_info(client, &self->info, &call, &error) != DS_OK)
    on_info(self, &error);
}

static void on_gone(void *user, ds_arrival *arrival) {
  (void)user;
  printf("goodbye %" PRIu64 "\n", arrival->pid);
  fflush(stdout);
}

static void on_signal(int number) {
  (void)number;
  ds_loop_interrupt(loop, DS_STOP); /* NOLINT(bugprone-signal-handler,cert-sig30-c): it is safe. */
}

int main(int argc, char **argv) {
  ds_listener_options options = {
      .size = sizeof options, .on_arrived = on_arrived, .on_gone = on_gone};
  ds_listener *listener;
  ds_error error;
  if (argc != 2) {
    fprintf(stderr, "usage: monitor ADDRESS\n");
    return 2;
  }
  ds_status status = ds_listener_open(argv[1], &options, &listener, &error);
  if (status == DS_OK) {
    loop = ds_listener_loop(listener);
    signal(SIGINT, on_signal);
    printf("listening on %s\n", ds_listener_address(listener));
    fflush(stdout);
    status = ds_listener_run(listener, NULL, &error);
    signal(SIGINT, SIG_DFL);
  }
  if (status != DS_OK)
    fprintf(stderr, "%s\n", error.message);
  ds_listener_free(listener);
  return status == DS_OK ? 0 : 1;
}
