#!/usr/bin/env bash
# Records a busy program, which keeps making new threads and new code, with `dsctl watch` and with
# rolling files. Checks that the memory and descriptors of both stay flat, that the disk stays within
# its cap, and that what is saved after the program is killed has names.
#   tests/soak/recorder.sh [BUILD_DIR [SECONDS]]
set -euo pipefail
# shellcheck source=scripts/dotnet.sh
. "$(dirname "$0")/../../scripts/dotnet.sh"

build=${1:-build} seconds=${2:-600}
work=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; rm -rf "$work"' EXIT
export TMPDIR=$work
cp "$build/bin/dsctl" "$build"/targets/Incident.* "$work"
dotnet=$(sdk_root)/dotnet
cd "$work"

fail() {
  echo "FAILED: $*"
  exit 1
}
resident() { awk '/^VmRSS/ { print $2 }' "/proc/$1/status"; }
descriptors() { find "/proc/$1/fd" -mindepth 1 | wc -l; }

"$dotnet" Incident.dll churn </dev/null >ready &
target=$!
until [ -s ready ]; do sleep 0.1; done
events=(-p "$target" --profile cpu-sampling --providers Incident)
mkdir rolled
./dsctl watch "${events[@]}" -o saved --on-slow Incident/Call:1m --on-exit --limit 100 >firings &
watch=$!
./dsctl trace collect "${events[@]}" -o rolled/app.nettrace --max-size 10MB --max-files 3 >rolls &
roll=$!

echo 'seconds watch_kB watch_fds rolling_kB rolling_fds disk_kB'
for step in $(seq 20); do
  sleep $((seconds / 20))
  echo "$((step * seconds / 20)) $(resident $watch) $(descriptors $watch)" \
    "$(resident $roll) $(descriptors $roll) $(du -sk --apparent-size rolled | cut -f1)"
  [ $((step % 4)) != 1 ] || kill -USR1 $watch
done | tee samples

# The most in the last third may exceed the most in the middle third by a tenth and a little.
flat() {
  awk -v column="$1" -v slack="$2" '
    NR > 6 && NR <= 13 && $column > before { before = $column }
    NR > 13 && $column > after { after = $column }
    END { exit after > before * 1.1 + slack }' samples
}
for column in 2 4; do
  flat $column 2048 || fail "memory grows"
  flat $((column + 1)) 4 || fail "descriptors pile up"
done
awk '$6 > 30000 { exit 1 }' samples || fail "the files outgrew their cap"

kill -KILL $target
wait $watch || fail "watch ended with $?"
wait $roll || [ $? = 3 ] || fail "trace collect did not say that the trace is cut short"
[ "$(grep -c ^Fired firings)" = 6 ] || fail "not five signals and the exit: $(cat firings)"
for file in saved/*_6.nettrace rolled/*; do
  ./dsctl trace report "$file" exceptions >thrown
  grep -q 'Incident.Churn()' thrown || fail "$file has no names"
done
echo "Passed: $(wc -l <rolls) files rolled; $(./dsctl trace stats saved/*_6.nettrace --json |
  jq -r '"the last trace has \(.events) events, \(.lost) lost"')"
