#!/usr/bin/env bash
# Builds libulmt, then runs two unchanged OpenMP programs on stock libgomp and on libulmt, side by side.
# usage: demo.sh [--build DIR] [FILE]
#   FILE         posts for the hashtag service, one on each line; without it they are generated
#   --build DIR  use this build as it is
set -euo pipefail
caller=$PWD
source "$(dirname "$0")/lib.sh"

absolute() {
    (cd "$caller" && realpath --canonicalize-missing -- "$1")
}

build='' posts=()
while (($#)); do
    case $1 in
    --help) sed -n '2,5s/^# //p' "scripts/${0##*/}" && exit ;;
    --build)
        [[ ${2-} ]] || die "--build needs a directory"
        build=$(absolute "$2")
        shift
        ;;
    -* | '') die "unknown argument '$1'; --help lists the options" ;;
    *)
        ((${#posts[@]} == 0)) || die "give one file of posts, not several"
        posts=("$(absolute "$1")")
        [[ -f ${posts[0]} && -r ${posts[0]} ]] || die "cannot read the file $1"
        ;;
    esac
    shift
done

if [[ -z $build ]]; then
    build=$PWD/build
    need_packages "${BUILD_PACKAGES[@]}"
    build_project build
fi
for needed in libulmt.so examples/urgent_delay examples/hashtag; do
    [[ -e $build/$needed ]] || die "$build has no $needed"
done

# run PRELOAD PROGRAM ARGUMENT...: runs inside the build, because LD_PRELOAD cannot hold a path with spaces.
run() {
    (cd "$build" && timeout --foreground 120 env LD_PRELOAD="$1" OMP_NUM_THREADS=2 OMP_MAX_TASK_PRIORITY=3 \
        "examples/$2" --values "${@:3}") || die "examples/$2 failed${1:+ on libulmt}"
}

# value NAME OUTPUT
value() {
    awk -v name="$1" '$1 == name { print $2 }' <<<"$2"
}

heading() {
    printf '\n%s\n%-34s %12s %12s %10s\n' "$1" '' libgomp libulmt speed-up
}

# row LABEL NAME: one figure from the two latest runs.
row() {
    LC_ALL=C awk -v label="$1" -v stock="$(value "$2" "$stock")" -v ours="$(value "$2" "$ours")" \
        'BEGIN { printf "  %-32s %9.0f us %9.0f us %9.1fx\n", label, stock, ours, stock / (ours > 0.1 ? ours : 0.1) }'
}

say "Running each program on two threads, as it is and with LD_PRELOAD=$build/libulmt.so"
(($(nproc) >= 2)) || say "This machine has one core, so the kernel's scheduler will dominate the figures"

heading "Start delay of an urgent task while the other thread runs tied 5 ms tasks (examples/urgent_delay)"
stock=$(run '' urgent_delay)
ours=$(run ./libulmt.so urgent_delay)
row median median_us
row "99th percentile" p99_us

# Statistics cost a little, so the count comes from a run of its own.
samples=50
preemptions=$(ULMT_STATS=/dev/stdout run ./libulmt.so urgent_delay --samples $samples |
    sed -n 's/.*"preemptions": *\([0-9]*\).*/\1/p')
((preemptions > 0)) || die "no task was preempted"
printf '  Of %d more urgent tasks, %d preempted a tied task, which then went on where it had stopped.\n' $samples "$preemptions"

# The first run finds the arrival rate for 70% load, and the second is given the same.
stock=$(run '' hashtag --load 0.7 "${posts[@]}")
ours=$(run ./libulmt.so hashtag --rate "$(value rate "$stock")" "${posts[@]}")
heading "Response time of a search service over $(value posts "$stock") posts, at 70% load (examples/hashtag)"
labels=([3]="priority 3 (10%)" [2]="priority 2 (30%)" [1]="priority 1 (60%)")
for priority in 3 2 1; do
    row "${labels[priority]}, mean" "priority${priority}_mean_us"
    row "${labels[priority]}, 99th pct." "priority${priority}_p99_us"
done
[[ $(value checksum "$stock") == "$(value checksum "$ours")" ]] || die "the two runs gave different answers"
printf '\nBoth runs gave the same answers. To try your own program:\n  OMP_MAX_TASK_PRIORITY=100 LD_PRELOAD=%q ./program\n' \
    "$build/libulmt.so"
