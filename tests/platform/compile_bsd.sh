#!/usr/bin/env bash
# Compiles the library and dsctl for macOS, FreeBSD and NetBSD, with the system headers that come
# with zig, and checks that none of the library's own functions is missing there. It runs nothing.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=scripts/cross.sh
. scripts/cross.sh

need_packages llvm
[ -x "$cache/zig/bin/zig" ] || conda_install "$cache/zig" zig=0.15.2
unset CMAKE_C_COMPILER_LAUNCHER

# compile SYSTEM ZIG_TARGET
compile() {
  local build=$PWD/build-$2 objects missing
  mkdir -p "$build/include"
  cp -r /usr/include/{uv,uv.h,zlib.h,zconf.h} "$build/include"
  CC="$cache/zig/bin/zig cc -target $2" cmake -S . -B "$build" -G Ninja -DCMAKE_SYSTEM_NAME="$1" \
    -DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY -DCMAKE_AR="$(command -v llvm-ar)" \
    -DCMAKE_RANLIB="$(command -v llvm-ranlib)" -DCMAKE_INSTALL_NAME_TOOL=true \
    -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS=-fno-sanitize=undefined -DDSCLIENT_WERROR=ON \
    -D{LibUV,ZLIB}_INCLUDE_DIR="$build/include" -D{LibUV,ZLIB}_LIBRARY=unused >/dev/null
  mapfile -t objects < <(ninja -C "$build" -t targets all | grep -o '^[^:]*\.c\.o')
  ninja --quiet -C "$build" -k 0 "${objects[@]}"
  symbols() { (cd "$build" && llvm-nm -j "$1" "${objects[@]}") | grep -E '^_?ds_' | sort -u; }
  missing=$(comm -23 <(symbols --undefined-only) <(symbols --defined-only))
  [ -z "$missing" ] || { echo "$2 lacks: $missing" >&2; exit 1; }
  echo "$2: ${#objects[@]} files compile"
}

compile Darwin aarch64-macos
compile FreeBSD x86_64-freebsd
compile NetBSD x86_64-netbsd
