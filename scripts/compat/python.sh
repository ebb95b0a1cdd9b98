# shellcheck shell=bash
# The checks of test-compat.sh for Python's packages, ours among them.
source scripts/compat/common.sh

portable_python=$cache/python-3.12
scikit_learn=$cache/scikit-learn

# use_package PREFIX JOB [LAUNCHER]...: runs the main job in every way that an environment with our package offers.
use_package() {
    local script=("$1/bin/python" -I test/compat/import_ulmt.py) job=$2 run=("${@:3}" "$1/bin/python" -I -S "${runner[-1]}")
    quietly "${run[@]}" --env ULMT_TIED=relaxed --stats 'tasks==2000' -- "${script[@]}" first "$job"
    quietly "${run[@]}" --no-stats -- "${script[@]}" late "$job"
    quietly "${run[@]}" --stats 'preemptions>0' -- "$1/bin/ulmt" run -- "${script[@]}" preloaded "$job"
}

# on_oldest_glibc COMMAND...: in a system that has nothing else, but for what conda-forge gave.
on_oldest_glibc() {
    bwrap --ro-bind "$PORTABLE_TOOLCHAIN/$CONDA_TARGET/sysroot/lib64" /lib64 --dev /dev --proc /proc --tmpfs /tmp \
        --ro-bind "$DOWNLOADS" "$DOWNLOADS" --ro-bind "$PWD" "$PWD" --bind "$outside" "$outside" --die-with-parent -- "$@"
}

# use_wheel NAME [LAUNCHER]...
use_wheel() {
    local prefix=$outside/$1
    quietly "${@:2}" "$portable_python/bin/python" -m venv --without-pip "$prefix"
    quietly "${@:2}" "$portable_python/bin/python" -m pip --python "$prefix/bin/python" install --no-index "$outside"/*.whl
    use_package "$prefix" "$outside/libjob.so" "${@:2}"
    # These need the libraries that the wheel brings.
    quietly "${@:2}" "$prefix/bin/ulmt" check "$outside/libjob.so"
    quietly timeout 120 "$prefix/bin/ulmt" run "--stats=$prefix/stats.json" -- \
        "$prefix/bin/python" -I test/compat/import_ulmt.py preloaded "$outside/libjob.so"
    quietly "${@:2}" "$prefix/bin/ulmt" report "$prefix/stats.json"
}

check_wheel() {
    scripts/build-wheel.sh "$outside"
    need_conda_packages "$portable_python" python=3.12 pip
    "$PORTABLE_TOOLCHAIN/bin/$CONDA_TARGET-gcc" -O2 -fopenmp -shared -fPIC "$consumer/job.c" -o "$outside/libjob.so"
    say "The wheel on glibc $OLDEST_GLIBC, on this system's and on that of sid"
    use_wheel oldest on_oldest_glibc
    use_wheel here
    quietly "$portable_python/bin/python" -m pip install --no-index --target "$outside/target" "$outside"/*.whl
    quietly run_preloaded --stats 'preemptions>0' --env "PYTHONPATH=$outside/target" -- \
        "$outside/target/bin/ulmt" run -- python3 test/compat/import_ulmt.py preloaded "$outside/libjob.so"
    fetch_sid
    use_wheel newest on_glibc_of_sid
}

# As a user without root whose system lacks libelf's and jansson's headers.
check_pip() {
    say "pip install from a git URL"
    local prefix=$outside/environment
    python3 -m venv "$prefix"
    CMAKE_ARGS="-DCMAKE_FIND_ROOT_PATH=/nonexistent -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY" \
        quietly "$prefix/bin/pip" install "git+file://$PWD"
    gcc -O2 -fopenmp -shared -fPIC "$consumer/job.c" -o "$outside/libjob.so"
    use_package "$prefix" "$outside/libjob.so"
    quietly run_preloaded --no-stats --exit 2 --stderr '\Aulmt: .*needs libelf.*\n\Z' -- "$prefix/bin/ulmt" check /bin/true

    say "scikit-learn: on libgomp, preloaded, and after import ulmt"
    need_python_packages "$scikit_learn" scikit-learn==1.6.1
    local python=$scikit_learn/bin/python stock preloaded imported
    local importing=(--env "PYTHONPATH=$(echo "$prefix"/lib/python*/site-packages)" --
        "$python" -c 'import runpy, sys, ulmt; runpy.run_path(sys.argv[1], run_name="__main__")')
    stock=$(run_preloaded --no-stats -- "$python" test/compat/fit_models.py) || die "on libgomp: $stock"
    preloaded=$(run_preloaded --preload "$library" -- "$python" test/compat/fit_models.py) || die "preloaded: $preloaded"
    imported=$(run_preloaded "${importing[@]}" test/compat/fit_models.py) || die "imported: $imported"
    diff <(printf '%s\n' "$stock" "$stock") <(printf '%s\n' "$preloaded" "$imported")
    say "scikit-learn with threadpoolctl, threads and multiprocessing"
    quietly run_preloaded --threads 3 --stats 'regions>0' --preload "$library" -- "$python" test/compat/share_process.py
    quietly run_preloaded --threads 3 --stats 'regions>0' "${importing[@]}" test/compat/share_process.py
}
