// Needs .NET 6.
// Publishes known values through System.Diagnostics.Metrics. It prints "ready PID", then answers one
// line of standard input with one line of output. The argument "comma" gives it a decimal comma.
using System;
using System.Collections.Generic;
using System.Diagnostics.Metrics;
using System.Globalization;
using System.Linq;
using System.Threading;
using Tag = System.Collections.Generic.KeyValuePair<string, object>;

static class Meters
{
    static readonly Meter shop = new Meter("Shop", "1.0");
    static readonly Meter odd = new Meter("Odd");
    static readonly Meter wide = new Meter("Wide");
    static readonly Counter<long> orders = shop.CreateCounter<long>("orders", "{order}", "Orders taken");
    static readonly Counter<long> sent = shop.CreateCounter<long>("sent", "By", "Bytes sent");
    static readonly Histogram<double> latency = shop.CreateHistogram<double>("latency", "ms", "Time to answer");
    static readonly Counter<int> hits = wide.CreateCounter<int>("hits");
    static readonly Histogram<int> sizes = wide.CreateHistogram<int>("sizes");
    static Meter passing;

    // Up-down counters came after the framework that this is compiled against.
    static void CreateQueue()
    {
        var create = typeof(Meter).GetMethods().FirstOrDefault(method =>
            method.Name == "CreateObservableUpDownCounter" && method.GetParameters().Length == 4 &&
            method.GetParameters()[1].ParameterType.GenericTypeArguments[0].IsGenericParameter);
        create?.MakeGenericMethod(typeof(int))
            .Invoke(shop, new object[] { "queue", new Func<int>(() => -7), "{job}", "Jobs waiting" });
    }

    static string Answer(string verb)
    {
        switch (verb)
        {
            case "order":
                orders.Add(3, new Tag("region", "north"), new Tag("tier", "gold"));
                sent.Add(1000);
                break;
            case "measure":
                foreach (double value in new[] { 1.5, 1.5, 1.5, 96 })
                    latency.Record(value);
                break;
            case "widen":
                for (int i = 0; i < 50; i++)
                {
                    sizes.Record(i, new Tag("id", i));
                    hits.Add(1, new Tag("id", i));
                }
                break;
            case "create":
                passing = new Meter("Passing");
                passing.CreateObservableGauge("level", () => 5);
                break;
            case "dispose":
                passing.Dispose();
                break;
            case "throw":
                shop.CreateObservableGauge("broken", new Func<int>(() => throw new InvalidOperationException("no value")));
                break;
            case "listening":
                return orders.Enabled ? "yes" : "no";
        }
        return "done";
    }

    static void Main(string[] arguments)
    {
        if (arguments.Contains("comma"))
        {
            var culture = (CultureInfo)CultureInfo.InvariantCulture.Clone();
            culture.NumberFormat.NumberDecimalSeparator = ",";
            culture.NumberFormat.NumberGroupSeparator = ".";
            culture.NumberFormat.NegativeSign = "\u2212";
            CultureInfo.DefaultThreadCurrentCulture = culture;
        }
        long served = 0;
        shop.CreateObservableGauge("temperature", () => 21.5, "Cel", "Heat in the hall");
        shop.CreateObservableCounter("served", () => served += 10, "{request}", "Requests served");
        CreateQueue();
        odd.CreateObservableGauge("nan", () => double.NaN);
        odd.CreateObservableGauge("high", () => double.PositiveInfinity);
        odd.CreateObservableGauge("low", () => double.NegativeInfinity);
        odd.CreateObservableGauge("tiny", () => -1.25e-300);
        odd.CreateObservableGauge("=sum(1,2)", () => new Measurement<double>(0.1,
            new Tag("http.route", "a,b \"c\" \\d\ne=\u00e9\U0001F600\u001b[31m"), new Tag("pid", "mine")),
            null, "One\nand \\ two");

        Console.WriteLine("ready " + Environment.ProcessId);
        for (string line; (line = Console.ReadLine()) != null;)
            Console.WriteLine(Answer(line));
        Thread.Sleep(Timeout.Infinite);
    }
}
