#include "protocol/nettrace/calendar.h"

#include "protocol/base/cursor.h"

#include <stdio.h>

enum {
  FIRST_YEAR = 1601,
  UNITS_A_SECOND = 10000000,
  SECONDS_A_DAY = 86400
};

typedef struct date {
  uint16_t year;
  uint8_t month, weekday, day, hour, minute, second;
} date;

static uint64_t days_before(uint64_t year, unsigned month) {
  static const uint16_t before_month[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334};
  uint64_t years = year - FIRST_YEAR;
  uint64_t leap_years = years + (month > 2);
  return years * 365 + leap_years / 4 - leap_years / 100 + leap_years / 400 +
         before_month[(month - 1) % 12];
}

uint64_t ds__date_read(const uint8_t bytes[DS__DATE_SIZE]) {
  uint64_t days = days_before(ds__load_u16(bytes), ds__load_u16(bytes + 2));
  days += ds__load_u16(bytes + 6) - UINT64_C(1);
  uint64_t minutes = (days * 24 + ds__load_u16(bytes + 8)) * 60 + ds__load_u16(bytes + 10);
  uint64_t seconds = minutes * 60 + ds__load_u16(bytes + 12);
  return (seconds * 1000 + ds__load_u16(bytes + 14)) * (UNITS_A_SECOND / 1000);
}

static date date_of(uint64_t moment) {
  uint64_t seconds = moment / UNITS_A_SECOND;
  uint64_t days = seconds / SECONDS_A_DAY;
  date result = {.year = (uint16_t)(FIRST_YEAR + days / 365),
                 .month = 12,
                 .weekday = (uint8_t)((days + 1) % 7),
                 .hour = (uint8_t)(seconds / 3600 % 24),
                 .minute = (uint8_t)(seconds / 60 % 60),
                 .second = (uint8_t)(seconds % 60)};
  while (days_before(result.year, 1) > days)
    result.year--;
  while (days_before(result.year, result.month) > days)
    result.month--;
  result.day = (uint8_t)(days - days_before(result.year, result.month) + 1);
  return result;
}

void ds__put_date(ds__buffer *buffer, uint64_t moment) {
  date when = date_of(moment);
  uint16_t millisecond = (uint16_t)(moment % UNITS_A_SECOND / (UNITS_A_SECOND / 1000));
  const uint16_t parts[] = {when.year, when.month,  when.weekday, when.day,
                            when.hour, when.minute, when.second,  millisecond};
  for (size_t i = 0; i < DS__COUNT(parts); i++)
    ds__put_u16(buffer, parts[i]);
}

void ds__format_moment(uint64_t moment, char out[DS__NUMBER_SIZE]) {
  date when = date_of(moment);
  snprintf(out, DS__NUMBER_SIZE, "%04d-%02d-%02dT%02d:%02d:%02d.%07uZ", when.year, when.month,
           when.day, when.hour, when.minute, when.second, (unsigned)(moment % UNITS_A_SECOND));
}
