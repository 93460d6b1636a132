// A process whose known methods do a known number of things. It prints "ready PID", then does what
// each line of standard input names and answers "done".
using System;
using System.Diagnostics;
using System.Diagnostics.Tracing;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

[EventSource(Name = "Culprits")]
sealed class Source : EventSource
{
    public static readonly Source Log = new Source();

    [Event(1)]
    public void Mark(string name) => WriteEvent(1, name);
}

public static class Culprits
{
    const MethodImplOptions Visible = MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization;
    static readonly object gate = new object();
    static volatile object kept;
    static Action<string>[] made;
    static volatile int total;
    static volatile int parked;

    [DllImport("libc")]
    static extern int pause();

    static Thread Start(string name, ThreadStart work)
    {
        var thread = new Thread(work) { IsBackground = true, Name = name };
        thread.Start();
        return thread;
    }

    [MethodImpl(Visible)]
    static void StartThreads(int count)
    {
        for (int i = 0; i < count; i++)
            Start("short", () => { }).Join();
    }

    [MethodImpl(Visible)]
    static void Throw(int count)
    {
        for (int i = 0; i < count; i++)
            try { throw new TimeZoneNotFoundException(); } catch (TimeZoneNotFoundException) { }
    }

    // Each array is larger than the sampling interval, so each is sampled.
    [MethodImpl(Visible)]
    static void Allocate(int count)
    {
        for (int i = 0; i < count; i++)
            kept = new Guid[1 << 16];
    }

    [MethodImpl(Visible)]
    static void WaitForGate()
    {
        lock (gate) { }
    }

    // The gate stays shut until the runtime has counted the waiter, and 10 ms more.
    static void Contend(int count)
    {
        for (int i = 0; i < count; i++)
        {
            Thread waiter;
            lock (gate)
            {
                long before = Monitor.LockContentionCount;
                waiter = Start("waiter", WaitForGate);
                while (Monitor.LockContentionCount == before)
                    Thread.Sleep(1);
                Thread.Sleep(10);
            }
            waiter.Join();
        }
    }

    [MethodImpl(Visible)]
    static void Load()
    {
        kept = Assembly.Load("System.Web.HttpUtility");
        kept = Assembly.Load("System.Web.HttpUtility");
        try { Assembly.Load("Absent"); } catch (System.IO.FileNotFoundException) { }
    }

    [MethodImpl(Visible)]
    public static void Mark(string name) => Source.Log.Mark(name);

    // Makes a method of that name that calls `callee`.
    static Action<string> Wrap(string name, string callee)
    {
        var method = new DynamicMethod(name, null, new[] { typeof(string) }, typeof(Culprits));
        ILGenerator code = method.GetILGenerator();
        code.Emit(OpCodes.Ldarg_0);
        code.Emit(OpCodes.Call, typeof(Culprits).GetMethod(callee));
        code.Emit(OpCodes.Ldarg_0);
        code.Emit(OpCodes.Call, typeof(GC).GetMethod("KeepAlive"));
        code.Emit(OpCodes.Ret);
        return (Action<string>)method.CreateDelegate(typeof(Action<string>));
    }

    [MethodImpl(Visible)]
    public static void Fail(string unused) => throw new TimeoutException();

    [MethodImpl(Visible)]
    static void FailInNewMethod(string name)
    {
        try { Wrap(name, "Fail")(name); } catch (TimeoutException) { }
    }

    // Each method is unloaded before the next is made, which then gets its address as long as another
    // keeps their code heap alive.
    static void Recycle(int count)
    {
        Action<string> keeper = Wrap("Keeper", "Mark");
        keeper("kept");
        kept = keeper;
        for (int i = 0; i < count; i++)
        {
            FailInNewMethod("Made" + i);
            try { Fail(""); } catch (TimeoutException) { } // The runtime holds on to the last one.
            for (int round = 0; round < 3; round++)
            {
                GC.Collect();
                GC.WaitForPendingFinalizers();
            }
        }
    }

    static void MakeMethods(int count)
    {
        made = new Action<string>[count];
        for (int i = 0; i < count; i++)
            (made[i] = Wrap("Made" + i, "Mark"))("new");
    }

    [MethodImpl(Visible)]
    static void MarkFromLateMethod() => Mark("late");

    [MethodImpl(Visible)]
    public static void Spin(string unused)
    {
        for (Interlocked.Increment(ref parked); ;)
            total++;
    }

    [MethodImpl(Visible)]
    static void Sleep(int kind)
    {
        var never = new ManualResetEventSlim();
        for (Interlocked.Increment(ref parked); ;)
            switch (kind)
            {
                case 0: Thread.Sleep(Timeout.Infinite); break;
                case 1: Thread.Sleep(5); break;
                case 2: never.Wait(); break;
                case 3: never.WaitHandle.WaitOne(20); break;
                default: pause(); break;
            }
    }

    [MethodImpl(Visible)]
    static void Descend(int depth)
    {
        if (depth > 0)
            Descend(depth - 1);
        else
            Sleep(0);
    }

    static void Park(string name, ThreadStart work)
    {
        int before = parked;
        Start(name, work);
        while (parked == before)
            Thread.Sleep(1);
    }

    static void Do(string verb, string argument)
    {
        int.TryParse(argument, out int count);
        switch (verb)
        {
            case "threads": StartThreads(count); break;
            case "throw": Throw(count); break;
            case "alloc": Allocate(count); break;
            case "contend": Contend(count); break;
            case "load": Load(); break;
            case "recycle": Recycle(count); break;
            case "methods": MakeMethods(count); break;
            case "mark-made": made[count]("made"); break;
            case "mark": Mark("old"); break;
            case "late": MarkFromLateMethod(); break;
            case "precompiled": Array.FindLastIndex(new[] { "precompiled" }, name => { Mark(name); return true; }); break;
            case "spin": Park("spinner", () => Spin("")); break;
            case "spin-as": Park(argument, () => Wrap(argument, "Spin")("")); break;
            case "deep": Park("deep", () => Descend(count)); break;
            case "sleepers":
            case "blockers":
                for (int i = 0; i < count; i++)
                {
                    int kind = verb == "blockers" ? -1 : i % 4;
                    Park("sleeper " + i, () => Sleep(kind));
                }
                break;
        }
    }

    static void Main()
    {
        Mark("first");
        Console.WriteLine("ready " + Process.GetCurrentProcess().Id);
        for (string line; (line = Console.ReadLine()) != null;)
        {
            string[] words = line.Split(' ', 2);
            Do(words[0], words.Length > 1 ? words[1] : "");
            Console.WriteLine("done");
        }
        Thread.Sleep(Timeout.Infinite);
    }
}
