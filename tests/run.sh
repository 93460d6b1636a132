#!/usr/bin/env bash
# Builds into build/ and runs the unit and live tests. Arguments go to ctest, as in:  run.sh -L unit
# Live tests use the SDK's runtime, and the others that tests/runtimes.sh has installed.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
. scripts/packages.sh
# shellcheck source=scripts/dotnet.sh
. scripts/dotnet.sh

need_build_packages
need_packages libcmocka-dev libmicrohttpd-dev jq pkg-config python3 curl
need_sdk
[ -f build/CMakeCache.txt ] || export CMAKE_GENERATOR=Ninja
cmake -S . -B build -DDSCLIENT_TESTS=ON
cmake --build build --parallel "$(nproc)"
ctest --test-dir build --output-on-failure --parallel "$(nproc)" "$@"
