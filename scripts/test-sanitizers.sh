#!/usr/bin/env bash
# Runs the tests under AddressSanitizer, LeakSanitizer and UBSan. Arguments go to ctest.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

need_packages "${TEST_PACKAGES[@]}"
build_project build-sanitizers -DULMT_TESTS=ON -DULMT_SANITIZE=ON -DULMT_GOMP_SUITE_CACHE="$PWD/$GOMP_SUITE_CACHE"
# Tests on stock libgomp have nothing for the sanitizers to see.
run_tests build-sanitizers -E '\.libgomp\.' "$@"
