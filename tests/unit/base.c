/* Text, numbers and tables. */
#include "tests/support/test.h"

#include "protocol/base/guid.h"
#include "protocol/base/intern.h"
#include "protocol/base/number.h"
#include "protocol/base/plain_text.h"
#include "protocol/base/unicode.h"

#include <inttypes.h>
#include <math.h>

TEST(every_character_survives_utf16) {
  for (uint32_t code = 1; code <= 0x10FFFF; code += code == 0xD7FF   ? 0x801
                                                    : code < 0x11000 ? 1
                                                                     : 61) {
    ds__buffer units = {0};
    ds__buffer again = {0};
    char utf8[8];
    uint32_t decoded;
    if (code >= 0x10000)
      ds__put_u16(&units, (uint16_t)(0xD7C0 + (code >> 10)));
    ds__put_u16(&units, (uint16_t)(code >= 0x10000 ? 0xDC00 + (code & 0x3FF) : code));
    size_t size = ds__utf16_to_utf8(units.data, units.size / 2, utf8);
    assert_int_equal(ds__utf8_decode(utf8, size, &decoded), size);
    assert_int_equal(decoded, code);
    assert_true(ds__put_utf16(&again, utf8, size));
    assert_memory_equal(again.data, units.data, units.size);
    ds__buffer_free(&units);
    ds__buffer_free(&again);
  }
}

TEST(broken_text_becomes_replacement_characters) {
  ds__buffer buffer = {0};
  ds__put_utf8(&buffer, (const uint8_t *)"a\0\x00\xD8z\0\x00\xDC", 4);
  assert_string_equal(ds__buffer_text(&buffer), "a\xEF\xBF\xBDz\xEF\xBF\xBD");
  static const char *const invalid[] = {"\x80", "\xC0\x80", "\xED\xA0\x80", "\xF4\x90\x80\x80",
                                        "\xE2\x82"};
  for (size_t i = 0; i < DS__COUNT(invalid); i++)
    assert_false(ds__put_utf16(&buffer, invalid[i], strlen(invalid[i])));
  ds__buffer_free(&buffer);
}

TEST(escaping_leaves_nothing_for_a_terminal_to_act_on) {
  char out[64];
  ds_text_escape("\x1b[2J\n\xC2\x9B\xFF\xE2\x80\xAE\xE2\x80\xAC\xC3\xA9", out, sizeof out);
  assert_string_equal(out, "\\x1b[2J\\n\\u009b\\xff\\u202e\\u202c\xC3\xA9");
  assert_int_equal(ds_text_escape("a\xC3\xA9z", out, 3), 4);
  assert_string_equal(out, "a");
}

TEST(plain_text_ends_at_any_other_byte_in_any_place) {
  for (size_t size = 1; size <= 26; size++)
    for (size_t place = 0; place < size; place++)
      for (int byte = 0; byte <= UINT8_MAX; byte++) {
        char in[] = "The quick! brown ~ fox: #1";
        char out[sizeof in];
        in[place] = (char)byte;
        bool printable = byte >= ' ' && byte <= '~';
        assert_int_equal(ds__copy_plain(out, in, size, false), printable ? size : place);
        size_t taken = ds__copy_plain(out, in, size, true);
        assert_int_equal(taken, printable && !strchr("\"\\<", byte) ? size : place);
        assert_memory_equal(out, in, taken);
      }
}

TEST(integers_are_written_as_printf_writes_them) {
  uint64_t seed = 2;
  char out[DS__NUMBER_SIZE];
  char expected[DS__NUMBER_SIZE];
  for (uint64_t i = 0, power = 1; i < 20000; i++, power = i % 20 != 0 ? power * 10 : 1) {
    uint64_t edges[] = {power - 1, power, UINT64_MAX};
    uint64_t value = i < 60 ? edges[i / 20] : random_below(&seed, UINT64_MAX) >> i % 64;
    int size = snprintf(expected, sizeof expected, "%" PRIu64, value);
    assert_int_equal(ds__format_uint(value, out), size);
    assert_string_equal(out, expected);

    value >>= 1;
    size = snprintf(expected, sizeof expected, "%s%" PRIu64 ".%03" PRIu64, value != 0 ? "-" : "",
                    value / 1000, value % 1000);
    while (expected[size - 1] == '0')
      size--;
    expected[size -= expected[size - 1] == '.'] = '\0';
    assert_int_equal(ds__format_fixed(-(int64_t)value, 3, out), size);
    assert_string_equal(out, expected);
  }
}

TEST(doubles_read_back_exactly) {
  uint64_t seed = 1;
  char out[DS__NUMBER_SIZE];
  for (int i = 0; i < 20000; i++) {
    uint64_t bits = random_below(&seed, UINT64_MAX);
    double value;
    double again;
    memcpy(&value, &bits, sizeof value);
    ds__format_double(value, out);
    assert_int_equal(ds__parse_double(ds__span_of(out), &again), isfinite(value) != 0);
    assert_true(!isfinite(value) || again == value);
  }
  ds__format_double(0.1, out);
  assert_string_equal(out, "0.1");
  ds__format_fixed(-1050, 6, out);
  assert_string_equal(out, "-0.00105");
  ds__format_fixed(INT64_MIN, 0, out);
  assert_string_equal(out, "-9223372036854775808");
}

