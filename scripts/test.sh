#!/usr/bin/env bash
# Installs what is missing, builds libulmt and runs its tests. Arguments go to ctest: "-L sched" runs test/sched.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

need_packages "${TEST_PACKAGES[@]}"
build_project build -DULMT_TESTS=ON
run_tests build "$@"
