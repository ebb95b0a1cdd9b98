#!/usr/bin/env bash
# Builds with each supported compiler and set of flags, with warnings as errors, and tests each library.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

# try NAME COMPILER CFLAGS LDFLAGS
try() {
    local build=build-toolchains/$1
    say "$1: $2 $3 $4"
    configure_project "$build" -DULMT_WERROR=ON -DCMAKE_BUILD_TYPE=None -DCMAKE_C_COMPILER="$2" \
        -DCMAKE_C_FLAGS="$3" -DCMAKE_ASM_FLAGS="$3" -DCMAKE_SHARED_LINKER_FLAGS="$4" -DCMAKE_EXE_LINKER_FLAGS="$4"
    quietly cmake --build "$build" --parallel "$(nproc)"
    test_library "$PWD/$build/libulmt.so"
}

# Flags change how the context switch, thread-local state and the unwinder behave, so a clean build is not enough.
test_library() {
    local sensitive='install.job|storm.anywhere.(registers|modes|malloc|longjmp|odd_frames|on_return)|storm.cxx.in_flight'
    sensitive+='|storm.migration.*|storm.bound.(queries|every_lock)|sched.(taskwait|lock).*|nested_constructs_gangs'
    TEST_SUBSTITUTE_LIBRARY=$1 quietly run_tests build -R "^($sensitive)\.t2$"
}

need_packages "${TEST_PACKAGES[@]}" lld
build_project build -DULMT_TESTS=ON

# The union of what Debian, Ubuntu and Fedora build their packages with.
hardening="-O2 -g -D_FORTIFY_SOURCE=3 -fstack-protector-strong -fstack-clash-protection -fcf-protection -fexceptions"
hardening+=" -fno-omit-frame-pointer -Wformat -Werror=format-security -Wdate-time"
strict=-Wl,--fatal-warnings

try clang clang -O2 "$strict"
try clang-lto clang "-O3 -flto=thin" "$strict -fuse-ld=lld"
try gcc-lto gcc "-O3 -flto=auto" "$strict"
try gcc-hardened gcc "-U_FORTIFY_SOURCE $hardening" "$strict -Wl,-z,relro,-z,now,--as-needed,-Bsymbolic-functions"
say "Every toolchain builds without warnings, and its library passes"
