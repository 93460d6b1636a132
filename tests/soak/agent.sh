#!/usr/bin/env bash
# Runs dsagent beside 50 real processes, ten of which are restarted over and over, and checks that
# its memory and descriptors stay flat and that it leaves no session behind.
#   tests/soak/agent.sh [BUILD_DIR [SECONDS]]
# It runs in a pid namespace of its own, so it sees no other process and leaves none.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
if [ $$ != 1 ]; then
  exec unshare --map-root-user --pid --fork --kill-child --mount-proc bash "$here/agent.sh" "$@"
fi
# shellcheck source=scripts/dotnet.sh
. "$here/../../scripts/dotnet.sh"

build=${1:-build} seconds=${2:-600}
steady=40 restarted=10
work=$(mktemp -d)
restarters=()
trap 'kill "${restarters[@]}" 2>/dev/null && sleep 1; rm -rf "$work"' EXIT
export TMPDIR=$work
cp "$build/bin/dsagent" "$build"/targets/{Counters,Meters}.* "$work"

commands=("$(sdk_root)/dotnet $work/Meters.dll")
for host in "$cache"/runtimes/[5-9]/lib/dotnet/dotnet "$cache"/runtimes/3/lib/dotnet/dotnet; do
  case $host in
  */[35]/lib/*) program=Counters ;;
  *) program=Meters ;;
  esac
  if [ -x "$host" ]; then commands+=("$host $work/$program.dll"); fi
done

fail() {
  echo "FAILED: $*"
  grep -v 'nothing has come' "$work/log" | tail
  exit 1
}
sockets() { find "/proc/$1/fd" -lname 'socket:*' | wc -l; }
ask() {
  echo "$2" >&"${inputs[$1]}"
  read -r -t 60 answer <&"${outputs[$1]}"
}

pids=() inputs=() outputs=() sockets_before=()
for ((i = 0; i < steady; i++)); do
  mkfifo "$work/in$i" "$work/out$i"
  exec {input}<>"$work/in$i" {output}<>"$work/out$i"
  ${commands[i % ${#commands[@]}]} <"$work/in$i" >"$work/out$i" &
  pids+=($!) inputs+=("$input") outputs+=("$output")
  read -r -t 60 answer <&"$output"
  sockets_before+=("$(sockets $!)")
done

"$work/dsagent" --listen 127.0.0.1:0 --diagnostic-port "$work/port" \
  --counters System.Runtime,Shop,Plant 2>"$work/log" &
agent=$!
until url=$(grep -o 'http://[^ ]*' "$work/log"); do sleep 0.1; done

# Half of them dial in as well. Each lives for 2 to 9 s, and gets SIGKILL or SIGTERM.
restart_for_ever() {
  if (($1 % 2)); then export DOTNET_DiagnosticPorts=$work/port; fi
  while :; do
    ${commands[RANDOM % ${#commands[@]}]} </dev/null >/dev/null &
    child=$!
    sleep $((2 + RANDOM % 8))
    kill "-$((RANDOM % 2 ? 9 : 15))" $child
    { sleep 2 && kill -9 $child; } &
    wait $child || :
    kill $! || :
    echo >>"$work/restarts"
  done
}
for ((i = 0; i < restarted; i++)); do
  restart_for_ever $i 2>/dev/null &
  restarters+=($!)
done

echo "seconds  resident KiB  descriptors  targets  up  restarts"
touch "$work/restarts"
for ((SECONDS = 0; SECONDS < seconds; )); do
  sleep 5
  curl -fsS "$url" >"$work/page" || fail "the agent did not answer"
  printf '%7d %13d %12d %8d %3d %9d\n' $SECONDS \
    "$(awk '/^VmRSS/ { print $2 }' /proc/$agent/status)" \
    "$(find /proc/$agent/fd -mindepth 1 | wc -l)" \
    "$(awk '/^dsagent_targets / { print $2 }' "$work/page")" \
    "$(grep -c '^dsagent_target_up.* 1$' "$work/page")" "$(wc -l <"$work/restarts")"
done | tee "$work/samples"

for ((i = 0; i < steady; i++)); do
  ask $i listening
  [ "$answer" = yes ] || fail "process ${pids[i]} was not being read"
done
kill $agent
wait $agent || fail "the agent exited with $?"
for ((i = 0; i < steady; i++)); do
  ask $i listening
  [ "$answer" = no ] || fail "process ${pids[i]} still has a listener"
  [ "$(sockets "${pids[i]}")" = "${sockets_before[i]}" ] || fail "process ${pids[i]} has a session"
done

# The first quarter is for warming up. The second is compared with the last.
awk -v end="$seconds" '
  $1 > end / 4 && $1 <= end / 2 { early++; early_memory += $2; early_files += $3 }
  $1 > end * 3 / 4 { late++; late_memory += $2; late_files += $3 }
  END {
    memory = late_memory / late - early_memory / early
    files = late_files / late - early_files / early
    printf "growth: %.0f KiB and %.1f descriptors\n", memory, files
    exit memory > 512 || files > 4
  }' "$work/samples" || fail "the agent grew"
echo "passed: no session is left in any of the $steady processes that ran throughout"
