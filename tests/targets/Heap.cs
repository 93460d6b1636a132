// A process whose heap and collections are known. It prints "ready PID", then answers each line of
// standard input with one line. Its argument is the number of tree nodes to start with.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Runtime;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

sealed class TreeNode
{
    public TreeNode Left, Right;

    public static TreeNode Grow(int count) =>
        count == 0 ? null : new TreeNode { Left = Grow(count / 2), Right = Grow((count - 1) / 2) };
}

sealed class Session { public readonly byte[] Data = new byte[100]; }
sealed class Link { public Link Next; }
sealed class Key { }
sealed class Attached { }
sealed class Handled { }
sealed class Größe { }
sealed class Garbage { }

static class Heap
{
    static TreeNode tree;
    static Link chain;
    static readonly List<Session> sessions = new List<Session>();
    static readonly Key key = new Key();
    static readonly ConditionalWeakTable<Key, Attached> attached = new ConditionalWeakTable<Key, Attached>();
    static readonly object[] others = { new Größe(), new Key[2, 3], new Session[10], new Session[5000] };
    static volatile object sink;

    // Keeps a window of objects alive, so that every generation has work, large objects too.
    static void Churn(int rounds)
    {
        var window = new object[20000];
        for (int i = 0; i < rounds * window.Length; i++)
            window[i % window.Length] = new byte[i % 1000 == 0 ? 200000 : 200];
    }

    static string Answer(string verb, int count)
    {
        switch (verb)
        {
            case "leak":
                for (int i = 0; i < count; i++)
                    sessions.Add(new Session());
                break;
            case "chain":
                for (int i = 0; i < count; i++)
                    chain = new Link { Next = chain };
                break;
            case "churn":
                Churn(count);
                break;
            case "induce":
                for (int i = 0; i < count; i++)
                    GC.Collect(i % 3);
                break;
            case "background":
                for (int i = 0; i < count; i++)
                {
                    GC.Collect(2, GCCollectionMode.Forced, blocking: false);
                    Churn(2);
                }
                // Waits for the last one to end.
                GC.Collect();
                break;
            case "tick":
                new Thread(() => { for (; ; Thread.Sleep(50)) sink = new byte[200000]; }) { IsBackground = true }.Start();
                break;
            case "busy":
                new Thread(() => { for (; ; GC.Collect()) Churn(1); }) { IsBackground = true }.Start();
                break;
            case "exit":
                Environment.Exit(0);
                break;
            case "allocated":
                return GC.GetTotalAllocatedBytes(precise: true).ToString();
            case "collections":
                return GC.CollectionCount(count).ToString();
        }
        return "done";
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Fill(int nodes)
    {
        tree = TreeNode.Grow(nodes);
        attached.Add(key, new Attached());
        GCHandle.Alloc(new Handled());
        for (int i = 0; i < 1000; i++)
            sink = new Garbage();
        sink = others;
    }

    static void Main(string[] arguments)
    {
        Fill(int.Parse(arguments[0]));
        Console.WriteLine("ready " + Process.GetCurrentProcess().Id + (GCSettings.IsServerGC ? " server" : ""));
        for (string line; (line = Console.ReadLine()) != null;)
        {
            string[] words = line.Split(' ');
            Console.WriteLine(Answer(words[0], words.Length > 1 ? int.Parse(words[1]) : 0));
        }
        Thread.Sleep(Timeout.Infinite);
    }
}
