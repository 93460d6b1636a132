/* What the hot paths tell the compiler. None of it changes what the code does. */
#ifndef DS_BASE_HINTS_H
#define DS_BASE_HINTS_H

#if defined(__GNUC__)
#define DS__ALWAYS_INLINE inline __attribute__((always_inline))
#define DS__NEVER_INLINE __attribute__((noinline))
#define DS__LIKELY(condition) __builtin_expect(!!(condition), 1)
#define DS__UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define DS__PREFETCH(address) __builtin_prefetch(address)
#else
#define DS__ALWAYS_INLINE inline
#define DS__NEVER_INLINE
#define DS__LIKELY(condition) (condition)
#define DS__UNLIKELY(condition) (condition)
#define DS__PREFETCH(address) ((void)0)
#endif

#endif
