/* Carrying a diagnostic port between a tool and a runtime that cannot reach each other, such as
 * Mono on a phone, which speaks TCP. */
#ifndef DSCLIENT_ROUTER_H
#define DSCLIENT_ROUTER_H

#include "loop.h"

DS_BEGIN_DECLS

/* Either address may be local or TCP, as for ds_listener_open(). */
typedef struct ds_router_options {
  uint32_t size;
  uint32_t runtime_timeout_ms; /* Give up after so long without a runtime; 0 for never. */

  /* The router listens here for tools, or with `dial_tool` dials a tool that listens, once for each
   * runtime. NULL to listen where tools find it by our pid. */
  const char *tool_address;
  /* The router listens here for runtimes, or with `dial_runtime` dials one. Tools that dial in
   * reach the runtime that has been there longest. */
  const char *runtime_address;
  bool dial_tool;
  bool dial_runtime;

  /* Once it is listening, with the addresses as they turned out. */
  void (*on_ready)(void *user, const char *tool_address, const char *runtime_address);
  /* A runtime has come or gone, with the status DS_OK; or a tool's request has failed. */
  ds_notice_cb on_notice;
  void *user;
} ds_router_options;

/* Routes until it is stopped (see loop.h), which is success and closes every connection. It resumes
 * nothing itself, and carries 1,024 connections at a time. The timeout in `call` is not used.
 *
 * If it listens for tools and dials the runtime, it copies bytes without reading them. So a runtime
 * may dial that side too, to reach another router's `runtime_address` over TCP.
 * Errors: those of ds_listener_open(); DS_ERROR_TIMEOUT. */
DS_API ds_status ds_router_run(ds_loop *loop, const ds_router_options *options, const ds_call *call,
                               ds_error *error);

DS_END_DECLS

#endif
