// A process to query, dump and trace. It prints "ready PID", then answers one line of standard input
// with one line of output, and sleeps for ever once the input ends.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Diagnostics.Tracing;
using System.Linq;
using System.Threading;

[EventSource(Name = "Subject")]
sealed class Source : EventSource
{
    public static class Keywords
    {
        public const EventKeywords Detail = (EventKeywords)2;
    }

    public static volatile string Arguments = "";
    public static readonly Source Log = new Source();

    [Event(1)]
    public void Tick(int number) => WriteEvent(1, number);

    [Event(2, Level = EventLevel.Verbose, Keywords = Keywords.Detail)]
    public void Text(string text) => WriteEvent(2, text);

    protected override void OnEventCommand(EventCommandEventArgs command)
    {
        if (command.Command == EventCommand.Enable && command.Arguments != null)
            Arguments = string.Concat(command.Arguments.OrderBy(pair => pair.Key, StringComparer.Ordinal)
                .Select(pair => $"[{pair.Key}|{pair.Value.Replace("\n", "<LF>")}]"));
    }
}

sealed class Marker { }

static class Subject
{
    static readonly List<Marker> markers = Enumerable.Range(0, 1234).Select(_ => new Marker()).ToList();

    // Writes events of about 1 kB at a steady rate, in MB a second.
    static void Flood(int rate)
    {
        string text = new string('x', 495);
        var clock = Stopwatch.StartNew();
        for (long written = 0; ; Thread.Sleep(1))
            for (long due = (long)(clock.Elapsed.TotalSeconds * rate * 1000); written < due; written++)
                Source.Log.Text(text);
    }

    static string Answer(string verb, string argument)
    {
        switch (verb)
        {
            case "getenv":
                return Environment.GetEnvironmentVariable(argument) ?? "(unset)";
            case "enabled":
                return Source.Log.IsEnabled() ? "on" : "off";
            case "arguments":
                return Source.Arguments;
            case "emit":
                for (int i = 0; i < int.Parse(argument); i++)
                {
                    Source.Log.Tick(i);
                    Source.Log.Text("detail");
                }
                return "done";
            case "flood":
                new Thread(() => Flood(int.Parse(argument))) { IsBackground = true }.Start();
                return "done";
            case "spawn":
                return Process.Start("sleep", "600").Id.ToString();
            case "exit":
                Environment.Exit(int.Parse(argument));
                return "";
            default:
                return "alive " + markers.Count;
        }
    }

    static void Main()
    {
        Source.Log.Tick(-1);
        GC.KeepAlive(markers);
        Console.WriteLine("ready " + Process.GetCurrentProcess().Id);
        for (string line; (line = Console.ReadLine()) != null;)
        {
            string[] words = line.Split(' ', 2);
            Console.WriteLine(Answer(words[0], words.Length > 1 ? words[1] : ""));
        }
        Thread.Sleep(Timeout.Infinite);
    }
}
