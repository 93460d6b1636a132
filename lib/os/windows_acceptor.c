/* Listening on Windows. libuv's listening pipe is open to every user and to other machines, so this
 * makes its own; the system's wait service wakes the loop when a client arrives. */
#include "lib/os/windows.h"

#include <stdlib.h>

enum {
  /* Clients that can arrive between two turns of the loop. Later ones find it busy and retry. */
  INSTANCES = 4,
  PIPE_BUFFER_SIZE = 64 * 1024,
  RETRY_MS = 100,
  OWNER_BITS = 0700
};

/* Every user may read and write, but not add an instance and so take our clients. */
#define EVERY_USER "(A;;0x12019b;;;AU)"

typedef struct instance {
  HANDLE pipe; /* NULL while it could not be made. */
  HANDLE wait;
  OVERLAPPED arrival;
  bool pending; /* The system owns `arrival`. */
} instance;

struct ds__acceptor {
  union {
    uv_handle_t handle;
    uv_stream_t stream;
    uv_tcp_t tcp;
    uv_async_t wake;
  } uv;
  uv_timer_t retry;
  ds__accept_cb accepted;
  void *user;
  wchar_t *path;
  SECURITY_ATTRIBUTES security;
  instance instances[INSTANCES];
};

static ds__acceptor *create(uv_loop_t *loop, ds__accept_cb accepted, void *user) {
  ds__acceptor *acceptor = calloc(1, sizeof *acceptor);
  if (acceptor) {
    uv_timer_init(loop, &acceptor->retry);
    acceptor->uv.handle.data = acceptor->retry.data = acceptor;
    acceptor->accepted = accepted;
    acceptor->user = user;
  }
  return acceptor;
}

static int conclude(ds__acceptor *made, int result, ds__acceptor **acceptor) {
  if (result == 0)
    *acceptor = made;
  else
    ds__acceptor_close(made);
  return result;
}

/* Runs on a thread of the system's. */
static void CALLBACK on_signalled(void *wake, BOOLEAN timed_out) {
  (void)timed_out;
  uv_async_send(wake);
}

/* Gives an instance a new pipe, forgetting the one that it had. */
static int arm(ds__acceptor *acceptor, instance *slot, DWORD flags) {
  HANDLE pipe = CreateNamedPipeW(acceptor->path, PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | flags,
                                 PIPE_REJECT_REMOTE_CLIENTS, PIPE_UNLIMITED_INSTANCES,
                                 PIPE_BUFFER_SIZE, PIPE_BUFFER_SIZE, 0, &acceptor->security);
  slot->pipe = pipe != INVALID_HANDLE_VALUE ? pipe : NULL;
  slot->pending = false;
  if (!slot->pipe)
    return ds__windows_error();
  slot->arrival = (OVERLAPPED){.hEvent = slot->arrival.hEvent};
  slot->pending = !ConnectNamedPipe(pipe, &slot->arrival) && GetLastError() == ERROR_IO_PENDING;
  /* Otherwise a client was quicker than that call, and may have left again. */
  if (!slot->pending)
    uv_async_send(&acceptor->uv.wake);
  return 0;
}

static void on_retry(uv_timer_t *timer) {
  uv_async_send(&((ds__acceptor *)timer->data)->uv.wake);
}

static void on_wake(uv_async_t *wake) {
  ds__acceptor *acceptor = wake->data;
  for (size_t i = 0; i < INSTANCES && !uv_is_closing(&acceptor->uv.handle); i++) {
    instance *slot = &acceptor->instances[i];
    if (slot->pending && !HasOverlappedIoCompleted(&slot->arrival))
      continue;
    /* Replaced before it can be closed, so that the name is never free for another to take. */
    HANDLE connected = slot->pipe;
    if (arm(acceptor, slot, 0) != 0)
      uv_timer_start(&acceptor->retry, on_retry, RETRY_MS, 0);
    ds__conn *conn;
    if (connected && ds__conn_adopt_pipe(wake->loop, connected, true, &conn) == 0)
      acceptor->accepted(acceptor->user, conn);
  }
}

