/* Connections on any Unix. They use uv_poll_t and not libuv's streams, whose writes raise SIGPIPE.
 */
#include "lib/os/unix.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

typedef struct waiter {
  ds__conn_cb done;
  void *user;
} waiter;

struct ds__conn {
  uv_poll_t poll;
  int fd; /* -1 once closed. */
  int watched;
  bool in_callback;
  bool connecting; /* Over TCP; `writer` waits for it. */
  waiter reader;
  void *read_data;
  size_t read_capacity;
  waiter writer;
  const uint8_t *write_data;
  size_t write_left;
};

static void on_ready(uv_poll_t *poll, int status, int events);

/* Left until a callback is over, since it usually asks for the same again and a change costs calls.
 */
static void update_watch(ds__conn *conn) {
  int wanted = (conn->reader.done ? UV_READABLE : 0) | (conn->writer.done ? UV_WRITABLE : 0);
  if (conn->in_callback || conn->fd < 0 || wanted == conn->watched)
    return;
  conn->watched = wanted;
  uv_poll_start(&conn->poll, wanted, on_ready);
}

static int send_rest(ds__conn *conn) {
  while (conn->write_left > 0) {
    ssize_t sent = send(conn->fd, conn->write_data, conn->write_left, MSG_NOSIGNAL);
    if (sent < 0)
      return errno == EAGAIN || errno == EINTR ? DS__WRITE_PENDING : -errno;
    conn->write_data += sent;
    conn->write_left -= (size_t)sent;
  }
  return 0;
}

static int end_connecting(ds__conn *conn) {
  int failure = 0;
  socklen_t size = sizeof failure;
  conn->connecting = false;
  return getsockopt(conn->fd, SOL_SOCKET, SO_ERROR, &failure, &size) == 0 ? -failure : -errno;
}

static void notify(waiter *pending, int64_t result) {
  waiter taken = *pending;
  pending->done = NULL;
  taken.done(taken.user, result);
}

static void on_ready(uv_poll_t *poll, int status, int events) {
  ds__conn *conn = poll->data;
  /* libuv stops watching at an error, but data may still be unread, and the calls name the cause.
   */
  if (status < 0) {
    conn->watched = 0;
    events = UV_READABLE | UV_WRITABLE;
  }
  conn->in_callback = true;
  if (conn->writer.done && (events & UV_WRITABLE)) {
    int result = conn->connecting ? end_connecting(conn) : send_rest(conn);
    if (result != DS__WRITE_PENDING)
      notify(&conn->writer, result);
  }
  if (conn->reader.done && (events & UV_READABLE)) {
    ssize_t got = recv(conn->fd, conn->read_data, conn->read_capacity, 0);
    if (got >= 0 || (errno != EAGAIN && errno != EINTR))
      notify(&conn->reader, got > 0 ? got : got == 0 ? UV_EOF : -errno);
  }
  conn->in_callback = false;
  update_watch(conn);
}

int ds__conn_adopt(uv_loop_t *loop, int fd, ds__conn **conn) {
  ds__conn *made = calloc(1, sizeof *made);
  int result = made ? uv_poll_init(loop, &made->poll, fd) : UV_ENOMEM;
  if (result != 0) {
    free(made);
    close(fd);
    return result;
  }
  made->poll.data = made;
  made->fd = fd;
  *conn = made;
  return 0;
}

int ds__unix_connect(int fd, const char *path) {
  struct sockaddr_un name = {.sun_family = AF_UNIX};
  size_t size = strlen(path) + 1;
  if (size > sizeof name.sun_path)
    return UV_ENAMETOOLONG;
  memcpy(name.sun_path, path, size);
  return connect(fd, (struct sockaddr *)&name, sizeof name) == 0 ? 0 : -errno;
}

int ds__conn_dial(uv_loop_t *loop, const char *address, ds__conn **conn) {
  int fd = ds__unix_socket(AF_UNIX);
  if (fd < 0)
    return fd;
  int result = ds__unix_connect(fd, address);
  if (result == UV_ENAMETOOLONG)
    result = ds__unix_connect_long(fd, address);
  if (result == 0)
    return ds__conn_adopt(loop, fd, conn);
  close(fd);
  return result;
}

socklen_t ds__unix_address_size(const struct sockaddr *address) {
  return address->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in);
}

void ds__unix_tune_tcp(int fd) {
  setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
  setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
#ifdef TCP_KEEPIDLE
  setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){60}, sizeof(int));
  setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &(int){10}, sizeof(int));
#endif
}

int ds__conn_dial_tcp(uv_loop_t *loop, const struct sockaddr *address, ds__conn **conn,
                      ds__conn_cb done, void *user) {
  int fd = ds__unix_socket(address->sa_family);
  if (fd < 0)
    return fd;
  ds__unix_tune_tcp(fd);
  if (connect(fd, address, ds__unix_address_size(address)) != 0 && errno != EINPROGRESS) {
    int failure = -errno;
    close(fd);
    return failure;
  }
  int result = ds__conn_adopt(loop, fd, conn);
  if (result == 0) {
    (*conn)->connecting = true;
    (*conn)->writer = (waiter){done, user};
    update_watch(*conn);
  }
  return result;
}

void ds__conn_read(ds__conn *conn, void *data, size_t capacity, ds__conn_cb done, void *user) {
  conn->reader = (waiter){done, user};
  conn->read_data = data;
  conn->read_capacity = capacity;
  update_watch(conn);
}

void ds__conn_cancel_read(ds__conn *conn) {
  conn->reader.done = NULL;
  update_watch(conn);
}

int ds__conn_write(ds__conn *conn, const void *data, size_t size, ds__conn_cb done, void *user) {
  conn->write_data = data;
  conn->write_left = size;
  int result = send_rest(conn);
  if (result == DS__WRITE_PENDING) {
    conn->writer = (waiter){done, user};
    update_watch(conn);
  }
  return result;
}

uint32_t ds__conn_peer_pid(const ds__conn *conn) {
  return ds__unix_peer_pid(conn->fd);
}

bool ds__conn_is_unread(const ds__conn *conn) {
  return ds__unix_is_unread(conn->fd);
}

static void free_conn(uv_handle_t *poll) {
  free(poll->data);
}

void ds__conn_close(ds__conn *conn) {
  if (!conn)
    return;
  uv_close((uv_handle_t *)&conn->poll, free_conn);
  close(conn->fd);
  conn->fd = -1;
  conn->reader.done = NULL;
  conn->writer.done = NULL;
}
