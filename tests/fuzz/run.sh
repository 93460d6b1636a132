#!/usr/bin/env bash
# Fuzzes with libFuzzer, ASan and UBSan:  run.sh SECONDS [TARGET...]
# Without names, runs every target, all at once. Copy a finding into seeds/TARGET to keep it in CI.
set -euo pipefail
cd "$(dirname "$0")/../.."
seconds=${1:?usage: tests/fuzz/run.sh SECONDS [TARGET...]}
shift
targets=("$@")
[ $# -gt 0 ] || mapfile -t targets < <(ls tests/fuzz/seeds)

cmake -S . -B build-fuzz -G Ninja -DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=RelWithDebInfo \
  -DDSCLIENT_TESTS=ON -DDSCLIENT_LIVE_TESTS=OFF -DDSCLIENT_FUZZ=ON \
  -DDSCLIENT_SANITIZE=address,undefined,fuzzer-no-link >/dev/null
cmake --build build-fuzz --target "${targets[@]/#/fuzz_}" >/dev/null

pids=()
for target in "${targets[@]}"; do
  corpus=build-fuzz/corpus/$target
  mkdir -p "$corpus"
  "build-fuzz/tests/fuzz_$target" -max_total_time="$seconds" -timeout=25 -rss_limit_mb=2048 \
    -artifact_prefix="$corpus-" "$corpus" "tests/fuzz/seeds/$target" >"$corpus.log" 2>&1 &
  pids+=($!)
done

failed=0
for i in "${!targets[@]}"; do
  log=build-fuzz/corpus/${targets[i]}.log
  if wait "${pids[i]}"; then
    echo "${targets[i]}: $(tail -n 1 "$log")"
  else
    echo "${targets[i]}: FAILED, see $log"
    failed=1
  fi
done
exit $failed
