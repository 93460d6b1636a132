/* Records a trace on the program's own libuv loop, for five seconds or until Ctrl+C.
 *
 *   cc trace.c $(pkg-config --cflags --libs dsclient libuv) -o trace && ./trace 1234 app.nettrace
 */
#include <dsclient/dsclient.h>
#include <dsclient/uv.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

typedef struct recording {
  ds_op *op;
  ds_session_stats stats;
  ds_error outcome;
} recording;

static void on_interrupt(uv_signal_t *signal, int number) {
  (void)number;
  ds_op_stop(((recording *)signal->data)->op);
}

static void on_done(void *user, const ds_error *outcome) {
  ((recording *)user)->outcome = *outcome;
}

int main(int argc, char **argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: %s PID FILE\n", argv[0]);
    return 2;
  }
  recording self = {.stats.size = sizeof self.stats};
  uv_loop_t *uv = uv_default_loop();
  uv_signal_t interrupt = {.data = &self};
  uv_signal_init(uv, &interrupt);
  uv_signal_start(&interrupt, on_interrupt, SIGINT);
  uv_unref((uv_handle_t *)&interrupt);

  ds_client *client = NULL;
  ds_client_options on_loop = {.size = sizeof on_loop};
  ds_session_options session = {.size = sizeof session, .path = argv[2], .duration_ms = 5000};
  ds_call call = {.size = sizeof call, .done = on_done, .user = &self, .op = &self.op};
  uint32_t pid = (uint32_t)strtoul(argv[1], NULL, 10);
  if (ds_loop_from_uv(uv, &on_loop.loop, &self.outcome) == DS_OK &&
      ds_client_open_pid(pid, &on_loop, &client, &self.outcome) == DS_OK &&
      ds_trace(client, &session, &self.stats, &call, &self.outcome) == DS_OK)
    uv_run(uv, UV_RUN_DEFAULT);

  if (self.outcome.status == DS_OK)
    printf("%" PRIu64 " events, %" PRIu64 " lost\n", self.stats.events, self.stats.lost);
  else
    fprintf(stderr, "%s\n", self.outcome.message);

  ds_client_free(client);
  ds_loop_free(on_loop.loop);
  uv_close((uv_handle_t *)&interrupt, NULL);
  uv_run(uv, UV_RUN_DEFAULT);
  return uv_loop_close(uv) != 0 || self.outcome.status != DS_OK;
}
