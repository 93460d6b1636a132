#!/usr/bin/env bash
# Opens dsctl's profiles in the programs that people read them with:  consumers.sh [DIRECTORY]
# Needs a build with tests, and chromium, npm and go on PATH. It leaves screenshots in DIRECTORY
# (default: build/consumers) to look at; flamegraph.png is the one for docs/.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/dotnet.sh
. scripts/dotnet.sh
root=$PWD dotnet=$(sdk_root)/dotnet dsctl=$PWD/build/bin/dsctl
mkdir -p "${1:-build/consumers}"
cd "${1:-build/consumers}"

markup='</script><img src=x onerror=alert(1)>'

# record NAME INPUT ASSEMBLY: runs the program, and makes each format of NAME.nettrace.
record() {
  "$dotnet" "$3" <<<"$2" >"$1.out" &
  local pid=$! format
  trap 'kill "$pid"' EXIT
  until grep -qs ready "$1.out"; do sleep 0.1; done
  # The first session makes the runtime set up its event sources, which would be in the picture.
  "$dsctl" trace collect -p "$pid" --duration 500ms -o "$1.nettrace" >/dev/null
  "$dsctl" trace collect -p "$pid" --duration 5 -o "$1.nettrace"
  kill "$pid"
  trap - EXIT
  for format in speedscope chromium pprof flamegraph; do
    "$dsctl" trace convert "$1.nettrace" --format $format --view running
  done
}

rm -f ./*.out
"$root/scripts/csc.sh" "$root/examples/demo/Demo.cs" Demo.dll
record demo '' Demo.dll
record markup "spin-as $markup" "$root/build/targets/Culprits.dll"

export CGO_ENABLED=0 # Go builds pprof on first use, and needs no C compiler for it.
go tool pprof -top demo.pb.gz >pprof.txt
grep -A1 'flat%' pprof.txt | grep -F 'Demo!Shop.MatchCoupons(int64)' >/dev/null
go tool pprof -top markup.pb.gz | grep -F "$markup" >/dev/null

npm install --silent --prefix . speedscope@1 puppeteer-core@24
NODE_PATH=node_modules node "$root/tests/consumers.js" "$(command -v chromium)" "$markup"
echo "Every consumer opened its file. The screenshots are in $PWD."
