// Needs .NET 6.
// Publishes as many series of one counter as its argument says, and prints "ready".
using System;
using System.Collections.Generic;
using System.Diagnostics.Metrics;
using System.Linq;
using System.Threading;

static class Series
{
    static readonly Meter meter = new Meter("Series");

    static void Main(string[] arguments)
    {
        long round = 0;
        meter.CreateObservableCounter("hits", () =>
        {
            round++;
            return Enumerable.Range(0, int.Parse(arguments[0]))
                .Select(i => new Measurement<long>(round * i, new KeyValuePair<string, object>("route", "/shelf/" + i)));
        });
        Console.WriteLine("ready");
        Thread.Sleep(Timeout.Infinite);
    }
}
