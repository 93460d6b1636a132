/* The runtimes that dial a listener. Each keeps one idle connection with us, which is parked here
 * until a request takes it, and dials again when it has answered. A parked connection is never
 * closed while its runtime lives, as that would only bring another at once. */
#include "lib/client/listener.h"

#include "lib/client/task.h"

#include <stdlib.h>
#include <string.h>

enum {
  MAX_RUNTIMES = 4096,
  MAX_GREETING = 256,
  MAX_CALLERS_EACH = 16,
  GREETING_MS = 5000,
  /* On .NET 5 a child inherits the parked connection, which then outlives the runtime. */
  PARKED_CHECK_MS = 2000,
  /* A runtime whose process we cannot see is gone if it is asked nothing and stays away so long. */
  ABSENCE_MS = 10 * 1000,
  STANDSTILL_MS = 2 * DS__LISTENER_TICK_MS
};

struct ds__caller {
  ds__caller *next;
  ds_listener *listener;
  ds__runtime *runtime; /* NULL until it has advertised. */
  ds__conn *conn;
  bool asked;         /* It has been sent a resume, or `request`. */
  ds__buffer request; /* One that its sender has left to us. */
  uint64_t deadline;
  size_t size;
  uint8_t bytes[DS__ADVERTISE_SIZE];
};

static uint64_t now(const ds_listener *listener) {
  return uv_now(listener->clock.loop);
}

/* Returns the length of the list. */
static size_t enlist(ds__caller **list, ds__caller *caller) {
  size_t length = 1;
  for (; *list; list = &(*list)->next)
    length++;
  *list = caller;
  caller->next = NULL;
  return length;
}

static void unlist(ds__caller **list, const ds__caller *caller) {
  while (*list != caller)
    list = &(*list)->next;
  *list = caller->next;
}

static void drop(ds__caller **list, ds__caller *caller) {
  unlist(list, caller);
  ds__conn_close(caller->conn);
  ds__buffer_free(&caller->request);
  free(caller);
}

static size_t count_parked(const ds__runtime *runtime) {
  size_t count = 0;
  for (const ds__caller *caller = runtime->callers; caller; caller = caller->next)
    count += !caller->asked;
  return count;
}

static ds__caller *first_parked(const ds__runtime *runtime) {
  ds__caller *caller = runtime->callers;
  while (caller && caller->asked)
    caller = caller->next;
  return caller;
}

/* The read that is pending on a parked connection hears the answer, or of a failure. */
static void resume_parked(ds__runtime *runtime) {
  const ds__buffer *request = &runtime->listener->resume.bytes;
  for (ds__caller *caller = runtime->callers; caller; caller = caller->next) {
    if (!caller->asked)
      ds__conn_write(caller->conn, request->data, request->size, NULL, NULL);
    caller->asked = true;
  }
}

static void resume_if_owed(ds__runtime *runtime) {
  size_t parked = count_parked(runtime);
  if (runtime->wants_resume && parked > runtime->resumed_ports) {
    runtime->resumed_ports = parked;
    resume_parked(runtime);
  }
}

/* Even if a resume has gone out: it is lost if its sender hung up before the runtime had read it.
 */
void ds__runtime_let_go(ds__runtime *runtime) {
  if (runtime->listener->options.leave_suspended)
    return;
  runtime->wants_resume = true;
  runtime->resumed_ports = 0;
  resume_if_owed(runtime);
}

bool ds__runtime_is_busy(const ds__runtime *runtime) {
  if (runtime->ended)
    return false;
  for (const ds__caller *caller = runtime->callers; caller; caller = caller->next)
    if (caller->asked)
      return true;
  return runtime->left || (runtime->wants_resume && runtime->resumed_ports == 0) ||
         (runtime->client && runtime->client->queue);
}

static ds_status take_parked(ds_client *client, ds__conn **conn, ds_error *error) {
  ds__runtime *runtime = client->link;
  if (!runtime)
    return ds__fail(error, DS_ERROR_UNREACHABLE, "the listener on %.500s has been freed",
                    client->process.address);
  ds__caller *caller = first_parked(runtime);
  if (!caller)
    return DS_OK;
  size_t parked = count_parked(runtime);
  ds__conn_cancel_read(caller->conn);
  *conn = caller->conn;
  caller->conn = NULL;
  drop(&runtime->callers, caller);
  runtime->seen_at = now(runtime->listener);
  if (client->queue->request.command == DS__IPC_RESUME) {
    runtime->wants_resume = true;
    runtime->resumed_ports = parked;
    resume_parked(runtime);
  }
  return DS_OK;
}

