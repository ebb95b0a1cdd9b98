"""Run the same binaries on stock libgomp, LLVM's libomp and libulmt, and compare them with the targets."""

from __future__ import annotations

import argparse
import hashlib
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import machine
import real_cases
import results as store
from cases import CASES, SECTIONS
from machine import BenchError
from model import Case, Section
from runner import ROOT, Runner
from tables import scorecard

import docs


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench.sh", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("--build", type=Path, metavar="DIR", help="use this build, made with -DULMT_BENCH=ON, as it is")
    add("--only", default="", metavar="REGEX", help="run the cases whose names match; others keep their saved figures")
    add("--real", action="store_true", help="run only the packaged programs, alone and two at once")
    add("--runs", type=int, default=5, metavar="N", help="runs of an ordinary case on each runtime (5)")
    add("--cores", type=int, default=2, metavar="N", help="cores, and threads, to use (2, as the targets assume)")
    add("--list", action="store_true", help="show the cases and their commands")
    add("--saved", action="store_true", help="run nothing, and show the saved figures")
    add("--write-docs", action="store_true", help=f"put the figures in {docs.MANUAL}, {docs.README} and {docs.CHART}")
    args = parser.parse_args()
    if args.runs < 1:
        raise BenchError(f"--runs must be at least 1, not {args.runs}")
    if args.cores < 2:
        raise BenchError(f"--cores must be at least 2, not {args.cores}")
    return args


def select(pattern: str, real: bool) -> list[Case]:
    offered = [case for section in real_cases.SECTIONS for case in section.cases] if real else CASES
    try:
        cases = [case for case in offered if re.search(pattern, case.name)]
    except re.error as error:
        raise BenchError(f"--only '{pattern}' is no regular expression: {error}") from error
    if not cases:
        raise BenchError(f"--only '{pattern}' matches no case{' of --real' if real else ''}; --list shows them")
    return cases


def note(message: str = "", end: str = "\n") -> None:
    print(message, end=end, file=sys.stderr, flush=True)


def measure_all(runner: Runner, cases: Sequence[Case], runs: int, results: store.Results, path: Path) -> None:
    library = hashlib.sha256((runner.build / "libulmt.so").read_bytes()).hexdigest()[:16]
    for position, case in enumerate(cases, 1):
        note(f"[{position:2}/{len(cases)}] {case.name} ", end="")
        start = time.monotonic()
        obstacle = runner.obstacle(case)
        results.samples[case.name] = {} if obstacle else runner.measure(case, runs, lambda: note(".", end=""))
        results.libraries[case.name] = library
        results.save(path)
        note(f"left out: {obstacle}" if obstacle else f" {time.monotonic() - start:.1f} s")
    for message, program in runner.messages.items():
        note(f"{program} printed: {message}")


def measure(args: argparse.Namespace, cases: Sequence[Case], build: Path, path: Path) -> store.Results:
    for needed in ("libulmt.so", "bench/fib"):
        if not (build / needed).exists():
            raise BenchError(f"{build} has no {needed}; configure it with -DULMT_BENCH=ON and build it")
    machine.confine_to_cores(args.cores)
    libomp = machine.find_libomp()
    results = store.Results(machine.describe(args.cores, libomp))
    if (args.only or args.real) and path.exists() and (saved := store.load(path)).hardware == results.hardware:
        results = saved
    with tempfile.TemporaryDirectory(prefix="ulmt-bench-") as scratch:
        runner = Runner(build, Path(scratch), args.cores, libomp)
        runner.check_runtimes()
        measure_all(runner, cases, args.runs, results, path)
    return results


def report_failures(results: store.Results, cases: Sequence[Case]) -> bool:
    """Return whether libulmt was among those that failed."""
    ours = False
    for case in cases:
        for side in case.sides:
            sample = results.samples.get(case.name, {}).get(side.name)
            if sample and sample.failure:
                note(f"{case.name} failed ({side.name}): {sample.failure}")
                ours |= side.runtime == "libulmt"
    return ours


def main() -> int:
    args = parse_arguments()
    cases = select(args.only, args.real)
    if args.list:
        print("\n".join(f"{case.name:26}{case.command}" for case in cases))
        return 0
    if args.write_docs:
        docs.check_pages(ROOT)
    if not args.build and not args.saved and subprocess.call([ROOT / "bench/build.sh"]) != 0:
        return 1
    build = (args.build or ROOT / "build").resolve()
    path = build / "bench/results.json"
    results = store.load(path) if args.saved else measure(args, cases, build, path)
    print(scorecard(results, [Section(title, [c for c in members if c in cases]) for title, members in SECTIONS]))
    failed = report_failures(results, cases)
    if args.write_docs:
        docs.write(ROOT, results)
        if len(builds := set(results.libraries.values())) > 1:
            note(f"These figures come from {len(builds)} different builds of libulmt.so.")
    return int(failed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (BenchError, OSError) as error:
        sys.exit(f"bench.sh: {error}")
    except KeyboardInterrupt:
        sys.exit("\nbench.sh: interrupted; --saved shows the cases that finished")
