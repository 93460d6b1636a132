#include "dsctl.h"

/* The runtime reads the older name if the newer is not set. */
static const char *setting(const char *name) {
  const char *value = getenv(format("DOTNET_%s", name));
  return value ? value : getenv(format("COMPlus_%s", name));
}

static void print_json(const ds_ports *ports, bool default_suspends) {
  ds_json_begin_object(out, NULL);
  ds_json_bool(out, "suspends", ds_ports_suspend(ports) || default_suspends);
  ds_json_bool(out, "default_port_suspends", default_suspends);
  ds_json_string(out, "value", ds_ports_text(ports));
  ds_json_begin_array(out, "ports");
  const ds_port *port;
  for (size_t i = 0; (port = ds_ports_at(ports, i)); i++) {
    ds_json_begin_object(out, NULL);
    ds_json_string(out, "address", port->address);
    ds_json_bool(out, "connects", !port->ignored);
    ds_json_bool(out, "suspends", !port->ignored && port->suspend);
    ds_json_string(out, "warning", port->warning);
    ds_json_end_object(out);
  }
  ds_json_end_array(out);
  ds_json_end_object(out);
}

static void print_text(const ds_ports *ports, bool default_suspends) {
  const ds_port *port;
  for (size_t i = 0; (port = ds_ports_at(ports, i)); i++) {
    print("%zu. \"%s\": %s\n", i + 1, safe(port->address),
          port->ignored   ? "the runtime ignores it"
          : port->suspend ? "the runtime dials it, and waits to be resumed through it"
                          : "the runtime dials it, and does not wait");
    if (port->warning)
      print("   warning: %s\n", port->warning);
  }
  if (ds_ports_count(ports) == 0)
    print("No port besides the default one.\n");
  if (default_suspends)
    print("DOTNET_DefaultDiagnosticPortSuspend makes it wait for `dsctl resume -p PID`.\n");
  print("The program %s.\n", ds_ports_suspend(ports) || default_suspends
                                 ? "is suspended at start-up"
                                 : "starts at once");
}

static int run(char **operands, int count) {
  const char *suspend = count == 0 ? setting("DefaultDiagnosticPortSuspend") : NULL;
  ds_ports *ports;
  ds_error error;
  if (ds_ports_parse(count > 0 ? operands[0] : setting("DiagnosticPorts"), &ports, &error) != DS_OK)
    return failed(&error);
  (json ? print_json : print_text)(ports, suspend && strtoul(suspend, NULL, 16) != 0);
  ds_ports_free(ports);
  return EXIT_DONE;
}

const command ports_command = {
    .name = "ports",
    .operands = "[VALUE]",
    .summary = "Explain what a runtime makes of DOTNET_DiagnosticPorts",
    .details =
        "VALUE is ADDRESS[,connect|,listen][,suspend|,nosuspend];... and by default the\n"
        "environment's. Its tags describe the runtime, unlike those of --diagnostic-port.\n\n"
        "  dsctl ports '/run/monitor.sock, nosuspend'\n",
    .flags = {json_flags},
    .max_operands = 1,
    .run = run};