static ds_status report_end(ds_client *client, ds__conn **conn, ds_error *error) {
  (void)conn;
  return ds__fail(error, DS_ERROR_NO_PROCESS, "%s has ended", ds__client_describe(client).text);
}

static void release(ds_client *client) {
  ds__runtime *runtime = client->link;
  if (runtime) {
    runtime->client = NULL;
    ds__runtime_let_go(runtime);
  }
}

/* These go before the client's own requests: a session begun meanwhile could get a stop's id. */
static void send_left(ds__runtime *runtime) {
  for (ds__caller *caller; runtime->left && (caller = first_parked(runtime));) {
    caller->asked = true;
    caller->request = runtime->left->request;
    runtime->left->request = (ds__buffer){0};
    drop(&runtime->left, runtime->left);
    ds__conn_write(caller->conn, caller->request.data, caller->request.size, NULL, NULL);
  }
}

static void on_parked_read(void *user, int64_t result);

/* A stop that the runtime has read must not be sent again: by then its id may be another's. */
static bool is_unread(const ds__conn *carrier) {
  return !carrier || ds__conn_is_unread(carrier);
}

/* A runtime that has dialled drops a request whose sender has hung up, so we stay on the line. */
static void leave(ds_client *client, ds__conn *conn, ds__buffer *request) {
  ds__runtime *runtime = client->link;
  ds__caller *caller = runtime ? malloc(sizeof *caller) : NULL;
  if (!caller) {
    bool unread = is_unread(conn);
    ds__conn_close(conn);
    if (unread)
      ds__process_post(client->loop->uv, &client->process, request);
    return;
  }
  *caller = (ds__caller){.runtime = runtime, .conn = conn, .asked = true, .request = *request};
  *request = (ds__buffer){0};
  enlist(conn ? &runtime->callers : &runtime->left, caller);
  if (conn)
    ds__conn_read(conn, caller->bytes, sizeof caller->bytes, on_parked_read, caller);
  send_left(runtime);
}

static const ds__transport arrived = {take_parked, release, leave};
static const ds__transport departed = {report_end, release};

static void divert(ds__runtime *runtime, ds__caller **list) {
  uv_loop_t *loop = runtime->listener->clock.loop;
  for (ds__caller *caller = *list, *next; caller; caller = next) {
    next = caller->next;
    if (caller->request.size > 0 && is_unread(caller->conn) &&
        ds__process_post(loop, &runtime->process, &caller->request))
      drop(list, caller);
  }
}

void ds__runtime_divert(ds__runtime *runtime) {
  divert(runtime, &runtime->callers);
  divert(runtime, &runtime->left);
}

static void hang_up(ds__runtime *runtime) {
  while (runtime->callers)
    drop(&runtime->callers, runtime->callers);
  while (runtime->left)
    drop(&runtime->left, runtime->left);
}

static void end(ds__runtime *runtime) {
  runtime->ended = true;
  hang_up(runtime);
  ds__listener_wake_in(runtime->listener, 1);
  if (runtime->client) {
    runtime->client->transport = &departed;
    ds__client_pump(runtime->client);
  }
}

void ds__runtime_check(ds__runtime *runtime) {
  uint64_t time = now(runtime->listener);
  const ds__task *request = runtime->client ? runtime->client->queue : NULL;
  /* If the loop has stood still, its next connection may be waiting to be accepted. */
  bool unwatched = time - runtime->checked_at > STANDSTILL_MS;
  runtime->checked_at = time;
  if (runtime->ended || (runtime->callers && time - runtime->seen_at < PARKED_CHECK_MS))
    return;
  bool present = runtime->process.pid != 0
                     ? !ds__process_ended(&runtime->process)
                     : runtime->callers || unwatched || (request && request->state > DS__QUEUED);
  if (present)
    runtime->seen_at = time;
  else if (runtime->process.pid != 0 || time - runtime->seen_at >= ABSENCE_MS)
    end(runtime);
}

void ds__runtime_free(ds__runtime *runtime) {
  ds__runtime_divert(runtime);
  hang_up(runtime);
  ds_client *client = runtime->client;
  if (client) {
    client->link = NULL;
    ds__client_pump(client);
    if (!runtime->handed_out)
      ds_client_free(client);
  }
  free(runtime);
}

/* A runtime says nothing unasked, so this is its end unless it has been asked. */
static void on_parked_read(void *user, int64_t result) {
  ds__caller *caller = user;
  ds__runtime *runtime = caller->runtime;
  bool answered = caller->asked && result > 0;
  drop(&runtime->callers, caller);
  runtime->seen_at = now(runtime->listener);
  if (!answered && !runtime->callers)
    end(runtime);
}

