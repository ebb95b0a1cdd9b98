#!/usr/bin/env bash
# Installs what the benchmarks need, and builds them in build/. scripts/bench.sh runs this unless it is given a build.
set -euo pipefail
source "$(dirname "$0")/../scripts/lib.sh"

# The targets were set against LLVM 19. It is only unpacked, since installing it would remove any other libomp.
fetch_libomp() {
    local directory=$DOWNLOADS/libomp5-19
    [[ -d $directory/usr ]] && return
    say "Fetching libomp5-19 into $directory"
    mkdir -p "$directory"
    (cd "$directory" && apt-get -qq download libomp5-19 && dpkg-deb --extract ./*.deb .) 2>/dev/null ||
        say "That package is not to be had here; the installed libomp is measured instead"
}

need_packages "${BUILD_PACKAGES[@]}" g++ libfftw3-dev libopenblas-dev openmpi-bin libopenmpi-dev valgrind 'libomp-dev|libomp-*-dev' >&2
fetch_libomp >&2
bench/real/install.sh >&2 || say "The cases of real programs that are missing will be left out" >&2
say "Building in build" >&2
configure_project build -DULMT_BENCH=ON
quietly cmake --build build --parallel "$(nproc)" --target benchmarks
