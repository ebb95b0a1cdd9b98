# shellcheck shell=bash
# The checks of test-compat.sh for the oldest and newest systems, and for sandboxes.
source scripts/compat/common.sh

# The tests that depend most on libc and the kernel.
close_to_system='abi.(libc_versions|first_call|bystander|dlclose|constructor|fork|system).*|install.job.t2'
close_to_system+='|storm.anywhere.(registers|malloc|fprintf|memcpy|longjmp|plugin|dlsym|after_plugin|fork).t2'
close_to_system+='|storm.bound.(queries|every_lock|callbacks).t2|storm.behind_.*'
close_to_system+='|nested_late_library.t1|nested.holder_of_.*|teams.(pausing|owners_come_and_go|main_thread_ends_first).t2'

# flags_for_own_glibc TOOLCHAIN: the program then runs on the glibc against which it was built, and its children on ours.
flags_for_own_glibc() {
    local directory=$1/$CONDA_TARGET/sysroot/lib64
    echo "-Wl,--dynamic-linker=$directory/ld-linux-x86-64.so.2,--disable-new-dtags,-rpath,$directory"
}

check_el8() {
    say "Built by GCC 8, on glibc $OLDEST_GLIBC and libgomp 8, as on RHEL 8"
    local toolchain=$cache/gcc-8 threads
    need_conda_packages "$toolchain" gcc_impl_linux-64=8.5 "sysroot_linux-64=$OLDEST_GLIBC" libgomp=8.5
    build_project "$work/gcc-8" -DULMT_WERROR=ON "-DCMAKE_C_COMPILER=$toolchain/bin/$CONDA_TARGET-gcc" \
        -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON "-DCMAKE_EXE_LINKER_FLAGS=$(flags_for_own_glibc "$toolchain")"
    for threads in 2 8; do
        quietly run_preloaded --threads $threads --stats 'preemptions>0' -- \
            "$work/gcc-8/ulmt" run -- "$work/gcc-8/examples/urgent_delay"
    done

    say "That library, under the tests built against glibc $OLDEST_GLIBC"
    need_portable_toolchain
    local tools=$PORTABLE_TOOLCHAIN/bin/$CONDA_TARGET
    PKG_CONFIG_LIBDIR=/nonexistent configure_project "$work/tests" -DULMT_TESTS=ON -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON \
        "-DCMAKE_C_COMPILER=$tools-gcc" "-DCMAKE_CXX_COMPILER=$tools-g++" "-DCMAKE_Fortran_COMPILER=$tools-gfortran" \
        "-DCMAKE_EXE_LINKER_FLAGS=$(flags_for_own_glibc "$PORTABLE_TOOLCHAIN") -Wl,--no-as-needed -ldl -lrt"
    quietly cmake --build "$work/tests" --parallel "$(nproc)" --target ulmt install_job storm_{anywhere,bound,plugin,behind_pthread,behind_dl} \
        abi_{libc_versions,first_call,bystander,host,lifecycle,plugin,eager_plugin,threaded_plugin,explaining_plugin} \
        nested_{late_library,library,holders} teams_kept
    export TEST_SUBSTITUTE_LIBRARY=$work/gcc-8/libulmt.so
    quietly run_tests "$work/tests" -R "^($close_to_system)$"
    # In about one run of fifteen, the library that it loads lands in a gap between the loader's segments.
    quietly run_tests "$work/tests" -R '^nested_late_library.t1$' --repeat until-fail:50

    say "That library, on this system's glibc"
    quietly run_tests build -R '^(abi.libc_versions.*|storm.anywhere.plugin.t2|storm.bound.(queries|every_lock).t2)$'
}

sid=$cache/sid
snapshot=/usr/lib/gcc-snapshot

# in_sid COMMAND...: with GCC 17 as the compiler, and its libraries.
in_sid() {
    bwrap --bind "$sid" / --dev /dev --proc /proc --tmpfs /tmp --bind "$PWD" "$PWD" --die-with-parent \
        --setenv PATH "$snapshot/bin:/usr/bin" --setenv LD_LIBRARY_PATH "$snapshot/lib" -- "$@"
}

# on_glibc_of_sid COMMAND...: this system, but for its C library.
on_glibc_of_sid() {
    local file binds=()
    for file in /usr/lib/x86_64-linux-gnu/{ld-linux-x86-64.so.2,libc.so.6,libm.so.6}; do
        binds+=(--ro-bind "$sid$file" "$file")
    done
    bwrap --dev-bind / / "${binds[@]}" --die-with-parent -- "$@"
}

