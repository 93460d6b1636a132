/* How much of a target's memory a heap walk may use. */
#ifndef DS_LIVE_HEAP_H
#define DS_LIVE_HEAP_H

#include "lib/os/os.h"

/* The size of the session's buffer. `wanted_mb` is the caller's choice or 0, and `memory` is NULL
 * if it is not known. Sets `warning` if the walk may not fit. */
uint32_t ds__heap_plan_buffer(uint32_t wanted_mb, const ds__os_memory *memory, ds_error *warning);

#endif
