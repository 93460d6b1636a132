/* Outputs, and the JSON that is written to them. */
#include "tests/support/allocation.h"
#include "tests/support/test.h"

#include <dsclient/json.h>

#include <math.h>
#include <zlib.h>

static ds_output *open_with(const char *path, bool growing, const char *contents) {
  ds_output *output;
  ds_output_options options = {.size = sizeof options, .growing = growing};
  assert_ok(ds_output_open(path, &options, &output, &last_error));
  ds_output_write(output, contents, strlen(contents));
  assert_ok(ds_output_flush(output, &last_error));
  return output;
}

TEST(a_file_is_replaced_only_by_a_commit) {
  const char *path = scratch("kept");
  ds_output_free(open_with(path, false, "half"));
  ds_output_free(open_with(path, true, ""));
  assert_false(file_exists(path));
  ds_output_free(open_with(path, true, "first"));
  ds_output_free(open_with(path, true, "second"));
  assert_string_equal(read_file(path, NULL), "first");
  ds_output *output = open_with(path, false, "third");
  assert_ok(ds_output_commit(output, &last_error));
  ds_output_free(output);
  assert_string_equal(read_file(path, NULL), "third");
  assert_true(ds_same_file(path, scratch("./kept")));
}

TEST(pieces_of_any_size_come_back_through_gzip) {
  static uint8_t data[600000];
  static uint8_t back[sizeof data + 1];
  uint64_t seed = 1;
  for (size_t i = 0; i < sizeof data; i++)
    data[i] = (uint8_t)random_below(&seed, 200);
  ds_output *output = open_with(scratch("a.Gz"), false, "");
  for (size_t at = 0, size; at < sizeof data; at += size) {
    size = (size_t)random_below(&seed, UINT64_C(1) << random_below(&seed, 19));
    size = size < sizeof data - at ? size : sizeof data - at;
    ds_output_write(output, data + at, size);
  }
  assert_ok(ds_output_commit(output, &last_error));
  ds_output_free(output);
  gzFile file = gzopen(scratch("a.Gz"), "rb");
  assert_false(gzdirect(file));
  assert_int_equal(gzread(file, back, sizeof back), sizeof data);
  assert_int_equal(gzclose(file), Z_OK);
  assert_memory_equal(back, data, sizeof data);
}

TEST(json_is_strict_and_inert) {
  ds__buffer written = {0};
  ds_output *output;
  assert_ok(ds_output_new(collect_bytes, &written, NULL, &output, &last_error));
  ds_json_begin_object(output, NULL);
  ds_json_string(output, "a\"", "\\\n\x1b\xFF\xC3\xA9</script>\xC2\x9B");
  ds_json_begin_array(output, "b");
  ds_json_uint(output, NULL, UINT64_MAX);
  ds_json_double(output, NULL, -INFINITY);
  ds_json_fixed(output, NULL, -1500, 3);
  ds_json_string(output, NULL, NULL);
  ds_json_end_array(output);
  ds_json_string_n(output, "c", "\0", 1);
  ds_json_end_object(output);
  ds_json_bool(output, NULL, true);
  assert_ok(ds_output_commit(output, &last_error));
  assert_string_equal(
      ds__buffer_text(&written),
      "{\"a\\\"\":\"\\\\\\n\\u001b\\ufffd\xC3\xA9\\u003c/script>\\u009b\","
      "\"b\":[18446744073709551615,\"-Infinity\",-1.5,null],\"c\":\"\\u0000\"}\ntrue\n");
  ds_output_free(output);
  ds__buffer_free(&written);
}

static ds_status write_long_text(void *path) {
  static char long_text[70000];
  memset(long_text, '\t', sizeof long_text - 1);
  ds_output *output;
  ds_status status = ds_output_open(path, NULL, &output, &last_error);
  if (status == DS_OK) {
    ds_output_escaped(output, long_text);
    status = ds_output_commit(output, &last_error);
  }
  ds_output_free(output);
  return status;
}

TEST(running_out_of_memory_is_an_error) {
  size_t size;
  fail_each_allocation(write_long_text, scratch("long"));
  read_file(scratch("long"), &size);
  assert_int_equal(size, 2 * 69999);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_file_is_replaced_only_by_a_commit),
      cmocka_unit_test(pieces_of_any_size_come_back_through_gzip),
      cmocka_unit_test(json_is_strict_and_inert),
      cmocka_unit_test(running_out_of_memory_is_an_error),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
