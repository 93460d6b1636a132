// TraceEvent naming the stacks of one provider's events, as PerfView would show them.
//   PROVIDER FILE...   prints a line an event: its name, its first field, and its frames, leaf first
using Microsoft.Diagnostics.Tracing.Etlx;

foreach (string path in args.Skip(1))
{
    string converted = TraceLog.CreateFromEventPipeDataFile(path, path + ".etlx");
    using (var log = new TraceLog(converted))
        foreach (var e in log.Events.Where(e => e.ProviderName == args[0]))
        {
            var frames = new List<string>();
            for (var stack = e.CallStack(); stack != null; stack = stack.Caller)
                frames.Add($"{stack.CodeAddress.ModuleName}!{stack.CodeAddress.FullMethodName}");
            object first = e.PayloadNames.Length > 0 ? e.PayloadValue(0) : "-";
            Console.WriteLine($"{e.EventName} {first} {string.Join(" < ", frames)}");
        }
    File.Delete(converted);
}
