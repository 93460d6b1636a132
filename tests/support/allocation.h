/* Failing the library's allocations one at a time. */
#ifndef DS_TEST_ALLOCATION_H
#define DS_TEST_ALLOCATION_H

#include <dsclient/base.h>

/* Runs `scenario` with its first allocation failing, then its second, and so on until it needs no
 * more. Each run must give DS_ERROR_MEMORY or DS_OK and free all that it made; the last must give
 * DS_OK. The scenario must not use text(), scratch() or read_file(), which allocate. */
void fail_each_allocation(ds_status (*scenario)(void *user), void *user);

/* The same, but of many calls of malloc() in a row from one place it fails only the first two. For
 * scenarios that are slow and keep something for each of a runtime's methods. */
void fail_each_unlike_allocation(ds_status (*scenario)(void *user), void *user);

/* For the rest of this run of a scenario, so that it can check its result by any means. */
void stop_failing_allocations(void);

#endif
