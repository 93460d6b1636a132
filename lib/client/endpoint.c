#include "lib/client/endpoint.h"

#include "lib/os/file.h"
#include "protocol/ipc/address.h"
#include "protocol/ipc/ports.h"

#include <stdio.h>
#include <string.h>

ds_status ds_ports_parse(const char *value, ds_ports **ports, ds_error *error) {
  return ds__ports_parse(value, DS__LONGEST_ADDRESS, ports, error);
}

bool ds__is_tcp(const char *address) {
  ds__tcp_address parts;
  return ds__tcp_address_parse(ds__span_of(address), &parts);
}

/* Prefers IPv4, as the router of Microsoft's at the other end may. */
static int look_up(uv_loop_t *loop, const char *host, uint16_t port,
                   struct sockaddr_storage *resolved) {
  uv_getaddrinfo_t request;
  char service[8];
  snprintf(service, sizeof service, "%u", port);
  struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
  int result = uv_getaddrinfo(loop, &request, NULL, host, service, &hints);
  if (result != 0)
    return result;
  const struct addrinfo *chosen = request.addrinfo;
  while (chosen->ai_family != AF_INET && chosen->ai_next)
    chosen = chosen->ai_next;
  memcpy(resolved, chosen->ai_addr, chosen->ai_addrlen);
  uv_freeaddrinfo(request.addrinfo);
  return 0;
}

ds_status ds__tcp_resolve(uv_loop_t *loop, const char *address, struct sockaddr_storage *resolved,
                          ds_error *error) {
  ds__tcp_address parts;
  char host[256];
  ds__tcp_address_parse(ds__span_of(address), &parts);
  if (!parts.valid || parts.host.size >= sizeof host)
    return ds__fail(error, DS_ERROR_ARGUMENT,
                    "\"%.300s\" is not a TCP address; write HOST:PORT or [IPV6]:PORT, with a port "
                    "up to 65535",
                    address);
  if (parts.host.size == 0 || ds__span_is(parts.host, "localhost"))
    parts.host = ds__span_of("127.0.0.1");
  else if (ds__span_is(parts.host, "*"))
    parts.host = ds__span_of("0.0.0.0");
  snprintf(host, sizeof host, "%.*s", (int)parts.host.size, parts.host.text);

  if (uv_ip4_addr(host, parts.port, (struct sockaddr_in *)resolved) == 0 ||
      uv_ip6_addr(host, parts.port, (struct sockaddr_in6 *)resolved) == 0)
    return DS_OK;
  int result = look_up(loop, host, parts.port, resolved);
  char cause[128];
  return result == 0 ? DS_OK
                     : ds__fail(error, DS_ERROR_NOT_FOUND, "cannot find the host %s: %s", host,
                                uv_strerror_r(result, cause, sizeof cause));
}

static char *format_tcp(const struct sockaddr_storage *address) {
  char host[64] = "";
  uv_ip_name((const struct sockaddr *)address, host, sizeof host);
  /* Both families have the port at this place, in network order. */
  const uint8_t *port = (const uint8_t *)&((const struct sockaddr_in *)address)->sin_port;
  unsigned number = (unsigned)port[0] << 8 | port[1];
  return address->ss_family == AF_INET6 ? ds__format("[%s]:%u", host, number)
                                        : ds__format("%s:%u", host, number);
}

static ds_status explain(int code, const char *address, ds_error *error) {
  if (code == UV_EADDRINUSE)
    return ds__fail(error, DS_ERROR_CONFLICT,
                    "another process listens on %.500s; choose another address, or connect to "
                    "this one if it is a runtime's or a router's",
                    address);
  if (code == UV_EEXIST)
    return ds__fail(error, DS_ERROR_CONFLICT,
                    "%.500s is there already and is not a socket; choose another path", address);
  if (code == UV_ENAMETOOLONG)
    return ds__fail(error, DS_ERROR_LIMIT,
                    "%.500s is over %d bytes, which no runtime can dial; choose a shorter path",
                    address, DS__LONGEST_ADDRESS);
  if (code == UV_ENOENT)
    return ds__fail(error, DS_ERROR_NOT_FOUND, "the directory of %.500s does not exist", address);
  return ds__os_fail(error, code, "listen on", address);
}

ds_status ds__listen(uv_loop_t *loop, const char *address, uint32_t mode, ds__accept_cb accepted,
                     void *user, ds__acceptor **acceptor, char **actual, ds_error *error) {
  *acceptor = NULL;
  *actual = NULL;
  if (!address || address[0] == '\0')
    return ds__fail(error, DS_ERROR_ARGUMENT, "the address is empty");
  if (mode > 0777)
    return ds__fail(error, DS_ERROR_ARGUMENT, "the mode has more than permission bits");
  bool tcp = ds__is_tcp(address);
  struct sockaddr_storage resolved;
  ds_status status = tcp ? ds__tcp_resolve(loop, address, &resolved, error) : DS_OK;
  if (status != DS_OK)
    return status;
  int result = tcp ? ds__acceptor_open_tcp(loop, &resolved, accepted, user, acceptor)
                   : ds__acceptor_open(loop, address, mode ? mode : 0600, accepted, user, acceptor);
  if (result != 0) {
    status = explain(result, address, error);
    if (error)
      error->os_error = result;
    return status;
  }
  *actual = tcp ? format_tcp(&resolved) : ds__copy_text(address);
  if (*actual)
    return DS_OK;
  ds__acceptor_close(*acceptor);
  *acceptor = NULL;
  return ds__no_memory(error);
}
