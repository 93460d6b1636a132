/* A sample's own tag cannot tell: .NET 9 tags a busy loop "external", and .NET 10 tags a sleeper
 * "managed" if it wakes while it is being sampled. So the framework's methods are known by name. */
#include "lib/analysis/waiting.h"

#include "lib/analysis/names.h"

#define THREADING "System.Threading."

/* These block. */
static const char *const waits[] = {
    THREADING "Thread.Sleep",
    THREADING "Thread.Join",
    THREADING "Thread.UninterruptibleSleep",
    THREADING "Monitor.Wait",
    THREADING "Monitor.Enter_Slowpath",
    THREADING "ManualResetEventSlim.Wait",
    THREADING "SemaphoreSlim.Wait",
    THREADING "WaitHandle.Wait",
    THREADING "WaitHandle.<Wait",
    THREADING "WaitSubsystem",
    THREADING "LowLevelLifoSemaphore.Wait",
    THREADING "LowLevelLifoSemaphore.<Wait",
    THREADING "LowLevelMonitor.Wait",
    THREADING "PortableThreadPool+IOCompletionPoller.Poll",
    "System.GC.WaitForPendingFinalizers",
    "System.Net.Sockets.SocketAsyncEngine.EventLoop",
    "Interop+Sys.WaitForSocketEvents",
    "Interop+Sys.<WaitForSocketEvents",
    "Interop+Sys.LowLevelMonitor_",
    "Interop+Sys.Poll",
    "Interop+Kernel32.GetQueuedCompletionStatus",
    "Interop+Kernel32.WaitFor",
};

/* These compute in native code, where a thread looks parked. */
static const char *const works[] = {
    THREADING "Thread.PollGC",
    THREADING "Thread.<PollGC",
    THREADING "Thread.SpinWait",
    THREADING "Thread.LongSpinWait",
    "System.Diagnostics.Stopwatch.",
    "System.DateTime.",
    "System.Environment.get_TickCount",
    "System.Buffer.",
    "System.GC.",
    "System.Math",
    "System.IO.Compression.",
    "System.Security.Cryptography.",
    "Interop+Sys.GetTimestamp",
    "Interop+Crypto.",
    "Interop+ZLib.",
    "Interop+Brotli.",
};

static const char *const framework[] = {"System.", "Microsoft.", "Interop", "?"};

ds__activity ds__activity_of(const char *frame, uint64_t runtime_major) {
  if (ds__frame_is_among(frame, waits, DS__COUNT(waits)))
    return DS__WAITS;
  /* On .NET 9 a tight loop looks parked, and the program's own code loops more often than it blocks
   * in a native call. */
  if (runtime_major == 9 && !ds__frame_is_among(frame, framework, DS__COUNT(framework)))
    return DS__WORKS;
  return ds__frame_is_among(frame, works, DS__COUNT(works)) ? DS__WORKS : DS__MAY_WAIT;
}
