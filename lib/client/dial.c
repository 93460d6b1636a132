/* Clients that reach their runtime by dialling its port. */
#include "lib/client/client.h"

#include "lib/client/discovery.h"
#include "lib/client/endpoint.h"
#include "lib/os/file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
  BUSY_RETRY_MS = 5
};

static void on_retry(uv_timer_t *timer) {
  ds__client_pump(timer->data);
}

/* The timer is made on demand: few ports are ever busy, and closing it takes a turn of the loop. */
static ds_status retry_soon(ds_client *client, ds_error *error) {
  uv_timer_t *timer = client->link;
  if (!timer) {
    client->link = timer = malloc(sizeof *timer);
    if (!timer)
      return ds__no_memory(error);
    uv_timer_init(client->loop->uv, timer);
    timer->data = client;
  }
  uv_timer_start(timer, on_retry, BUSY_RETRY_MS, 0);
  return DS_OK;
}

static void free_timer(uv_handle_t *timer) {
  free(timer);
}

static void release(ds_client *client) {
  if (client->link)
    uv_close(client->link, free_timer);
}

static ds_status deny(const ds_client *client, ds_error *error) {
  char owner[256] = "its owner";
  uv_stat_t info;
  if (client->process.pid != 0)
    ds__os_describe_owner(client->process.pid, owner, sizeof owner);
  else if (ds__file_stat(client->process.address, &info) == 0)
    snprintf(owner, sizeof owner, "uid %" PRIu64, info.st_uid);
  return ds__fail(error, DS_ERROR_PERMISSION,
                  "permission denied: %.500s is only for %s; run as that user or as root",
                  client->process.address, owner);
}

static ds_status explain(const ds_client *client, int code, ds_error *error) {
  const char *address = client->process.address;
  if (client->pid_required && ds__client_target_gone(client))
    return ds__fail(error, DS_ERROR_NO_PROCESS, "process %" PRIu32 " has ended",
                    client->process.pid);
  if (code == UV_EACCES || code == UV_EPERM)
    return deny(client, error);
  if (code == UV_ENOENT || code == UV_ECONNREFUSED)
    return ds__fail(
        error, DS_ERROR_UNREACHABLE,
        "%s %.500s; the process has ended or is ending, or that is not its diagnostic port",
        code == UV_ENOENT ? "there is nothing at" : "nobody listens on", address);
  return ds__os_fail(error, code, "connect to", address);
}

static ds_status dial(ds_client *client, ds__conn **conn, ds_error *error) {
  int result = ds__conn_dial(client->loop->uv, client->process.address, conn);
  if (result == UV_EAGAIN)
    return retry_soon(client, error);
  if (result < 0) {
    ds_status status = explain(client, result, error);
    error->os_error = result;
    return status;
  }
  uint32_t peer = ds__conn_peer_pid(*conn);
  if (!client->pid_required) {
    ds__client_learn_peer(client, peer);
  } else if (peer != client->process.pid) {
    ds__conn_close(*conn);
    *conn = NULL;
    return ds__fail(error, DS_ERROR_WRONG_PEER,
                    "%.500s is held by process %" PRIu32 ", not by %" PRIu32
                    "; it was sent nothing. Restart the target to give it a port of its own",
                    client->process.address, peer, client->process.pid);
  }
  return DS_OK;
}

/* A runtime that listens carries out a request even if its sender has hung up. */
static bool post(uv_loop_t *loop, const ds__os_process *process, const ds__buffer *request) {
  ds__conn *conn;
  if (ds__conn_dial(loop, process->address, &conn) != 0)
    return false;
  bool posted = (process->pid == 0 || ds__conn_peer_pid(conn) == process->pid) &&
                ds__conn_write(conn, request->data, request->size, NULL, NULL) >= 0;
  ds__conn_close(conn);
  return posted;
}

bool ds__process_post(uv_loop_t *loop, const ds__os_process *process, const ds__buffer *request) {
  ds__os_process found;
  if (process->pid == 0 || ds__os_find_port(process->pid, &found, NULL) != DS_OK)
    return false;
  bool posted = !ds__process_ended(process) && post(loop, &found, request);
  free(found.address);
  return posted;
}

static void leave(ds_client *client, ds__conn *conn, ds__buffer *request) {
  if (!conn && !ds__client_target_gone(client))
    post(client->loop->uv, &client->process, request);
  ds__conn_close(conn);
}

static const ds__transport dialling = {dial, release, leave};

ds_status ds_client_open_address(const char *address, const ds_client_options *options,
                                 ds_client **client, ds_error *error) {
  *client = NULL;
  if (!address || address[0] == '\0')
    return ds__fail(error, DS_ERROR_ARGUMENT, "the address is empty");
  if (ds__is_tcp(address))
    return ds__client_open_tcp(address, options, client, error);
  ds_status status = ds__client_new(&dialling, address, options, client, error);
  if (status == DS_OK)
    (*client)->process.is_router = strstr(ds__os_base_name(address), "dsrouter") != NULL;
  return status;
}

ds_status ds_client_open_pid(uint32_t pid, const ds_client_options *options, ds_client **client,
                             ds_error *error) {
  *client = NULL;
  ds__os_process process;
  ds_status status = ds__os_find_port(pid, &process, error);
  if (status != DS_OK)
    return status;
  status = ds__client_new(&dialling, process.address, options, client, error);
  free(process.address);
  if (status == DS_OK) {
    process.address = (*client)->process.address;
    (*client)->process = process;
    (*client)->pid_required = true;
  }
  return status;
}

ds_status ds_client_open_name(const char *name, const ds_client_options *options,
                              ds_client **client, ds_error *error) {
  *client = NULL;
  uint32_t pid;
  ds_status status = ds__find_by_name(name ? name : "", &pid, error);
  return status == DS_OK ? ds_client_open_pid(pid, options, client, error) : status;
}
