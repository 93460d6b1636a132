// Microsoft's client library doing the work of tests/bench/client.c.
//   info PID CALLS                  asks once, then prints the CPU microseconds of a warm call
//   stream PID PROVIDER SECONDS OUT copies a session to a file, and prints the CPU seconds of that
using System.Diagnostics.Tracing;
using System.Reflection;
using Microsoft.Diagnostics.NETCore.Client;

var client = new DiagnosticsClient(int.Parse(args[1]));
if (args[0] == "info")
{
    // The library does not make this call public.
    var getInfo = typeof(DiagnosticsClient)
        .GetMethod("GetProcessInfo", BindingFlags.Instance | BindingFlags.NonPublic | BindingFlags.Public)
        .CreateDelegate<Func<object>>(client);
    int calls = int.Parse(args[2]);
    getInfo();
    if (calls == 0) return;
    for (int i = 0; i < calls; i++) getInfo();
    var before = Environment.CpuUsage.TotalTime;
    for (int i = 0; i < calls; i++) getInfo();
    Console.WriteLine((Environment.CpuUsage.TotalTime - before).TotalMicroseconds / calls);
}
else
{
    var provider = new EventPipeProvider(args[2], EventLevel.Verbose, -1);
    using var session = client.StartEventPipeSession(provider, requestRundown: false);
    using var file = File.Create(args[4]);
    var before = Environment.CpuUsage.TotalTime;
    var copy = session.EventStream.CopyToAsync(file);
    Thread.Sleep(TimeSpan.FromSeconds(int.Parse(args[3])));
    session.Stop();
    copy.Wait();
    Console.WriteLine((Environment.CpuUsage.TotalTime - before).TotalSeconds);
}
