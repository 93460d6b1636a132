#!/usr/bin/env bash
# Builds for Windows, and under Wine runs the unit tests and the live tests of tests/platform against
# a real Windows runtime. RUNTIME=10.0.0 picks another; arguments go to ctest.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/cross.sh
. scripts/cross.sh

# Under Wine, .NET 10 can die if it is traced during a forced collection.
version=${RUNTIME:-8.0.6}
runtime=$cache/windows/runtimes/${version%%.*}

need_packages gcc-mingw-w64-x86-64-win32 libz-mingw-w64-dev dpkg-dev wine wine64
[ -e "$runtime/dotnet/dotnet.exe" ] ||
  conda_install "$runtime" --platform win-64 --no-deps "dotnet-runtime=$version"
dependencies mingw build_dependencies "$PWD/cmake/toolchains/mingw.cmake"
cross_build mingw
# The subject runs on no older a runtime than it was compiled against.
tests/runtimes.sh
build_subject

export WINEPREFIX=$cache/windows/prefix WINEDEBUG=-all WINEDLLOVERRIDES='winemenubuilder.exe=d'
export WINEPATH="$cache/cross/mingw/bin;/usr/x86_64-w64-mingw32/lib" LC_ALL=C.UTF-8
export DOTNET_HOST=Z:$runtime/dotnet/dotnet.exe DOTNET_TARGETS=Z:$targets
unset DISPLAY DOTNET_ROOT

# One server for all the tests. At SIGINT it takes its processes with it.
mkdir -p "$WINEPREFIX"
wineserver --foreground --persistent &
server=$!
trap 'kill -INT "$server" 2>/dev/null || true' EXIT
# The first program makes the prefix, which would otherwise claim Windows 7 and ask for Mono. It also
# starts the services, which would hold a test's output open.
WINEDLLOVERRIDES+=';mscoree=;mshtml=' timeout 300 wine winecfg -v win10 >/dev/null 2>&1

cross_test mingw "$@"
