/* Pairing opens with closes, and the triggers of a watch. */
#include "tests/support/allocation.h"
#include "tests/support/trace_builder.h"

#include "lib/live/trigger.h"
#include "protocol/ipc/providers.h"

#include <dsclient/unclosed.h>

enum {
  STEPS = 3000,
  MILLISECOND = 1000 * 1000
};

typedef struct step {
  uint32_t operation;
  uint64_t thread;
  uint8_t activity[16];
  bool open;
} step;

/* The rule, by searching. */
static bool close_slowly(step *steps, size_t closing) {
  const step *stop = &steps[closing];
  for (int by_thread = stop->activity[0] == 0; by_thread <= 1; by_thread++)
    for (size_t i = closing; i-- > 0;)
      if (steps[i].open && steps[i].operation == stop->operation &&
          (by_thread ? steps[i].thread == stop->thread
                     : steps[i].activity[0] == stop->activity[0])) {
        steps[i].open = false;
        return true;
      }
  return false;
}

TEST(pairing_agrees_with_a_search) {
  static step steps[STEPS];
  const ds_event_kind kind = {0};
  for (uint64_t round = 1; round <= 20; round++) {
    uint64_t seed = round;
    ds__pairs pairs = {0};
    for (size_t i = 0; i < STEPS; i++) {
      step *next = &steps[i];
      next->operation = (uint32_t)random_below(&seed, 3);
      next->thread = random_below(&seed, round);
      next->activity[0] = (uint8_t)random_below(&seed, 1 + round % 7);
      next->open = random_below(&seed, 100) < 52;
      ds_event event = {.kind = &kind, .thread = next->thread, .activity_id = next->activity};
      if (next->open)
        assert_ok(ds__pairs_open(&pairs, next->operation, &event, i, &last_error));
      else
        assert_int_equal(ds__pairs_close(&pairs, next->operation, &event), close_slowly(steps, i));
    }
    assert_true(pairs.used < STEPS / 4);
    for (size_t i = 0; i < STEPS; i++)
      if (steps[i].open) {
        assert_int_equal(ds__pairs_oldest(&pairs)->tag, i);
        ds__pairs_drop_oldest(&pairs);
      }
    assert_null(ds__pairs_oldest(&pairs));
    assert_int_equal(pairs.newest.count, 0);
    ds__pairs_free(&pairs);
  }
}

static ds_status find_unclosed(void *path) {
  ds_unclosed *unclosed;
  ds_status status = ds_unclosed_read(path, NULL, &unclosed, NULL, NULL);
  assert_int_equal(unclosed != NULL, status == DS_OK);
  if (unclosed) {
    const ds_groups *groups = ds_unclosed_groups(unclosed);
    assert_int_equal(ds_groups_count(groups), 1);
    assert_string_equal(ds_groups_at(groups, 0)->name, "Test/Work");
    assert_int_equal(ds_groups_at(groups, 0)->count, 2);
    assert_int_equal(ds_groups_at(groups, 0)->time, (3 + 2) * MILLISECOND);
  }
  ds_unclosed_free(unclosed);
  return status;
}

TEST(the_report_survives_running_out_of_memory) {
  trace_builder builder = {4, 8, 1000};
  begin_trace(&builder);
  add_kind(&builder, 1, "Test", "WorkStart", "");
  add_kind(&builder, 2, "Test", "WorkStop", "");
  for (uint32_t i = 1; i <= 4; i++)
    add_event(&builder, (built_event){i < 4 ? 1 : 2, i, 1, 1, .ticks = i});
  end_events(&builder);
  end_trace(&builder);
  write_file(scratch("open"), builder.bytes.data, builder.bytes.size);
  fail_each_allocation(find_unclosed, scratch("open"));
  ds__buffer_free(&builder.bytes);
}

/* What the condition means, or why it is refused. */
static const char *meaning(ds_trigger_kind kind, const char *condition) {
  ds__trigger trigger;
  const char *result =
      ds__trigger_parse(&trigger, &(ds_trigger){kind, condition}, &last_error) != DS_OK
          ? text("%s", last_error.message)
          : text("%s|%s|%c%s%g|%u", trigger.provider, trigger.name, trigger.below ? '<' : '>',
                 trigger.or_equal ? "=" : "", trigger.threshold, (unsigned)trigger.time_ms);
  ds__trigger_free(&trigger);
  return result;
}

