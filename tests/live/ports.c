/* Our reading of DOTNET_DiagnosticPorts against a real runtime's. */
#include "tests/support/live/live.h"

#include "lib/os/unix.h"

#include <dsclient/commands.h>
#include <dsclient/ports.h>

#include <sys/stat.h>
#include <unistd.h>

#define TEN "0123456789"
#define HUNDRED TEN TEN TEN TEN TEN TEN TEN TEN TEN TEN

/* clang-format off */
static const char *const values[] = {
    "p", "./p", "p,connect", "p,suspend", "p,nosuspend", "p,listen", "p,connect,nosuspend",
    "p,nosuspend,connect", "p,listen,nosuspend", "p,suspend,listen", "p,suspend,nosuspend",
    "p,nosuspend,suspend", "p,connect,listen", "p,listen,connect", "p,NoSuspend", "p,LISTEN",
    "p, nosuspend", "p,nosuspend ", "p,nosuspend\r", "p, listen", "p,nosuspended", "p,unknown,nosuspend",
    "p,,nosuspend", "p,", "p;", ";p,nosuspend", " p", "p ,nosuspend", "\"p\"", "\"p,nosuspend\"",
    ",nosuspend", ",p,nosuspend", "listen", "nosuspend,p", "", ";", ",", " ", "\t; ;", " ,nosuspend",
    " ,p", "p;p", "p;q", "p,nosuspend;q", "p,nosuspend;q,nosuspend", "p,listen;q,nosuspend",
    "p,nosuspend; q,nosuspend", "p;nosuspend", "127.0.0.1:9000,nosuspend", "p\xc3\xa9,nosuspend",
    HUNDRED "1234567", HUNDRED "12345678", HUNDRED TEN ";q,nosuspend"};
/* clang-format on */

typedef struct trial {
  ds_ports *ports;
  const char *names[8];
  int sockets[8];
  size_t count;
  child *target;
} trial;

static void listen_at(trial *row, const char *name) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  if (strlen(name) >= sizeof address.sun_path || file_exists(name))
    return;
  memcpy(address.sun_path, name, strlen(name));
  int fd = ds__unix_socket(AF_UNIX);
  assert_true(bind(fd, (struct sockaddr *)&address, sizeof address) == 0 && listen(fd, 8) == 0);
  row->names[row->count] = name;
  row->sockets[row->count++] = fd;
}

/* Each runs in a directory of its own, where every address that it might mean is a socket. */
static void begin(trial *row, size_t index) {
  const char *directory = scratch(text("%zu", index));
  assert_true(mkdir(directory, 0700) == 0 && chdir(directory) == 0);
  assert_ok(ds_ports_parse(values[index], &row->ports, &last_error));
  for (size_t i = 0; i < ds_ports_count(row->ports); i++)
    listen_at(row, ds_ports_at(row->ports, i)->address);
  listen_at(row, "p");
  listen_at(row, "q");
  row->target =
      spawn("DOTNET_DiagnosticPorts='%s' exec %s", values[index], target_command("Subject"));
}

static size_t expected_calls(const ds_ports *ports, const char *name) {
  size_t count = 0;
  const ds_port *port;
  for (size_t i = 0; (port = ds_ports_at(ports, i)); i++)
    count += !port->ignored && strcmp(port->address, name) == 0;
  return count;
}

static void judge(trial *row, const char *value) {
  /* One that is suspended says so after five seconds. */
  const char *line = read_line(row->target);
  bool suspended = strncmp(line, "ready", 5) != 0;
  if (suspended)
    assert_contains(line, "configured to pause");
  if (suspended != ds_ports_suspend(row->ports))
    fail_msg("\"%s\": the runtime %s", value, suspended ? "suspended" : "did not suspend");

  /* It dials its ports before it serves any. */
  ds_client *client;
  ds_info *info;
  assert_ok(ds_client_open_pid((uint32_t)row->target->pid, NULL, &client, &last_error));
  assert_ok(ds_get_info(client, &info, NULL, &last_error));
  ds_info_free(info);
  ds_client_free(client);
  for (size_t i = 0; i < row->count; i++) {
    int calls[4];
    size_t count = 0;
    while (count < DS__COUNT(calls) && (calls[count] = ds__unix_accept(row->sockets[i])) >= 0)
      count++;
    if (count != expected_calls(row->ports, row->names[i]))
      fail_msg("\"%s\": the runtime dialled \"%s\" %zu times", value, row->names[i], count);
    close(row->sockets[i]);
    while (count > 0)
      close(calls[--count]);
  }
  ds_ports_free(row->ports);
}

TEST(the_parser_reaches_the_runtimes_verdict) {
  static trial rows[DS__COUNT(values)];
  for (size_t i = 0; i < DS__COUNT(values); i++)
    begin(&rows[i], i);
  assert_int_equal(chdir("/"), 0);
  for (size_t i = 0; i < DS__COUNT(values); i++)
    judge(&rows[i], values[i]);
}

TEST(dsctl_explains_a_value_or_the_environment) {
  outcome result = run(DSCTL " ports '/a, nosuspend;/b,listen'");
  assert_exit(result, 0);
  assert_contains(result.out, "because of its space");
  assert_contains(result.out, "\"/b\": the runtime ignores it");
  assert_contains(result.out, "is suspended at start-up");
  result = run("COMPlus_DiagnosticPorts=/a,nosuspend " DSCTL " ports --json");
  assert_string_equal(jq(result.out, "[.suspends, .ports[0].address, .ports[0].connects]"),
                      "[false,\"/a\",true]");
  result = run("DOTNET_DefaultDiagnosticPortSuspend=1 " DSCTL " ports");
  assert_contains(result.out, "is suspended at start-up");
  result = run(DSCTL " info --diagnostic-port /a,nosuspend");
  assert_exit(result, 2);
  assert_contains(result.err, "DOTNET_DiagnosticPorts");
}

int main(void) {
  struct CMUnitTest tests[] = {cmocka_unit_test(the_parser_reaches_the_runtimes_verdict),
                               cmocka_unit_test(dsctl_explains_a_value_or_the_environment)};
  return run_on_runtimes(tests, NEWEST, NEWEST);
}
