# shellcheck shell=bash
# Where the .NET SDK and the runtimes for the tests are. Sourced by the other scripts.

cache=${DSCLIENT_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/dsclient}
export DOTNET_NOLOGO=1 DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1

# Prints the directory of the SDK's `dotnet`, or fails.
sdk_root() {
  local host
  for host in "$(command -v dotnet)" "$cache/sdk/lib/dotnet/dotnet"; do
    if [ -x "$host" ] && [ -n "$("$host" --list-sdks)" ]; then
      dirname "$(readlink -f "$host")"
      return
    fi
  done
  return 1
}

# Prints the directory of the oldest framework whose major version is at least $1.
oldest_framework() {
  local directory
  for directory in "$cache"/runtimes/*/lib/dotnet/shared/Microsoft.NETCore.App/* \
    "$(sdk_root)"/shared/Microsoft.NETCore.App/*; do
    local version=${directory##*/}
    if [ -d "$directory" ] && [ "${version%%.*}" -ge "$1" ]; then
      echo "$version $directory"
    fi
  done | sort -V | sed -n '1s/^[^ ]* //p'
}

# Makes a conda environment from conda-forge:  conda_install PREFIX PACKAGE_OR_FLAG...
conda_install() {
  local prefix=$1 tool
  shift
  tool=$(command -v micromamba || command -v conda) || {
    echo "Installing $* needs micromamba or conda, and neither is on PATH." >&2
    return 1
  }
  echo "Installing $* from conda-forge into $prefix" >&2
  "$tool" create -q -y -p "$prefix" -c conda-forge --override-channels "$@" >&2
}

need_sdk() {
  sdk_root >/dev/null || conda_install "$cache/sdk" dotnet-sdk=10 || {
    echo "A .NET SDK is needed. Put one on PATH (https://dot.net/download), or install" \
      "micromamba (https://mamba.readthedocs.io) and run this again." >&2
    return 1
  }
}
