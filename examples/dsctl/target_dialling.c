/* A target that dials the address in --diagnostic-port. */
#include "target.h"

static ds_client *first;
static ds_op *waiting;

/* Children inherit the port, and would wait for ever; freeing a client resumes its runtime. */
static void on_arrived(void *user, ds_client *client, ds_arrival *arrival) {
  if (waiting && !first) {
    first = client;
    ds_op_stop(waiting);
  } else if (children_handler()) {
    children_handler()(user, client, arrival);
  } else {
    ds_client_free(client);
  }
}

int with_dialling_target(const char *address, uint32_t timeout_ms, target_user use) {
  ds_listener_options options = {.size = sizeof options,
                                 .timeout_ms = timeout_ms,
                                 .leave_suspended = !resume_runtime,
                                 .on_arrived = on_arrived};
  ds_listener *listener;
  ds_error error;
  if (ds_listener_open(address, &options, &listener, &error) != DS_OK)
    return failed(&error);
  handle_interrupts(ds_listener_loop(listener));
  address = ds_listener_address(listener);
  note("waiting for a runtime with DOTNET_DiagnosticPorts=%s", address);

  ds_call call = {.size = sizeof call, .timeout_ms = timeout_ms, .op = &waiting};
  ds_status status = ds_listener_run(listener, &call, &error);
  int exit_code = EXIT_FAILED;
  if (first)
    exit_code = finish_children(ds_listener_loop(listener), use(first));
  else if (status == DS_OK || status == DS_ERROR_TIMEOUT)
    note("no runtime dialled %s; it takes .NET 5 or later. To dial a port instead, write "
         "ADDRESS,connect",
         address);
  else
    failed(&error);
  handle_interrupts(NULL);
  ds_listener_free(listener);
  return exit_code;
}
