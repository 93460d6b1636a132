#!/usr/bin/env bash
# Builds dsctl, starts a small .NET program, and lists, queries, dumps and traces it.
# It installs the Debian packages and the .NET SDK that it lacks. Its files go to build/demo/.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
. scripts/packages.sh
# shellcheck source=scripts/dotnet.sh
. scripts/dotnet.sh

need_build_packages
need_sdk
echo "Building..."
[ -f build/CMakeCache.txt ] || export CMAKE_GENERATOR=Ninja
cmake -S . -B build >/dev/null
cmake --build build --parallel "$(nproc)" --target dsctl >/dev/null
scripts/csc.sh examples/demo/Demo.cs build/demo/Demo.dll
PATH=$PWD/build/bin:$PATH
cd build/demo

coproc { exec "$(sdk_root)/dotnet" Demo.dll 2>demo.log; }
pid=$!
trap 'kill $pid' EXIT
read -r _ <&"${COPROC[0]}"

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

show dsctl ps
show dsctl info -p "$pid"
show dsctl dump collect -p "$pid" --type mini -o demo.dmp
show dsctl trace collect -p "$pid" --duration 3s -o demo.nettrace
show dsctl trace report demo.nettrace topN --view running
show dsctl trace convert demo.nettrace --format flamegraph --view running -o demo.html
printf '\nOpen %s/demo.html in a browser.\n' "$PWD"
