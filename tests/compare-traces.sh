#!/usr/bin/env bash
# Checks every trace in a directory against TraceEvent, event by event and value by value:
#   compare-traces.sh BUILD DIRECTORY
# A NAME.counts.tsv beside a trace (provider, event id, count, payload bytes) is checked too, with
# the bytes arriving 1, 7 and 4,096 at a time.
set -euo pipefail
usage="usage: tests/compare-traces.sh BUILD DIRECTORY"
build=${1:?$usage} folder=${2:?$usage}
tests=$(dirname "$0")
"$tests/peers.sh" Decode >&2
# shellcheck source=scripts/dotnet.sh
. "$tests/../scripts/dotnet.sh"
trace=$(mktemp)
trap 'rm -f "$trace"' EXIT

failed=0
shopt -s nullglob
for path in "$folder"/*.nettrace "$folder"/*.nettrace.gz; do
  gzip -dcf "$path" >"$trace"
  result=$("$build/bin/dsctl" trace events "$path" --json |
    DOTNET_ROOT=$(sdk_root) "$cache/peers/Decode/Decode" compare "$trace") || failed=1
  read -r events lost values <<<"$result"
  ours=$("$build/bin/dsctl" trace stats "$path" --json | jq -r '"\(.events) \(.lost)"')
  [ "$ours" = "$events $lost" ] || { echo "events and lost differ: ours $ours"; failed=1; }
  counts=${path%.nettrace*}.counts.tsv
  for piece in 1 7 4096; do
    [ ! -f "$counts" ] || "$build/bin/example-decode" "$piece" <"$trace" |
      diff - <(tail -n +2 "$counts"; echo "$events events, $lost lost") || failed=1
  done
  echo "$(basename "$path"): $events events, $lost lost, $values values compared"
done
exit $failed
