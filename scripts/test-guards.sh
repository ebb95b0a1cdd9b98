#!/usr/bin/env bash
# Removes each guard in a copy of the tree, and checks that its test then fails. Arguments name guards.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

need_packages "${TEST_PACKAGES[@]}"
configure_project build -DULMT_TESTS=ON
python3 -B test/storm/remove_guards.py build "$@"
