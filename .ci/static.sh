#!/usr/bin/env bash
# Builds the static dsctl, and has it trace a process from a read-only root that holds only itself,
# /proc and the directory of the socket.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/cross.sh
. scripts/cross.sh

need_packages jq
cmake --preset static -G Ninja -DDSCLIENT_WERROR=ON >/dev/null
cmake --build --preset static -- --quiet
build_subject
dsctl=$PWD/build-static/bin/dsctl

fail() {
  echo "static dsctl: $1" >&2
  exit 1
}

size=$(stat -c %s "$dsctl")
[ "$size" -lt 2000000 ] || fail "$size bytes is not under 2 MB"

work=$(mktemp -d)
mkdir -p "$work/sockets" "$work/root/proc" "$work/root$work/sockets"
cp "$dsctl" "$work/root"
coproc TMPDIR=$work/sockets exec "$(sdk_root)/dotnet" "$targets/Subject.dll"
subject=$COPROC_PID
trap 'kill "$subject"; rm -rf "$work"' EXIT
read -r -t 60 -u "${COPROC[0]}" _ || fail "the target did not start"

# Runs dsctl there, with an empty environment. The mounts end with it.
confined() {
  local namespaces=(--mount)
  [ "$(id -u)" -eq 0 ] || namespaces+=(--map-root-user)
  # shellcheck disable=SC2016 # The inner shell expands these.
  timeout 60 unshare "${namespaces[@]}" bash -ec '
    root=$1/root sockets=$1/sockets
    mount --bind -o ro "$root" "$root"
    mount --rbind /proc "$root/proc"
    mount --bind -o ro "$sockets" "$root$sockets"
    exec env -i "$(PATH=$PATH:/usr/sbin command -v chroot)" "$root" /dsctl "${@:2}"' - "$work" "$@"
}

confined ps --json | jq -e "any(.pid == $subject)" >/dev/null || fail "ps does not list the target"
confined trace collect -p "$subject" --duration 500ms -o - >"$work/trace"
confined trace stats - --json <"$work/trace" | jq -e '.complete and .events > 100' >/dev/null ||
  fail "the trace is not whole"
if confined trace collect -p "$subject" --duration 1ms -o /trace 2>"$work/errors" ||
  ! grep -q 'read-only' "$work/errors"; then
  fail "the root is not read-only"
fi
echo "static dsctl: $size bytes, and it traces from a bare root"
