#include "dsctl.h"

#include <uv.h>

#define MODES "server-server|server-client|client-server|client-client|android-emu|ios-sim"
#define LEVELS "none|critical|error|warning|info|debug|trace"

enum {
  DIALS_RUNTIME = 1, /* The bits of an index in MODES. */
  DIALS_TOOL = 2,
  PRESET = 4,
  INFO = 4 /* In LEVELS. */
};

/* Each pair is the server's address and the client's. */
static const char *ipc[2];
static const char *tcp[2];
static uint64_t runtime_timeout_ms;
static int level = INFO;

static void on_ready(void *user, const char *tool_address, const char *runtime_address) {
  const ds_router_options *options = user;
  if (json) {
    ds_json_begin_object(out, NULL);
    ds_json_int(out, "pid", uv_os_getpid());
    ds_json_string(out, "ipc", tool_address);
    ds_json_string(out, "tcp", runtime_address);
    ds_json_end_object(out);
  } else {
    print("Router %d: IPC %s %s <-> TCP %s %s\n", (int)uv_os_getpid(),
          options->dial_tool ? "client" : "server", safe(tool_address),
          options->dial_runtime ? "client" : "server", safe(runtime_address));
  }
  ds_output_flush(out, NULL);
  if (!options->dial_runtime && strchr(runtime_address, ':') &&
      strncmp(runtime_address, "127.", 4) != 0 && strncmp(runtime_address, "[::1]", 5) != 0)
    note("%s is open to the network, with no authentication or encryption", runtime_address);
}

static void on_notice(void *user, const ds_error *notice) {
  (void)user;
  if (level >= INFO)
    note("%s", notice->message);
}

static int route(ds_router_options *options) {
  ds_loop *loop;
  ds_error error;
  if (ds_loop_new(&loop, &error) != DS_OK)
    return failed(&error);
  options->user = options;
  handle_interrupts(loop);
  ds_status status = ds_router_run(loop, options, NULL, &error);
  handle_interrupts(NULL);
  ds_loop_free(loop);
  return status == DS_OK ? EXIT_DONE : failed(&error);
}

static int run(char **operands, int count) {
  (void)count;
  int mode = find_choice(MODES, operands[0]);
  if (find_choice("server-websocket|client-websocket|android|ios", operands[0]) >= 0)
    return usage_error("router %s is not included; for websockets, adb and USB use dotnet-dsrouter",
                       operands[0]);
  if (mode < 0)
    return usage_error("there is no mode \"%.100s\"; choose from " MODES, operands[0]);
  bool dial_tool = mode & DIALS_TOOL;
  bool dial_runtime = mode & DIALS_RUNTIME;
  if (!tcp[dial_runtime] && (!dial_runtime || (mode & PRESET)))
    tcp[dial_runtime] = mode & PRESET ? "127.0.0.1:9000" : "127.0.0.1:0";
  if (ipc[!dial_tool] || tcp[!dial_runtime] || (dial_tool && !ipc[1]) || !tcp[dial_runtime])
    return usage_error("router %s takes --ipc-%s and --tcp-%s", operands[0],
                       dial_tool ? "client" : "server", dial_runtime ? "client" : "server");
  if (runtime_timeout_ms > UINT32_MAX)
    return usage_error("--runtime-timeout is at most 49d");
  return route(&(ds_router_options){.size = sizeof(ds_router_options),
                                    .runtime_timeout_ms = (uint32_t)runtime_timeout_ms,
                                    .tool_address = ipc[dial_tool],
                                    .runtime_address = tcp[dial_runtime],
                                    .dial_tool = dial_tool,
                                    .dial_runtime = dial_runtime,
                                    .on_ready = on_ready,
                                    .on_notice = on_notice});
}

static const char *refuse(const flag *self, const char *text) {
  (void)self;
  (void)text;
  return "websockets, adb and USB are not included; use dotnet-dsrouter";
}

static const flag flags[] = {
    {"-ipcs, --ipc-server", "ADDRESS", parse_text, &ipc[0],
     "Where to listen for tools (default: where they find it by the router's pid)"},
    {"-ipcc, --ipc-client", "ADDRESS", parse_text, &ipc[1],
     "The --diagnostic-port of a tool to dial"},
    {"-tcps, --tcp-server", "HOST:PORT", parse_text, &tcp[0],
     "Where to listen for runtimes. No HOST is loopback, * is every interface, and port 0 any free "
     "one (default: 127.0.0.1:0)"},
    {"-tcpc, --tcp-client", "HOST:PORT", parse_text, &tcp[1], "The runtime to dial"},
    {"-rt, --runtime-timeout", "TIME", parse_duration, &runtime_timeout_ms,
     "Give up after this long without a runtime (default: never)"},
    {"-v, --verbose", LEVELS, parse_choice, &level,
     "Below info, say nothing of runtimes and failed requests"},
    {"-fp, --forward-port, -ws, --web-socket", "VALUE", refuse, NULL, "Not included"},
    {0}};

const command router_command = {
    .name = "router",
    .operands = "MODE",
    .summary = "Carry a diagnostic port between local tools and a runtime on TCP",
    .details =
        "MODE is server-server, server-client, client-server or client-client: what the router is "
        "to\ntools, and then to the runtime. android-emu is server-server and ios-sim is "
        "server-client, on\n127.0.0.1:9000. TCP has no authentication: whoever can connect can run "
        "code in the target.\n\n"
        "  dsctl router server-server --tcp-server 127.0.0.1:9000 &\n"
        "  dsctl trace collect -p $!\n",
    .flags = {flags, json_flags},
    .min_operands = 1,
    .max_operands = 1,
    .run = run};
