/* Port strings, addresses and the advertise. tests/live/ports.c holds the parser to a real runtime.
 */
#include "tests/support/allocation.h"
#include "tests/support/test.h"

#include "protocol/ipc/address.h"
#include "protocol/ipc/advertise.h"

#include <dsclient/ports.h>

TEST(what_the_runtime_misreads_gets_a_warning) {
  const char *rows[][2] = {{"/p, nosuspend", "because of its space"},
                           {"/p,nosuspend\r\n", "\"nosuspend\\r\\n\" is ignored"},
                           {"/p,nosupsend", "\"nosupsend\" is not a tag"},
                           {"/p,suspend,nosuspend", "\"suspend\" comes first"},
                           {",nosuspend", "taken for the address"},
                           {" /p", "space around the address"},
                           {"\"/p\"", "quotes"},
                           {"127.0.0.1:9000", "only Mono takes this for TCP"},
                           {"run/p", "target's directory"},
                           {"/p,listen", "only Mono can listen"},
                           {" ,nosuspend", "no address"},
                           {"/p;/p", "repeats entry 1"},
                           {text("/%0300d", 0), "never connect"}};
  for (size_t i = 0; i < DS__COUNT(rows); i++) {
    ds_ports *ports;
    assert_ok(ds_ports_parse(rows[i][0], &ports, &last_error));
    assert_contains(ds_ports_at(ports, ds_ports_count(ports) - 1)->warning, rows[i][1]);
    ds_ports_free(ports);
  }
}

TEST(a_value_is_formatted_with_every_tag) {
  ds_ports *ports;
  assert_ok(ds_ports_parse(NULL, &ports, &last_error));
  assert_string_equal(ds_ports_text(ports), "");
  assert_false(ds_ports_suspend(ports));
  ds_ports_free(ports);

  assert_ok(ds_ports_parse(";/a,NoSuspend,; ;", &ports, &last_error));
  assert_null(ds_ports_at(ports, 0)->warning);
  assert_null(ds_ports_at(ports, 1));
  assert_ok(ds_ports_add(ports, "/b", false, true, &last_error));
  assert_status(ds_ports_add(ports, "/c,d", false, true, &last_error), DS_ERROR_ARGUMENT);
  assert_status(ds_ports_add(ports, " ", false, true, &last_error), DS_ERROR_ARGUMENT);
  assert_status(ds_ports_add(ports, text("%0300d", 0), false, true, &last_error), DS_ERROR_LIMIT);
  assert_string_equal(ds_ports_text(ports), "/a,connect,nosuspend;/b,connect,suspend");
  assert_true(ds_ports_suspend(ports));
  ds_ports_free(ports);
}

TEST(formatting_keeps_the_verdict) {
  const char *parts[] = {"/p", "q",      ",",       ",",       ";",
                         " ",  "listen", "connect", "Suspend", "nosuspend"};
  uint64_t seed = 1;
  for (int round = 0; round < 3000; round++) {
    ds__buffer value = {0};
    for (uint64_t count = random_below(&seed, 12); count > 0; count--)
      ds__put_text(&value, parts[random_below(&seed, DS__COUNT(parts))]);
    ds_ports *first;
    ds_ports *second;
    assert_ok(ds_ports_parse(ds__buffer_text(&value), &first, &last_error));
    assert_ok(ds_ports_parse(ds_ports_text(first), &second, &last_error));
    assert_string_equal(ds_ports_text(first), ds_ports_text(second));
    assert_int_equal(ds_ports_suspend(first), ds_ports_suspend(second));
    ds_ports_free(first);
    ds_ports_free(second);
    ds__buffer_free(&value);
  }
}

TEST(too_many_entries_are_refused) {
  ds__buffer value = {0};
  for (int i = 0; i < 1025; i++)
    ds__put_format(&value, "/%d;", i);
  ds_ports *ports;
  assert_status(ds_ports_parse(ds__buffer_text(&value), &ports, &last_error), DS_ERROR_LIMIT);
  assert_null(ports);
  ds__buffer_free(&value);
}

