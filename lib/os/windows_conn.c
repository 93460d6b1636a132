/* Connections on Windows: libuv's streams, on pipes that we open ourselves. libuv's own connect
 * cannot be cancelled while a pipe is busy, and lets the pipe's owner act as us. */
#include "lib/os/windows.h"

#include "lib/os/file.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
  KEEPALIVE_SECONDS = 60
};

typedef struct waiter {
  ds__conn_cb done;
  void *user;
} waiter;

struct ds__conn {
  union {
    uv_handle_t handle;
    uv_stream_t stream;
    uv_pipe_t pipe;
    uv_tcp_t tcp;
  } uv;
  uv_connect_t connecting;
  uint32_t peer_pid;
  bool reading;
  bool in_callback;
  waiter reader;
  uv_buf_t room;
  waiter writer; /* Also hears of a TCP connect. */
  /* Once the stream has ended libuv takes no more reads, so the timer repeats `end` to them. */
  int end;
  uv_timer_t end_timer;
};

/* The system may read the bytes until after a close, so it gets a copy. */
typedef struct pending_write {
  uv_write_t request;
  char data[];
} pending_write;

static void notify(waiter *pending, int64_t result) {
  waiter taken = *pending;
  pending->done = NULL;
  if (taken.done)
    taken.done(taken.user, result);
}

static void give_room(uv_handle_t *handle, size_t suggested, uv_buf_t *room) {
  (void)suggested;
  *room = ((ds__conn *)handle->data)->room;
}

static void on_end_timer(uv_timer_t *timer) {
  ds__conn *conn = timer->data;
  notify(&conn->reader, conn->end);
}

static void on_read(uv_stream_t *stream, ssize_t result, const uv_buf_t *room);

/* A runtime ends a stream by disconnecting its pipe, which libuv reports as UV_EPIPE. */
static void note_end(ds__conn *conn, int code) {
  conn->end = code == UV_EPIPE || code == UV_ENOTCONN ? UV_EOF : code;
}

/* Left until a callback is over, since it usually asks for more. */
static void update_reading(ds__conn *conn) {
  if (conn->in_callback || uv_is_closing(&conn->uv.handle))
    return;
  bool wanted = conn->reader.done && conn->end == 0;
  if (wanted && !conn->reading)
    note_end(conn, uv_read_start(&conn->uv.stream, give_room, on_read));
  else if (!wanted && conn->reading)
    uv_read_stop(&conn->uv.stream);
  conn->reading = wanted;
  if (conn->reader.done && conn->end != 0)
    uv_timer_start(&conn->end_timer, on_end_timer, 0, 0);
}

static void on_read(uv_stream_t *stream, ssize_t result, const uv_buf_t *room) {
  (void)room;
  ds__conn *conn = stream->data;
  if (result == 0)
    return;
  if (result < 0)
    note_end(conn, (int)result);
  conn->in_callback = true;
  notify(&conn->reader, result > 0 ? result : conn->end);
  conn->in_callback = false;
  update_reading(conn);
}

static ds__conn *create(uv_loop_t *loop, uv_handle_type type) {
  ds__conn *conn = calloc(1, sizeof *conn);
  if (!conn)
    return NULL;
  /* These make no system object, and cannot fail. */
  if (type == UV_TCP)
    uv_tcp_init(loop, &conn->uv.tcp);
  else
    uv_pipe_init(loop, &conn->uv.pipe, false);
  uv_timer_init(loop, &conn->end_timer);
  conn->uv.handle.data = conn->end_timer.data = conn;
  return conn;
}

/* Gives `made` to the caller if `result` is 0, and closes it if not. */
static int conclude(ds__conn *made, int result, ds__conn **conn) {
  if (result == 0)
    *conn = made;
  else
    ds__conn_close(made);
  return result;
}

int ds__conn_adopt_pipe(uv_loop_t *loop, HANDLE pipe, bool serving, ds__conn **conn) {
  ds__conn *made = create(loop, UV_NAMED_PIPE);
  uv_file file = made ? uv_open_osfhandle(pipe) : -1;
  if (file < 0) {
    CloseHandle(pipe);
    return conclude(made, made ? UV_EMFILE : UV_ENOMEM, conn);
  }
  ULONG peer;
  if (serving ? GetNamedPipeClientProcessId(pipe, &peer) : GetNamedPipeServerProcessId(pipe, &peer))
    made->peer_pid = peer;
  int result = uv_pipe_open(&made->uv.pipe, file);
  if (result != 0)
    ds__file_close(file);
  return conclude(made, result, conn);
}

