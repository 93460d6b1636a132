#include "protocol/base/error.h"
#include "protocol/base/number.h"

#include <string.h>

enum {
  SECOND = 1000,
  MINUTE = 60 * SECOND,
  HOUR = 60 * MINUTE,
  DAY = 24 * HOUR
};

static const double longest_ms = 3650.0 * DAY;

static bool add_part(ds__span text, double unit, double *total) {
  double count;
  if (!ds__parse_double(ds__span_trim(text), &count) || count < 0)
    return false;
  *total += count * unit;
  return true;
}

static bool read_clock(ds__span text, double *total) {
  static const double units[] = {DAY, HOUR, MINUTE, SECOND};
  ds__span parts[DS__COUNT(units)];
  size_t count = 0;
  while (count < DS__COUNT(units) && ds__span_split(&text, ':', &parts[count]))
    count++;
  /* Two parts are refused: they are hours and minutes to .NET, minutes and seconds to people. */
  if (text.text || count < 3)
    return false;
  for (size_t i = 0; i < count; i++)
    if (!add_part(parts[i], units[DS__COUNT(units) - count + i], total))
      return false;
  return true;
}

static bool read_with_unit(ds__span text, double *total) {
  static const struct {
    const char *suffix;
    double unit;
  } units[] = {{"ms", 1},       {"s", SECOND}, {"sec", SECOND}, {"m", MINUTE},
               {"min", MINUTE}, {"h", HOUR},   {"d", DAY}};
  for (size_t i = 0; i < DS__COUNT(units); i++)
    if (ds__span_strip_suffix(&text, units[i].suffix))
      return add_part(text, units[i].unit, total);
  return add_part(text, SECOND, total);
}

ds_status ds_duration_parse(const char *text, uint64_t *milliseconds, ds_error *error) {
  ds__span span = ds__span_trim(ds__span_of(text));
  double total = 0;
  if (!(strchr(text, ':') ? read_clock(span, &total) : read_with_unit(span, &total)))
    return ds__fail(error, DS_ERROR_ARGUMENT,
                    "\"%.*s\" is not a length of time; write 5 (seconds), 1.5s, 500ms, 2m, "
                    "hh:mm:ss or dd:hh:mm:ss",
                    DS__SHOW(span));
  if (total > longest_ms)
    return ds__fail(error, DS_ERROR_ARGUMENT, "\"%.*s\" is more than the limit of ten years",
                    DS__SHOW(span));
  /* Zero often means "no limit", so a short time must not round down to it. */
  *milliseconds = total > 0 && total < 1 ? 1 : (uint64_t)(total * 2 + 1) / 2;
  return DS_OK;
}
