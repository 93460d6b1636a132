/* The inside of a router. router.c keeps track of the runtimes; route.c carries one connection. */
#ifndef DS_CLIENT_ROUTER_H
#define DS_CLIENT_ROUTER_H

#include "lib/client/endpoint.h"
#include "protocol/ipc/advertise.h"

#include <dsclient/commands.h>
#include <dsclient/listener.h>
#include <dsclient/router.h>

typedef struct ds__route ds__route;

/* A runtime behind the router. */
typedef struct ds__routed {
  struct ds__routed *next;
  ds_client *client;
  ds__advertise identity;
  ds__route *offer; /* Its idle connection to a tool that listens. */
} ds__routed;

typedef struct ds__router_side {
  char *address;
  bool is_tcp; /* These two are for a side that is dialled. */
  struct sockaddr_storage resolved;
} ds__router_side;

typedef struct ds__router {
  ds_op op;
  ds_router_options options;
  ds__router_side tool;
  ds__router_side runtime;
  ds__acceptor *tools;
  char *alias; /* A second name for that socket, or NULL. */
  ds_listener *listener;
  ds__routed *runtimes;
  ds__route *routes;
  size_t route_count;
  uint64_t last_contact;
  bool announced;
  bool closing;

  /* When both sides are dialled, asking is the only way to learn who the runtime is. */
  ds_client *dialled;
  ds_op *probe;
  ds_info *info;
  uint64_t probe_at;
} ds__router;

/* router.c */

void ds__router_note(ds__router *router, const ds_error *note);

/* Ends it with DS_ERROR_TIMEOUT. */
void ds__router_give_up(ds__router *router);

/* route.c */

/* A ds__accept_cb for a router's tools. */
void ds__route_accept(void *user, ds__conn *tool);

/* Dials the tool in the runtime's name, unless it has an offer there already. */
void ds__route_offer(ds__router *router, ds__routed *runtime);

/* Has each route that waits for a runtime try again. */
void ds__route_retry_all(ds__router *router);

/* Accepts NULL. */
void ds__route_close(ds__route *route);

#endif
