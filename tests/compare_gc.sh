#!/usr/bin/env bash
# Compares `dsctl trace report FILE gc` with TraceEvent on each .nettrace and .nettrace.gz in a
# directory, figure by figure:  compare_gc.sh DSCTL DIRECTORY
# It needs `tests/peers.sh GcStats` first.
set -euo pipefail
shopt -s nullglob
dsctl=${1:?usage: tests/compare_gc.sh DSCTL DIRECTORY}
folder=${2:?usage: tests/compare_gc.sh DSCTL DIRECTORY}
# shellcheck source=scripts/dotnet.sh
. "$(dirname "$0")/../scripts/dotnet.sh"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# shellcheck disable=SC2016
differences='
  def near($a; $b): $a == $b or ([$a, $b] | all(type == "number")) and ($a - $b | fabs) < 0.01;
  . as $peer | $ours[0] as $own
  | if ($peer.collections | map(.index)) != ($own.collections | map(.index)) then
      "collections: \($own.collections | length) here, \($peer.collections | length) in TraceEvent"
    else
      paths(type == "number" or type == "string") as $path | ($own | getpath($path)) as $a | getpath($path) as $b
      | select(near($a; $b) | not)
      | "\($path | join(".")): \($a) here, \($b) in TraceEvent"
    end'

failed=0
traces=("$folder"/*.nettrace "$folder"/*.nettrace.gz)
[ ${#traces[@]} -gt 0 ] || { echo "There is no trace in $folder." >&2; exit 1; }
for trace in "${traces[@]}"; do
  gzip -dcf "$trace" >"$work/trace.nettrace"
  "$dsctl" trace report "$trace" gc --json >"$work/ours.json" 2>"$work/notes" || cat "$work/notes"
  "$(sdk_root)/dotnet" "$cache/peers/GcStats/GcStats.dll" "$work/trace.nettrace" |
    jq -r --slurpfile ours "$work/ours.json" "$differences" >"$work/differences"
  echo "${trace##*/}: $(jq '.collections | length' "$work/ours.json") collections," \
    "$(wc -l <"$work/differences") differences"
  sed -n '1,20s/^/  /p' "$work/differences"
  [ ! -s "$work/differences" ] || failed=1
done
exit $failed
