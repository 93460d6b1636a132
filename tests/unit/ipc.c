/* Requests against bytes worked out from the specification, and replies whole and broken. */
#include "tests/support/allocation.h"
#include "tests/support/test.h"

#include "protocol/ipc/dumpfile.h"
#include "protocol/ipc/replies.h"
#include "protocol/ipc/requests.h"

#define MAGIC "444f544e45545f4950435f563100 "

static void assert_request(ds__ipc_request *request, const char *expected) {
  ds__buffer wanted = {0};
  ds__buffer got = {0};
  assert_ok(ds__ipc_end(request, &last_error));
  for (; *expected; expected++)
    ds__put(&wanted, expected, *expected != ' ');
  for (size_t i = 0; i < request->bytes.size; i++)
    ds__put_format(&got, "%02x", request->bytes.data[i]);
  assert_string_equal(ds__buffer_text(&got), ds__buffer_text(&wanted));
  ds__buffer_free(&wanted);
  ds__buffer_free(&got);
  ds__buffer_free(&request->bytes);
}

#define PROVIDER                                                                                   \
  "01000000 6400000000000000 02000000 02000000 4100 0000 04000000 6b00 3d00 7600 0000 "

TEST(each_version_of_collect_tracing_has_its_layout) {
  ds_providers *set;
  ds__ipc_request request = {0};
  assert_ok(ds_providers_new(&set, &last_error));
  assert_ok(ds_providers_parse(set, "A:0x64:2:k=v", &last_error));
  const struct {
    ds__ipc_tracing tracing;
    const char *bytes;
  } cases[] = {
      {{set, 250, DS__USUAL_RUNDOWN, true}, MAGIC "4000 0202 0000 fa000000 01000000" PROVIDER},
      {{set, 250, 0, true}, MAGIC "4100 0203 0000 fa000000 01000000 00" PROVIDER},
      {{set, 250, DS__USUAL_RUNDOWN, false},
       MAGIC "4200 0204 0000 fa000000 01000000 01 00" PROVIDER},
      {{set, 250, 8, true}, MAGIC "4900 0205 0000 fa000000 01000000 0800000000000000 01" PROVIDER},
      {{set, 250, 8, true},
       MAGIC "5a00 0206 0000 00000000 fa000000 01000000 0800000000000000 01" PROVIDER
             "00 02000000 04000000 05000000"},
      {{set, 250, 8, true, true},
       MAGIC "5e00 0207 0000 00000000 fa000000 01000000 0800000000000000 01" PROVIDER
             "00 02000000 04000000 05000000 01000000"}};
  for (size_t i = 0; i < DS__COUNT(cases); i++) {
    if (i == 4)
      assert_ok(ds_providers_filter_events(set, "A", false, (uint32_t[]){4, 5}, 2, &last_error));
    ds__ipc_collect(&request, ds__ipc_collect_version(&cases[i].tracing), &cases[i].tracing);
    assert_request(&request, cases[i].bytes);
  }
  ds_providers_free(set);
}

TEST(dump_flags_are_not_passed_to_the_first_version) {
  ds__ipc_request request = {0};
  ds_dump_options options = {.type = DS_DUMP_HEAP, .crash_report = true};
  ds__ipc_dump(&request, DS__IPC_DUMP3, "d", &options);
  assert_request(&request, MAGIC "2400 0103 0000 02000000 6400 0000 02000000 04000000");
  ds__ipc_dump(&request, DS__IPC_DUMP, "d", &options);
  assert_request(&request, MAGIC "2400 0101 0000 02000000 6400 0000 02000000 00000000");
}

TEST(null_and_empty_strings_differ) {
  ds__ipc_request request = {0};
  ds__ipc_set_variable(&request, "\xF0\x9F\x99\x82", NULL);
  assert_request(&request, MAGIC "2200 0403 0000 03000000 3dd8 42de 0000 00000000");
  ds__ipc_set_variable(&request, "A", "");
  assert_request(&request, MAGIC "2200 0403 0000 02000000 4100 0000 01000000 0000");
}

TEST(a_request_fills_a_frame_and_no_more) {
  ds__ipc_request request = {0};
  ds__ipc_startup_hook(&request, text("%032754d", 0));
  assert_ok(ds__ipc_end(&request, &last_error));
  ds__ipc_startup_hook(&request, text("%032755d", 0));
  assert_status(ds__ipc_end(&request, &last_error), DS_ERROR_LIMIT);
  ds__ipc_startup_hook(&request, text("%9000000s", ""));
  assert_status(ds__ipc_end(&request, &last_error), DS_ERROR_LIMIT);
  assert_true(request.bytes.capacity < 1000000);
  ds__ipc_startup_hook(&request, "\xFF");
  assert_status(ds__ipc_end(&request, &last_error), DS_ERROR_ARGUMENT);
  ds__buffer_free(&request.bytes);
}

static const char *random_text(uint64_t *seed) {
  static const char *const pieces[] = {"a", "=", " ", "\n", "\xC3\xA9", "\xF0\x9F\x99\x82"};
  const char *result = "";
  for (uint64_t left = random_below(seed, 6); left > 0; left--)
    result = text("%s%s", result, pieces[random_below(seed, DS__COUNT(pieces))]);
  return result;
}

