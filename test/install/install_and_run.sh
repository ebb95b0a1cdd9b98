#!/usr/bin/env bash
# Installs libulmt outside the checkout, then uses it in every documented way. usage: install_and_run.sh ORIGIN
set -euo pipefail

consumer=$TEST_SOURCE_DIR/test/install/consumer
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'echo "FAILED at line $LINENO: $BASH_COMMAND"' ERR
set -E
cd "$scratch"
prefix=$scratch/prefix
has_command=true
unset CFLAGS LDFLAGS DESTDIR

skip() {
    echo "skipped: $*"
    exit 77
}

# The tree is moved after it is installed, so anything that recorded its place fails.
install_from_prefix() {
    cmake --install "$TEST_BUILD_DIR" --prefix "$scratch/first place" >/dev/null
    mv "$scratch/first place" "$prefix"
}

install_from_package() {
    command -v dpkg-shlibdeps >/dev/null || skip "dpkg-dev is not installed"
    cpack --config "$TEST_BUILD_DIR/CPackConfig.cmake" -B packages
    local depends
    depends=$(dpkg-deb --field packages/libulmt_*.deb Depends)
    [[ $depends == *libc6* && $depends == *libgomp1* ]]
    dpkg-deb --extract packages/libulmt_*.deb root
    prefix=$scratch/root/usr
}

install_from_rpm() {
    command -v rpmbuild >/dev/null || skip "rpm is not installed"
    cpack --config "$TEST_BUILD_DIR/CPackConfig.cmake" -G RPM -B packages
    local package=(packages/libulmt-*.rpm) query=(rpm --dbpath "$scratch/database" --query --package)
    [[ $("${query[@]}" --queryformat '%{LICENSE}' "${package[@]}") == MIT ]]
    [[ $("${query[@]}" --licensefiles "${package[@]}") == */LICENSE ]]
    [[ $("${query[@]}" --requires "${package[@]}") == *libgomp.so.1* ]]
    # rpm refuses a package that claims a directory of the system's with other permissions.
    [[ -z $("${query[@]}" --list "${package[@]}" | grep -vE 'ulmt|build-id' || true) ]]
    mkdir root
    rpm2archive - <"${package[0]}" | tar --extract --gzip --directory root
    prefix=$scratch/root/usr
}

# CMake finds no library here, so it cannot depend on libelf or jansson.
install_from_library() {
    cmake -S "$TEST_SOURCE_DIR" -B alone --no-warn-unused-cli -DULMT_LIBRARY_ONLY=ON -DCMAKE_FIND_ROOT_PATH=/nonexistent \
        -DCMAKE_FIND_ROOT_PATH_MODE_{INCLUDE,LIBRARY}=ONLY -DCMAKE_BUILD_TYPE=Debug >/dev/null 2>messages
    [[ ! -s messages ]]
    cmake --build alone --parallel 2 >/dev/null
    cmake --install alone --prefix "$prefix" >/dev/null
    [[ ! -e $prefix/bin ]]
    rm -rf alone
    has_command=false
}

install_from_clone() {
    [[ -e $TEST_SOURCE_DIR/.git ]] || skip "the sources are not a git checkout"
    git -c advice.detachedHead=false clone --quiet "file://$TEST_SOURCE_DIR" clone
    cmake -S clone -B clone/build -DCMAKE_INSTALL_PREFIX="$prefix" >/dev/null
    cmake --build clone/build --parallel 2 >/dev/null
    cmake --install clone/build >/dev/null
    rm -rf clone
}

check_files() {
    local file
    for file in "$prefix"/include/ulmt.h "$libdir"/libulmt.so{,.1} "$prefix"/share/man/man{1/ulmt.1,7/libulmt.7}; do
        [[ -e $file || -e $file.gz ]] || { echo "missing: $file" && false; }
    done
    [[ $(readelf --dynamic "$libdir/libulmt.so") == *'soname: [libulmt.so.1]'* ]]
    gcc "${cflags[@]}" -Wall -Werror -fsyntax-only -include ulmt.h -x c /dev/null
    python3 -I -S "$TEST_SOURCE_DIR/test/install/check_links.py" "$prefix/share/doc/ulmt"
}

# run_job DESCRIPTION [RUNNER OPTION]... -- COMMAND...: fails unless libulmt was active.
run_job() {
    echo "$1"
    python3 -I -S "$TEST_SOURCE_DIR/test/support/run_preloaded.py" "${@:2}"
}

use_unchanged_program() {
    gcc main.o job.o -fopenmp -o plain
    run_job LD_PRELOAD --preload "$libdir/libulmt.so" "$preempts" -- ./plain
}

use_command() {
    [[ $("$prefix/bin/ulmt" --version) == *"$(pkg-config --modversion ulmt)"* ]]
    gcc "${cflags[@]}" -Wall -Werror -fsyntax-only -include ulmt_ioctl.h -x c /dev/null
    run_job "ulmt run" --env OMP_MAX_TASK_PRIORITY "$preempts" -- "$prefix/bin/ulmt" run -- ./plain
    # It must be this library, not one from the build tree or the system.
    [[ $("$prefix/bin/ulmt" run -- cat /proc/self/maps) == *" $(realpath "$libdir/libulmt.so")"* ]]
}

use_linker() {
    local mode search=("-L$libdir" -L. "-Wl,-rpath,$libdir:$scratch")
    for mode in --no-as-needed --as-needed; do
        gcc "-Wl,$mode" main.o job.o -fopenmp "${search[@]}" -lulmt -o linked
        run_job "-lulmt with $mode" "$preempts" -- ./linked
    done

    gcc -shared job.o -fopenmp -o libjob.so
    gcc -Wl,--as-needed main.o "${search[@]}" "${libs[@]}" -ljob -o linked
    run_job "pkg-config, with OpenMP only in a library" "$preempts" -- ./linked

    # Here libc comes before libulmt in the lookup order, which rules out preemption.
    gcc -shared job.o -fopenmp "${search[@]}" -lulmt -o libjob.so
    gcc main.o "${search[@]}" -ljob -o linked
    run_job "-lulmt only in a library" --env ULMT_TIED=relaxed --stats "tasks==2000" -- ./linked --no-preemption
}

use_cmake_package() {
    CC=gcc cmake -S "$consumer" -B consumer -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
    cmake --build consumer >/dev/null
    run_job find_package "$preempts" -- consumer/direct
    run_job "find_package, with OpenMP only in a library" "$preempts" -- consumer/indirect
}

"install_from_$1"
libdir=$(dirname "$(find "$prefix" -name libulmt.so)")
export PKG_CONFIG_PATH=$libdir/pkgconfig
read -ra cflags < <(pkg-config --cflags ulmt)
read -ra libs < <(pkg-config --libs ulmt)
preempts="--stats=preemptions>0"

check_files
gcc -O2 -fopenmp -fPIC -c "$consumer/main.c" "$consumer/job.c"
use_unchanged_program
if $has_command; then
    use_command
fi
use_linker
use_cmake_package
