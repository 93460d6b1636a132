// A program that starts copies of itself: Family CHILDREN EXIT_CODE [FILE]. Each writes an event first
// thing and prints "hello PID". With FILE, the children are started only once that file exists.
using System;
using System.Diagnostics;
using System.Diagnostics.Tracing;
using System.IO;
using System.Linq;
using System.Threading;

[EventSource(Name = "Family")]
sealed class Source : EventSource
{
    public static readonly Source Log = new Source();

    [Event(1)]
    public void First(int children) => WriteEvent(1, children);
}

static class Family
{
    static int Main(string[] args)
    {
        int count = int.Parse(args[0]);
        Source.Log.First(count);
        Process self = Process.GetCurrentProcess();
        Console.WriteLine("hello " + self.Id);
        while (args.Length > 2 && !File.Exists(args[2]))
            Thread.Sleep(10);
        string arguments = $"\"{typeof(Family).Assembly.Location}\" 0 0";
        foreach (Process child in Enumerable.Range(0, count).Select(_ => Process.Start(self.MainModule.FileName, arguments)).ToList())
            child.WaitForExit();
        if (count > 0)
            Console.WriteLine("all done");
        return int.Parse(args[1]);
    }
}
