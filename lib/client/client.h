/* The inside of a client: who the target is, and how to get a connection to it. */
#ifndef DS_CLIENT_CLIENT_H
#define DS_CLIENT_CLIENT_H

#include "lib/client/discovery.h"
#include "lib/client/loop.h"
#include "lib/os/os.h"

#include <dsclient/client.h>

typedef struct ds__task ds__task;

typedef struct ds__transport {
  /* Gives a connection that is ready for a request. DS_OK with no connection means "not yet": the
   * transport then calls ds__client_pump() when it is worth asking again. */
  ds_status (*connect)(ds_client *client, ds__conn **conn, ds_error *error);
  /* Lets go of `client->link`, as the client is freed. */
  void (*release)(ds_client *client);
  /* Sees to a request whose sender will not wait. Takes over `conn`, on which it has been sent, or
   * else is NULL, and may empty `request`. NULL if the transport has no way. */
  void (*leave)(ds_client *client, ds__conn *conn, ds__buffer *request);
} ds__transport;

struct ds_client {
  ds_loop *loop;
  bool owns_loop;
  size_t references;
  uint32_t timeout_ms; /* 0 for each operation's default. */

  const ds__transport *transport;
  void *link;                      /* The transport's. */
  ds__os_process process;          /* `pid` is 0 while it is not known. */
  bool pid_required;               /* Talk to nobody but that process. */
  ds__described_process described; /* For ds_client_process(). */

  ds__task *queue; /* The first has the connection, or is waiting for one. */
  bool pumping;
};

/* Makes a client for `address`, which is copied. */
ds_status ds__client_new(const ds__transport *transport, const char *address,
                         const ds_client_options *options, ds_client **client, ds_error *error);

/* An operation that uses a client holds a reference, and names the client as its `owner`. */
ds_client *ds__client_ref(ds_client *client);
void ds__client_unref(ds_client *client);

/* Records which process is at the other end of a connection. */
void ds__client_learn_peer(ds_client *client, uint32_t pid);

/* The pid whose files and facts are the runtime's: 0 if it is unknown or only a router's. */
uint32_t ds__client_local_pid(const ds_client *client);

/* Whether the process, or the client's target, is known to have ended. */
bool ds__process_ended(const ds__os_process *process);
bool ds__client_target_gone(const ds_client *client);

typedef struct ds__target_name {
  char text[300];
} ds__target_name;

/* "process 42", or "the runtime at ADDRESS", for messages. */
ds__target_name ds__client_describe(const ds_client *client);

/* Puts a request in at the process's default port, and waits for nothing. False if it cannot. */
bool ds__process_post(uv_loop_t *loop, const ds__os_process *process, const ds__buffer *request);

/* Starts the first queued request if it can. */
void ds__client_pump(ds_client *client);

#endif
