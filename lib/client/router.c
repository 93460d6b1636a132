#include "lib/client/router.h"

#include "lib/os/file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
  TICK_MS = 200,
  PROBE_MS = 2000
};

void ds__router_note(ds__router *router, const ds_error *note) {
  if (router->options.on_notice && !router->closing)
    router->options.on_notice(router->options.user, note);
}

static void note_runtime(ds__router *router, const ds__routed *runtime, const char *what) {
  char cookie[DS__GUID_TEXT_SIZE];
  ds_error note;
  ds__guid_format(runtime->identity.cookie, cookie);
  ds__error_set(&note, DS_OK, "the runtime with pid %" PRIu64 " and cookie %s %s",
                runtime->identity.pid, cookie, what);
  ds__router_note(router, &note);
}

/* The work is left to the timer, where nothing of the router's is on the stack. */
static void stop(ds_op *op) {
  ((ds__router *)op)->closing = true;
  ds__op_wake_in(op, 0);
}

static void cancel(ds_op *op) {
  if (!((ds__router *)op)->closing)
    ds__error_set(&op->outcome, DS_ERROR_CANCELLED, "cancelled");
  stop(op);
}

void ds__router_give_up(ds__router *router) {
  if (!router->closing)
    ds__error_set(&router->op.outcome, DS_ERROR_TIMEOUT,
                  "there was no runtime at %.500s for %" PRIu32
                  " ms; check the application's DOTNET_DiagnosticPorts",
                  router->runtime.address, router->options.runtime_timeout_ms);
  stop(&router->op);
}

static ds__advertise identify(const char *cookie, uint64_t pid) {
  ds__advertise identity = {.pid = pid};
  ds__guid_parse(ds__span_of(cookie), identity.cookie);
  return identity;
}

static ds__routed *add_runtime(ds__router *router, ds_client *client, ds__advertise identity) {
  ds__routed *runtime = malloc(sizeof *runtime);
  if (!runtime) {
    (void)ds__no_memory(&router->op.outcome);
    stop(&router->op);
    return NULL;
  }
  *runtime = (ds__routed){.client = client, .identity = identity};
  ds__routed **link = &router->runtimes;
  while (*link)
    link = &(*link)->next;
  *link = runtime;
  note_runtime(router, runtime, "has arrived");
  if (router->options.dial_tool)
    ds__route_offer(router, runtime);
  else
    ds__route_retry_all(router);
  return runtime;
}

/* Routes that are copying go on, since the end of a trace may be on its way. */
static void remove_runtime(ds__router *router, ds__routed *runtime) {
  ds__routed **link = &router->runtimes;
  while (*link != runtime)
    link = &(*link)->next;
  *link = runtime->next;
  note_runtime(router, runtime, "has gone");
  ds__route_close(runtime->offer);
  if (runtime->client != router->dialled)
    ds_client_free(runtime->client);
  free(runtime);
}

static void on_arrived(void *user, ds_client *client, ds_arrival *arrival) {
  arrival->data = add_runtime(user, client, identify(arrival->cookie, arrival->pid));
  if (!arrival->data)
    ds_client_free(client);
}

static void on_gone(void *user, ds_arrival *arrival) {
  if (arrival->data)
    remove_runtime(user, arrival->data);
}

static void on_probed(void *user, const ds_error *outcome) {
  ds__router *router = user;
  ds__advertise identity = {0};
  bool answered = outcome->status == DS_OK;
  if (answered)
    identity = identify(router->info->cookie, router->info->pid);
  ds_info_free(router->info);
  router->info = NULL;
  ds__routed *known = router->runtimes;
  if (known && outcome->status != DS_ERROR_TIMEOUT &&
      memcmp(known->identity.cookie, identity.cookie, DS__GUID_SIZE) != 0)
    remove_runtime(router, known);
  if (answered && !router->runtimes && !router->closing)
    add_runtime(router, router->dialled, identity);
  router->probe_at = ds__loop_now(router->op.loop) + (router->runtimes ? PROBE_MS : 0);
}

static void close_all(ds__router *router) {
  ds_listener_free(router->listener);
  router->listener = NULL;
  ds__acceptor_close(router->tools);
  router->tools = NULL;
  while (router->routes)
    ds__route_close(router->routes);
  while (router->runtimes)
    remove_runtime(router, router->runtimes);
  ds_client_free(router->dialled);
  router->dialled = NULL;
  if (router->probe)
    ds__op_wake_in(&router->op, 0);
  else
    ds__op_finish(&router->op);
}