TEST(durations_are_read_as_people_type_them) {
  static const struct {
    const char *text;
    uint64_t ms;
  } good[] = {{"5", 5000},        {" 5 S\r\n", 5000}, {"500ms", 500},
              {"2m", 120000},     {"1.5h", 5400000},  {"00:00:05", 5000},
              {"0:0:1.25", 1250}, {"0.1ms", 1},       {"01:00:00:05", 86405000}};
  static const char *const bad[] = {"",      "s",         "-1",   "1,5", "5x",
                                    "01:30", "1:2:3:4:5", "1::2", "1e99"};
  uint64_t ms;
  for (size_t i = 0; i < DS__COUNT(good); i++) {
    assert_ok(ds_duration_parse(good[i].text, &ms, &last_error));
    assert_int_equal(ms, good[i].ms);
  }
  for (size_t i = 0; i < DS__COUNT(bad); i++)
    assert_status(ds_duration_parse(bad[i], &ms, &last_error), DS_ERROR_ARGUMENT);
}

TEST(guids_have_dotnets_byte_order) {
  uint8_t guid[DS__GUID_SIZE];
  char out[DS__GUID_TEXT_SIZE];
  assert_true(ds__guid_parse(ds__span_of(" {00112233-4455-6677-8899-AABBCCDDEEFF}"), guid));
  assert_memory_equal(guid, "\x33\x22\x11\x00\x55\x44\x77\x66\x88\x99\xAA\xBB\xCC\xDD\xEE\xFF", 16);
  ds__guid_format(guid, out);
  assert_string_equal(out, "00112233-4455-6677-8899-aabbccddeeff");
  assert_false(ds__guid_parse(ds__span_of("00112233-4455-6677-8899-aabbccddeef"), guid));
}

TEST(the_map_agrees_with_an_array) {
  uint64_t model[300] = {0};
  uint64_t seed = 1;
  ds__map map = {0};
  for (uint64_t step = 1; step < 100000; step++) {
    uint64_t key = random_below(&seed, DS__COUNT(model));
    const uint64_t *found = ds__map_find(&map, key);
    assert_int_equal(found ? *found : 0, model[key]);
    model[key] = random_below(&seed, 2) * step;
    if (model[key] != 0)
      *ds__map_put(&map, key) = step;
    else
      ds__map_remove(&map, key);
  }
  size_t visited = 0;
  ds__map_slot entry;
  for (size_t position = 0; ds__map_next(&map, &position, &entry); visited++)
    assert_int_equal(entry.value, model[entry.key]);
  assert_int_equal(visited, map.count);
  ds__map_free(&map);
}

TEST(interned_strings_keep_their_numbers) {
  ds__intern table = {0};
  char name[DS__NUMBER_SIZE];
  for (int round = 0; round < 2; round++)
    for (uint32_t i = 0; i < 1000; i++) {
      assert_int_equal(ds__intern_add(&table, name, ds__format_uint(i, name)), i);
      assert_string_equal(ds__intern_get(&table, i, NULL), name);
    }
  assert_int_equal(ds__intern_find(&table, "x", 1), DS__NO_ID);
  ds__intern_free(&table);
}

TEST(options_of_other_versions_are_taken_only_if_nothing_is_lost) {
  uint32_t full[2];
  assert_ok(ds__options_read(full, sizeof full, (uint32_t[]){4, 7}, &last_error));
  assert_int_equal(full[1], 0);
  assert_ok(ds__options_read(full, sizeof full, (uint32_t[]){12, 7, 0}, &last_error));
  assert_int_equal(full[1], 7);
  assert_status(ds__options_read(full, sizeof full, (uint32_t[]){12, 7, 1}, NULL),
                DS_ERROR_ARGUMENT);
  assert_status(ds__options_read(full, sizeof full, (uint32_t[]){0, 7}, NULL), DS_ERROR_ARGUMENT);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_character_survives_utf16),
      cmocka_unit_test(broken_text_becomes_replacement_characters),
      cmocka_unit_test(escaping_leaves_nothing_for_a_terminal_to_act_on),
      cmocka_unit_test(plain_text_ends_at_any_other_byte_in_any_place),
      cmocka_unit_test(integers_are_written_as_printf_writes_them),
      cmocka_unit_test(doubles_read_back_exactly),
      cmocka_unit_test(durations_are_read_as_people_type_them),
      cmocka_unit_test(guids_have_dotnets_byte_order),
      cmocka_unit_test(the_map_agrees_with_an_array),
      cmocka_unit_test(interned_strings_keep_their_numbers),
      cmocka_unit_test(options_of_other_versions_are_taken_only_if_nothing_is_lost),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
