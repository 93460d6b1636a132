#include "tests/support/allocation.h"

#include "tests/support/test.h"

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *memory, size_t size);

/* The allocation that takes this to zero fails. Per thread, as mock peers allocate too. */
#ifdef __MINGW32__
static size_t countdown; /* Here a thread's own variable is itself made by malloc(). */
#else
static _Thread_local size_t countdown;
#endif

static bool fails(void) {
  return countdown != 0 && --countdown == 0;
}

void *__wrap_malloc(size_t size) {
  return fails() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size) {
  return fails() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *memory, size_t size) {
  return fails() ? NULL : __real_realloc(memory, size);
}

void fail_each_allocation(ds_status (*scenario)(void *user), void *user) {
  for (size_t failing = 1;; failing++) {
    countdown = failing;
    ds_status status = scenario(user);
    bool reached = countdown == 0;
    countdown = 0;
    if (status != DS_OK && !(reached && status == DS_ERROR_MEMORY))
      fail_msg("with allocation %zu failing: %s: %s", failing, ds_status_name(status),
               last_error.message);
    if (!reached) {
      assert_true(failing > 1);
      return;
    }
  }
}
