// TraceEvent reading a trace, to compare with.
//   count FILE     prints the events, the lost events and the seconds of the faster of two reads
//   fields FILE    the same, reading every field
//   compare FILE   checks the lines of `dsctl trace events FILE --json`, on standard input, against
//                  TraceEvent value by value, and prints the events, lost events and values compared
using System.Collections;
using System.Diagnostics;
using System.Reflection;
using System.Text.Json;
using Microsoft.Diagnostics.Tracing;
using Microsoft.Diagnostics.Tracing.EventPipe;
using Microsoft.Diagnostics.Tracing.Parsers.Clr;

if (args[0] == "compare") return new Comparison().Run(args[1]);

long events = 0, lost = 0, sum = 0;
double best = double.MaxValue;
for (int round = 0; round < 2; round++)
{
    var watch = Stopwatch.StartNew();
    using var source = new EventPipeEventSource(args[1]);
    events = 0;
    if (args[0] == "count")
        source.AllEvents += e => { events++; sum += e.EventDataLength; };
    else
        Reader.Subscribe(source, e =>
        {
            events++;
            for (int i = 0, count = e.PayloadNames.Length; i < count; i++) sum += e.PayloadValue(i) != null ? 1 : 0;
        });
    source.Process();
    lost = source.EventsLost;
    best = Math.Min(best, watch.Elapsed.TotalSeconds);
}
Console.WriteLine($"{events} {lost} {best}");
return 0;

static class Reader
{
    // An event is given its type only if some parser has a subscriber for it.
    public static void Subscribe(EventPipeEventSource source, Action<TraceEvent> action)
    {
        source.Clr.All += _ => { };
        source.Dynamic.All += _ => { };
        new ClrRundownTraceEventParser(source).All += _ => { };
        new SampleProfilerTraceEventParser(source).All += _ => { };
        source.AllEvents += action;
    }
}

class Comparison
{
    const string Runtime = "Microsoft-Windows-DotNETRuntime";

    // Where TraceEvent is wrong. A name covers the event, or one field of it.
    static readonly HashSet<string> Excused =
    [
        // It takes every bool for 4 bytes, a decimal for 16 and a small enum for its declared size.
        "Emitter-Described Flagged", "Emitter-Described Lists", "Emitter-Described Written", "Emitter Chosen",
        // It confuses a self-describing event with a declared one that has the same id.
        "Microsoft-AspNetCore-Server-Kestrel EventCounters",
        // It gives the field before this one.
        $"{Runtime} Method/MethodDetails LoaderModuleID",
        // It takes version 6's UTF-8 for Latin-1.
        "Sampler Arrays Text",
        // It misspells the name.
        $"{Runtime} GC/DestroyGCHandle name",
    ];

    readonly Dictionary<(string, int, int), Queue<JsonElement>> ours = [];
    readonly SortedDictionary<string, string> faults = [];
    readonly SortedSet<string> unmatched = [];
    long events, values;

    public int Run(string path)
    {
        for (string line; (line = Console.ReadLine()) != null;)
        {
            var json = JsonDocument.Parse(line).RootElement;
            var key = (json.GetProperty("provider").GetString(), json.GetProperty("id").GetInt32(),
                (int)json.GetProperty("thread").GetUInt64());
            ours.TryAdd(key, []);
            ours[key].Enqueue(json);
        }
        using var source = new EventPipeEventSource(path);
        Reader.Subscribe(source, Check);
        source.Process();
        foreach (var (key, left) in ours.Where(pair => pair.Value.Count > 0))
            faults[$"{key}"] = $"{left.Count} events that TraceEvent lacks";

        foreach (var (where, what) in faults) Console.Error.WriteLine($"differs: {where}: {what}");
        foreach (string where in unmatched) Console.Error.WriteLine($"not in TraceEvent: {where}");
        Console.WriteLine($"{events} {source.EventsLost} {values}");
        return faults.Count > 0 ? 1 : 0;
    }