/* A reply is framed as a request is, so the encoder can make one. */
TEST(an_environment_is_read_only_once_it_is_whole) {
  uint64_t seed = 1;
  for (int round = 0; round < 200; round++) {
    const char *values[5];
    size_t count = (size_t)random_below(&seed, DS__COUNT(values) + 1);
    ds__ipc_request wire = {0};
    ds__ipc_begin(&wire, (ds__ipc_command)0xFF00);
    ds__put(&wire.bytes, "\0\0\0\0\0\0\0", round % 2 ? 6 : 8);
    assert_ok(ds__ipc_end(&wire, &last_error));
    size_t frame = wire.bytes.size;
    ds__put_u32(&wire.bytes, (uint32_t)count);
    for (size_t i = 0; i < count; i++)
      ds__ipc_put_string(&wire, text("=N%zu=%s", i, values[i] = random_text(&seed)));
    ds__buffer_patch(&wire.bytes, DS__IPC_HEADER_SIZE, wire.bytes.size - frame, 4);

    ds__ipc_reply reply;
    for (size_t size = 0, missing; size <= wire.bytes.size; size++) {
      assert_ok(ds__ipc_read_reply(DS__IPC_ENVIRONMENT, wire.bytes.data, size, &reply, &missing,
                                   &last_error));
      assert_in_range(missing, size < wire.bytes.size, wire.bytes.size - size);
    }
    ds_environment *environment;
    assert_ok(ds__ipc_read_environment(reply.rest, &environment, &last_error));
    assert_int_equal(ds_environment_count(environment), count);
    for (size_t i = 0; i < count; i++)
      assert_string_equal(ds_environment_find(environment, text("=N%zu", i)), values[i]);
    ds_environment_free(environment);
    reply.rest.left = (size_t)random_below(&seed, reply.rest.left);
    assert_status(ds__ipc_read_environment(reply.rest, &environment, &last_error),
                  DS_ERROR_PROTOCOL);
    ds__buffer_free(&wire.bytes);
  }
}

TEST(a_refusal_is_judged_by_its_header) {
  ds__ipc_reply reply;
  size_t missing;
  const uint8_t zero[] = "DOTNET_IPC_V1\0\x18\0\xFF\xFF\0\0\0\0\0";
  assert_ok(ds__ipc_read_reply(DS__IPC_DUMP2, zero, sizeof zero, &reply, &missing, &last_error));
  assert_true(missing == 0 && reply.refused && reply.hresult == 0);
  const uint8_t huge[] = "DOTNET_IPC_V1\0\x1A\0\xFF\0\0\0\xFF\xFF\xFF\xFF\0";
  assert_status(ds__ipc_read_reply(DS__IPC_ENVIRONMENT, huge, sizeof huge, &reply, &missing, NULL),
                DS_ERROR_LIMIT);
  assert_status(
      ds__ipc_read_reply(DS__IPC_INFO, (const uint8_t *)"HTTP", 4, &reply, &missing, NULL),
      DS_ERROR_PROTOCOL);
}

static ds_status read_info(void *user) {
  const ds__buffer *payload = user;
  ds_info *info;
  ds_status status = ds__ipc_read_info(DS__IPC_INFO2, ds__cursor_over(payload->data, payload->size),
                                       &info, &last_error);
  if (status == DS_OK)
    assert_true(info->pid == 42 && strcmp(info->runtime_version, "text") == 0 && !info->rid);
  ds_info_free(info);
  return status;
}

TEST(process_info_cut_anywhere_is_refused) {
  ds__ipc_request wire = {0};
  ds__put_u64(&wire.bytes, 42);
  ds__put(&wire.bytes, "0123456789abcdef", 16);
  for (int i = 0; i < 5; i++)
    ds__ipc_put_string(&wire, i == 3 ? NULL : "text");
  fail_each_allocation(read_info, &wire.bytes);
  while (wire.bytes.size-- > 0)
    assert_status(read_info(&wire.bytes), DS_ERROR_PROTOCOL);
  ds__buffer_free(&wire.bytes);
}

TEST(a_dump_promises_the_end_of_its_last_part) {
  static const struct {
    const char *start;
    size_t fields[6][3]; /* Offset, width, value. */
  } formats[] = {
      {"\177ELF\2", {{32, 8, 64}, {54, 2, 56}, {56, 2, 2}, {128, 8, 4096}, {152, 8, 904}}},
      {"\177ELF\1", {{28, 4, 52}, {42, 2, 32}, {44, 2, 2}, {88, 4, 4096}, {100, 4, 904}}},
      {"\xCF\xFA\xED\xFE",
       {{16, 4, 2}, {36, 4, 16}, {48, 4, 0x19}, {52, 4, 72}, {88, 8, 4096}, {96, 8, 904}}},
      {"MDMP", {{8, 4, 2}, {12, 4, 32}, {48, 4, 904}, {52, 4, 4096}}}};
  for (size_t i = 0; i < DS__COUNT(formats); i++) {
    uint8_t bytes[256] = {0};
    memcpy(bytes, formats[i].start, strlen(formats[i].start));
    for (size_t k = 0; k < 6; k++)
      ds__buffer_patch(&(ds__buffer){bytes}, formats[i].fields[k][0], formats[i].fields[k][2],
                       formats[i].fields[k][1]);
    assert_int_equal(ds__dump_promised_size(bytes, sizeof bytes), 5000);
    for (size_t size = 0; size < sizeof bytes; size++) {
      uint64_t promised = ds__dump_promised_size(bytes, size);
      assert_true(promised == 0 || promised > size);
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_version_of_collect_tracing_has_its_layout),
      cmocka_unit_test(dump_flags_are_not_passed_to_the_first_version),
      cmocka_unit_test(null_and_empty_strings_differ),
      cmocka_unit_test(a_request_fills_a_frame_and_no_more),
      cmocka_unit_test(an_environment_is_read_only_once_it_is_whole),
      cmocka_unit_test(a_refusal_is_judged_by_its_header),
      cmocka_unit_test(process_info_cut_anywhere_is_refused),
      cmocka_unit_test(a_dump_promises_the_end_of_its_last_part),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