int ds__conn_dial(uv_loop_t *loop, const char *address, ds__conn **conn) {
  wchar_t *path = ds__windows_pipe_path(address);
  if (!path)
    return UV_ENOMEM;
  /* Not GENERIC_WRITE, which also asks for the right to serve the pipe. */
  HANDLE pipe = CreateFileW(
      path, GENERIC_READ | FILE_WRITE_DATA | FILE_WRITE_ATTRIBUTES, 0, NULL, OPEN_EXISTING,
      FILE_FLAG_OVERLAPPED | SECURITY_SQOS_PRESENT | SECURITY_IDENTIFICATION, NULL);
  int result = pipe != INVALID_HANDLE_VALUE ? 0 : ds__windows_error();
  free(path);
  if (result != 0)
    return result == UV_EBUSY ? UV_EAGAIN : result;
  /* A ".." in the name can lead out of the pipes, to a file that must not be written to. */
  if (GetFileType(pipe) == FILE_TYPE_PIPE)
    return ds__conn_adopt_pipe(loop, pipe, false, conn);
  CloseHandle(pipe);
  return UV_ECONNREFUSED;
}

/* Sends small writes at once, and lets a peer that has vanished be noticed. */
static void tune_tcp(ds__conn *conn) {
  uv_tcp_nodelay(&conn->uv.tcp, true);
  uv_tcp_keepalive(&conn->uv.tcp, true, KEEPALIVE_SECONDS);
}

static void on_connected(uv_connect_t *request, int result) {
  ds__conn *conn = request->handle->data;
  if (result == 0 && conn->writer.done)
    tune_tcp(conn);
  notify(&conn->writer, result);
}

int ds__conn_dial_tcp(uv_loop_t *loop, const struct sockaddr *address, ds__conn **conn,
                      ds__conn_cb done, void *user) {
  ds__conn *made = create(loop, UV_TCP);
  if (!made)
    return UV_ENOMEM;
  made->writer = (waiter){done, user};
  return conclude(made, uv_tcp_connect(&made->connecting, &made->uv.tcp, address, on_connected),
                  conn);
}

int ds__conn_accept_tcp(uv_stream_t *server, ds__conn **conn) {
  ds__conn *made = create(server->loop, UV_TCP);
  int result = made ? uv_accept(server, &made->uv.stream) : UV_ENOMEM;
  if (result == 0)
    tune_tcp(made);
  return conclude(made, result, conn);
}

void ds__conn_read(ds__conn *conn, void *data, size_t capacity, ds__conn_cb done, void *user) {
  conn->reader = (waiter){done, user};
  conn->room = uv_buf_init(data, capacity < INT_MAX ? (unsigned)capacity : INT_MAX);
  update_reading(conn);
}

void ds__conn_cancel_read(ds__conn *conn) {
  conn->reader.done = NULL;
  update_reading(conn);
}

/* libuv calls a pipe that its peer has closed UV_EOF or UV_EAGAIN, by version and by timing. */
static int write_result(int code) {
  return code == UV_EOF || code == UV_EAGAIN ? UV_EPIPE : code;
}

static void on_written(uv_write_t *request, int result) {
  ds__conn *conn = request->handle->data;
  free(request);
  notify(&conn->writer, write_result(result));
}

int ds__conn_write(ds__conn *conn, const void *data, size_t size, ds__conn_cb done, void *user) {
  pending_write *write = size < INT_MAX ? malloc(sizeof *write + size) : NULL;
  if (!write)
    return UV_ENOMEM;
  uv_buf_t bytes = uv_buf_init(memcpy(write->data, data, size), (unsigned)size);
  int result = uv_write(&write->request, &conn->uv.stream, &bytes, 1, on_written);
  if (result != 0) {
    free(write);
    return write_result(result);
  }
  conn->writer = (waiter){done, user};
  return DS__WRITE_PENDING;
}

uint32_t ds__conn_peer_pid(const ds__conn *conn) {
  return conn->peer_pid;
}

bool ds__conn_is_unread(const ds__conn *conn) {
  (void)conn;
  return false;
}

static void free_conn(uv_handle_t *timer) {
  free(timer->data);
}

static void on_stream_closed(uv_handle_t *stream) {
  uv_close((uv_handle_t *)&((ds__conn *)stream->data)->end_timer, free_conn);
}

void ds__conn_close(ds__conn *conn) {
  if (!conn)
    return;
  conn->reader.done = NULL;
  conn->writer.done = NULL;
  uv_close(&conn->uv.handle, on_stream_closed);
}
