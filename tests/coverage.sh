#!/usr/bin/env bash
# Runs the tests in build-coverage/ and prints the line coverage of lib/ and protocol/.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
. scripts/packages.sh
need_packages gcovr

cmake -S . -B build-coverage -G Ninja -DDSCLIENT_TESTS=ON -DCMAKE_BUILD_TYPE=Debug \
  -DCMAKE_C_FLAGS="--coverage -fprofile-update=atomic" >/dev/null
cmake --build build-coverage >/dev/null
find build-coverage -name '*.gcda' -delete
ctest --test-dir build-coverage --parallel "$(nproc)" --output-on-failure || failed=1
/usr/bin/gcovr --root . --filter lib/ --filter protocol/ --sort-uncovered --fail-under-line 90 \
  build-coverage/CMakeFiles/dsclient_objects.dir
exit "${failed:-0}"
