# shellcheck shell=bash
# The checks of test-compat.sh for other versions of libgomp and GCC, and for hosts that check their stack.
source scripts/compat/common.sh

fetch_libgomp() {
    need_conda_packages "$cache/libgomp-$1" --no-deps "libgomp=$1"
    [[ -e $cache/libgomp-$1/lib/libgomp.so.1 ]] || ln -sf libgomp.so.1.0.0 "$cache/libgomp-$1/lib/libgomp.so.1"
}

check_exports() {
    TEST_LIBRARY=$library TEST_SOURCE_DIR=$PWD python3 -B test/abi/check_exports.py "$1"
}

# Kept teams swap libgomp's thread-local variables, whose layout differs between versions.
check_kept_teams() {
    quietly "$@" ctest --test-dir build --label-regex '^teams$' --output-on-failure \
        --tests-regex 'across_sizes.t8|every_level|pausing|owners|through_dlsym|deep_binding|late_stand_down|fork.between_regions.t2'
}

check_libgomp() {
    local version directory
    for version in $(seq 8 $newest_release); do
        say "libgomp $version"
        fetch_libgomp "$version"
        directory=$cache/libgomp-$version/lib
        check_exports "$directory/libgomp.so.1"
        LD_LIBRARY_PATH=$directory python3 -B test/gomp_suite/run_suite.py "$GOMP_SUITE_CACHE" "$library"
        # These programs are too new for libgomp 8, on which check_el8 runs others.
        ((version == 8)) || check_kept_teams env "LD_LIBRARY_PATH=$directory"
    done
}

# glibc 2.34 is that of RHEL 9. The library is the one built here, against a later one.
check_el9() {
    say "A program built by GCC $newest_release, on glibc 2.34"
    local toolchain=$cache/gcc-$newest_release program threads
    need_conda_packages "$toolchain" "gcc_impl_linux-64=$newest_release" sysroot_linux-64=2.34
    for program in test/compat/recent_openmp.c test/abi/process/libc_versions.c "$consumer/main.c $consumer/job.c"; do
        # shellcheck disable=SC2086 # one program has two sources
        "$toolchain/bin/$CONDA_TARGET-gcc" -O2 -fopenmp -D_GNU_SOURCE -Itest -Itest/support $program \
            "$(flags_for_own_glibc "$toolchain")" -o "$work/$(basename "${program%%.c*}")"
    done
    for threads in 1 2 8; do
        quietly run_preloaded --preload "$library" --threads $threads --stats 'tasks>0' -- "$work/recent_openmp"
    done
    quietly run_preloaded --preload "$library" -- "$work/libc_versions" probes
    quietly run_preloaded --preload "$library" --stats 'preemptions>0' -- "$work/main"
}

# test_host NAME COMMAND...: the command takes a library and a form. NAME is what libulmt's one line calls the host.
test_host() {
    local extension=$work/host_tasks.so form threads line
    gcc -O2 -fopenmp -shared -fPIC -Itest/support test/compat/host_tasks.c -o "$extension"
    # Not with priorities: libgomp crashes now and then at a taskwait for tasks of several.
    quietly run_preloaded --no-stats --stdout '^sum 500500\b' -- "${@:2}" "$extension" plain
    for form in plain untied priorities; do
        line=(--stderr "\\Alibulmt: $1 checks each thread's stack.*\\n\\Z")
        [[ $form == plain ]] && line=(--not-stderr .)
        for threads in 1 2 8; do
            quietly run_preloaded --preload "$library" --threads $threads --stats 'tasks>0' --stdout '^sum 500500\b' \
                "${line[@]}" -- "${@:2}" "$extension" $form
        done
    done
}

check_r() {
    say "Tasks that call R"
    test_host R Rscript --vanilla --default-packages=base test/compat/host.R
}

check_early_python() {
    say "Tasks that call Python 3.14.0"
    local early_python=$cache/python-3.14.0
    need_conda_packages "$early_python" python=3.14.0
    test_host "this version of Python" "$early_python/bin/python" -I test/compat/host.py
}
