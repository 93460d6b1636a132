/* dsclient: a client for the diagnostic port of .NET processes. This gathers every header but uv.h.
 * Start with base.h for the rules, and loop.h for blocking and asynchronous calls. */
#ifndef DSCLIENT_H
#define DSCLIENT_H

#include "base.h"
#include "client.h"
#include "commands.h"
#include "dump.h"
#include "events.h"
#include "json.h"
#include "loop.h"
#include "output.h"
#include "process.h"
#include "providers.h"
#include "session.h"

#endif