static void park(ds__runtime *runtime, ds__caller *caller) {
  unlist(&runtime->listener->greeting, caller);
  caller->runtime = runtime;
  ds__conn_read(caller->conn, caller->bytes, sizeof caller->bytes, on_parked_read, caller);
  if (enlist(&runtime->callers, caller) > MAX_CALLERS_EACH)
    drop(&runtime->callers, runtime->callers);
  runtime->seen_at = now(runtime->listener);
  resume_if_owed(runtime);
  send_left(runtime);
  if (runtime->client)
    ds__client_pump(runtime->client);
}

static bool give_client(ds__runtime *runtime, bool is_remote) {
  const ds_listener *listener = runtime->listener;
  ds_client_options options = {sizeof options, listener->options.timeout_ms, listener->loop};
  if (ds__client_new(&arrived, listener->address, &options, &runtime->client, NULL) != DS_OK)
    return false;
  runtime->client->link = runtime;
  runtime->client->process.is_router = is_remote;
  if (!is_remote)
    ds__client_learn_peer(runtime->client, runtime->peer_pid);
  runtime->process = runtime->client->process;
  runtime->process.address = NULL;
  return true;
}

static ds__runtime *new_runtime(ds_listener *listener, const ds__advertise *identity,
                                uint32_t peer_pid) {
  /* A last connection may be read after its runtime has been reported gone. */
  uint64_t start_time;
  if (peer_pid != 0 && ds__os_start_time(peer_pid, &start_time) == UV_ESRCH)
    return NULL;
  ds__runtime *runtime = malloc(sizeof *runtime);
  if (!runtime)
    return NULL;
  *runtime = (ds__runtime){.listener = listener,
                           .identity = *identity,
                           .peer_pid = peer_pid,
                           .arrival = {.cookie = runtime->cookie, .pid = identity->pid}};
  ds__guid_format(identity->cookie, runtime->cookie);
  if (listener->closing) {
    ds__runtime_let_go(runtime);
  } else if (!give_client(runtime, peer_pid == 0 || ds__os_inner_pid(peer_pid) != identity->pid)) {
    free(runtime);
    return NULL;
  }
  return runtime;
}

/* The peer is part of the key, so that one process cannot take requests meant for another. */
static void admit(ds__caller *caller, const ds__advertise *identity) {
  ds_listener *listener = caller->listener;
  uint32_t peer_pid = ds__conn_peer_pid(caller->conn);
  size_t count = 0;
  ds__runtime **link = &listener->runtimes;
  for (; *link; link = &(*link)->next, count++)
    if (!(*link)->ended && (*link)->peer_pid == peer_pid &&
        memcmp((*link)->identity.cookie, identity->cookie, DS__GUID_SIZE) == 0) {
      park(*link, caller);
      return;
    }
  /* One too many waits out its deadline, and then tries again. */
  if (count >= MAX_RUNTIMES)
    return;
  *link = new_runtime(listener, identity, peer_pid);
  if (*link) {
    park(*link, caller);
    ds__listener_hand_out(listener);
  } else {
    drop(&listener->greeting, caller);
  }
}

static void on_greeting(void *user, int64_t result) {
  ds__caller *caller = user;
  ds__advertise identity;
  caller->size += result > 0 ? (size_t)result : 0;
  if (result < 0 || !ds__advertise_read(caller->bytes, caller->size, &identity))
    drop(&caller->listener->greeting, caller);
  else if (caller->size == DS__ADVERTISE_SIZE)
    admit(caller, &identity);
  else
    ds__conn_read(caller->conn, caller->bytes + caller->size, DS__ADVERTISE_SIZE - caller->size,
                  on_greeting, caller);
}

void ds__listener_greet(void *user, ds__conn *conn) {
  ds_listener *listener = user;
  ds__caller *caller = malloc(sizeof *caller);
  if (!caller) {
    ds__conn_close(conn);
    return;
  }
  *caller = (ds__caller){.listener = listener, .conn = conn};
  caller->deadline = now(listener) + GREETING_MS;
  ds__conn_read(conn, caller->bytes, DS__ADVERTISE_SIZE, on_greeting, caller);
  if (enlist(&listener->greeting, caller) > MAX_GREETING)
    drop(&listener->greeting, listener->greeting);
  ds__listener_wake_in(listener, DS__LISTENER_TICK_MS);
}

void ds__listener_drop_silent(ds_listener *listener, bool all) {
  while (listener->greeting && (all || listener->greeting->deadline <= now(listener)))
    drop(&listener->greeting, listener->greeting);
}
