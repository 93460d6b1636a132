/* Method names, and groups, on made-up traces. */
#include "lib/analysis/thread_stacks.h"
#include "tests/support/allocation.h"
#include "tests/support/made_events.h"

#include <dsclient/groups.h>

enum {
  LOAD = DS_EVENT_METHOD_LOAD_VERBOSE,
  UNLOAD = DS_EVENT_METHOD_UNLOAD_VERBOSE,
  RUNDOWN = DS_EVENT_RUNDOWN_METHOD_VERBOSE,
  APP = 7
};

static made_trace trace;
static const char *path;

static void method(int event, uint64_t start, uint32_t size, const char *name) {
  make_method(&trace, (ds_known_event)event, APP, start, size, name);
}

/* An exception whose type is the name that its one frame should get. */
static void expect(uint64_t address, const char *name) {
  make_exception(&trace, STACK(&trace, address), name);
}

static void end(void) {
  make_module(&trace, DS_EVENT_RUNDOWN_MODULE, APP, "C:\\My.Apps\\App.DLL");
  path = save_made_trace(&trace, "names.nettrace");
}

static void assert_named_at_the_end(uint64_t events) {
  ds_groups *groups;
  assert_ok(ds_groups_read(path, DS_GROUP_EXCEPTIONS, &groups, NULL, &last_error));
  for (size_t i = 0; i < ds_groups_count(groups); i++) {
    const ds_group *group = ds_groups_at(groups, i);
    assert_string_equal(group->stack.names[0], group->name);
    events -= group->count;
  }
  assert_int_equal(events, 0);
  ds_groups_free(groups);
}

typedef struct streaming {
  ds_names *names;
  ds_status status;
  uint64_t right;
} streaming;

static ds_flow resolve(void *user, const ds_event *event) {
  streaming *self = user;
  ds_frames frames;
  self->status = ds_names_add(self->names, event) == DS_CONTINUE
                     ? ds_names_resolve(self->names, event->stack, &frames, NULL)
                     : DS_ERROR_MEMORY;
  if (self->status != DS_OK)
    return DS_STOP;
  self->right +=
      frames.depth == 1 &&
      strcmp(frames.names[0], ds_value_text(ds_event_field(event, "ExceptionType"))) == 0;
  return DS_CONTINUE;
}

static ds_status stream(void *user) {
  streaming *self = user;
  ds_decoder_options options = {sizeof options, resolve, self};
  *self = (streaming){0};
  ds_status status = ds_names_new(&self->names, NULL);
  if (status == DS_OK)
    status = ds_names_preload(self->names, path, NULL);
  if (status == DS_OK)
    status = ds_trace_read(path, &options, NULL, NULL);
  ds_names_free(self->names);
  return status != DS_OK ? status : self->status;
}

static void assert_named_both_ways(uint64_t events) {
  streaming result;
  assert_named_at_the_end(events);
  assert_ok(stream(&result));
  assert_int_equal(result.right, events);
}

static void make_reuse(void) {
  begin_made_trace(&trace);
  uint32_t stack = STACK(&trace, 0x1010);
  make_exception(&trace, stack, "App!T.First()");
  method(UNLOAD, 0x1000, 0x20, "First");
  method(LOAD, 0x1008, 0x10, "Second");
  make_exception(&trace, stack, "App!T.Second()");
  method(UNLOAD, 0x1008, 0x10, "Second");
  method(DS_EVENT_METHOD_LOAD, 0x1000, 0x40, NULL);
  make_exception(&trace, stack, "App!T.Third()");
  expect(0x1040, "?!?");
  method(RUNDOWN, 0x1000, 0x40, "Third");
  end();
}

TEST(an_address_that_is_used_again_gets_each_name_in_turn) {
  make_reuse();
  assert_named_at_the_end(4);
}