static int open_instance(ds__acceptor *acceptor, instance *slot) {
  slot->arrival.hEvent = CreateEventW(NULL, false, false, NULL);
  if (!slot->arrival.hEvent ||
      !RegisterWaitForSingleObject(&slot->wait, slot->arrival.hEvent, on_signalled,
                                   &acceptor->uv.wake, INFINITE, WT_EXECUTEINWAITTHREAD))
    return ds__windows_error();
  bool first = slot == acceptor->instances;
  int result = arm(acceptor, slot, first ? FILE_FLAG_FIRST_PIPE_INSTANCE : 0);
  return result == UV_EPERM || result == UV_EBUSY ? UV_EADDRINUSE : result;
}

static void close_instance(instance *slot) {
  if (slot->wait)
    UnregisterWaitEx(slot->wait, INVALID_HANDLE_VALUE);
  if (slot->pending)
    CancelIoEx(slot->pipe, &slot->arrival);
  /* The event cannot be waited for: the wait service may have taken its signal. */
  while (slot->pending && !HasOverlappedIoCompleted(&slot->arrival))
    Sleep(1);
  if (slot->pipe)
    CloseHandle(slot->pipe);
  if (slot->arrival.hEvent)
    CloseHandle(slot->arrival.hEvent);
}

int ds__acceptor_open(uv_loop_t *loop, const char *address, uint32_t mode, ds__accept_cb accepted,
                      void *user, ds__acceptor **acceptor) {
  ds__acceptor *made = create(loop, accepted, user);
  if (!made)
    return UV_ENOMEM;
  uv_async_init(loop, &made->uv.wake, on_wake);
  made->path = ds__windows_pipe_path(address);
  const char *others = mode & ~(uint32_t)OWNER_BITS ? EVERY_USER : "";
  int result = made->path ? ds__windows_owner_only(others, &made->security) : UV_ENOMEM;
  for (size_t i = 0; i < INSTANCES && result == 0; i++)
    result = open_instance(made, &made->instances[i]);
  return conclude(made, result, acceptor);
}

static void on_tcp_client(uv_stream_t *server, int result);

static void on_tcp_retry(uv_timer_t *timer) {
  on_tcp_client(&((ds__acceptor *)timer->data)->uv.stream, 0);
}

/* libuv tells of each client once, so a retry takes all that have gathered. */
static void on_tcp_client(uv_stream_t *server, int result) {
  ds__acceptor *acceptor = server->data;
  ds__conn *conn;
  while (result == 0 && !uv_is_closing(&acceptor->uv.handle) &&
         (result = ds__conn_accept_tcp(server, &conn)) == 0)
    acceptor->accepted(acceptor->user, conn);
  if (result == UV_ENOMEM)
    uv_timer_start(&acceptor->retry, on_tcp_retry, RETRY_MS, 0);
}

int ds__acceptor_open_tcp(uv_loop_t *loop, struct sockaddr_storage *address, ds__accept_cb accepted,
                          void *user, ds__acceptor **acceptor) {
  ds__acceptor *made = create(loop, accepted, user);
  if (!made)
    return UV_ENOMEM;
  uv_tcp_init(loop, &made->uv.tcp);
  int size = sizeof *address;
  int result = uv_tcp_bind(&made->uv.tcp, (struct sockaddr *)address, 0);
  if (result == 0)
    result = uv_listen(&made->uv.stream, SOMAXCONN, on_tcp_client);
  if (result == 0)
    result = uv_tcp_getsockname(&made->uv.tcp, (struct sockaddr *)address, &size);
  return conclude(made, result, acceptor);
}

static void free_acceptor(uv_handle_t *retry) {
  free(retry->data);
}

static void on_handle_closed(uv_handle_t *handle) {
  uv_close((uv_handle_t *)&((ds__acceptor *)handle->data)->retry, free_acceptor);
}

void ds__acceptor_close(ds__acceptor *acceptor) {
  if (!acceptor)
    return;
  for (size_t i = 0; i < INSTANCES; i++)
    close_instance(&acceptor->instances[i]);
  LocalFree(acceptor->security.lpSecurityDescriptor);
  free(acceptor->path);
  uv_timer_stop(&acceptor->retry);
  uv_close(&acceptor->uv.handle, on_handle_closed);
}

/* There is no fork to leave a process behind with. */
int ds__acceptor_bequeath(ds__acceptor *acceptor, const ds__buffer *request, uv_file *lifeline) {
  (void)acceptor;
  (void)request;
  *lifeline = -1;
  return UV_ENOTSUP;
}
