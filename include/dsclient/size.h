/* Sizes as people write them. */
#ifndef DSCLIENT_SIZE_H
#define DSCLIENT_SIZE_H

#include "base.h"

DS_BEGIN_DECLS

/* Reads "4096" (bytes), "500kB", "1.5MB" or "2GiB", in any letter case. Any thread. */
DS_API ds_status ds_parse_size(const char *text, uint64_t *bytes, ds_error *error);

DS_END_DECLS

#endif
