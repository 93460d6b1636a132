/* The shared library can be bound with no C in between. */
#include "tests/support/live/live.h"

#define EXAMPLE "python3 " SOURCE_DIR "/examples/count_events.py " SHARED_LIBRARY

TEST(counts_events_in_a_python_callback) {
  child *subject = start_target("Subject", "", "");
  ask(subject, "flood 1");
  outcome result = run(EXAMPLE " %d Subject::5", subject->pid);
  assert_exit(result, 0);
  char *name;
  assert_true(strtol(result.out, &name, 10) > 0);
  assert_contains(name, " 'Subject/Text'\n");
  assert_string_equal(ask(subject, "enabled"), "off");
}

TEST(gets_the_message_of_a_failure) {
  outcome result = run(EXAMPLE " %d Subject", spawn("exec sleep 600")->pid);
  assert_exit(result, 1);
  assert_contains(result.err, "is not a .NET process");
}

int main(void) {
  struct CMUnitTest tests[] = {cmocka_unit_test(counts_events_in_a_python_callback),
                               cmocka_unit_test(gets_the_message_of_a_failure)};
  return run_on_runtimes(tests, NEWEST, NEWEST);
}
