// Prints TraceEvent's analysis of the collections in a trace, with the keys of
// `dsctl trace report FILE gc --json`.
using System.Text.Json;
using Microsoft.Diagnostics.Tracing;
using Microsoft.Diagnostics.Tracing.Analysis;
using Microsoft.Diagnostics.Tracing.Analysis.GC;
using Microsoft.Diagnostics.Tracing.Parsers.Clr;

using var source = new EventPipeEventSource(args[0]);
source.NeedLoadedDotNetRuntimes();
source.Process();
TraceGarbageCollector collector = source.Processes().Select(process => process.LoadedDotNetRuntime()?.GC)
    .FirstOrDefault(gc => gc != null && gc.GCs.Any(collection => collection.IsComplete));

// Also brings each collection's figures up to date, so it comes first.
var generations = (collector?.Generations() ?? [new(), new(), new()]).Select((totals, generation) => new
{
    generation,
    count = totals.Count,
    // Its own count misses GC.Collect() with compacting, and the aggressive mode.
    induced = collector?.GCs.Count(gc => gc.IsComplete && gc.Generation == generation && (int)gc.Reason is 1 or 7 or 10 or 17) ?? 0,
    mean_pause_ms = totals.Count > 0 ? totals.MeanPauseDurationMSec : 0,
    max_pause_ms = totals.MaxPauseDurationMSec,
    total_pause_ms = totals.TotalPauseTimeMSec,
    allocated_mb = totals.TotalAllocatedMB,
    promoted_mb = totals.TotalPromotedMB,
    peak_heap_mb = totals.MaxSizePeakMB
}).ToList();

var collections = (collector?.GCs ?? []).Where(gc => gc.IsComplete).Select(gc => new
{
    index = gc.Number,
    generation = gc.Generation,
    reason = gc.Reason.ToString(),
    kind = gc.Type switch { GCType.BackgroundGC => "background", GCType.ForegroundGC => "foreground", _ => "blocking" },
    time_ms = gc.StartRelativeMSec,
    duration_ms = gc.DurationMSec,
    pause_ms = gc.PauseDurationMSec,
    heap_before_mb = gc.HeapSizeBeforeMB,
    heap_after_mb = gc.HeapSizeAfterMB,
    promoted_mb = gc.PromotedMB,
    allocated_mb = gc.AllocedSinceLastGCMB
});
Console.WriteLine(JsonSerializer.Serialize(new { generations, collections }));
