#!/usr/bin/env bash
# Checks the models in test/model with spin, over every interleaving. Each must hold as it is, and must fail with each of
# the faults that it lists, so that a model which checks nothing is noticed. Arguments name models; the default is all.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

need_packages spin gcc libc6-dev
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# The fault is chosen when the verifier starts, so that each model is compiled once.
build_verifier() {
    local model=$PWD/$1
    (cd "$scratch" && quietly spin -a "$model" && quietly gcc -O1 -w -DSAFETY -DNOFAIR -o verifier pan.c)
}

verify() {
    (cd "$scratch" && FAULT=$1 ./verifier -m100000 -w20 -n >report) || true
}

check_model() {
    local model=$1 number fault
    build_verifier "$model"
    verify 0
    if ! grep -q 'errors: 0$' "$scratch/report" || grep -qE 'not completed|too small' "$scratch/report"; then
        cat "$scratch/report"
        die "$model does not hold"
    fi
    say "$model holds in $(awk '/states, stored/ { print $1 }' "$scratch/report") states"
    while read -r fault number; do
        verify "$number"
        grep -qE '^pan:1: (assertion violated|invalid end state)' "$scratch/report" || die "$model misses the fault $fault"
        say "    and fails with $fault"
    done < <(awk '/^#define FAULT_/ { print $2, $3 }' "$model")
    grep -q '^#define FAULT_' "$model" || die "$model lists no fault"
}

(($# > 0)) || set -- test/model/*.pml
for model in "$@"; do
    check_model "$model"
done
