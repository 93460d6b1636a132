/* What operations that are built on a session share with it. */
#ifndef DS_CLIENT_SESSION_H
#define DS_CLIENT_SESSION_H

#include <dsclient/session.h>

/* The providers that a session with these options would have. Free `*set` whatever the result. */
ds_status ds__session_providers(const ds_session_options *options, ds_providers **set,
                                ds_error *error);

#endif
