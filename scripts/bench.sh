#!/usr/bin/env bash
# Compares libulmt with stock libgomp and LLVM's libomp. --help lists the options; docs/performance.md has the method.
set -euo pipefail
caller=$PWD
source "$(dirname "$0")/lib.sh"

command -v python3 >/dev/null || need_packages python3
harness=$PWD/bench/harness/main.py
cd "$caller" # --build is relative to it
exec python3 -B "$harness" "$@"
