#!/usr/bin/env bash
# Builds for 64-bit Arm and for 32-bit x86, and runs the unit tests and the shell-free live tests of
# each. The runtime that they talk to is this machine's.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/cross.sh
. scripts/cross.sh

need_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross gcc-i686-linux-gnu libc6-dev-i386-cross \
  qemu-user
build_subject
DOTNET_HOST=$(sdk_root)/dotnet
export DOTNET_HOST DOTNET_TARGETS=$targets

# check NAME DEBIAN_ARCHITECTURE
check() {
  dependencies "$1" unpack_dependencies "$2"
  cross_build "$1"
  cross_test "$1"
}

check aarch64 arm64
check i686 i386