static ds_status parse_and_add(void *user) {
  ds_ports *ports;
  ds_status status = ds_ports_parse(user, &ports, NULL);
  if (status == DS_OK)
    status = ds_ports_add(ports, "/c", false, false, NULL);
  ds_ports_free(ports);
  return status;
}

TEST(any_allocation_may_fail) {
  fail_each_allocation(parse_and_add, text("/a, nosuspend;/%090d", 0));
}

TEST(a_tools_tag_describes_the_tool) {
  ds_tool_port port;
  assert_ok(ds_tool_port_parse("/p", &port, &last_error));
  assert_false(port.connect);
  assert_ok(ds_tool_port_parse("/p,LISTEN", &port, &last_error));
  assert_false(port.connect);
  assert_ok(ds_tool_port_parse(" /a b , Connect,\r\n", &port, &last_error));
  assert_true(port.connect);
  assert_string_equal(port.address, "/a b");

  const char *rows[][2] = {{"/p,nosuspend", "belongs in the target's DOTNET_DiagnosticPorts"},
                           {"/p;/q", "one address"},
                           {"/p,listen,connect", "one tag"},
                           {"/p,dial", "\"dial\""},
                           {",connect", "write ADDRESS"},
                           {NULL, "write ADDRESS"}};
  for (size_t i = 0; i < DS__COUNT(rows); i++) {
    assert_status(ds_tool_port_parse(rows[i][0], &port, &last_error), DS_ERROR_ARGUMENT);
    assert_contains(last_error.message, rows[i][1]);
  }
  assert_status(ds_tool_port_parse(text("%01023d", 0), &port, &last_error), DS_ERROR_LIMIT);
}

TEST(tcp_addresses_are_told_from_paths) {
  const char *rows[][2] = {{"127.0.0.1:9000", "127.0.0.1 9000"},
                           {"[::1]:0", "::1 0"},
                           {":65535", " 65535"},
                           {" TCP://host:80/ ", "host 80"},
                           {"*:1", "* 1"},
                           {"host:65536", "malformed"},
                           {"::1:80", "malformed"},
                           {"[]:80", "malformed"},
                           {"tcp://host", "malformed"},
                           {"/tmp/a:80", "local"},
                           {"./a:80", "local"},
                           {"C:\\a:80", "local"},
                           {"name", "local"},
                           {"name:", "local"},
                           {"9000", "local"}};
  for (size_t i = 0; i < DS__COUNT(rows); i++) {
    ds__tcp_address tcp;
    bool is_tcp = ds__tcp_address_parse(ds__span_of(rows[i][0]), &tcp);
    assert_string_equal(!is_tcp      ? "local"
                        : !tcp.valid ? "malformed"
                                     : text("%.*s %u", DS__SHOW(tcp.host), tcp.port),
                        rows[i][1]);
  }
}

TEST(an_advertise_is_judged_as_it_arrives) {
  const uint8_t bytes[] = "ADVR_V1\0"
                          "0123456789abcdef\x02\x01\0\0\0\0\0\0\0";
  ds__advertise identity = {0};
  for (size_t size = 0; size <= DS__ADVERTISE_SIZE; size++)
    assert_true(ds__advertise_read(bytes, size, &identity));
  assert_int_equal(identity.pid, 258);
  assert_false(ds__advertise_read((const uint8_t *)"ADVR_V2", 7, &identity));
  ds__buffer written = {0};
  ds__advertise_write(&written, &identity);
  assert_int_equal(written.size, sizeof bytes);
  assert_memory_equal(written.data, bytes, sizeof bytes);
  ds__buffer_free(&written);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(what_the_runtime_misreads_gets_a_warning),
                                     cmocka_unit_test(a_value_is_formatted_with_every_tag),
                                     cmocka_unit_test(formatting_keeps_the_verdict),
                                     cmocka_unit_test(too_many_entries_are_refused),
                                     cmocka_unit_test(any_allocation_may_fail),
                                     cmocka_unit_test(a_tools_tag_describes_the_tool),
                                     cmocka_unit_test(tcp_addresses_are_told_from_paths),
                                     cmocka_unit_test(an_advertise_is_judged_as_it_arrives)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
