#!/usr/bin/env bash
# Checks what users get: the exported symbols, the .deb and the tarball, and a program outside the
# checkout that queries a real process by each way of linking. Run tests/run.sh first.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
. scripts/packages.sh
# shellcheck source=scripts/dotnet.sh
. scripts/dotnet.sh
need_packages dpkg-dev file git groff-base pkg-config
root=$PWD
work=$(mktemp -d)
export TMPDIR=$work

"$(sdk_root)/dotnet" build/targets/Subject.dll </dev/null >"$work/ready" &
target=$!
trap 'kill $target; rm -rf "$work"' EXIT

nm -D --defined-only --format=just-symbols build/lib/libdsclient.so | LC_ALL=C sort |
  diff packaging/symbols.txt - || {
  echo "The exported symbols differ from packaging/symbols.txt. Add new ones; never remove one."
  exit 1
}

cpack --config build/CPackConfig.cmake -B "$work/packages" >/dev/null
cd "$work"
dpkg-deb --extract packages/*.deb deb
dpkg-deb --field packages/*.deb Depends | grep -q libuv1
mkdir tarball
tar -xzf packages/*.tar.gz -C tarball --strip-components 1
deb/usr/bin/dsctl --version
[ -z "$(groff -man -ww -z deb/usr/share/man/man1/*.1 2>&1)" ]
grep -qF 'dsctl trace collect' deb/usr/share/man/man1/dsctl.1

complete_line() (
  # shellcheck source=packaging/completion.bash
  . deb/usr/share/bash-completion/completions/dsctl
  COMP_WORDS=(deb/usr/bin/dsctl "$@") COMP_CWORD=$#
  _dsclient "${COMP_WORDS[0]}" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
  echo "${COMPREPLY[*]}"
)
[ "$(complete_line du)" = dump ]
[ "$(complete_line dump c)" = collect ]
[ "$(complete_line dump collect --cr)" = --crashreport ]

cp -r "$root/tests/consumer" .
cp "$root/examples/info.c" consumer/main.c
query() {
  "$2" "$target" | grep -q 'assembly  *Subject'
  echo "$1: queried a real process"
}

read -ra flags < <(PKG_CONFIG_PATH=$(dirname "$(find deb -name dsclient.pc)") pkg-config --cflags --libs dsclient)
cc consumer/main.c "${flags[@]}" -o by-pkg-config
LD_LIBRARY_PATH=$(dirname "$(find deb -name libdsclient.so)") query pkg-config ./by-pkg-config

cmake -S consumer -B found -G Ninja -DCMAKE_PREFIX_PATH="$work/tarball" >/dev/null
cmake --build found >/dev/null
query find_package found/consumer

cmake -S consumer -B fetched -G Ninja -DFETCH_FROM="file://$root" \
  -DFETCH_TAG="$(git -C "$root" rev-parse HEAD)" >/dev/null
cmake --build fetched >/dev/null
query FetchContent fetched/consumer
