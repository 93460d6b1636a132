/* Moments as Windows counts them, in 100 ns units since 1601, and as the format spells them out. */
#ifndef DS_NETTRACE_CALENDAR_H
#define DS_NETTRACE_CALENDAR_H

#include "protocol/base/buffer.h"
#include "protocol/base/number.h"

/* Eight u16s: year, month, day of the week, day, hour, minute, second and millisecond. */
enum {
  DS__DATE_SIZE = 16
};

#define DS__UNIX_EPOCH UINT64_C(116444736000000000)

uint64_t ds__date_read(const uint8_t bytes[DS__DATE_SIZE]);
void ds__put_date(ds__buffer *buffer, uint64_t moment);

/* Writes ISO 8601, such as "2024-02-29T23:59:59.1234567Z". */
void ds__format_moment(uint64_t moment, char out[DS__NUMBER_SIZE]);

#endif