TEST(a_load_does_not_name_what_was_there_before) {
  begin_made_trace(&trace);
  expect(0x1010, "?!?");
  method(LOAD, 0x1000, 0x20, "Later");
  expect(0x1010, "App!T.Later()");
  method(RUNDOWN, 0x1000, 0x20, "Later");
  end();
  assert_named_at_the_end(2);
}

TEST(an_exiting_process_unloads_before_its_rundown) {
  begin_made_trace(&trace);
  expect(0x1010, "App!T.Main()");
  method(DS_EVENT_METHOD_UNLOAD, 0x1000, 0x20, NULL);
  make_module(&trace, DS_EVENT_MODULE_UNLOAD, APP, "/app/App.dll");
  method(RUNDOWN, 0x1000, 0x20, "Main");
  end();
  assert_named_both_ways(1);
}

TEST(a_module_id_that_is_used_again_gets_each_name_in_turn) {
  begin_made_trace(&trace);
  method(LOAD, 0x1000, 0x20, "Run");
  expect(0x1010, "Plugin!T.Run()");
  make_module(&trace, DS_EVENT_MODULE_UNLOAD, APP, "/app/Plugin.ni.dll");
  make_module(&trace, DS_EVENT_MODULE_LOAD, APP, "App");
  method(LOAD, 0x1000, 0x20, "Run");
  expect(0x1010, "App!T.Run()");
  end();
  assert_named_both_ways(2);
}

/* Methods of every size come and go in slots, and one in each was there before the trace. */
TEST(names_agree_with_a_model_of_the_process) {
  enum {
    SLOTS = 12,
    SLOT_SIZE = 1 << 19,
    STEPS = 1500
  };
  for (uint64_t seed = 1; seed <= 5; seed++) {
    uint64_t dice = seed;
    struct {
      uint64_t start;
      uint32_t size;
      const char *name;
    } slots[SLOTS] = {0};
    begin_made_trace(&trace);
    for (int step = 0; step < STEPS; step++) {
      uint64_t at = random_below(&dice, SLOTS);
      bool first = !slots[at].name;
      if (first || random_below(&dice, 4) == 0) {
        if (!first)
          method(UNLOAD, slots[at].start, slots[at].size, slots[at].name);
        slots[at].start = (at + 1) * SLOT_SIZE + random_below(&dice, 2) * 2040;
        slots[at].size = 1U << random_below(&dice, 19);
        slots[at].name = text("M%d", step);
        if (!first)
          method(LOAD, slots[at].start, slots[at].size, slots[at].name);
      }
      expect(slots[at].start + random_below(&dice, 2) * (slots[at].size - 1),
             text("App!T.%s()", slots[at].name));
    }
    for (size_t at = 0; at < SLOTS; at++)
      method(RUNDOWN, slots[at].start, slots[at].size, slots[at].name);
    end();
    assert_named_both_ways(STEPS);
  }
}

TEST(groups_merge_by_name_and_come_largest_first) {
  uint64_t deep[100];
  begin_made_trace(&trace);
  for (size_t i = 0; i < DS__COUNT(deep); i++)
    deep[i] = 0x1001;
  make_exception(&trace, make_stack(&trace, deep, DS__COUNT(deep)), "Deep");
  make_exception(&trace, STACK(&trace, 0x1001, 0x9000), "Thrice");
  make_exception(&trace, STACK(&trace, 0x1002, 0x9001), "Thrice");
  make_exception(&trace, STACK(&trace, 0x2000, 0x1002, 0x9001), "Thrice");
  make_exception(&trace, 0, "");
  method(RUNDOWN, 0x1000, 0x20, "Throw");
  method(RUNDOWN, 0x2000, 0x20, "System.Diagnostics.Tracing.EventSource.Write");
  end();

  ds_groups *groups;
  assert_ok(ds_groups_read(path, DS_GROUP_EXCEPTIONS, &groups, NULL, &last_error));
  assert_int_equal(ds_groups_count(groups), 3);
  const ds_group *first = ds_groups_at(groups, 0);
  assert_int_equal(first->count, 3);
  assert_int_equal(first->stack.depth, 2);
  assert_int_equal(first->stack.unnamed, 1);
  assert_string_equal(first->stack.names[0], "App!T.Throw()");
  assert_false(first->stack.truncated);
  assert_string_equal(ds_groups_at(groups, 1)->name, "?");
  assert_int_equal(ds_groups_at(groups, 1)->stack.depth, 0);
  assert_true(ds_groups_at(groups, 2)->stack.truncated);
  assert_null(ds_groups_at(groups, 3));
  assert_status(ds_groups_finish(groups, &last_error), DS_ERROR_STATE);
  ds_groups_free(groups);
}

