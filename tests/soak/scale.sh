#!/usr/bin/env bash
# Runs the scenarios that need a large size: 12 million objects, a 500 MB trace, 10 million stacks,
# 50,000 dynamic methods and more. It takes two minutes, 3 GB of memory and 1 GB of TMPDIR.
#   [TEST=pattern] tests/soak/scale.sh [BUILD_DIR]
set -euo pipefail
build=${1:-build}
cmake --build "$build" --target soak_scale dsctl dsagent targets
"$build/tests/soak_scale"
