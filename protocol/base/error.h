/* Filling in a ds_error, and taking sized structs across the API boundary. */
#ifndef DS_BASE_ERROR_H
#define DS_BASE_ERROR_H

#include <dsclient/base.h>

#if defined(__MINGW32__) && !defined(__clang__)
#define DS__PRINTF(at, first) __attribute__((format(gnu_printf, at, first)))
#elif defined(__GNUC__)
#define DS__PRINTF(at, first) __attribute__((format(printf, at, first)))
#else
#define DS__PRINTF(at, first)
#endif

#define DS__COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Escapes the whole message, so arguments may come from a user or a target. They may also point
 * into `error` itself. */
void ds__error_set(ds_error *error, ds_status status, const char *format, ...) DS__PRINTF(3, 4);

/* Evaluates to `status`, which must have no side effect. A macro so that analysers see that. */
#define ds__fail(error, status, ...)                                                               \
  (ds__error_set((error), (status), __VA_ARGS__), (ds_status)(status))
#define ds__no_memory(error) ds__fail((error), DS_ERROR_MEMORY, "out of memory")

/* Copies a failure to the caller's `error`, and returns the status of `source`. */
ds_status ds__error_copy(ds_error *error, const ds_error *source);

/* Zeroes `full` and lays the caller's struct, of any version or NULL, over it. */
ds_status ds__options_read(void *full, size_t full_size, const void *given, ds_error *error);

/* Fills as much of the caller's struct (or NULL) as its `size` says, keeping that field. */
void ds__result_write(void *given, const void *full, size_t full_size);

#endif
