/* Failing the library's allocations one at a time. */
#ifndef DS_TEST_ALLOCATION_H
#define DS_TEST_ALLOCATION_H

#include <dsclient/base.h>

/* Runs `scenario` with its first allocation failing, then its second, and so on until it needs no
 * more. Each run must give DS_ERROR_MEMORY or DS_OK and free all that it made; the last must give
 * DS_OK. The scenario must not use text(), scratch() or read_file(), which allocate. */
void fail_each_allocation(ds_status (*scenario)(void *user), void *user);

#endif