static void on_tick(ds_op *op) {
  ds__router *router = (ds__router *)op;
  const ds_router_options *options = &router->options;
  if (router->closing) {
    close_all(router);
    return;
  }
  ds__op_wake_in(op, TICK_MS);
  if (!router->announced && options->on_ready)
    options->on_ready(options->user, router->tool.address, router->runtime.address);
  router->announced = true;

  uint64_t now = ds__loop_now(op->loop);
  ds_call call = {.size = sizeof call, .done = on_probed, .user = router, .op = &router->probe};
  if (router->dialled && !router->probe && now >= router->probe_at)
    ds_get_info(router->dialled, &router->info, &call, NULL);
  ds__route_retry_all(router);
  for (ds__routed *runtime = router->runtimes; runtime && options->dial_tool;
       runtime = runtime->next)
    ds__route_offer(router, runtime);

  /* One that only copies bytes learns of the runtime when a tool dials, and route.c times that. */
  if (router->runtimes || (options->dial_runtime && !options->dial_tool))
    router->last_contact = now;
  if (options->runtime_timeout_ms != 0 &&
      now - router->last_contact >= options->runtime_timeout_ms && ds__op_grace(op) == 0)
    ds__router_give_up(router);
}

static void dispose(ds_op *op) {
  ds__router *router = (ds__router *)op;
  if (router->alias)
    ds__file_remove(router->alias);
  free(router->alias);
  free(router->tool.address);
  free(router->runtime.address);
}

static const ds__op_class router_class = {.size = sizeof(ds__router),
                                          .stop = stop,
                                          .cancel = cancel,
                                          .timer = on_tick,
                                          .dispose = dispose};

static ds_status prepare_to_dial(ds__router *router, const char *address, ds__router_side *side,
                                 ds_error *error) {
  side->address = ds__copy_text(address);
  side->is_tcp = ds__is_tcp(address);
  if (!side->address)
    return ds__no_memory(error);
  return side->is_tcp ? ds__tcp_resolve(router->op.loop->uv, address, &side->resolved, error)
                      : DS_OK;
}

/* On Unix, Microsoft's tools take a router's socket only if its pid has a runtime's too. */
static ds_status add_alias(ds__router *router, ds_error *error) {
  static const char mark[] = "dsrouter-";
  const char *address = router->tool.address;
  const char *at = strstr(ds__os_base_name(address), mark);
  char *alias = ds__format("%.*s%s", (int)(at - address), address, at + strlen(mark));
  if (!alias)
    return ds__no_memory(error);
  uv_fs_t request;
  if (uv_fs_link(NULL, &request, address, alias, NULL) == 0)
    router->alias = alias;
  else
    free(alias);
  uv_fs_req_cleanup(&request);
  return DS_OK;
}

static ds_status listen_for_tools(ds__router *router, const char *address, ds_error *error) {
  return ds__listen(router->op.loop->uv, address, 0, ds__route_accept, router, &router->tools,
                    &router->tool.address, error);
}

static ds_status open_tool_side(ds__router *router, ds_error *error) {
  const char *address = router->options.tool_address;
  if (address)
    return router->options.dial_tool ? prepare_to_dial(router, address, &router->tool, error)
                                     : listen_for_tools(router, address, error);
  char *usual;
  int result = ds__os_router_address(&usual);
  if (result != 0)
    return ds__os_fail(error, result, "name", "the router's port");
  ds_status status = listen_for_tools(router, usual, error);
  free(usual);
  return status == DS_OK ? add_alias(router, error) : status;
}

static ds_status open_runtime_side(ds__router *router, ds_error *error) {
  const char *address = router->options.runtime_address;
  if (router->options.dial_runtime) {
    ds_client_options options = {.size = sizeof options, .loop = router->op.loop};
    ds_status status = prepare_to_dial(router, address, &router->runtime, error);
    return status == DS_OK && router->options.dial_tool
               ? ds_client_open_address(address, &options, &router->dialled, error)
               : status;
  }
  ds_listener_options options = {.size = sizeof options,
                                 .loop = router->op.loop,
                                 .leave_suspended = true,
                                 .on_arrived = on_arrived,
                                 .on_gone = on_gone,
                                 .user = router};
  ds_status status = ds_listener_open(address, &options, &router->listener, error);
  if (status != DS_OK)
    return status;
  router->runtime.address = ds__copy_text(ds_listener_address(router->listener));
  return router->runtime.address ? DS_OK : ds__no_memory(error);
}

ds_status ds_router_run(ds_loop *loop, const ds_router_options *options, const ds_call *call,
                        ds_error *error) {
  ds_router_options settings;
  if (ds__options_read(&settings, sizeof settings, options, error) != DS_OK)
    return DS_ERROR_ARGUMENT;
  if (!loop || !settings.runtime_address || (settings.dial_tool && !settings.tool_address))
    return ds__fail(error, DS_ERROR_ARGUMENT,
                    "a router needs a loop, the runtime's address, and the tool's if it dials it");
  ds_op *op;
  ds_status status = ds__op_new(loop, &router_class, call, &op, error);
  if (status != DS_OK)
    return status;
  ds__router *router = (ds__router *)op;
  router->options = settings;
  router->last_contact = ds__loop_now(loop);
  router->closing = open_tool_side(router, &op->outcome) != DS_OK ||
                    open_runtime_side(router, &op->outcome) != DS_OK;
  ds__op_wake_in(op, 0);
  return ds__op_run(op, error);
}
