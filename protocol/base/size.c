#include "protocol/base/error.h"
#include "protocol/base/number.h"

#include <dsclient/base.h>

static double take_unit(ds__span *text) {
  static const char *const prefixes[] = {"k", "m", "g", "t"};
  double step = ds__span_strip_suffix(text, "ib") ? 1024 : 1000;
  double unit = 1;
  if (step == 1000)
    ds__span_strip_suffix(text, "b");
  for (size_t i = 0; i < DS__COUNT(prefixes); i++) {
    unit *= step;
    if (ds__span_strip_suffix(text, prefixes[i]))
      return unit;
  }
  return step == 1000 ? 1 : 0;
}

ds_status ds_size_parse(const char *text, uint64_t *bytes, ds_error *error) {
  ds__span whole = ds__span_trim(ds__span_of(text));
  ds__span number = whole;
  double unit = take_unit(&number);
  double count;
  if (!ds__parse_double(ds__span_trim(number), &count) || count * unit < 1 || count * unit > 1e18)
    return ds__fail(error, DS_ERROR_ARGUMENT,
                    "\"%.*s\" is not a size; write 4096 (bytes), 500kB, 1.5MB or 2GiB",
                    DS__SHOW(whole));
  *bytes = (uint64_t)(count * unit * 2 + 1) / 2;
  return DS_OK;
}
