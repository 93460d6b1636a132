#!/usr/bin/env bash
# Prints the speed table beside Microsoft's tools, and fails if a goal is missed:  run.sh [NAME...]
# Each NAME is a file here; `features` and `files` run only if named. It takes several minutes, and
# wants the machine to itself.
set -euo pipefail
cd "$(dirname "$0")/../.."
tests/run.sh --show-only >/dev/null
tests/peers.sh >/dev/null
names=("$@")
[ $# -gt 0 ] || names=(client counters decode heap profiles recorder)

printf '%-52s %9s %9s %-9s %8s\n' Work dsclient Microsoft '' Ratio
failed=0
for name in "${names[@]}"; do
  "build/tests/bench_$name" || failed=1
done
exit $failed
