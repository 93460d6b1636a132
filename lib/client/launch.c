/* A command, and a private listener for the runtimes in it. */
#include "lib/client/listener.h"
#include "lib/client/task.h"
#include "lib/os/file.h"

#include <dsclient/commands.h>
#include <dsclient/launch.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define VARIABLE "DOTNET_DiagnosticPorts"

typedef struct waiter {
  ds_op op;
  ds_launch *launch;
  uint32_t timeout_ms;
  ds_client *client;
  ds_client **client_result; /* For an accept. */
  int32_t code;
  int32_t *code_result; /* For a wait. */
} waiter;

struct ds_launch {
  ds__child *child;
  unsigned references;
  ds_launch_options options;
  ds_listener *listener;
  char *program;
  char *users_ports; /* NULL if there were none. */
  bool exited;
  int32_t exit_code;

  ds_client *first;
  enum {
    AWAITED,
    PREPARING,
    READY,
    TAKEN
  } first_state;
};

static void unref(ds_launch *launch) {
  if (--launch->references > 0)
    return;
  free(launch->program);
  free(launch->users_ports);
  free(launch);
}

static ds_client *take_first(ds_launch *launch) {
  ds_client *client = launch->first;
  launch->first = NULL;
  launch->first_state = TAKEN;
  return client;
}

static void answer(ds_launch *launch, waiter *self) {
  if (self->code_result) {
    self->code = launch->exit_code;
    if (launch->exited)
      ds__op_finish(&self->op);
  } else if (launch->first_state == READY) {
    self->client = take_first(launch);
    ds__op_finish(&self->op);
  } else if (launch->first_state == TAKEN) {
    ds__op_fail(&self->op, DS_ERROR_STATE,
                "the first runtime has been accepted or resumed already");
  } else if (launch->exited && launch->first_state == AWAITED) {
    ds__op_fail(&self->op, DS_ERROR_NOT_DOTNET,
                "%.300s ended with code %" PRId32
                " and no runtime dialled in; it must run .NET 5 or later with diagnostics on",
                launch->program, launch->exit_code);
  }
}

static void answer_all(ds_launch *launch) {
  bool awaits_end = false;
  for (ds_op *op = launch->listener ? launch->listener->loop->ops : NULL; op; op = op->next)
    if (op->owner == launch && !op->finished) {
      answer(launch, (waiter *)op);
      awaits_end |= !op->finished;
    }
  if (awaits_end && launch->first_state == READY)
    ds_client_free(take_first(launch));
}

/* A failure, as on .NET 5, leaves the children to dial in and be resumed. */
static void on_prepared(void *user, const ds_error *outcome) {
  (void)outcome;
  ds_launch *launch = user;
  launch->first_state = READY;
  answer_all(launch);
  unref(launch);
}

static void on_arrived(void *user, ds_client *client, ds_arrival *arrival) {
  ds_launch *launch = user;
  if (launch->first_state != AWAITED) {
    if (launch->options.on_child)
      launch->options.on_child(launch->options.user, client, arrival);
    else
      ds_client_free(client);
    return;
  }
  launch->first = client;
  launch->first_state = PREPARING;
  launch->references++;
  /* Children that nobody wants are best not told of the port at all. */
  ds_call call = {.size = sizeof call, .done = on_prepared, .user = launch};
  if (launch->options.on_child ||
      ds_set_variable(client, VARIABLE, launch->users_ports, &call, NULL) != DS_OK)
    on_prepared(launch, NULL);
}

static void on_exit_of(void *user, int32_t code) {
  ds_launch *launch = user;
  launch->exited = true;
  launch->exit_code = code;
  answer_all(launch);
}

static void time_out(ds_op *op) {
  const waiter *self = (waiter *)op;
  if (ds__op_postpone(op))
    return;
  ds__op_fail(op, DS_ERROR_TIMEOUT, "%.300s %s within %" PRIu32 " ms", self->launch->program,
              self->code_result ? "did not end" : "started no runtime of .NET 5 or later",
              self->timeout_ms);
}

static void dispose(ds_op *op) {
  const waiter *self = (waiter *)op;
  if (self->client_result)
    *self->client_result = self->client;
  else if (op->outcome.status == DS_OK)
    *self->code_result = self->code;
}

static const ds__op_class waiter_class = {
    .size = sizeof(waiter), .timer = time_out, .dispose = dispose};

static ds_status await(ds_launch *launch, ds_client **client, int32_t *code, uint32_t timeout_ms,
                       const ds_call *call, ds_error *error) {
  ds_op *op;
  ds_status status = ds__op_new(launch->listener->loop, &waiter_class, call, &op, error);
  if (status != DS_OK)
    return status;
  waiter *self = (waiter *)op;
  op->owner = self->launch = launch;
  self->client_result = client;
  self->code_result = code;
  self->timeout_ms = op->call.timeout_ms ? op->call.timeout_ms : timeout_ms;
  if (self->timeout_ms != 0)
    ds__op_wake_in(op, self->timeout_ms);
  answer_all(launch);
  return ds__op_run(op, error);
}

ds_status ds_launch_accept(ds_launch *launch, ds_client **client, const ds_call *call,
                           ds_error *error) {
  *client = NULL;
  uint32_t timeout_ms = launch->options.timeout_ms;
  return await(launch, client, NULL, timeout_ms ? timeout_ms : DS__DEFAULT_TIMEOUT_MS, call, error);
}

ds_status ds_launch_wait(ds_launch *launch, int32_t *exit_code, const ds_call *call,
                         ds_error *error) {
  *exit_code = 0;
  return await(launch, NULL, exit_code, 0, call, error);
}

