#!/usr/bin/env bash
# Runs libulmt against what Debian does not ship: libgomp 9 to 16, a current GCC, and a wheel with its own libgomp.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

cache=$DOWNLOADS/compat
library=$PWD/build/libulmt.so
newest=16

run_preloaded() {
    python3 -I -S test/support/run_preloaded.py "$@"
}

# from_conda_forge NAME ARGUMENT...
from_conda_forge() {
    local directory=$cache/$1
    [[ -e $directory/complete ]] && return
    say "Installing from conda-forge into $directory: ${*:2}"
    rm -rf "$directory"
    quietly micromamba create --yes --prefix "$directory" --override-channels --channel conda-forge "${@:2}"
    touch "$directory/complete"
}

fetch_libgomp() {
    from_conda_forge "libgomp-$1" --no-deps "libgomp=$1"
    ln -sf libgomp.so.1.0.0 "$cache/libgomp-$1/lib/libgomp.so.1"
}

test_libgomp() {
    say "libgomp $1"
    fetch_libgomp "$1"
    TEST_LIBRARY=$library TEST_SOURCE_DIR=$PWD python3 -B test/abi/check_exports.py "$cache/libgomp-$1/lib/libgomp.so.1"
    LD_LIBRARY_PATH=$cache/libgomp-$1/lib python3 -B test/gomp_suite/run_suite.py "$GOMP_SUITE_CACHE" "$library"
}

test_current_gcc() {
    say "A program built by GCC $newest"
    from_conda_forge "gcc-$newest" "gcc_impl_linux-64=$newest"
    mkdir -p build-compat
    "$cache/gcc-$newest/bin/x86_64-conda-linux-gnu-gcc" -O2 -fopenmp -Itest/support test/compat/recent_openmp.c \
        -o build-compat/recent_openmp
    local threads
    for threads in 1 2 8; do
        run_preloaded --preload "$library" --threads $threads --env "LD_LIBRARY_PATH=$cache/libgomp-$newest/lib" \
            --stats 'tasks>0' -- build-compat/recent_openmp
    done
}

test_wheel() {
    say "scikit-learn, with and without libulmt"
    need_python_packages "$cache/scikit-learn" scikit-learn==1.6.1
    local command=("$cache/scikit-learn/bin/python" test/compat/fit_models.py) stock preloaded
    stock=$(run_preloaded --no-stats -- "${command[@]}") || die "on libgomp: $stock"
    preloaded=$(run_preloaded --preload "$library" -- "${command[@]}") || die "on libulmt: $preloaded"
    diff <(echo "$stock") <(echo "$preloaded")
    echo "$preloaded"
}

need_packages "${TEST_PACKAGES[@]}"
build_project build -DULMT_TESTS=ON
test_wheel
if ! command -v micromamba >/dev/null; then
    say "Skipped: other versions of libgomp and GCC come from conda-forge, and micromamba is not installed"
    exit
fi
for version in $(seq 9 $newest); do
    test_libgomp "$version"
done
test_current_gcc
