#!/usr/bin/env bash
# Runs libulmt where the other tests cannot: on other versions of glibc, GCC, libgomp and Linux, in a sandbox, under
# hosts that check their stack, and as a Python package. usage: test-compat.sh [CHECK]...
set -euo pipefail
source "$(dirname "$0")/lib.sh"

checks=(sid el8 libgomp wheel pip old_kernel sandboxes el9 r early_python) # the longest first
from_conda_forge=" el8 libgomp wheel el9 early_python "

source scripts/compat/runtimes.sh
source scripts/compat/systems.sh
source scripts/compat/python.sh

run_check() {
    work=$PWD/build-compat/$1
    outside=$(mktemp -d)
    trap 'rm -rf "$outside"' EXIT
    if [[ $from_conda_forge == *" $1 "* ]] && ! command -v micromamba >/dev/null; then
        say "Skipped: it needs packages from conda-forge, and micromamba is not installed"
        return
    fi
    mkdir -p "$work"
    "check_$1"
}

# Checks run side by side, so each one's output is shown when it has ended.
run_and_report() {
    local start=$SECONDS verdict=ok log=build-compat/$1.log
    (run_check "$1") >"$log" 2>&1 &
    wait $! || verdict=FAILED
    printf '%s\n' "$(cat "$log")" "$1: $verdict, $((SECONDS - start)) s"
    [[ $verdict == ok ]] || echo "$1" >>build-compat/failed
}

for check; do
    [[ " ${checks[*]} " == *" $check "* ]] || die "$check is not one of: ${checks[*]}"
done
(($#)) || set -- "${checks[@]}"
need_packages "${TEST_PACKAGES[@]}" "${GUEST_PACKAGES[@]}" python3-venv r-base-core bubblewrap debootstrap runsc
build_project build -DULMT_TESTS=ON
mkdir -p build-compat "$cache"
rm -f build-compat/failed
for check; do
    while (($(jobs -pr | wc -l) >= $(nproc))); do
        wait -n
    done
    run_and_report "$check" &
done
wait
[[ ! -e build-compat/failed ]] || die "failed: $(xargs <build-compat/failed)"