ds_status ds_launch_signal(ds_launch *launch, int32_t number, ds_error *error) {
  int result = ds__child_signal(launch->child, number);
  return result == 0 || result == UV_ESRCH ? DS_OK
                                           : ds__os_fail(error, result, "signal", launch->program);
}

uint32_t ds_launch_pid(const ds_launch *launch) {
  return ds__child_pid(launch->child);
}

static ds_status listen_privately(ds_launch *launch, ds_error *error) {
  uint64_t random;
  char name[32];
  char *address = NULL;
  int result = uv_random(NULL, NULL, &random, sizeof random, 0, NULL);
  if (result == 0) {
    snprintf(name, sizeof name, "dsclient-%016" PRIx64, random);
    result = ds__os_port_address(name, &address);
  }
  if (result != 0)
    return ds__os_fail(error, result, "name", "a private port");
  ds_listener_options options = {.size = sizeof options,
                                 .timeout_ms = launch->options.timeout_ms,
                                 .loop = launch->options.loop,
                                 .on_arrived = on_arrived,
                                 .user = launch};
  ds_status status = ds_listener_open(address, &options, &launch->listener, error);
  free(address);
  return status;
}

/* Appends each "NAME=value" with its terminator. A runtime reads the older name only if the newer
 * is not set, so entries under it move over. */
static int put_environment(ds_launch *launch, ds__buffer *text, size_t *count) {
  uv_env_item_t *items;
  int item_count;
  int result = uv_os_environ(&items, &item_count);
  if (result != 0)
    return result;
  const char *users = NULL;
  for (int i = 0; i < item_count; i++) {
    ds__span name = ds__span_of(items[i].name);
    bool replaced = ds__span_is(name, VARIABLE);
    if (replaced || (!users && ds__span_is(name, "COMPlus_DiagnosticPorts")))
      users = items[i].value;
    if (!replaced) {
      ds__put_format(text, "%s=%s%c", items[i].name, items[i].value, '\0');
      ++*count;
    }
  }
  ds__put_format(text, VARIABLE "=%s%s%s%c", users ? users : "", users ? ";" : "",
                 launch->listener->address, '\0');
  ++*count;
  launch->users_ports = users ? ds__copy_text(users) : NULL;
  result = text->failed || (users && !launch->users_ports) ? UV_ENOMEM : 0;
  uv_os_free_environ(items, item_count);
  return result;
}

static int spawn(ds_launch *launch, const char *const *arguments, char **environment,
                 uv_file lifeline) {
  union {
    const char *const *given;
    char **wanted;
  } words = {arguments};
  ds__command command = {.arguments = words.wanted,
                         .environment = environment,
                         .lifeline = lifeline,
                         .output_to_stderr = launch->options.output_to_stderr,
                         .own_session = launch->options.own_session,
                         .on_exit = on_exit_of,
                         .user = launch};
  return ds__child_start(launch->listener->loop->uv, &command, &launch->child);
}

static int start_command(ds_launch *launch, const char *const *arguments) {
  ds__buffer text = {0};
  size_t count = 0;
  uv_file lifeline = -1;
  int result = put_environment(launch, &text, &count);
  char **environment = result == 0 ? calloc(count + 1, sizeof *environment) : NULL;
  if (environment) {
    environment[0] = (char *)text.data;
    for (size_t i = 1; i < count; i++)
      environment[i] = environment[i - 1] + strlen(environment[i - 1]) + 1;
    result = ds__acceptor_bequeath(launch->listener->acceptor, &launch->listener->resume.bytes,
                                   &lifeline);
    if (result == 0 || result == UV_ENOTSUP)
      result = spawn(launch, arguments, environment, lifeline);
  } else if (result == 0) {
    result = UV_ENOMEM;
  }
  if (lifeline >= 0)
    ds__file_close(lifeline);
  free((void *)environment);
  ds__buffer_free(&text);
  return result;
}

ds_status ds_launch_start(const char *const *arguments, const ds_launch_options *options,
                          ds_launch **launch, ds_error *error) {
  *launch = NULL;
  ds_launch_options settings;
  if (ds__options_read(&settings, sizeof settings, options, error) != DS_OK)
    return DS_ERROR_ARGUMENT;
  if (!arguments || !arguments[0] || arguments[0][0] == '\0')
    return ds__fail(error, DS_ERROR_ARGUMENT, "there is no command to start");
  ds_launch *made = calloc(1, sizeof *made);
  if (!made)
    return ds__no_memory(error);
  made->references = 1;
  made->options = settings;
  made->program = ds__copy_text(arguments[0]);
  ds_status status = made->program ? listen_privately(made, error) : ds__no_memory(error);
  int result = status == DS_OK ? start_command(made, arguments) : 0;
  if (result == UV_ENOENT)
    status = ds__fail(error, DS_ERROR_NOT_FOUND,
                      "there is no program %.500s; give its path, or put it in PATH", arguments[0]);
  else if (result != 0)
    status = ds__os_fail(error, result, "start", arguments[0]);
  if (status == DS_OK)
    *launch = made;
  else
    ds_launch_free(made);
  return status;
}

void ds_launch_free(ds_launch *launch) {
  if (!launch)
    return;
  ds_listener *listener = launch->listener;
  launch->listener = NULL;
  if (listener)
    ds__loop_cancel_owned(listener->loop, launch);
  ds_client_free(launch->first);
  ds__child_close(launch->child);
  unref(launch);
  ds_listener_free(listener);
}
