#include "tests/support/allocation.h"

#include "tests/support/test.h"

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *memory, size_t size);

enum {
  ALIKE_IN_A_ROW = 2
};

typedef struct plan {
  size_t countdown; /* The allocation that takes this to zero fails. */
  bool stopped;
  bool skips_repeats;
  const void *last_caller;
  size_t repeats;
} plan;

/* Per thread, as mock peers allocate too. */
#ifdef __MINGW32__
static plan current; /* Here a thread's own variable is itself made by malloc(). */
#else
static _Thread_local plan current;
#endif

static bool fails(void) {
  return !current.stopped && current.countdown != 0 && --current.countdown == 0;
}

static bool is_repeat(const void *caller) {
  current.repeats = caller == current.last_caller ? current.repeats + 1 : 0;
  current.last_caller = caller;
  return current.skips_repeats && current.repeats >= ALIKE_IN_A_ROW;
}

void *__wrap_malloc(size_t size) {
  return !is_repeat(__builtin_return_address(0)) && fails() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size) {
  return fails() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *memory, size_t size) {
  return fails() ? NULL : __real_realloc(memory, size);
}

static void fail_in_turn(ds_status (*scenario)(void *user), void *user, bool skips_repeats) {
  for (size_t failing = 1;; failing++) {
    current = (plan){.countdown = failing, .skips_repeats = skips_repeats};
    ds_status status = scenario(user);
    bool reached = current.countdown == 0;
    current.countdown = 0;
    if (status != DS_OK && !(reached && status == DS_ERROR_MEMORY))
      fail_msg("with allocation %zu failing: %s: %s", failing, ds_status_name(status),
               last_error.message);
    if (!reached) {
      assert_true(failing > 1);
      return;
    }
  }
}

void fail_each_allocation(ds_status (*scenario)(void *user), void *user) {
  fail_in_turn(scenario, user, false);
}

void fail_each_unlike_allocation(ds_status (*scenario)(void *user), void *user) {
  fail_in_turn(scenario, user, true);
}

void stop_failing_allocations(void) {
  current.stopped = true;
}
