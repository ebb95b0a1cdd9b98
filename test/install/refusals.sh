#!/usr/bin/env bash
# CMake refuses an old compiler or C library in one line. Each is the system's, claiming an earlier version.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# expect_refusal CFLAGS LINE
expect_refusal() {
    rm -rf build
    if CC=gcc CFLAGS=$1 cmake -S "$TEST_SOURCE_DIR" -B build >/dev/null 2>messages ||
        ! grep -qE "^ *$2" messages || [[ $(grep -c 'CMake Error' messages) != 1 ]]; then
        echo "FAILED with $1:"
        cat messages
        exit 1
    fi
}

expect_refusal "-U__GNUC__ -D__GNUC__=7" "libulmt needs GCC 8 .* not GNU 7\..*set CC"
printf '#include_next <features.h>\n#undef __GLIBC_MINOR__\n#define __GLIBC_MINOR__ 27\n' >features.h
expect_refusal "-isystem $scratch" "libulmt needs glibc 2\.28 .* C library"
