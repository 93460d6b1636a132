#!/usr/bin/env bash
# Runs the tests that go just past each stated limit, under caps on address space and time, so that
# a refusal which comes only after taking the memory fails. It needs a build without sanitizers.
#   tests/limits.sh [BUILD_DIR]
set -euo pipefail
build=${1:-build}
log=$(mktemp)
trap 'rm "$log"' EXIT

# capped MIB SECONDS PROGRAM [TEST]
capped() {
  local start=$SECONDS
  if ! (ulimit -Sv $(($1 * 1024)) && RUNTIME=${RUNTIME:-10} TEST=${4:-*} timeout "$2" \
    "$build/tests/$3") >"$log" 2>&1 || ! grep -q '\[       OK \]' "$log"; then
    cat "$log"
    echo "FAILED: $3 in $1 MiB and $2 s"
    exit 1
  fi
  echo "$3 ${4:+$4 }passed in $1 MiB and $((SECONDS - start)) s"
}

for name in ipc providers ports counters heap names profile recorder; do
  capped 128 30 "unit_$name"
done
capped 256 30 unit_limits
capped 256 30 unit_nettrace
capped 768 30 unit_nettrace_limits
capped 256 90 live_limits
capped 256 30 live_commands 'a_huge_command_line*'
capped 256 60 live_counters 'limits_*'
capped 256 30 live_listener 'the_socket_is_private*'
capped 256 60 live_agent 'idle_connections*'
capped 3072 90 soak_limits
