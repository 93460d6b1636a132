/* Running the library on the caller's libuv loop. The only header that names libuv. */
#ifndef DSCLIENT_UV_H
#define DSCLIENT_UV_H

#include "loop.h"

DS_BEGIN_DECLS

struct uv_loop_s;

/* Makes a ds_loop that uv_run() on `uv_loop` turns. It keeps `uv_loop` alive only while it has
 * work, and takes asynchronous calls only. Free `*loop` with ds_loop_free(), free what was made on
 * it, and then let uv_run() return before uv_loop_close(). Use it on `uv_loop`'s thread. Errors:
 * DS_ERROR_IO. */
DS_API ds_status ds_loop_from_uv(struct uv_loop_s *uv_loop, ds_loop **loop, ds_error *error);

DS_END_DECLS

#endif
