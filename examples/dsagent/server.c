#include "server.h"

#include "cli/print.h"

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
  IDLE_SECONDS = 30,
  /* Where libmicrohttpd has no one descriptor to wait on. */
  TICK_MS = 50,
  /* Once it has been full, it listens again only in the run after the one that made room. */
  IDLE_TICK_MS = 1000
};

static ds_flow append(void *user, const uint8_t *data, size_t size) {
  return fwrite(data, 1, size, user) == size ? DS_CONTINUE : DS_ABORT;
}

static bool write_page(const targets *source, FILE *body) {
  ds_prometheus *page;
  ds_output *output = NULL;
  bool made = ds_prometheus_new(&page, NULL) == DS_OK &&
              ds_output_new(append, body, NULL, &output, NULL) == DS_OK;
  if (made)
    add_targets_to_page(source, page);
  made = made && ds_prometheus_write(page, output, NULL) == DS_OK;
  ds_output_free(output);
  ds_prometheus_free(page);
  return made;
}

static void forget_connection(server *self, const struct MHD_Connection *connection) {
  size_t kept = 0;
  for (size_t i = 0; i < self->connection_count; i++)
    if (self->connections[i] != connection)
      self->connections[kept++] = self->connections[i];
  self->connection_count = kept;
}

/* When there are too many, the one that has gone longest without a request makes room. */
static void note_use(server *self, struct MHD_Connection *connection) {
  forget_connection(self, connection);
  if (self->connection_count == MAX_CONNECTIONS) {
    struct MHD_Connection *oldest = self->connections[0];
    shutdown(MHD_get_connection_info(oldest, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
             SHUT_RDWR);
    forget_connection(self, oldest);
  }
  self->connections[self->connection_count++] = connection;
}

static void on_connection(void *user, struct MHD_Connection *connection, void **state,
                          enum MHD_ConnectionNotificationCode code) {
  (void)state;
  if (code == MHD_CONNECTION_NOTIFY_STARTED)
    note_use(user, connection);
  else
    forget_connection(user, connection);
}

static struct MHD_Response *metrics_response(const targets *source) {
  char *text = NULL;
  size_t size = 0;
  FILE *body = open_memstream(&text, &size);
  if (!body)
    return NULL;
  bool written = write_page(source, body);
  struct MHD_Response *response =
      fclose(body) == 0 && written
          ? MHD_create_response_from_buffer(size, text, MHD_RESPMEM_MUST_FREE)
          : NULL;
  if (!response)
    free(text);
  return response;
}

static enum MHD_Result on_request(void *user, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, void **state) {
  static char hint[] = "The metrics are at GET /metrics.\n";
  server *self = user;
  (void)version;
  (void)upload;
  if (!*state)
    note_use(self, connection);
  bool reads = strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0;
  unsigned status = !reads                          ? MHD_HTTP_METHOD_NOT_ALLOWED
                    : strcmp(path, "/metrics") != 0 ? MHD_HTTP_NOT_FOUND
                                                    : MHD_HTTP_OK;
  /* An answer to the first call, which brings only the headers, would close the connection. */
  if (status == MHD_HTTP_OK && (!*state || *upload_size > 0)) {
    *state = user;
    *upload_size = 0;
    return MHD_YES;
  }
  struct MHD_Response *response =
      status == MHD_HTTP_OK
          ? metrics_response(self->source)
          : MHD_create_response_from_buffer(strlen(hint), hint, MHD_RESPMEM_PERSISTENT);
  if (!response)
    return MHD_NO;
  MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, DS_PROMETHEUS_CONTENT_TYPE);
  if (!reads)
    MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
  enum MHD_Result result = MHD_queue_response(connection, status, response);
  MHD_destroy_response(response);
  return result;
}

static void on_timer(uv_timer_t *timer);

static void serve(server *self) {
  MHD_run(self->daemon);
  MHD_UNSIGNED_LONG_LONG delay;
  unsigned longest = self->polling ? IDLE_TICK_MS : TICK_MS;
  if (MHD_get_timeout(self->daemon, &delay) != MHD_YES || delay > longest)
    delay = longest;
  uv_timer_start(&self->timer, on_timer, delay > 0 ? delay : 1, 0);
}

