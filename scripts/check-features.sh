#!/usr/bin/env bash
# Checks that every test marked FEATURE fails on stock libgomp. Most hang there, so each gets only a few seconds.
# Arguments go to ctest.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

need_packages "${TEST_PACKAGES[@]}"
build_project build -DULMT_TESTS=ON
TEST_WITHOUT_LIBULMT=${PATIENCE:-3} run_tests build -L '^feature$' "$@"
