#!/usr/bin/env bash
# Installs .NET 3.1 to 10 from conda-forge, so that the live tests run on each of them.
set -euo pipefail
# shellcheck source=scripts/dotnet.sh
. "$(dirname "$0")/../scripts/dotnet.sh"
need_sdk

for version in 3.1.32 5.0.17 6.0.36 7.0.20 8.0.15 9.0.4 10; do
  major=${version%%.*}
  newest=$(printf '%s\n' "$(sdk_root)"/shared/Microsoft.NETCore.App/* | sort -V | tail -n 1)
  if [[ ${newest##*/} != "$major".* ]] && [ ! -x "$cache/runtimes/$major/lib/dotnet/dotnet" ]; then
    conda_install "$cache/runtimes/$major" "dotnet-runtime=$version"
  fi
done
