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
