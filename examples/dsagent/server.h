/* Serves /metrics with libmicrohttpd, on the agent's loop. */
#ifndef DSAGENT_SERVER_H
#define DSAGENT_SERVER_H

#include "targets.h"

enum {
  MAX_CONNECTIONS = 64
};

typedef struct server {
  const targets *source;
  struct MHD_Daemon *daemon;
  struct MHD_Connection *connections[MAX_CONNECTIONS]; /* The least recently used first. */
  size_t connection_count;
  uv_poll_t poll;
  bool polling;
  uv_timer_t timer;
} server;

/* Listens on HOST:PORT. Returns EXIT_DONE, or the exit code after saying what is wrong. */
int start_server(server *self, const char *address, const targets *source);

/* The loop must turn once more before `self` goes. */
void stop_server(server *self);

#endif
