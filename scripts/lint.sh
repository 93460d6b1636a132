#!/usr/bin/env bash
# Runs clang-format, clang-tidy and shellcheck:  lint.sh BUILD_DIR [FILE...]
# BUILD_DIR is configured with -DDSCLIENT_TESTS=ON. Without files, it checks all that git tracks.
set -euo pipefail
build=$(realpath "$1")
shift
cd "$(dirname "$0")/.."
files=("$@")
[ $# -gt 0 ] || mapfile -t files < <(git ls-files)

code=() compiled=() scripts=()
for file in "${files[@]}"; do
  case $file in
  *.c | *.h) code+=("$file") ;;
  *.sh | *.bash | .ci/run) scripts+=("$file") ;;
  esac
  if [[ $file == *.c ]] && grep -qF "/$file\"" "$build/compile_commands.json"; then
    compiled+=("$file")
  fi
done

[ ${#code[@]} -eq 0 ] || clang-format --dry-run --Werror "${code[@]}"
[ ${#scripts[@]} -eq 0 ] || shellcheck -x "${scripts[@]}"
if [ ${#compiled[@]} -gt 0 ]; then
  printf '%s\n' "${compiled[@]}" |
    xargs -P "$(nproc)" -n 4 clang-tidy --quiet -p "$build" \
      --extra-arg=-Wno-unknown-warning-option --extra-arg=-Wno-ignored-optimization-argument \
      --extra-arg=-fno-caret-diagnostics --extra-arg=-UNDEBUG
fi
echo "lint: ${#code[@]} C files and ${#scripts[@]} scripts are clean"
