#include "protocol/ipc/ports.h"

#include "protocol/base/buffer.h"
#include "protocol/base/span.h"
#include "protocol/ipc/address.h"

#include <stdlib.h>
#include <string.h>

enum {
  MAX_ENTRIES = 1024
};

typedef struct entry {
  ds_port port;
  char *address; /* What `port` points to. */
  char *warning;
} entry;

struct ds_ports {
  entry *entries;
  size_t count;
  size_t capacity;
  size_t longest_address;
  ds__buffer text;
};

/* In pairs that contradict each other, the default first. */
typedef enum tag {
  CONNECT,
  LISTEN,
  SUSPEND,
  NOSUSPEND,
  NO_TAG
} tag;

static const char *const tag_names[] = {"connect", "listen", "suspend", "nosuspend"};

static tag tag_of(ds__span word) {
  tag found = CONNECT;
  while (found < NO_TAG && !ds__span_is(word, tag_names[found]))
    found++;
  return found;
}

static bool is_blank(ds__span text) {
  return strspn(text.text, " \t\n\v\f\r") >= text.size;
}

/* Like strtok(), which the runtime uses, this never gives an empty piece. */
static bool next_piece(ds__span *rest, char separator, ds__span *piece) {
  while (ds__span_split(rest, separator, piece))
    if (piece->size > 0)
      return true;
  return false;
}

/* Collects an entry's warnings in the message of a ds_error, which escapes and bounds them. */
#define WARN(warnings, format, ...)                                                                \
  ds__error_set(warnings, DS_OK, "%s%s" format, (warnings)->message,                               \
                (warnings)->message[0] ? "; " : "", __VA_ARGS__)

static void read_tags(ds__span rest, ds_port *port, ds_error *warnings) {
  tag chosen[] = {NO_TAG, NO_TAG};
  for (ds__span word; next_piece(&rest, ',', &word);) {
    tag found = tag_of(word);
    if (found == NO_TAG && tag_of(ds__span_trim(word)) != NO_TAG)
      WARN(warnings, "the tag \"%.*s\" is ignored because of its space", DS__SHOW(word));
    else if (found == NO_TAG)
      WARN(warnings, "\"%.*s\" is not a tag, and is ignored", DS__SHOW(word));
    else if (chosen[found / 2] == NO_TAG)
      chosen[found / 2] = found;
    else if (chosen[found / 2] != found)
      WARN(warnings, "\"%s\" is ignored because \"%s\" comes first", tag_names[found],
           tag_names[chosen[found / 2]]);
  }
  port->listen = chosen[0] == LISTEN;
  port->suspend = chosen[1] != NOSUSPEND;
}

static void check_address(const ds_ports *ports, ds__span address, ds_error *warnings) {
  ds__span trimmed = ds__span_trim(address);
  ds__tcp_address tcp;
  if (tag_of(trimmed) != NO_TAG)
    WARN(warnings, "\"%.*s\" is taken for the address, as nothing comes before it",
         DS__SHOW(address));
  else if (trimmed.size != address.size)
    WARN(warnings, "%s", "the space around the address is part of it");
  else if (strchr("\"'", address.text[0]) || strchr("\"'", address.text[address.size - 1]))
    WARN(warnings, "%s", "the quotes are part of the address");
  else if (ds__tcp_address_parse(address, &tcp))
    WARN(warnings, "%s", "only Mono takes this for TCP; CoreCLR takes it for a file's name");
  else if (address.text[0] != '/' && memchr(address.text, '/', address.size))
    WARN(warnings, "%s", "the path is taken from the target's directory");
  if (address.size > ports->longest_address)
    WARN(warnings, "the address is over %zu bytes: .NET 10 ignores it, and 5 to 9 never connect",
         ports->longest_address);
}

static void check_repeat(const ds_ports *ports, const ds_port *port, ds_error *warnings) {
  for (size_t i = 0; i < ports->count && !port->ignored; i++)
    if (!ports->entries[i].port.ignored && strcmp(ports->entries[i].address, port->address) == 0) {
      WARN(warnings, "it repeats entry %zu, so the runtime connects twice", i + 1);
      return;
    }
}

static bool append_text(ds_ports *ports, const ds_port *port) {
  size_t size = ports->text.size;
  ds__put_format(&ports->text, "%s%s,%s,%s", size > 0 ? ";" : "", port->address,
                 tag_names[port->listen ? LISTEN : CONNECT],
                 tag_names[port->suspend ? SUSPEND : NOSUSPEND]);
  if (ds__buffer_text(&ports->text))
    return true;
  ports->text.failed = false;
  ports->text.size = size;
  ds__buffer_text(&ports->text);
  return false;
}

