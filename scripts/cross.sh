# shellcheck shell=bash
# Building for another platform on Debian. Sourced from the top of the tree by the CI stages.
# shellcheck source=scripts/dotnet.sh
. scripts/dotnet.sh
# shellcheck source=scripts/packages.sh
. scripts/packages.sh

targets=$PWD/build-targets
export CMAKE_C_COMPILER_LAUNCHER=ccache CCACHE_DIR=$cache/ccache CCACHE_MAXSIZE=500M
need_build_packages
need_packages ccache

# Runs apt-get on package lists of its own, which add sources and foreign architectures to the
# machine's mirror. Nothing is installed, so the machine's own packages stay as they are.
private_apt() {
  local state=$cache/cross/apt mirror release
  local options=(-qq -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$state/lists" -o Dir::State::Status=/dev/null -o "Dir::Cache=$state"
    -o APT::Architectures::=arm64 -o APT::Architectures::=i386 -o Acquire::Languages=none
    -o APT::Sandbox::User=root)
  release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  # shellcheck disable=SC2016 # The field is apt's.
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' "Release: $release" | sed -n 1p)
  mkdir -p "$state/lists/partial"
  printf '%s [arch=arm64,i386 signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] %s %s main\n' \
    deb "$mirror" "$release" deb-src "$mirror" "$release" >"$state/sources.list"
  apt-get "${options[@]}" update
  apt-get "${options[@]}" "$@"
}

# Unpacks Debian's libuv, zlib and cmocka for an architecture:  unpack_dependencies PREFIX ARCH
unpack_dependencies() {
  local prefix=$1 packages=(libuv1 libuv1-dev zlib1g zlib1g-dev libcmocka0 libcmocka-dev) file
  private_apt download "${packages[@]/%/:$2}"
  for file in ./*.deb; do dpkg-deb -x "$file" "$prefix"; done
  # zlib is in /lib, and has an absolute link to there.
  cp -a "$prefix/lib" "$prefix/usr"
  ln -sf libz.so.1 "$(find "$prefix/usr" -name libz.so)"
}

# Builds libuv and cmocka, which Debian has no Windows packages of:  build_dependencies PREFIX TOOLCHAIN
build_dependencies() {
  local prefix=$1 toolchain=$2
  local flags=(-G Ninja --toolchain "$toolchain" --install-prefix "$prefix"
    -DCMAKE_C_FLAGS='-O1 -w -static-libgcc')
  private_apt source libuv1 cmocka
  cmake -S libuv1-*/ -B uv "${flags[@]}" -DBUILD_TESTING=OFF
  cmake -S cmocka-*/ -B cmocka "${flags[@]}" -DWITH_EXAMPLES=OFF
  ninja -C uv uv
  ninja -C cmocka install
  # libuv's own install rule would compile everything again for an archive.
  cp -r libuv1-*/include "$prefix"
  cp uv/libuv.dll.a "$prefix/lib"
  cp uv/libuv.dll "$prefix/bin"
}

# Makes $cache/cross/NAME once, by calling FUNCTION with it:  dependencies NAME FUNCTION ARGS...
dependencies() {
  local prefix=$cache/cross/$1 work=$cache/cross/$1.work
  [ ! -e "$prefix/complete" ] || return 0
  echo "Getting the dependencies for $1"
  rm -rf "$prefix" "$work"
  mkdir -p "$prefix" "$work"
  (cd "$work" && "$2" "$prefix" "${@:3}" >/dev/null)
  rm -rf "$work"
  touch "$prefix/complete"
}

# Builds build-NAME with cmake/toolchains/NAME.cmake:  cross_build NAME [TARGET...]
cross_build() {
  cmake -S . -B "build-$1" -G Ninja --toolchain "cmake/toolchains/$1.cmake" \
    -DCMAKE_FIND_ROOT_PATH="$cache/cross/$1" -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS=-O1 \
    -DDSCLIENT_WERROR=ON -DDSCLIENT_TESTS=ON -DDSCLIENT_LIVE_TESTS=OFF --no-warn-unused-cli >/dev/null
  ninja --quiet -C "build-$1" -k 0 "${@:2}"
}

# Runs the tests of build-NAME, each under the toolchain's emulator and with a timeout.
cross_test() {
  ctest --test-dir "build-$1" --output-on-failure --parallel "$(nproc)" "${@:2}"
}

# Builds the program that the live tests talk to, in $targets.
build_subject() {
  need_sdk
  scripts/csc.sh tests/targets/Subject.cs "$targets/Subject.dll"
}
