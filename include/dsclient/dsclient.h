/* dsclient: a client for the diagnostic port of .NET processes. This gathers every header but uv.h.
 * Start with base.h for the rules, and loop.h for blocking and asynchronous calls. */
#ifndef DSCLIENT_H
#define DSCLIENT_H

/* clang-format off */
#include "base.h"
#include "loop.h"
#include "client.h"
#include "process.h"
#include "commands.h"
#include "dump.h"
#include "providers.h"
#include "session.h"
#include "events.h"
#include "known_events.h"
#include "filter.h"
#include "event_counts.h"
#include "event_output.h"
#include "ports.h"
#include "listener.h"
#include "launch.h"
#include "router.h"
#include "names.h"
#include "named_trace.h"
#include "profile.h"
#include "groups.h"
#include "unclosed.h"
#include "stack_report.h"
#include "gc.h"
#include "heap.h"
#include "counters.h"
#include "counter_output.h"
#include "prometheus.h"
#include "watch.h"
#include "rolling.h"
#include "output.h"
#include "json.h"
/* clang-format on */

#endif
