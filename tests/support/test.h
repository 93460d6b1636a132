/* What every test includes: cmocka, checks on statuses and text, seeded randomness, scratch files.
 */
#ifndef DS_TEST_H
#define DS_TEST_H

#include "protocol/base/buffer.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* cmocka 1.1 does not tell analysers that a failed assertion leaves the test. */
#ifdef __clang_analyzer__
#undef assert_true
#undef assert_non_null
#undef fail
#define assert_true(condition) ((condition) ? (void)0 : abort())
#define assert_non_null(pointer) assert_true((pointer) != NULL)
#define fail() abort()
#endif

/* Declares a test that has no use for cmocka's state. */
#define TEST(name) static void name(void **state __attribute__((unused)))

/* Pass `&last_error` to a call, and these print its message when the status is not as expected. */
extern ds_error last_error;

#define assert_status(call, expected)                                                              \
  do {                                                                                             \
    ds_status got_ = (call);                                                                       \
    if (got_ != (expected))                                                                        \
      fail_msg("%s gave %s: %s", #call, ds_status_name(got_), got_ ? last_error.message : "");     \
  } while (0)

#define assert_ok(call) assert_status(call, DS_OK)

#define assert_contains(text, part)                                                                \
  do {                                                                                             \
    const char *text_ = (text);                                                                    \
    if (!text_ || !strstr(text_, (part)))                                                          \
      fail_msg("\"%s\" is not in: %s", (part), text_ ? text_ : "(null)");                          \
  } while (0)

/* A number below `limit`, from a sequence that depends only on the seed. */
uint64_t random_below(uint64_t *seed, uint64_t limit);

/* Formats into memory that lasts until the program ends. */
char *text(const char *format, ...) DS__PRINTF(1, 2);

/* A path in a private directory that is removed when the program ends. */
char *scratch(const char *name);

/* The whole file, terminated, in memory that lasts until the program ends. `size` may be NULL. */
char *read_file(const char *path, size_t *size);
void write_file(const char *path, const void *data, size_t size);
bool file_exists(const char *path);

/* A ds_bytes_cb that appends to the ds__buffer in `user`. */
ds_flow collect_bytes(void *user, const uint8_t *data, size_t size);

/* A ds_bytes_cb that keeps nothing. */
ds_flow discard_bytes(void *user, const uint8_t *data, size_t size);

#endif
