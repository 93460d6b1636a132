// A process to which things happen: it hangs, throws, leaks and crashes when told to. It prints
// "ready PID", then answers each line of standard input with one line.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Diagnostics.Tracing;
using System.Linq;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;

[EventSource(Name = "Incident")]
sealed class Source : EventSource
{
    public static volatile int Depth;
    public static readonly Source Log = new Source();
    PollingCounter depth;

    [Event(1)] public void CallStart(int number) => WriteEvent(1, number);
    [Event(2)] public void CallStop(int number) => WriteEvent(2, number);
    [Event(3)] public void LeaseStart() => WriteEvent(3);
    [Event(4)] public void LeaseStop() => WriteEvent(4);
    [Event(5)] public void Numbered(int number, string padding) => WriteEvent(5, number, padding);
    [Event(6)] public void Alarm() => WriteEvent(6);

    protected override void OnEventCommand(EventCommandEventArgs command)
    {
        depth ??= new PollingCounter("depth", this, () => Depth);
    }
}

namespace Orders
{
    sealed class OutOfStockException : Exception
    {
        public OutOfStockException() : base("none left\u001b[2J") { }
    }
}

static class Incident
{
    const MethodImplOptions Kept = MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization;
    static readonly List<object> kept = new List<object>();
    static readonly string padding = new string('x', 100);
    static int numbered;
    static long rounds;

    [MethodImpl(Kept)]
    static void QuickCall(int number)
    {
        Source.Log.CallStart(number);
        Source.Log.CallStop(number);
    }

    // Stops on another thread than the one that it started on.
    static async Task HoppingCall(int number)
    {
        Source.Log.CallStart(number);
        await Task.Delay(1).ConfigureAwait(false);
        Source.Log.CallStop(number);
    }

    [MethodImpl(Kept)]
    static void StuckCall()
    {
        Source.Log.CallStart(-1);
        Thread.Sleep(Timeout.Infinite);
    }

    [MethodImpl(Kept)] static void WriteNumbered() => Source.Log.Numbered(numbered++, padding);
    [MethodImpl(Kept)] static void RaiseAlarm() => Source.Log.Alarm();
    [MethodImpl(Kept)] static void LeakLease() => Source.Log.LeaseStart();
    [MethodImpl(Kept)] static void LeakCall() => Source.Log.CallStart(-1);

    [MethodImpl(Kept)]
    static void ReturnLease()
    {
        Source.Log.LeaseStart();
        Source.Log.LeaseStop();
    }

    // The runtime makes a thread's handles itself, and so gives their stacks.
    [MethodImpl(Kept)] static void LeakThread() => kept.Add(new Thread(() => { }));

    [MethodImpl(Kept)]
    static void Pin(bool leak)
    {
        GCHandle handle = GCHandle.Alloc(new byte[8], GCHandleType.Pinned);
        handle.Target = new byte[8];
        if (!leak) handle.Free();
    }

    [MethodImpl(Kept)]
    static void Throw(Exception exception)
    {
        try { throw exception; } catch (Exception) { }
    }

    // Code that is collected, so that later code may get its addresses.
    [MethodImpl(Kept)]
    static void CallGenerated(int number)
    {
        var method = new DynamicMethod("Generated" + number, null, new[] { typeof(Action) });
        ILGenerator code = method.GetILGenerator();
        code.Emit(OpCodes.Ldarg_0);
        code.Emit(OpCodes.Callvirt, typeof(Action).GetMethod("Invoke"));
        code.Emit(OpCodes.Ldarg_0);
        code.Emit(OpCodes.Call, typeof(GC).GetMethod("KeepAlive"));
        code.Emit(OpCodes.Ret);
        ((Action<Action>)method.CreateDelegate(typeof(Action<Action>)))(() => Source.Log.Numbered(number, ""));
    }

    static void Generate(int number)
    {
        CallGenerated(number);
        for (int i = 0; i < 3; i++)
        {
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
    }

    // The runtime does not bother with a background collection for a small heap.
    static void CollectInBackground()
    {
        Repeat(20000, _ => kept.Add(new byte[1000]));
        GC.Collect();
        GC.Collect();
        GC.Collect(2, GCCollectionMode.Forced, blocking: false);
    }

    // A stand-in for a server's work: it allocates, sorts and hashes.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Serve(int seed)
    {
        var table = new Dictionary<string, int>();
        foreach (int item in Enumerable.Range(0, 200).OrderBy(i => i * seed % 101))
            table[item.ToString()] = item;
        Interlocked.Increment(ref rounds);
    }

    // Never ending, and with new code and new threads all the time.
    static void Churn()
    {
        for (int round = 0; ; round++)
        {
            QuickCall(round);
            WriteNumbered();
            Serve(round);
            if (round % 100 == 0) Throw(new InvalidOperationException());
            if (round % 500 == 0) InBackground(() => CallGenerated(round)).Join();
        }
    }

    static Thread InBackground(ThreadStart work)
    {
        var thread = new Thread(work) { IsBackground = true };
        thread.Start();
        return thread;
    }

    static void Repeat(int count, Action<int> action)
    {
        for (int i = 0; i < count; i++) action(i);
    }

    static string Answer(string verb, int count)
    {
        switch (verb)
        {
            case "enabled": return Source.Log.IsEnabled() ? "on" : "off";
            case "rounds": return Interlocked.Read(ref rounds).ToString();
            case "quick": Repeat(count, QuickCall); break;
            case "hop": Task.WaitAll(Enumerable.Range(0, count).Select(HoppingCall).ToArray()); break;
            case "hang": InBackground(StuckCall); break;
            case "number": Repeat(count, _ => WriteNumbered()); break;
            case "alarm": RaiseAlarm(); break;
            case "alarms": InBackground(() => { for (; ; Thread.Sleep(20)) RaiseAlarm(); }); break;
            case "depth": Source.Depth = count; break;
            case "throw-other": Throw(new InvalidOperationException()); break;
            case "throw": Throw(new Orders.OutOfStockException()); break;
            case "leak-lease": Repeat(count, _ => LeakLease()); break;
            case "leak-call": Repeat(count, _ => LeakCall()); break;
            case "leak-thread": Repeat(count, _ => LeakThread()); break;
            case "leak-pin": Repeat(count, _ => Pin(true)); break;
            case "tidy": Repeat(count, _ => { ReturnLease(); Pin(false); }); break;
            case "generate": Repeat(count, Generate); break;
            case "collect": CollectInBackground(); break;
            case "pause": Thread.Sleep(count); break;
            case "serve": Repeat(count, _ => InBackground(() => Repeat(int.MaxValue, Serve))); break;
            case "churn": InBackground(Churn); break;
            case "exit": Environment.Exit(count); break;
            default: return "unknown";
        }
        return "done";
    }

    static void Main(string[] arguments)
    {
        QuickCall(0);
        Console.WriteLine("ready " + Process.GetCurrentProcess().Id);
        foreach (string verb in arguments) Answer(verb, 1);
        for (string line; (line = Console.ReadLine()) != null;)
        {
            string[] words = line.Split(' ');
            Console.WriteLine(Answer(words[0], words.Length > 1 ? int.Parse(words[1]) : 0));
        }
        Thread.Sleep(Timeout.Infinite);
    }
}
