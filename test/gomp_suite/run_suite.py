#!/usr/bin/env python3
"""Run the tasking, locking and nesting tests of libgomp's own testsuite under libulmt.

A case passes if it ends as its source asks and libulmt was active. A case that does not compile,
or fails on stock libgomp too, is left out. The caller's ULMT_* variables reach the programs.
"""

from __future__ import annotations

import argparse
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cases import Case, find_cases, unpack

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))
from run_preloaded import Outcome, activity_faults, clean_environment, describe, run, statistics_setting

MOST_LEFT_OUT = 0.05  # more means a broken toolchain, not a few odd cases
NEEDS_NEWER_LIBGOMP = re.compile(r"libgomp\.so\.1: version `G?OMP_[0-9.]+' not found")
RUNS_A_REGION = re.compile(rb"GOMP_(parallel|task)")


def compile_once(case: Case, root: Path, cache: Path) -> Path | None:
    directory = cache / "programs" / case.name
    program, log = directory / "program", directory / "compiler.log"
    if not log.exists():
        directory.mkdir(parents=True, exist_ok=True)
        command = [case.compiler, "-fopenmp", f"-I{root}", str(case.source), *case.options, *case.additions, "-lm"]
        result = subprocess.run([*command, "-o", program], cwd=directory, capture_output=True, check=False)
        log.write_bytes(result.stderr)
    return program if program.exists() else None


def ends_well(case: Case, outcome: Outcome) -> bool:
    return outcome.status is not None and (outcome.status != 0) == case.must_fail


def faults_under_libulmt(case: Case, program: Path, args: argparse.Namespace, scratch: Path) -> list[str]:
    env = clean_environment() | {name: value for name, value in os.environ.items() if name.startswith("ULMT_")}
    env |= statistics_setting(scratch) | case.env | {"LD_PRELOAD": args.library}
    outcome = run([str(program)], env, args.timeout, scratch)
    if not ends_well(case, outcome):
        return [describe(outcome.status), *outcome.stderr.splitlines()[-30:]]
    if re.search("cannot be preloaded|stand(s|ing) down", outcome.stderr):
        return [outcome.stderr]
    # A program that dies, or that only asks libgomp for settings, leaves no statistics.
    if outcome.statistics or (not case.must_fail and RUNS_A_REGION.search(program.read_bytes())):
        return list(activity_faults(outcome))
    return []


def passes_on_stock(case: Case, program: Path, scratch: Path) -> bool:
    return ends_well(case, run([str(program)], clean_environment() | case.env, 120, scratch))


def judge(case: Case, root: Path, args: argparse.Namespace) -> str:
    program = compile_once(case, root, args.cache)
    if not program:
        print(f"left out {case.name}: does not compile", flush=True)
        return "left out"
    if not args.library:
        return "compiled"
    start = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="ulmt-test-") as scratch:
        faults = faults_under_libulmt(case, program, args, Path(scratch))
        if args.verbose:
            print(f"{time.monotonic() - start:6.2f} s  {case.name}", flush=True)
        if not faults:
            return "passed"
        if any(NEEDS_NEWER_LIBGOMP.search(line) for line in faults):
            return "too new for this libgomp"
        if not passes_on_stock(case, program, Path(scratch)):
            print(f"left out {case.name}: fails on stock libgomp too", flush=True)
            return "left out"
    print(f"FAILED {case.name}: " + "\n    ".join(faults), flush=True)
    return "failed"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=lambda path: Path(path).resolve(), help="keeps the sources and the programs")
    parser.add_argument("library", nargs="?", help="the value for LD_PRELOAD; without it, only compile")
    parser.add_argument("--sources", type=Path, default="/usr/src/gcc-12", help="the directory of GCC's archive")
    parser.add_argument("--only", default="", help="a regular expression to find in the names of the cases")
    parser.add_argument("--timeout", type=float, default=180, help="seconds for each case")
    parser.add_argument("--jobs", type=int, default=min(4, len(os.sched_getaffinity(0))), help="cases at a time")
    parser.add_argument("--verbose", action="store_true", help="print the time of each case")
    return parser.parse_args()


def main() -> int:
    args = parse_arguments()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    root = unpack(args.sources, args.cache)
    cases = [case for case in find_cases(root) if re.search(args.only, case.name)]
    with ThreadPoolExecutor(args.jobs) as pool:
        verdicts = Counter(pool.map(lambda case: judge(case, root, args), cases))
    print(", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()) or "no case matches")
    return 0 if cases and not verdicts["failed"] and verdicts["left out"] <= MOST_LEFT_OUT * len(cases) else 1


if __name__ == "__main__":
    sys.exit(main())
