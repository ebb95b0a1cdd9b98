#!/usr/bin/env bash
# under_tool.sh valgrind|gdb PROGRAM SCENARIO...: the scenarios end, and the tool has nothing to report.
set -euo pipefail
tool=$1
shift
command -v "$tool" >/dev/null || exit 77
export OMP_NUM_THREADS=2 OMP_MAX_TASK_PRIORITY=100 STORM_FEW=1

case $tool in
valgrind)
    output=$(LD_PRELOAD=$TEST_LIBRARY valgrind --fair-sched=yes --error-exitcode=1 "$@" 2>&1) || failed=1
    wanted='ERROR SUMMARY: 0 errors'
    unwanted='switching stacks|unhandled DW_OP'
    ;;
gdb)
    # The backtrace goes from a hook, through the program, to the call of the task.
    output=$(gdb -nx -batch -ex "set environment LD_PRELOAD=$TEST_LIBRARY" -ex 'set breakpoint pending on' \
        -ex 'tbreak return_hook_passed' -ex run -ex backtrace -ex continue --args "$@" 2>&1) || failed=1
    [[ $output != *'Could not trace'* && $output != *'ptrace: Operation not permitted'* ]] || exit 77
    wanted='return_hook_stubs.*task_call.*exited normally'
    unwanted='received signal|corrupt stack|Backtrace stopped'
    ;;
esac

echo "$output"
[[ -z ${failed-} && $output =~ $wanted && ! $output =~ $unwanted ]]
