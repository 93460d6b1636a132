/* Statuses, errors and the rules that every other header follows.
 *
 * Errors     A call that can fail returns a ds_status and takes a last parameter `error`, which may
 *            be NULL and is written only on failure. Any such call may give DS_ERROR_ARGUMENT or
 *            DS_ERROR_MEMORY; declarations list the other statuses.
 * Ownership  What comes through an out-pointer is the caller's, has its own free function, and is
 *            NULL after a failure, unless a declaration promises a partial result. What a getter
 *            returns lives as long as its parent. What a callback receives is lent for that call.
 *            Arguments are copied, unless a declaration says otherwise. Every free function
 *            accepts NULL.
 * Options    A struct that the caller fills in starts with `size`: set it to sizeof the struct and
 *            zero the rest. Zero means the default, and so does a NULL struct.
 * Layout     Those structs, and any that the library hands out one at a time, may gain fields at
 *            the end. Those that come in arrays never change. An enum is the size of an int.
 * Lists      A _count and the getters by index cannot fail. An index past the end gives NULL.
 * Analyses   Each of events has a _read for a whole file and, for a session or a decoder, _new,
 * _add and _finish. After DS_ERROR_TRUNCATED or DS_ERROR_DAMAGED, a _read still gives a result, of
 * what came before the fault. Time       In nanoseconds, unless the name ends in _ms or the
 * declaration says otherwise. Threads    The library has no global state and starts no thread. An
 * object, with everything made from it, is used by one thread at a time, unless a declaration says
 * otherwise. Text       Strings are NUL-terminated UTF-8.
 */
#ifndef DSCLIENT_BASE_H
#define DSCLIENT_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DS_VERSION "0.1.0"

/* On Windows, the build lists these functions as the DLL's exports. */
#if defined(__GNUC__) && !defined(_WIN32)
#define DS_API __attribute__((visibility("default")))
#else
#define DS_API
#endif

#ifdef __cplusplus
#define DS_BEGIN_DECLS extern "C" {
#define DS_END_DECLS }
#else
#define DS_BEGIN_DECLS
#define DS_END_DECLS
#endif

DS_BEGIN_DECLS

/* The numbers are part of the ABI: new ones go at the end. */
#define DS_ERROR_MAP(X)                                                                            \
  X(1, ARGUMENT, "invalid argument")                                                               \
  X(2, MEMORY, "out of memory")                                                                    \
  X(3, STATE, "not possible in this state")                                                        \
  X(4, CANCELLED, "cancelled")                                                                     \
  X(5, TIMEOUT, "timed out")                                                                       \
  X(6, IO, "input or output failed")                                                               \
  X(7, LIMIT, "past a stated limit")                                                               \
  X(8, NO_PROCESS, "no such process")                                                              \
  X(9, NOT_DOTNET, "not a .NET process")                                                           \
  X(10, DIAGNOSTICS_OFF, "diagnostics are switched off")                                           \
  X(11, PERMISSION, "permission denied")                                                           \
  X(12, AMBIGUOUS, "more than one match")                                                          \
  X(13, UNREACHABLE, "the diagnostic port cannot be reached")                                      \
  X(14, WRONG_PEER, "another process holds the port")                                              \
  X(15, DISCONNECTED, "the target hung up")                                                        \
  X(16, PROTOCOL, "the peer does not speak the protocol")                                          \
  X(17, OLD_RUNTIME, "needs a newer runtime")                                                      \
  X(18, REFUSED, "refused by the runtime")                                                         \
  X(19, UNSAFE, "not sent, as it would harm the target")                                           \
  X(20, FORMAT, "not a file format that is read here")                                             \
  X(21, TRUNCATED, "cut short")                                                                    \
  X(22, DAMAGED, "damaged")                                                                        \
  X(23, INCOMPLETE, "the result has gaps")                                                         \
  X(24, NOT_FOUND, "not found")                                                                    \
  X(25, CONFLICT, "in use by someone else")                                                        \
  X(26, UNSUPPORTED, "not available on this platform")

typedef enum ds_status {
  DS_OK = 0,
#define DS_ERROR_ENUM(number, name, text) DS_ERROR_##name = (number),
  DS_ERROR_MAP(DS_ERROR_ENUM)
#undef DS_ERROR_ENUM
} ds_status;

/* The detail of a failure. Plain data: it owns nothing and may be copied. */
typedef struct ds_error {
  ds_status status;
  uint32_t hresult;   /* The runtime's code, or 0. */
  int32_t os_error;   /* A negative libuv code (on Unix, -errno), or 0. */
  char message[1012]; /* One line with the cause and the cure, safe to print. */
} ds_error;

/* What a data callback wants next. */
typedef enum ds_flow {
  DS_CONTINUE = 0,
  DS_STOP = 1, /* End cleanly. A live session still delivers what is under way. */
  DS_ABORT = 2 /* End at once, with DS_ERROR_CANCELLED. */
} ds_flow;

/* Receives a piece of a byte stream. */
typedef ds_flow (*ds_bytes_cb)(void *user, const uint8_t *data, size_t size);

/* Hears of something that does not end the operation. Optional wherever it is taken. */
typedef void (*ds_notice_cb)(void *user, const ds_error *notice);

/* The version of the library that is loaded, such as "0.1.0". Static; any thread. */
DS_API const char *ds_version(void);

/* The status's identifier, such as "DS_ERROR_TIMEOUT". Static, never NULL; any thread. */
DS_API const char *ds_status_name(ds_status status);

/* A few words on the status, such as "timed out". Static, never NULL; any thread. */
DS_API const char *ds_status_text(ds_status status);

/* Copies `text` so that a terminal shows it as text: control characters, direction overrides and
 * bytes that are not UTF-8 become escapes such as \n and \x1b. Writes at most `capacity` bytes,
 * terminator included, never splitting a character, and returns the length that the whole needs.
 * Cannot fail; any thread. */
DS_API size_t ds_text_escape(const char *text, char *buffer, size_t capacity);

/* Reads a length of time: "5" (seconds), "1.5s", "500ms", "2m", "1h", "1d", "00:00:05" or
 * "00:00:00:05". Any thread. */
DS_API ds_status ds_duration_parse(const char *text, uint64_t *milliseconds, ds_error *error);

/* Reads "4096" (bytes), "500kB", "1.5MB" or "2GiB", in any letter case. Any thread. */
DS_API ds_status ds_size_parse(const char *text, uint64_t *bytes, ds_error *error);

DS_END_DECLS

#endif
