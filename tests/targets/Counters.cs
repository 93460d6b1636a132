// Publishes known values through EventCounters. It prints "ready PID", then answers one line of
// standard input with one line of output. The argument "comma" gives it a decimal comma.
using System;
using System.Diagnostics;
using System.Diagnostics.Tracing;
using System.Globalization;
using System.Linq;
using System.Threading;

[EventSource(Name = "Plant")]
sealed class Plant : EventSource
{
    public readonly IncrementingEventCounter Parts;
    public readonly EventCounter Weight;
    readonly DiagnosticCounter[] polled;

    public Plant()
    {
        var clock = Stopwatch.StartNew();
        Parts = new IncrementingEventCounter("parts-made", this) { DisplayName = "Parts Made" };
        Weight = new EventCounter("weight", this) { DisplayName = "Weight", DisplayUnits = "g" };
        polled = new DiagnosticCounter[]
        {
            new PollingCounter("pressure", this, () => 42.5) { DisplayName = "Pressure" },
            new PollingCounter("tank-size", this, () => 3) { DisplayName = "Tank, \"big\"", DisplayUnits = "MB" },
            new PollingCounter("unknown", this, () => double.NaN),
            new IncrementingPollingCounter("turns", this, () => clock.Elapsed.TotalSeconds * 100) { DisplayName = "Turns" },
        };
        polled[0].AddMetadata("line", "a:1");
    }
}

static class Counters
{
    static void Main(string[] arguments)
    {
        if (arguments.Contains("comma"))
        {
            var culture = (CultureInfo)CultureInfo.InvariantCulture.Clone();
            culture.NumberFormat.NumberDecimalSeparator = ",";
            culture.NumberFormat.NumberGroupSeparator = ".";
            CultureInfo.DefaultThreadCurrentCulture = culture;
        }
        using var plant = new Plant();
        Console.WriteLine("ready " + Process.GetCurrentProcess().Id);
        for (string line; (line = Console.ReadLine()) != null;)
        {
            if (line == "make")
            {
                plant.Parts.Increment(7);
                plant.Weight.WriteMetric(2.5);
            }
            Console.WriteLine(line != "listening" ? "done" : plant.IsEnabled() ? "yes" : "no");
            if (line == "exit")
                return;
        }
        Thread.Sleep(Timeout.Infinite);
    }
}