TEST(a_cut_trace_gives_its_groups_and_a_missing_one_none) {
  size_t size;
  ds_groups *groups;
  make_reuse();
  const char *bytes = read_file(path, &size);
  write_file(path, bytes, size - 1);
  assert_status(ds_groups_read(path, DS_GROUP_EXCEPTIONS, &groups, NULL, &last_error),
                DS_ERROR_TRUNCATED);
  assert_int_equal(ds_groups_count(groups), 4);
  ds_groups_free(groups);
  assert_status(ds_groups_read(scratch("absent"), DS_GROUP_LOADS, &groups, NULL, &last_error),
                DS_ERROR_IO);
  assert_null(groups);
  assert_status(ds_groups_new((ds_group_topic)0, &groups, &last_error), DS_ERROR_ARGUMENT);
}

static ds_status group(void *user) {
  (void)user;
  ds_groups *groups;
  ds_status status = ds_groups_read(path, DS_GROUP_EXCEPTIONS, &groups, NULL, NULL);
  assert_int_equal(ds_groups_count(groups), status == DS_OK ? 4 : 0);
  ds_groups_free(groups);
  return status;
}

#define ONE_OF_EACH SOURCE_DIR "/tests/fuzz/seeds/profile/one-of-each"

static ds_status group_each_topic(void *user) {
  (void)user;
  ds_status status = DS_OK;
  for (int topic = DS_GROUP_THREADS; status == DS_OK && topic <= DS_GROUP_LOADS; topic++) {
    ds_groups *groups;
    status = ds_groups_read(ONE_OF_EACH, (ds_group_topic)topic, &groups, NULL, NULL);
    assert_int_equal(ds_groups_count(groups) != 0, status == DS_OK);
    ds_groups_free(groups);
  }
  return status;
}

static ds_status report_stacks(void *user) {
  (void)user;
  ds_stack_report *report = calloc(1, sizeof *report);
  if (!report)
    return DS_ERROR_MEMORY;
  ds_decoder_options options = {sizeof options, ds__stack_report_add, report};
  ds_status status = ds_trace_read(ONE_OF_EACH, &options, NULL, NULL);
  ds__stack_report_name_thread(report, 1, "main");
  if (status == DS_OK || status == DS_ERROR_CANCELLED)
    status = ds__stack_report_finish(report, NULL);
  assert_int_equal(ds_stack_report_count(report) != 0, status == DS_OK);
  ds_stack_report_free(report);
  return status;
}

TEST(each_allocation_may_fail) {
  streaming result;
  make_reuse();
  fail_each_allocation(group, NULL);
  fail_each_allocation(group_each_topic, NULL);
  fail_each_allocation(report_stacks, NULL);
  fail_each_allocation(stream, &result);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(an_address_that_is_used_again_gets_each_name_in_turn),
      cmocka_unit_test(a_load_does_not_name_what_was_there_before),
      cmocka_unit_test(an_exiting_process_unloads_before_its_rundown),
      cmocka_unit_test(a_module_id_that_is_used_again_gets_each_name_in_turn),
      cmocka_unit_test(names_agree_with_a_model_of_the_process),
      cmocka_unit_test(groups_merge_by_name_and_come_largest_first),
      cmocka_unit_test(a_cut_trace_gives_its_groups_and_a_missing_one_none),
      cmocka_unit_test(each_allocation_may_fail),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
