#!/usr/bin/env bash
# Compiles one C# file without NuGet or MSBuild:  csc.sh SOURCE.cs OUTPUT.dll
# The result runs on the oldest runtime here and on all later ones. A source that needs more says
# so in a line "// Needs .NET 6."; one without a Main becomes a library.
set -euo pipefail
# shellcheck source=scripts/dotnet.sh
. "$(dirname "$0")/dotnet.sh"

source=$1 output=$2
sdk=$(sdk_root) || { echo "No .NET SDK: tests/run.sh sets one up." >&2; exit 1; }
needs=$(sed -n 's|^// Needs \.NET \([0-9]*\).*|\1|p' "$source")
framework=$(oldest_framework "${needs:-3}")
[ -n "$framework" ] || { echo "$source needs .NET $needs or later." >&2; exit 1; }
compiler=$(printf '%s\n' "$sdk"/sdk/*/Roslyn/bincore/csc.dll | sort -V | tail -n 1)

references=()
for assembly in "$framework"/System*.dll; do
  references+=("-r:$assembly")
done
kind=library
if grep -q ' Main(' "$source"; then kind=exe; fi

mkdir -p "$(dirname "$output")"
"$sdk/dotnet" "$compiler" -nologo -nostdlib -noconfig -optimize -unsafe -warnaserror \
  -langversion:latest -target:$kind -out:"$output" "${references[@]}" "$source"

version=${framework##*/}
cat >"${output%.dll}.runtimeconfig.json" <<JSON
{"runtimeOptions": {
  "rollForward": "LatestMajor",
  "framework": {"name": "Microsoft.NETCore.App", "version": "${version%.*}.0"},
  "configProperties": {"System.Globalization.Invariant": true}}}
JSON