# The snapshot is unpacked, not installed: it would bring in 3 GB of other languages and of compilers for GPUs.
install_sid() {
    say "Installing Debian sid and its gcc-snapshot into $sid"
    as_root rm -rf "$sid"
    quietly as_root debootstrap --variant=minbase \
        --include=binutils,cmake,libc6-dev,libgmp10,libisl23,libmpc3,libmpfr6,libxml2-16,libzstd1,make,python3,xz-utils sid "$sid"
    as_root chown -R "$(id -u):$(id -g)" "$sid"
    quietly in_sid env --chdir="$work" apt-get -o APT::Sandbox::User=root -o Acquire::Retries=3 \
        download gcc-snapshot "gcc-$newest_release-source"
    dpkg-deb --fsys-tarfile "$work"/gcc-snapshot_*.deb |
        tar --extract --directory "$sid" --exclude={lib/debug,go,accel,'*-amdhsa','nvptx-*',lib32,libx32,'ada*','libgo.*'} ".$snapshot"
    dpkg-deb --fsys-tarfile "$work"/gcc-*-source_*.deb | tar --extract --directory "$sid" ./usr/src
    rm -f "$work"/*.deb "$sid"/var/cache/apt/archives/*.deb
    touch "$sid/complete"
}

fetch_sid() (
    flock 9
    [[ -e $sid/complete ]] || install_sid
) 9>"$sid.lock"

check_gcc_17_constructs() {
    local level threads
    for level in minimal basic extended; do
        in_sid gcc -O2 -fopenmp "-fopenmp-ompt=$level" -Itest/support test/compat/gcc17.c -o "$work/gcc17-$level"
        quietly in_sid "${runner[@]}" --no-stats --env OMP_CANCELLATION=true -- "$work/gcc17-$level"
        for threads in 1 2 8 64; do
            quietly in_sid "${runner[@]}" --preload "$library" --threads $threads --env OMP_CANCELLATION=true \
                --stats 'nested_micro>0' -- "$work/gcc17-$level"
        done
    done
    # No entry point of the compiler's may go untried.
    diff <(grep -oP '\w+(?=, "GOMP_6.0.2")' src/base/exports.def | sort) \
        <(nm --dynamic --with-symbol-versions "$work"/gcc17-* | grep -oP '\w+(?=@GOMP_6.0.2)' | sort -u)
}

check_sid() {
    fetch_sid
    say "The library built here, on $(in_sid getconf GNU_LIBC_VERSION)"
    quietly on_glibc_of_sid ctest --test-dir build --output-on-failure -R "^(abi.exports|$close_to_system)$"

    say "Programs built by GCC $(in_sid gcc -dumpfullversion)"
    check_exports "$sid$snapshot/lib/libgomp.so.1"
    check_gcc_17_constructs
    check_kept_teams on_glibc_of_sid env "LD_LIBRARY_PATH=$sid$snapshot/lib"

    say "libulmt built by that compiler, under libgomp's tests of tasks"
    quietly in_sid cmake -S . -B "$work/build" -DULMT_WERROR=ON -DULMT_LIBRARY_ONLY=ON
    quietly in_sid cmake --build "$work/build" --parallel "$(nproc)"
    in_sid python3 -B test/gomp_suite/run_suite.py "$work/suite" "$work/build/libulmt.so" \
        --sources "/usr/src/gcc-$newest_release" --only "${GCC_17_TESTS:-task|depend}"
}

check_sandboxes() {
    say "Without /sys"
    quietly bwrap --dev-bind / / --tmpfs /sys -- ctest --test-dir build --output-on-failure --no-tests=error -R '^teams.places$'

    say "Under gVisor"
    local gvisor=(timeout 900 runsc --rootless --network=none "do")
    quietly "${gvisor[@]}" env "LD_PRELOAD=$library" /bin/true
    local tests='install.job.t2|abi.(libc_versions.*|dlclose.t2|fork.t4)|storm.anywhere.(registers|plugin).t2'
    tests+='|nested_late_library.t2|same.signal_ends_sleep.untied.t1'
    quietly "${gvisor[@]}" ctest --test-dir build --output-on-failure --no-tests=error -R "^($tests)$"
}

check_old_kernel() {
    scripts/test-kernel.sh --linux 5.10 | grep -v '^PASS '
}