TEST(conditions_are_read_as_people_write_them) {
  assert_string_equal(meaning(DS_TRIGGER_COUNTER, "cpu-usage>80"),
                      "System.Runtime|cpu-usage|>80|0");
  assert_string_equal(meaning(DS_TRIGGER_COUNTER, " A.B [ c ] <= -1.5e3 : 00:01:00\r\n"),
                      "A.B|c|<=-1500|60000");
  assert_string_equal(meaning(DS_TRIGGER_COUNTER, "Shop/queue>1:2"), "Shop|queue|>1|2000");
  assert_string_equal(meaning(DS_TRIGGER_SLOW, "Shop/Pay/Start:500ms"), "Shop|Pay|>0|500");
  assert_string_equal(meaning(DS_TRIGGER_SLOW, "Shop/Restart:1"), "Shop|Restart|>0|1000");
  assert_string_equal(meaning(DS_TRIGGER_EVENT, "Shop / Pay/Start"), "Shop|Pay/Start|>0|0");
  const char *const counters[] = {"", "a", ">1", "a>", "a>x", "a]>1", "[a]>1", "a[b,c]>1", "a><1"};
  for (size_t i = 0; i < DS__COUNT(counters); i++)
    assert_contains(meaning(DS_TRIGGER_COUNTER, counters[i]), "write NAME>VALUE");
  const char *const operations[] = {NULL, "Pay:1", "/Pay:1", "Shop/:1", "Shop/Pay", "Shop/Pay:0"};
  for (size_t i = 0; i < DS__COUNT(operations); i++)
    assert_contains(meaning(DS_TRIGGER_SLOW, operations[i]), "write PROVIDER/OPERATION:TIME");
  assert_contains(meaning(DS_TRIGGER_SLOW, "Shop/Pay:soon"), "not a length of time");
  assert_contains(meaning(DS_TRIGGER_EVENT, DS_RUNTIME_PROVIDER "/GC/Begin"), "has no event");
  assert_contains(meaning(DS_TRIGGER_EXCEPTION, " "), "one type");
}

TEST(a_trigger_asks_the_runtime_for_no_more_than_it_needs) {
  ds__trigger trigger;
  ds_providers *set;
  ds_trigger source = {DS_TRIGGER_SLOW, DS_RUNTIME_PROVIDER "/contention:1s"};
  assert_ok(ds_providers_new(&set, &last_error));
  assert_ok(ds__trigger_parse(&trigger, &source, &last_error));
  assert_ok(ds__trigger_request(&trigger, set, NULL, &last_error));
  assert_int_equal(set->count, 1);
  assert_int_equal(set->items[0].keywords, 0x4000);
  ds__trigger_free(&trigger);
  ds_providers_free(set);
}

static bool fires_at(ds__trigger *trigger, const ds_event_kind *kind, int64_t milliseconds) {
  static const uint8_t no_activity[16];
  ds__verdict verdict = {0};
  ds__trigger_on_event(
      trigger,
      &(ds_event){.kind = kind, .time = milliseconds * MILLISECOND, .activity_id = no_activity},
      &verdict);
  return verdict.fired;
}

TEST(an_operation_is_slow_from_its_deadline_on) {
  const ds_event_kind start = {0, .provider = "Shop", .name = "PayStart",
                               .opcode = DS_OPCODE_START};
  const ds_event_kind stop = {1, .provider = "Shop", .name = "PayStop", .opcode = DS_OPCODE_STOP};
  const ds_event_kind other = {2, .provider = "Bank", .name = "PayStop", .opcode = DS_OPCODE_STOP};
  ds__trigger trigger;
  assert_ok(
      ds__trigger_parse(&trigger, &(ds_trigger){DS_TRIGGER_SLOW, "Shop/pay:1s"}, &last_error));
  assert_false(fires_at(&trigger, &start, 0));
  assert_false(fires_at(&trigger, &stop, 999));
  assert_false(fires_at(&trigger, &start, 5000));
  assert_false(fires_at(&trigger, &other, 5999));
  assert_true(fires_at(&trigger, &stop, 6000));
  assert_false(fires_at(&trigger, &other, 9000));
  ds__trigger_free(&trigger);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(pairing_agrees_with_a_search),
      cmocka_unit_test(the_report_survives_running_out_of_memory),
      cmocka_unit_test(conditions_are_read_as_people_write_them),
      cmocka_unit_test(a_trigger_asks_the_runtime_for_no_more_than_it_needs),
      cmocka_unit_test(an_operation_is_slow_from_its_deadline_on)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
