/* The two ways of writing a diagnostic port, which look alike and mean opposite things:
 *
 *   DOTNET_DiagnosticPorts  ADDRESS[,connect|,listen][,suspend|,nosuspend];...
 *                           The tags describe the runtime. Without any, it connects and suspends.
 *   --diagnostic-port       ADDRESS[,listen|,connect]
 *                           The tag describes the tool. Without one, it listens. */
#ifndef DSCLIENT_PORTS_H
#define DSCLIENT_PORTS_H

#include "base.h"

DS_BEGIN_DECLS

/* The entries of a DOTNET_DiagnosticPorts value. */
typedef struct ds_ports ds_ports;

/* Made by the library; later versions may add fields at the end. */
typedef struct ds_port {
  const char *address; /* Exactly as the runtime takes it. */
  bool listen;         /* As its tags say. */
  bool suspend;
  bool ignored;        /* CoreCLR 10 makes no port of it, and does not wait for it. */
  const char *warning; /* What is likely not as its writer meant, safe to print; or NULL. */
} ds_port;

/* Reads a value as the runtime does, which takes any text; NULL is the empty value. Entries with no
 * text are left out. Free `*ports` with ds_ports_free().
 * Errors: DS_ERROR_LIMIT past 1,024 entries. */
DS_API ds_status ds_ports_parse(const char *value, ds_ports **ports, ds_error *error);

/* Appends an entry, unless no runtime could read `address` back or dial it. `listen` is for Mono
 * alone. Errors: DS_ERROR_LIMIT. */
DS_API ds_status ds_ports_add(ds_ports *ports, const char *address, bool listen, bool suspend,
                              ds_error *error);

/* These cannot fail. An index past the end gives NULL. Results last until the next add. */
DS_API size_t ds_ports_count(const ds_ports *ports);
DS_API const ds_port *ds_ports_at(const ds_ports *ports, size_t index);

/* Whether these entries make a runtime wait at start-up. */
DS_API bool ds_ports_suspend(const ds_ports *ports);

/* A value that means the same to a runtime, with every tag spelt out. */
DS_API const char *ds_ports_text(const ds_ports *ports);

DS_API void ds_ports_free(ds_ports *ports);

/* A tool's --diagnostic-port. Plain data. */
typedef struct ds_tool_port {
  char address[1023];
  bool connect; /* For ds_client_open_address(), rather than ds_listener_open(). */
} ds_tool_port;

/* Takes any letter case, and spaces around the parts. Refuses what belongs in the variable. */
DS_API ds_status ds_tool_port_parse(const char *text, ds_tool_port *port, ds_error *error);

DS_END_DECLS

#endif
