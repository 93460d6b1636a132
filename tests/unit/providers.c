/* Provider strings, profiles and the runtime's keywords. */
#include "tests/support/allocation.h"
#include "tests/support/test.h"

#include "protocol/ipc/providers.h"

#include <inttypes.h>

static ds_providers *new_set(void) {
  ds_providers *set;
  assert_ok(ds_providers_new(&set, &last_error));
  return set;
}

/* Frees the set. */
static const char *describe(ds_providers *set) {
  const char *all = "";
  for (size_t i = 0; i < set->count; i++) {
    const ds__provider *item = &set->items[i];
    all = text("%s(%s %" PRIx64 " %d", all, item->name, item->keywords, (int)item->level);
    for (size_t k = 0; k < item->argument_count; k++)
      all = text("%s [%s|%s]", all, item->arguments[k].key, item->arguments[k].value);
    all = text("%s)", all);
  }
  ds_providers_free(set);
  return all;
}

TEST(providers_are_read_as_people_type_them) {
  static const char *const cases[][2] = {
      {"A", "(A ffffffffffffffff 4)"},
      {" A : 0XfF : Warning ,B:1:0,\r\n", "(A ff 3)(B 1 5)"},
      {"A:1:2,A:4:3:k=v", "(A 5 3 [k|v])"},
      {"microsoft-windows-dotnetruntime", "(" DS_RUNTIME_PROVIDER " 0 4)"},
      {"A:1:9:u=http://h:1/;\"k;\"=\" a,b \"; e= ;", "(A 1 5 [u|http://h:1/] [k;| a,b ] [e|])"},
      {"A:1::FilterAndPayloadSpecs=\"a\\r\\nb\";p=c:\\n",
       "(A 1 4 [FilterAndPayloadSpecs|a\nb] [p|c:\\n])"}};
  for (size_t i = 0; i < DS__COUNT(cases); i++) {
    ds_providers *set = new_set();
    assert_ok(ds_providers_parse(set, cases[i][0], &last_error));
    assert_string_equal(describe(set), cases[i][1]);
  }
}

TEST(mistakes_are_named) {
  static const char *const cases[][2] = {{" , ", "empty"},
                                         {":1", "no name"},
                                         {"A:1FFFFFFFFFFFFFFFF", "16 hexadecimal"},
                                         {"A:1:loud", "not a level"},
                                         {"A:1:4:k", "not KEY=VALUE"},
                                         {"A:1:4:k=\"v", "never closed"},
                                         {"A:1:4:k=a\"b\"c", "double quote"},
                                         {"A:1:4:k=1;k=2", "two different"},
                                         {"A;B", "commas"},
                                         {"e13c0d23-ccbc-4e12-931b-d9cc2eee27e4", "GUID"}};
  for (size_t i = 0; i < DS__COUNT(cases); i++) {
    ds_providers *set = new_set();
    assert_status(ds_providers_parse(set, cases[i][0], &last_error), DS_ERROR_ARGUMENT);
    assert_contains(last_error.message, cases[i][1]);
    ds_providers_free(set);
  }
}

TEST(any_quoted_value_survives) {
  static const char alphabet[] = "a;=,: \\\n";
  uint64_t seed = 1;
  for (int round = 0; round < 500; round++) {
    char words[2][8] = {"k"};
    for (size_t w = 0; w < 2; w++)
      for (uint64_t left = random_below(&seed, 7); left > 0; left--)
        words[w][strlen(words[w])] = alphabet[random_below(&seed, sizeof alphabet - 1)];
    ds_providers *set = new_set();
    assert_ok(ds_providers_parse(set, text("A:1:1:\"%s\"=\"%s\",B:2:2", words[0], words[1]),
                                 &last_error));
    assert_string_equal(describe(set), text("(A 1 1 [%s|%s])(B 2 2)", words[0], words[1]));
  }
}

TEST(profiles_merge_and_give_way_to_a_named_provider) {
  ds_providers *set = new_set();
  assert_ok(ds_providers_add_profiles(set, "Dotnet-Common, gc-verbose,", &last_error));
  assert_ok(ds_providers_add_clr_events(set, "Contention+", NULL, &last_error));
  assert_string_equal(describe(set), "(" DS_RUNTIME_PROVIDER " 100003c01f 5)");
  set = new_set();
  assert_ok(ds_providers_add_profiles(set, "gc-verbose", &last_error));
  assert_ok(ds_providers_add(set, DS_RUNTIME_PROVIDER, 0x10, DS_LEVEL_ERROR, &last_error));
  assert_ok(ds_providers_add_profiles(set, "dotnet-common", &last_error));
  assert_string_equal(describe(set), "(" DS_RUNTIME_PROVIDER " 10 2)");
  for (size_t i = 0; i < ds_provider_profile_count(); i++) {
    set = new_set();
    assert_ok(ds_providers_add_profiles(set, ds_provider_profile_at(i)->name, &last_error));
    assert_contains(describe(set), "Microsoft-");
  }
}

TEST(a_set_stops_at_the_runtimes_limit) {
  ds_providers *set = new_set();
  for (int i = 0; i <= 1000; i++)
    assert_status(ds_providers_add(set, text("P%d", i), 0, DS_LEVEL_DEFAULT, &last_error),
                  i < 1000 ? DS_OK : DS_ERROR_LIMIT);
  ds_providers_free(set);
}

static ds_status build_and_copy(void *user) {
  (void)user;
  ds_providers *set = NULL;
  ds_providers *copy = NULL;
  ds_status status = ds_providers_new(&set, &last_error);
  if (status == DS_OK)
    status = ds_providers_add_profiles(set, "database", &last_error);
  if (status == DS_OK)
    status = ds_providers_parse(set, "A:1:1:k=v", &last_error);
  if (status == DS_OK)
    status = ds_providers_filter_events(set, "A", true, (uint32_t[]){1}, 1, &last_error);
  if (status == DS_OK)
    status = ds_providers_new(&copy, &last_error);
  if (status == DS_OK)
    status = ds__providers_copy(copy, set, &last_error);
  ds_providers_free(set);
  ds_providers_free(copy);
  return status;
}

TEST(running_out_of_memory_is_an_error) {
  fail_each_allocation(build_and_copy, NULL);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(providers_are_read_as_people_type_them),
      cmocka_unit_test(mistakes_are_named),
      cmocka_unit_test(any_quoted_value_survives),
      cmocka_unit_test(profiles_merge_and_give_way_to_a_named_provider),
      cmocka_unit_test(a_set_stops_at_the_runtimes_limit),
      cmocka_unit_test(running_out_of_memory_is_an_error),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
