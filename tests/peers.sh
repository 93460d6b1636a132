#!/usr/bin/env bash
# Installs Microsoft's tools from NuGet and builds the programs in tests/peers, for the tests and
# benchmarks that compare with them:  peers.sh [PROGRAM...]
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/dotnet.sh
. scripts/dotnet.sh
dotnet=$(sdk_root)/dotnet

for tool in trace dump counters stack gcdump; do
  [ -x "$cache/peers/dotnet-$tool" ] ||
    "$dotnet" tool install --tool-path "$cache/peers" "dotnet-$tool" --version 10.0.750501
done

programs=("$@")
[ $# -gt 0 ] || mapfile -t programs < <(basename -s .cs tests/peers/*.cs)
for program in "${programs[@]}"; do
  output=$cache/peers/$program
  sum=$(cat "tests/peers/$program.cs" tests/peers/Peer.csproj | cksum)
  [ "$sum" != "$(cat "$output/sum" 2>/dev/null)" ] || continue
  echo "Building tests/peers/$program.cs"
  "$dotnet" build tests/peers/Peer.csproj -c Release -v quiet --disable-build-servers \
    -p:Program="$program" --artifacts-path "$output/artifacts" -o "$output"
  echo "$sum" >"$output/sum"
done