static void on_timer(uv_timer_t *timer) {
  serve(timer->data);
}

static void on_ready(uv_poll_t *poll, int status, int events) {
  (void)status;
  (void)events;
  serve(poll->data);
}

/* Takes HOST:PORT, [IPV6]:PORT, :PORT for loopback and *:PORT for every interface. */
static int resolve(const char *address, struct addrinfo **found) {
  address += strspn(address, " ");
  const char *colon = strrchr(address, ':');
  const char *port = colon ? colon + 1 : address;
  char *end;
  long number = strtol(port, &end, 10);
  if (end == port || end[strspn(end, " \r\n")] != '\0' || number < 0 || number > UINT16_MAX)
    return usage_error("--listen \"%.200s\" has no port from 0 to 65535; write HOST:PORT", address);
  int size = colon ? (int)(colon - address) : 0;
  bool bracketed = size >= 2 && address[0] == '[' && address[size - 1] == ']';
  const char *host = format("%.*s", size - 2 * bracketed, address + bracketed);
  host = !host[0] ? "127.0.0.1" : strcmp(host, "*") == 0 ? "0.0.0.0" : host;
  struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
  int result = getaddrinfo(host, format("%ld", number), &hints, found);
  if (result != 0)
    note("cannot find the host \"%.200s\": %s", host, gai_strerror(result));
  return result == 0 ? EXIT_DONE : EXIT_FAILED;
}

static int listen_on(const struct addrinfo *place) {
  int fd = socket(place->ai_family, SOCK_STREAM, 0);
  if (fd < 0)
    return -errno;
  setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
  if (bind(fd, place->ai_addr, place->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
    return fd;
  int result = -errno;
  close(fd);
  return result;
}

static void announce(int fd) {
  struct sockaddr_storage place = {0};
  socklen_t size = sizeof place;
  char host[INET6_ADDRSTRLEN + 32] = "";
  char port[8] = "";
  getsockname(fd, (struct sockaddr *)&place, &size);
  getnameinfo((struct sockaddr *)&place, size, host, sizeof host, port, sizeof port,
              NI_NUMERICHOST | NI_NUMERICSERV);
  note("serving http://%s:%s/metrics", strchr(host, ':') ? format("[%s]", host) : host, port);
}

int start_server(server *self, const char *address, const targets *source) {
  struct addrinfo *found = NULL;
  int exit_code = resolve(address, &found);
  if (exit_code != EXIT_DONE || !found)
    return exit_code;
  int fd = listen_on(found);
  freeaddrinfo(found);
  if (fd < 0) {
    note("cannot listen on %s: %s; choose another address with --listen", address, uv_strerror(fd));
    return EXIT_FAILED;
  }
  self->source = source;
  /* Its own limit leaves room for the connections that it has yet to find shut down. */
  self->daemon = MHD_start_daemon(
      MHD_USE_AUTO, 0, NULL, NULL, on_request, self, MHD_OPTION_LISTEN_SOCKET, fd,
      MHD_OPTION_CONNECTION_LIMIT, 2U * MAX_CONNECTIONS, MHD_OPTION_NOTIFY_CONNECTION,
      on_connection, self, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
  if (!self->daemon) {
    note("libmicrohttpd cannot start");
    return EXIT_FAILED;
  }
  const union MHD_DaemonInfo *info = MHD_get_daemon_info(self->daemon, MHD_DAEMON_INFO_EPOLL_FD);
  self->polling = info && uv_poll_init(source->uv, &self->poll, info->epoll_fd) == 0;
  uv_timer_init(source->uv, &self->timer);
  self->poll.data = self->timer.data = self;
  if (self->polling)
    uv_poll_start(&self->poll, UV_READABLE, on_ready);
  serve(self);
  announce(fd);
  return EXIT_DONE;
}

void stop_server(server *self) {
  if (!self->daemon)
    return;
  if (self->polling)
    uv_close((uv_handle_t *)&self->poll, NULL);
  uv_close((uv_handle_t *)&self->timer, NULL);
  MHD_stop_daemon(self->daemon);
  self->daemon = NULL;
}
