// Writes events on request. Does what its arguments say and exits; without any, does what each line
// of input says and answers "done".
//   numbered COUNT THREADS   small events, numbered from 0 on each thread
//   strings COUNT            events of 200 bytes
//   faults COUNT             exceptions, with a collection after every few
//   throw MESSAGE            one exception
//   say TEXT                 one event with that text
//   shapes                   one event for each way of writing fields
//   variety                  a little of all that the runtime reports
using System;
using System.Diagnostics;
using System.Diagnostics.Tracing;
using System.Linq;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;

enum Tiny : byte { Seven = 7 }

[EventSource(Name = "Emitter")]
sealed class Plain : EventSource
{
    [Event(1)] public void Numbered(int number) => WriteEvent(1, number);
    [Event(2)] public void Request(string path, int status) => WriteEvent(2, path, status);
    [Event(3)] public void Said(string text) => WriteEvent(3, text);
    [Event(4)] public void Flagged(bool flag, int number, string text) => WriteEvent(4, flag, number, text);
    [Event(5)] public void Blob(byte[] bytes) => WriteEvent(5, bytes);
    [Event(6)] public void Chosen(Tiny choice, byte small, int number) => WriteEvent(6, choice, small, number);
    [Event(7)] public void WorkStart() => WriteEvent(7);
    [Event(8)] public void WorkStop() => WriteEvent(8);

    [Event(9)]
    public void Scalars(sbyte i8, short i16, long i64, ulong u64, float single, double real, Guid guid, DateTime time) =>
        WriteEvent(9, i8, i16, i64, u64, single, real, guid, time);
}

[EventSource(Name = "Emitter-Described")]
sealed class Described : EventSource
{
    public Described() : base(EventSourceSettings.EtwSelfDescribingEventFormat) { }

    [Event(1)] public void Flagged(bool flag, int number, string text) => WriteEvent(1, flag, number, text);
    [Event(2)] public void Lists(int[] numbers, bool[] flags) => WriteEvent(2, numbers, flags);
}

static class Emitter
{
    static readonly Plain plain = new Plain();
    static readonly Described described = new Described();

    static void Main(string[] args)
    {
        if (args.Length > 0)
        {
            foreach (string command in args) Run(command);
            return;
        }
        Console.WriteLine("ready");
        for (string line; (line = Console.ReadLine()) != null; Console.WriteLine("done")) Run(line);
    }

    static void Run(string command)
    {
        string[] words = command.Split(' ');
        switch (words[0])
        {
            case "numbered": Numbered(int.Parse(words[1]), int.Parse(words[2])); break;
            case "strings": Strings(int.Parse(words[1])); break;
            case "faults": Faults(int.Parse(words[1])); break;
            case "throw": Throw(command.Substring(6)); break;
            case "say": plain.Said(command.Substring(4)); break;
            case "shapes": Shapes(); break;
            case "variety": Variety(); break;
            default: throw new ArgumentException(command);
        }
    }

    // All write once before any floods the buffer: since .NET 6, a thread that has never got an
    // event into it leaves no trace of what it lost.
    static void Numbered(int count, int threadCount)
    {
        var started = new Barrier(threadCount);
        var threads = Enumerable.Range(0, threadCount).Select(_ => new Thread(() =>
        {
            plain.Numbered(0);
            started.SignalAndWait();
            for (int i = 1; i < count; i++) plain.Numbered(i);
        })).ToList();
        threads.ForEach(thread => thread.Start());
        threads.ForEach(thread => thread.Join());
    }

    static void Strings(int count)
    {
        var paths = Enumerable.Range(0, 21).Select(i => $"/orders/{i}/".PadRight(87 + i, 'x')).ToArray();
        for (int i = 0; i < count; i++) plain.Request(paths[i * 8 % paths.Length], 200 + i % 300);
    }

    static void Faults(int count)
    {
        for (int i = 0; i < count; i++)
        {
            Throw($"order {i} was not found");
            if (i % 16 == 0) GC.Collect(0);
        }
    }

    static void Throw(string message)
    {
        try { throw new InvalidOperationException(message); }
        catch (InvalidOperationException) { }
    }

    static void Shapes()
    {
        plain.Flagged(true, -5, "naïve 𝄞");
        plain.Blob(new byte[] { 1, 2, 3 });
        plain.Chosen(Tiny.Seven, 9, 1000);
        plain.WorkStart();
        plain.WorkStop();
        plain.Scalars(-1, -2, long.MinValue, ulong.MaxValue, 0.1f, 1e-7, new Guid("00112233-4455-6677-8899-aabbccddeeff"),
            new DateTime(2024, 2, 29, 23, 59, 58, 123, DateTimeKind.Utc));
        described.Flagged(true, -5, "naïve 𝄞");
        described.Lists(new[] { 1, -2 }, new[] { true, false, true });
        described.Write("Written", new { flag = true, price = 12.5m, inner = new { text = "deep" } });
        described.Write("WrittenBlob", new { bytes = new byte[] { 1, 2, 3 } });
    }

    static void Variety()
    {
        var gate = new object();
        Parallel.For(0, 8, i => { lock (gate) Thread.Sleep(5); });
        Task.Run(async () => await Task.Delay(5)).Wait();
        var thread = new Thread(() => Faults(20));
        thread.Start();
        thread.Join();
        try { throw new TimeZoneNotFoundException(); } // Its message is null.
        catch (TimeZoneNotFoundException) { }
        var kept = Enumerable.Range(0, 300).Select(i => new byte[i * 500]).ToList();
        var handle = GCHandle.Alloc(kept[1], GCHandleType.Pinned);
        GC.AddMemoryPressure(1000);
        GC.Collect(2, GCCollectionMode.Forced, true, true);
        GC.WaitForPendingFinalizers();
        GC.RemoveMemoryPressure(1000);
        handle.Free();
        try { System.Reflection.Assembly.Load("Missing"); }
        catch (Exception failure) when (failure is System.IO.IOException) { }
        finally { new DiagnosticListener("Emitter").Write("Tick", new { Size = kept.Count }); }
    }
}
