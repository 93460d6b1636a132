/* One connection through a router.
 *
 * A tool's request is read whole before it goes to the runtime's client, like any other request, so
 * that a silent tool holds nobody up. From the reply on, bytes are copied both ways until either
 * side hangs up. Each way has one buffer, so a slow reader slows the writer. */
#include "lib/client/router.h"

#include "lib/client/task.h"
#include "lib/os/file.h"

#include <stdlib.h>

enum {
  MAX_ROUTES = 1024,
  COPY_SIZE = 64 * 1024,
  /* Also keeps a runtime that dials us from spinning while the far side is down. */
  DIAL_PATIENCE_MS = 2000
};

typedef struct flow {
  ds__route *route;
  ds__conn *from;
  ds__conn *to;
  ds__buffer bytes;
} flow;

typedef struct exchange {
  ds__task task;
  ds__route *route;
} exchange;

struct ds__route {
  ds__route *next;
  ds__router *router;
  ds__routed *offered; /* Until the tool has asked something. */
  ds__conn *tool;
  ds__conn *runtime;
  exchange *exchange;
  bool waiting; /* For there to be a runtime. */
  uint64_t give_up_at;
  uint8_t unasked;
  flow up; /* Its bytes are the request at first. */
  flow down;
};

void ds__route_close(ds__route *route) {
  if (!route)
    return;
  ds__route **link = &route->router->routes;
  while (*link != route)
    link = &(*link)->next;
  *link = route->next;
  route->router->route_count--;
  if (route->offered)
    route->offered->offer = NULL;
  if (route->exchange) {
    route->exchange->route = NULL;
    ds_op_cancel(&route->exchange->task.op);
  }
  ds__conn_close(route->tool);
  ds__conn_close(route->runtime);
  ds__buffer_free(&route->up.bytes);
  ds__buffer_free(&route->down.bytes);
  free(route);
}

static ds__route *new_route(ds__router *router) {
  ds__route *route = router->route_count < MAX_ROUTES ? malloc(sizeof *route) : NULL;
  if (route) {
    *route = (ds__route){.next = router->routes, .router = router};
    router->routes = route;
    router->route_count++;
  }
  return route;
}

static void on_copy_read(void *user, int64_t result);

static void on_copy_written(void *user, int64_t result) {
  flow *way = user;
  ds__buffer_clear(&way->bytes);
  uint8_t *room = result < 0 ? NULL : ds__buffer_reserve(&way->bytes, COPY_SIZE);
  if (room)
    ds__conn_read(way->from, room, COPY_SIZE, on_copy_read, way);
  else
    ds__route_close(way->route);
}

static void on_copy_read(void *user, int64_t result) {
  flow *way = user;
  int written =
      result < 0 ? (int)result
                 : ds__conn_write(way->to, way->bytes.data, (size_t)result, on_copy_written, way);
  if (written != DS__WRITE_PENDING)
    on_copy_written(way, written);
}

/* Whatever `down` holds goes to the tool first. */
static void start_copying(ds__route *route) {
  route->up = (flow){route, route->tool, route->runtime, route->up.bytes};
  route->down = (flow){route, route->runtime, route->tool, route->down.bytes};
  ds__buffer_clear(&route->up.bytes);
  uint8_t *room = ds__buffer_reserve(&route->up.bytes, COPY_SIZE);
  if (!room) {
    ds__route_close(route);
    return;
  }
  ds__conn_read(route->tool, room, COPY_SIZE, on_copy_read, &route->up);
  if (route->down.bytes.size > 0)
    on_copy_read(&route->down, (int64_t)route->down.bytes.size);
  else
    on_copy_written(&route->down, 0);
}

static void on_reply(ds__task *task, const ds__ipc_reply *reply) {
  (void)reply;
  ds__route *route = ((exchange *)task)->route;
  ((exchange *)task)->route = NULL;
  route->exchange = NULL;
  route->runtime = task->conn;
  task->conn = NULL;
  ds__buffer_free(&route->down.bytes);
  route->down.bytes = task->received;
  task->received = (ds__buffer){0};
  ds__op_finish(&task->op);
  ds__conn_cancel_read(route->tool);
  start_copying(route);
}

/* A tool that hangs up on its StopTracing still means it, as it would at a default port. */
static void halt_exchange(ds_op *op) {
  ds__task *task = (ds__task *)op;
  ds__route *route = ((exchange *)op)->route;
  if (task->state != DS__IDLE && task->request.command == DS__IPC_STOP_TRACING)
    ds__task_leave(task);
  ds__task_halt(op);
  if (!route)
    return;
  ds__router *router = route->router;
  route->exchange = NULL;
  ds__route_close(route);
  if (op->outcome.status != DS_ERROR_CANCELLED)
    ds__router_note(router, &op->outcome);
}

static const ds__op_class exchange_class = {.size = sizeof(exchange),
                                            .timer = ds__task_time_out,
                                            .halt = halt_exchange,
                                            .dispose = ds__task_dispose};