/* `port` has what the tags say. */
static ds_status append(ds_ports *ports, ds__span address, ds_port port, ds_error *warnings,
                        ds_error *error) {
  if (ports->count == MAX_ENTRIES)
    return ds__fail(error, DS_ERROR_LIMIT, "there are more than %d ports", MAX_ENTRIES);
  entry *entries = ds__grow(ports->entries, &ports->capacity, ports->count + 1, sizeof *entries);
  if (entries)
    ports->entries = entries;
  char *copy = entries ? ds__span_copy(address) : NULL;
  if (!copy)
    return ds__no_memory(error);

  port.address = copy;
  port.ignored = port.listen || is_blank(address) || address.size > ports->longest_address;
  if (is_blank(address))
    WARN(warnings, "%s", "the entry has no address");
  else
    check_address(ports, address, warnings);
  if (port.listen)
    WARN(warnings, "%s", "only Mono can listen; for a tool that listens, leave the tag out");
  check_repeat(ports, &port, warnings);

  char *warning = warnings->message[0] ? ds__copy_text(warnings->message) : NULL;
  if ((warnings->message[0] && !warning) || !append_text(ports, &port)) {
    free(warning);
    free(copy);
    return ds__no_memory(error);
  }
  port.warning = warning;
  entries[ports->count++] = (entry){port, copy, warning};
  return DS_OK;
}

ds_status ds__ports_parse(const char *value, size_t longest_address, ds_ports **ports,
                          ds_error *error) {
  *ports = NULL;
  ds_ports *made = calloc(1, sizeof *made);
  if (!made)
    return ds__no_memory(error);
  made->longest_address = longest_address;
  ds_status status = DS_OK;
  ds__span rest = ds__span_of(value ? value : "");
  for (ds__span item, address; status == DS_OK && next_piece(&rest, ';', &item);) {
    if (is_blank(item) || !next_piece(&item, ',', &address))
      continue;
    ds_port port = {0};
    ds_error warnings = {0};
    read_tags(item, &port, &warnings);
    status = append(made, address, port, &warnings, error);
  }
  if (status == DS_OK)
    *ports = made;
  else
    ds_ports_free(made);
  return status;
}

ds_status ds_ports_add(ds_ports *ports, const char *address, bool listen, bool suspend,
                       ds_error *error) {
  if (!address || is_blank(ds__span_of(address)) || strpbrk(address, ",;"))
    return ds__fail(error, DS_ERROR_ARGUMENT,
                    "\"%.200s\" cannot be a port's address, which is not blank and has no , or ;",
                    address ? address : "");
  if (strlen(address) > ports->longest_address)
    return ds__fail(error, DS_ERROR_LIMIT, "a runtime cannot dial an address of over %zu bytes",
                    ports->longest_address);
  return append(ports, ds__span_of(address), (ds_port){.listen = listen, .suspend = suspend},
                &(ds_error){0}, error);
}

size_t ds_ports_count(const ds_ports *ports) {
  return ports->count;
}

const ds_port *ds_ports_at(const ds_ports *ports, size_t index) {
  return index < ports->count ? &ports->entries[index].port : NULL;
}

bool ds_ports_suspend(const ds_ports *ports) {
  for (size_t i = 0; i < ports->count; i++)
    if (ports->entries[i].port.suspend && !ports->entries[i].port.ignored)
      return true;
  return false;
}

const char *ds_ports_text(const ds_ports *ports) {
  return ports->text.size > 0 ? (const char *)ports->text.data : "";
}

void ds_ports_free(ds_ports *ports) {
  if (!ports)
    return;
  for (size_t i = 0; i < ports->count; i++) {
    free(ports->entries[i].address);
    free(ports->entries[i].warning);
  }
  free(ports->entries);
  ds__buffer_free(&ports->text);
  free(ports);
}

ds_status ds_tool_port_parse(const char *text, ds_tool_port *port, ds_error *error) {
  *port = (ds_tool_port){0};
  text = text ? text : "";
  ds__span rest = ds__span_of(text);
  ds__span address;
  ds__span_split(&rest, ',', &address);
  address = ds__span_trim(address);
  if (address.size == 0)
    return ds__fail(error, DS_ERROR_ARGUMENT, "write ADDRESS, ADDRESS,listen or ADDRESS,connect");
  if (strchr(text, ';'))
    return ds__fail(error, DS_ERROR_ARGUMENT,
                    "a tool takes one address; lists with ; belong in DOTNET_DiagnosticPorts");
  if (address.size >= sizeof port->address)
    return ds__fail(error, DS_ERROR_LIMIT, "the address is over %zu bytes",
                    sizeof port->address - 1);
  tag chosen = NO_TAG;
  for (ds__span word; next_piece(&rest, ',', &word);) {
    tag found = tag_of(ds__span_trim(word));
    if (found == SUSPEND || found == NOSUSPEND)
      return ds__fail(error, DS_ERROR_ARGUMENT,
                      "\"%s\" belongs in the target's DOTNET_DiagnosticPorts; here the tag says "
                      "what the tool does, listen or connect",
                      tag_names[found]);
    if (is_blank(word))
      continue;
    if (found == NO_TAG || chosen != NO_TAG)
      return ds__fail(error, DS_ERROR_ARGUMENT,
                      "did not expect \"%.*s\"; the address takes one tag, listen or connect",
                      DS__SHOW(word));
    chosen = found;
  }
  memcpy(port->address, address.text, address.size);
  port->connect = chosen == CONNECT;
  return DS_OK;
}
