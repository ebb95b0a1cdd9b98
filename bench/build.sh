#!/usr/bin/env bash
# Installs what the benchmarks need, and builds them in build/. scripts/bench.sh runs this unless it is given a build.
set -euo pipefail
source "$(dirname "$0")/../scripts/lib.sh"

need_packages "${BUILD_PACKAGES[@]}" g++ libfftw3-dev valgrind 'libomp-dev|libomp-*-dev' >&2
say "Building in build" >&2
configure_project build -DULMT_BENCH=ON
quietly cmake --build build --parallel "$(nproc)" --target benchmarks