static void ignore_outcome(void *user, const ds_error *outcome) {
  (void)user;
  (void)outcome;
}

/* How long to wait is for the tool to say, by hanging up. */
static void forward(ds__route *route, const ds__routed *runtime) {
  ds_call call = {.size = sizeof call, .done = ignore_outcome};
  ds__task *task;
  route->waiting = !runtime;
  if (!runtime)
    return;
  if (ds__task_new(runtime->client, &exchange_class, "serve a tool", UINT32_MAX, &call, &task,
                   NULL) != DS_OK) {
    ds__route_close(route);
    return;
  }
  route->exchange = (exchange *)task;
  route->exchange->route = route;
  ds__ipc_peek_request(route->up.bytes.data, route->up.bytes.size, &task->request.command);
  task->request.bytes = route->up.bytes;
  route->up.bytes = (ds__buffer){0};
  ds__op_run(&task->op, NULL);
  ds__task_send(task, on_reply);
}

/* A tool has nothing to say before the reply. */
static void on_tool_gave_up(void *user, int64_t result) {
  (void)result;
  ds__route_close(user);
}

static void on_request(ds__route *route) {
  ds__router *router = route->router;
  ds__routed *offered = route->offered;
  route->offered = NULL;
  ds__conn_read(route->tool, &route->unasked, 1, on_tool_gave_up, route);
  forward(route, offered ? offered : router->runtimes);
  if (offered) {
    offered->offer = NULL;
    ds__route_offer(router, offered);
  }
}

static void on_request_read(void *user, int64_t result) {
  ds__route *route = user;
  ds__buffer *request = &route->up.bytes;
  ds__ipc_command command;
  request->size += result > 0 ? (size_t)result : 0;
  size_t whole = result < 0 ? 0 : ds__ipc_peek_request(request->data, request->size, &command);
  if (whole != 0 && request->size == whole) {
    on_request(route);
    return;
  }
  uint8_t *room = whole != 0 ? ds__buffer_reserve(request, whole - request->size) : NULL;
  if (room)
    ds__conn_read(route->tool, room, whole - request->size, on_request_read, route);
  else
    ds__route_close(route);
}

static void dial(ds__route *route, const ds__router_side *side, ds__conn **conn, ds__conn_cb done) {
  uv_loop_t *loop = route->router->op.loop->uv;
  int result = side->is_tcp ? ds__conn_dial_tcp(loop, (const struct sockaddr *)&side->resolved,
                                                conn, done, route)
                            : ds__conn_dial(loop, side->address, conn);
  if (result != 0 || !side->is_tcp)
    done(route, result);
}

static void on_runtime_dialled(void *user, int64_t result) {
  ds__route *route = user;
  ds__router *router = route->router;
  if (result == 0) {
    start_copying(route);
    return;
  }
  ds__conn_close(route->runtime);
  route->runtime = NULL;
  route->waiting = ds__loop_now(router->op.loop) < route->give_up_at;
  if (route->waiting)
    return;
  ds_error failure;
  ds__os_error_set(&failure, (int)result, "connect to", router->runtime.address);
  ds__route_close(route);
  ds__router_note(router, &failure);
  if (router->options.runtime_timeout_ms != 0)
    ds__router_give_up(router);
}

static void dial_runtime(ds__route *route) {
  route->waiting = false;
  dial(route, &route->router->runtime, &route->runtime, on_runtime_dialled);
}

void ds__route_accept(void *user, ds__conn *tool) {
  ds__router *router = user;
  ds__route *route = new_route(router);
  if (!route) {
    ds__conn_close(tool);
    return;
  }
  route->tool = tool;
  uint32_t patience_ms = router->options.runtime_timeout_ms;
  route->give_up_at =
      ds__loop_now(router->op.loop) + (patience_ms ? patience_ms : DIAL_PATIENCE_MS);
  if (router->options.dial_runtime)
    dial_runtime(route);
  else
    on_request_read(route, 0);
}

/* After a failure, the router's next tick makes another offer. */
static void on_tool_dialled(void *user, int64_t result) {
  ds__route *route = user;
  ds__buffer *advertise = &route->down.bytes;
  ds__advertise_write(advertise, &route->offered->identity);
  int written =
      result < 0 || advertise->failed
          ? UV_EOF
          : ds__conn_write(route->tool, advertise->data, advertise->size, on_request_read, route);
  if (written != DS__WRITE_PENDING)
    on_request_read(route, written);
}

void ds__route_offer(ds__router *router, ds__routed *runtime) {
  ds__route *route = runtime->offer || router->closing ? NULL : new_route(router);
  if (!route)
    return;
  route->offered = runtime;
  runtime->offer = route;
  dial(route, &router->tool, &route->tool, on_tool_dialled);
}

void ds__route_retry_all(ds__router *router) {
  for (ds__route *route = router->routes, *next; route; route = next) {
    next = route->next;
    if (route->waiting && router->options.dial_runtime)
      dial_runtime(route);
    else if (route->waiting)
      forward(route, router->runtimes);
  }
}
