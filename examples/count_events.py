#!/usr/bin/env python3
"""Counts a .NET process's events for a second, calling the shared library through ctypes.

    python3 count_events.py /usr/local/lib/libdsclient.so PID PROVIDERS
"""
import ctypes as c
import sys
from collections import Counter


class Error(c.Structure):
    _fields_ = [("status", c.c_int), ("hresult", c.c_uint32), ("os_error", c.c_int32),
                ("message", c.c_char * 1012)]


# A struct that the library lends needs only the leading members that are used.
class Kind(c.Structure):
    _fields_ = [("index", c.c_uint32), ("known", c.c_int), ("provider", c.c_char_p),
                ("name", c.c_char_p)]


class Event(c.Structure):
    _fields_ = [("kind", c.POINTER(Kind))]


EventCallback = c.CFUNCTYPE(c.c_int, c.c_void_p, c.POINTER(Event))
CONTINUE = 0
RUNDOWN_OFF = 2


# So does one that the caller fills in: its `size` tells the library where it ends.
class SessionOptions(c.Structure):
    _fields_ = [("size", c.c_uint32), ("buffer_mb", c.c_uint32), ("providers", c.c_char_p),
                ("provider_set", c.c_void_p), ("duration_ms", c.c_uint64), ("stop_on", c.c_void_p),
                ("rundown_keywords", c.c_uint64), ("rundown", c.c_int), ("no_stacks", c.c_bool),
                ("lossless", c.c_bool), ("resume", c.c_bool), ("file_order", c.c_bool),
                ("path", c.c_char_p), ("on_bytes", c.c_void_p), ("on_event", EventCallback)]


def count_events(library: c.CDLL, pid: int, providers: str) -> Counter[str]:
    counts: Counter[str] = Counter()

    def on_event(_user: object, event: "c._Pointer[Event]") -> int:
        kind: Kind = event.contents.kind.contents
        counts[(kind.provider + b"/" + kind.name).decode()] += 1
        return CONTINUE

    options = SessionOptions(size=c.sizeof(SessionOptions), providers=providers.encode(),
                             duration_ms=1000, rundown=RUNDOWN_OFF,
                             on_event=EventCallback(on_event))
    client = c.c_void_p()
    error = Error()
    try:
        if (library.ds_client_open_pid(c.c_uint32(pid), None, c.byref(client), c.byref(error))
                or library.ds_trace(client, c.byref(options), None, None, c.byref(error))):
            raise RuntimeError(error.message.decode())
    finally:
        library.ds_client_free(client)
    return counts


def main(arguments: list[str]) -> int:
    if len(arguments) != 3 or not arguments[1].isdecimal():
        print(__doc__, file=sys.stderr)
        return 2
    try:
        counts = count_events(c.CDLL(arguments[0]), int(arguments[1]), arguments[2])
    except (OSError, RuntimeError) as error:
        print(error, file=sys.stderr)
        return 1
    for name, count in counts.most_common():
        # The target chooses its names, and repr() keeps them from acting on a terminal.
        print(count, repr(name))
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
