// Prints TraceEvent's analysis of the collections in a trace, with the keys of
// `dsctl trace report FILE gc --json`. Figures that TraceEvent is known to get wrong are null.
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
GCStats[] rollUp = collector?.Generations() ?? [new(), new(), new()];
List<TraceGC> all = collector?.GCs ?? [];

// When a collection announced as background runs in one pause, it counts only the suspension.
bool HasPause(TraceGC gc) => gc.Type != GCType.BackgroundGC || gc.BGCFinalPauseMSec > 0;

// It counts large objects twice in the first collection, and goes negative around background ones.
bool HasAllocation(TraceGC gc) => gc != all[0] &&
    all.Where(near => gc.Number - near.Number is >= 0 and <= 2).All(near => near.Type == GCType.NonConcurrentGC);

// It drops the histories of the server's background collections, and guesses their sizes.
bool HasSizes(TraceGC gc) => gc.PerHeapHistories.Count > 0;

// It takes a background collection to end too soon, and may miss the last foreground one in it.
bool HasPeak(int generation) => generation < 2 || all.All(gc => gc.Type != GCType.ForegroundGC);

// Its own count misses GC.Collect() with compacting, and the aggressive mode.
bool IsInduced(TraceGC gc) => (int)gc.Reason is 1 or 7 or 10 or 17;

double? If(bool known, double figure) => known ? figure : null;

var generations = rollUp.Select((totals, generation) =>
{
    var own = all.Where(gc => gc.IsComplete && gc.Generation == generation).ToList();
    bool hasPauses = own.All(HasPause);
    return new
    {
        generation,
        count = totals.Count,
        induced = own.Count(IsInduced),
        mean_pause_ms = If(hasPauses && own.Count > 0, totals.MeanPauseDurationMSec),
        max_pause_ms = If(hasPauses, totals.MaxPauseDurationMSec),
        total_pause_ms = If(hasPauses, totals.TotalPauseTimeMSec),
        allocated_mb = If(own.All(HasAllocation), totals.TotalAllocatedMB),
        promoted_mb = totals.TotalPromotedMB,
        peak_heap_mb = If(own.All(HasSizes) && HasPeak(generation), totals.MaxSizePeakMB)
    };
});

var collections = all.Where(gc => gc.IsComplete).Select(gc => new
{
    index = gc.Number,
    generation = gc.Generation,
    reason = Enum.GetName(gc.Reason),
    kind = !HasPause(gc) ? null : gc.Type switch
    {
        GCType.BackgroundGC => "background",
        GCType.ForegroundGC => "foreground",
        _ => "blocking"
    },
    time_ms = gc.StartRelativeMSec,
    duration_ms = gc.DurationMSec,
    pause_ms = If(HasPause(gc), gc.PauseDurationMSec),
    heap_before_mb = If(HasSizes(gc), gc.HeapSizeBeforeMB),
    heap_after_mb = gc.HeapSizeAfterMB,
    promoted_mb = gc.PromotedMB,
    allocated_mb = If(HasAllocation(gc), gc.AllocedSinceLastGCMB)
});
Console.WriteLine(JsonSerializer.Serialize(new { generations, collections }));