    void Check(TraceEvent theirs)
    {
        events++;
        // It renumbers the GC's dynamic events, and reads their data in its own way.
        bool renumbered = theirs.ProviderName == Runtime && (int)theirs.ID > 65000;
        var key = (theirs.ProviderName, renumbered ? 39 : (int)theirs.ID, theirs.ThreadID);
        if (!ours.TryGetValue(key, out var queue) || !queue.TryDequeue(out var json))
        {
            faults[$"{key}"] = "an event that only TraceEvent has";
            return;
        }
        string name = json.GetProperty("name").GetString();
        string where = $"{theirs.ProviderName} {name}";
        Expect(Math.Abs(json.GetProperty("time").GetDouble() * 1000 - theirs.TimeStampRelativeMSec) < 1e-5,
            $"{where} time", json, theirs.TimeStampRelativeMSec);
        Expect(GuidOf(json, "activity_id") == theirs.ActivityID, $"{where} activity", json, theirs.ActivityID);
        Expect(GuidOf(json, "related_activity_id") == theirs.RelatedActivityID, $"{where} related", json, theirs.RelatedActivityID);
        if (key is (Runtime, 39, _) || Excused.Contains(where)) return;
        // It reads past a null message, which runtimes before .NET 6 leave out.
        if (theirs is ExceptionTraceData thrown && thrown.EventDataLength <= 2 * thrown.ExceptionType.Length + 18) return;
        if (theirs.EventName.StartsWith("EventID("))
        {
            unmatched.Add(name == "" ? $"{where}{theirs.ID}" : where);
            return;
        }

        // It may add the opcode to an EventSource's name.
        if (name != "")
            Expect(theirs.EventName.Replace("/", "").StartsWith(name.Replace("/", "")), $"{where} name", json, theirs.EventName);
        if (json.TryGetProperty("undecoded", out _))
            Expect(theirs.PayloadNames.Length == 0, $"{where} undecoded", json, string.Join(' ', theirs.PayloadNames));
        else
            Compare(where, json.GetProperty("fields"), theirs.PayloadNames is [""] ? theirs.PayloadValue(0) : theirs);
    }

    static Guid GuidOf(JsonElement json, string key) => json.TryGetProperty(key, out var id) ? id.GetGuid() : Guid.Empty;

    void Expect(bool holds, string where, JsonElement json, object theirs)
    {
        if (!holds && !Excused.Contains(where)) faults.TryAdd(where, $"ours {json}, theirs {theirs}");
    }

    void Compare(string where, JsonElement json, object theirs)
    {
        if (json.ValueKind == JsonValueKind.Object)
        {
            foreach (var member in json.EnumerateObject())
            {
                object value = Member(theirs, member.Name, member.Value);
                if (value == null) unmatched.Add($"{where} {member.Name}");
                else Compare($"{where} {member.Name}", member.Value, value);
            }
        }
        else if (json.ValueKind == JsonValueKind.Array)
        {
            var items = ((IEnumerable)theirs).Cast<object>().ToList();
            Expect(items.Count == json.GetArrayLength(), where, json, $"{items.Count} items");
            foreach (var (item, their) in json.EnumerateArray().Zip(items)) Compare(where, item, their);
        }
        else
        {
            values++;
            Expect(Same(json, theirs), where, json, theirs);
        }
    }

    // The runtime's arrays are not payload values in TraceEvent, but methods that take an index.
    static object Member(object parent, string name, JsonElement json)
    {
        if (parent is IDictionary<string, object> fields) return fields.TryGetValue(name, out var field) ? field : null;
        if (json.ValueKind == JsonValueKind.Array)
        {
            string method = name switch
            {
                "Values" when parent is GCPerHeapHistoryTraceData => "GenData",
                "TypeParameters" when parent is GCBulkTypeValues => "TypeParameterID",
                "ILOffsets" or "NativeOffsets" => name[..^1],
                _ => name,
            };
            if (parent.GetType().GetMethod(method) is MethodInfo getter)
            {
                var index = getter.GetParameters()[0].ParameterType;
                return Enumerable.Range(0, json.GetArrayLength())
                    .Select(i => getter.Invoke(parent, [index.IsEnum ? Enum.ToObject(index, i) : i]));
            }
        }
        if (parent is TraceEvent e && e.PayloadNames.Contains(name)) return e.PayloadByName(name);
        return parent.GetType().GetProperty(name)?.GetValue(parent);
    }

    static bool Same(JsonElement json, object theirs) => theirs switch
    {
        string text => json.ToString() == text.Split('\0')[0],
        char unit => json.ToString() == unit.ToString(),
        char[] units => json.ToString() == new string(units).Split('\0')[0],
        bool flag => json.ToString() == flag.ToString(),
        Guid guid => json.GetGuid() == guid,
        DateTime time => json.GetDateTime() == time.ToUniversalTime(),
        byte[] bytes => json.GetString() == Convert.ToHexStringLower(bytes),
        float single => float.Parse(json.ToString()).Equals(single),
        double real => double.Parse(json.ToString()).Equals(real),
        // TraceEvent splits these bit fields up: a method's tier, and the GC's reasons as bit numbers.
        MethodFlags flags => (json.GetUInt32() & 0x0FFFFC7F) == ((uint)flags & 0x0FFFFC7F),
        gc_heap_compact_reason or gc_heap_expand_mechanism => Convert.ToInt32(theirs) is var bit &&
            (json.GetUInt32() == 0 ? theirs.ToString() == "not_specified" : (json.GetUInt32() >> bit & 1) == 1),
        // TraceEvent reads most of the runtime's unsigned fields as signed.
        _ => Int128.Parse(json.ToString()) - (Int128)Convert.ToDecimal(theirs) is var gap &&
            (gap == 0 || gap == 1 << 16 || gap == 1L << 32 || gap == (Int128)1 << 64),
    };
}
