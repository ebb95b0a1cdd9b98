#!/usr/bin/env bash
# A project that has libulmt as a subdirectory keeps its own settings, and its programs run on libulmt.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'echo "FAILED at line $LINENO: $BASH_COMMAND"' ERR
cd "$scratch"
unset CFLAGS LDFLAGS DESTDIR CMAKE_BUILD_TYPE

# configure OPTION: prints what is the parent's own.
configure() {
    rm -rf parent
    CC=gcc cmake -S "$TEST_SOURCE_DIR/test/install/consumer" -B parent "$1" >/dev/null
    grep -E '^CMAKE_(BUILD_TYPE|C_FLAGS|EXPORT_COMPILE_COMMANDS|PROJECT_)' parent/CMakeCache.txt
    grep -hE '^set\(CPACK_(PACKAGE|GENERATOR|RESOURCE|STRIP|DEBIAN|RPM)' parent/CPackConfig.cmake
    find parent -maxdepth 1 -type f | sort
}

cmake --install "$TEST_BUILD_DIR" --prefix installed >/dev/null
configure "-DCMAKE_PREFIX_PATH=$scratch/installed" >expected
configure "-DULMT_SOURCES=$TEST_SOURCE_DIR" | diff expected -
rm -rf installed

cmake --build parent --parallel 2 >/dev/null
grep -qw -- -O2 parent/ulmt/src/CMakeFiles/ulmt.dir/flags.make
cmake --install parent --prefix prefix >/dev/null
[[ $(ls prefix/bin) == direct && -e prefix/share/doc/ulmt/LICENSE ]]

run=(python3 -I -S "$TEST_SOURCE_DIR/test/support/run_preloaded.py" '--stats=preemptions>0')
"${run[@]}" -- parent/direct
"${run[@]}" -- parent/indirect
mv parent gone
"${run[@]}" "--env=LD_LIBRARY_PATH=$(dirname "$(find "$PWD/prefix" -name libulmt.so.1)")" -- prefix/bin/direct
