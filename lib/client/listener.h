/* The inside of a listener. listener.c has the public calls and the clock; arrival.c follows each
 * runtime from its first connection to its end. */
#ifndef DS_CLIENT_LISTENER_H
#define DS_CLIENT_LISTENER_H

#include "lib/client/client.h"
#include "protocol/ipc/advertise.h"
#include "protocol/ipc/frame.h"

#include <dsclient/listener.h>

enum {
  DS__LISTENER_TICK_MS = 500
};

/* A connection that has been accepted and not given to a request. */
typedef struct ds__caller ds__caller;

typedef struct ds__runtime {
  struct ds__runtime *next;
  ds_listener *listener;
  ds__advertise identity;
  uint32_t peer_pid;      /* The runtime's or a router's, if it is known. */
  ds__os_process process; /* `pid` is 0 unless that is the runtime's. */
  ds_arrival arrival;
  char cookie[DS__GUID_TEXT_SIZE];

  ds_client *client; /* NULL once freed. The listener's until it is handed out. */
  bool handed_out;
  bool ended;
  ds__caller *callers;
  ds__caller *left; /* Requests that have been left to us, and have no connection yet. */
  uint64_t seen_at; /* When it last showed that it is alive. */
  uint64_t checked_at;

  /* A runtime that lists the address twice dials twice, and waits for a resume on each. */
  bool wants_resume;
  size_t resumed_ports;
} ds__runtime;

struct ds_listener {
  ds_loop *loop; /* Not to be used once `closing`. */
  uv_timer_t clock;
  ds_listener_options options;
  ds__acceptor *acceptor;
  char *address;
  ds__ipc_request resume;

  ds__caller *greeting; /* Those that have not said who they are, oldest first. */
  ds__runtime *runtimes;
  struct ds__accept *accepts;

  bool closing;
  uint64_t divert_at; /* 0 unless that is still to do. */
  uint64_t close_by;
  unsigned closing_ticks;
  bool *closed;
};

/* listener.c */

/* Makes the clock tick within `delay_ms`. */
void ds__listener_wake_in(ds_listener *listener, uint64_t delay_ms);

/* Gives new runtimes to whoever waits for them. */
void ds__listener_hand_out(ds_listener *listener);

/* arrival.c */

/* A ds__accept_cb for a listener. */
void ds__listener_greet(void *user, ds__conn *conn);

/* Hangs up on those that have had their time to say who they are, or on all. */
void ds__listener_drop_silent(ds_listener *listener, bool all);

/* Notices an end that no connection has shown. */
void ds__runtime_check(ds__runtime *runtime);

/* Resumes it, now or when it next dials, unless the listener is to leave it suspended. */
void ds__runtime_let_go(ds__runtime *runtime);

/* Whether a resume or a request is still under way. */
bool ds__runtime_is_busy(const ds__runtime *runtime);

/* Moves the requests that have been left to us and have no answer to its default port, if it can.
 */
void ds__runtime_divert(ds__runtime *runtime);

/* The caller has unlinked it. */
void ds__runtime_free(ds__runtime *runtime);

#endif
