#!/usr/bin/env python3
"""Run one program under libulmt, and check from its statistics that libulmt did the work.

Statistics take the scheduler off the paths that users get, so the program then runs again without them.
The caller's OMP_*, GOMP_* and ULMT_* variables are dropped. With TEST_WITHOUT_LIBULMT=SECONDS the
verdict is turned round: the program runs on stock libgomp, and must fail or outlast that time.
TEST_SUBSTITUTE_LIBRARY=FILE preloads another build of the library.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import operator
import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

SKIPPED = 77
COMPARISONS = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
    "=": operator.eq,
}
CONDITION = re.compile(rf"([\w.-]+)\s*({'|'.join(COMPARISONS)})\s*(\S+)")


class Outcome(NamedTuple):
    status: int | None  # negative for a signal, None after a timeout
    stdout: str
    stderr: str
    statistics: list[Path]  # the program's own file, or else those of its children


def clean_environment() -> dict[str, str]:
    return {k: v for k, v in os.environ.items() if not k.startswith(("OMP_", "GOMP_", "ULMT_", "LD_PRELOAD"))}


def wait_then_kill(child: subprocess.Popen[bytes], timeout: float) -> int | None:
    """Wait for the child, and leave none of its process group behind."""
    try:
        return child.wait(timeout)
    except subprocess.TimeoutExpired:
        return None
    finally:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()


def run(command: Sequence[str], env: Mapping[str, str], timeout: float, scratch: Path) -> Outcome:
    """Run a command whose statistics, if any, go to scratch/stats.PID.json."""
    out, err = scratch / "stdout", scratch / "stderr"
    with out.open("w") as stdout, err.open("w") as stderr:
        child = subprocess.Popen(
            command, env=env, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, start_new_session=True
        )
    status = wait_then_kill(child, timeout)
    files = list(scratch.glob(f"stats.{child.pid}.json")) or sorted(scratch.glob("stats.*.json"))
    return Outcome(status, out.read_text(errors="replace"), err.read_text(errors="replace"), files)


def statistics_setting(scratch: Path) -> dict[str, str]:
    return {"ULMT_STATS": str(scratch / "stats.%p.json")}


def describe(status: int | None) -> str:
    if status is None:
        return "timed out"
    return f"died of signal {-status}" if status < 0 else f"exited with status {status}"


def expected_status(text: str) -> int:
    return -signal.Signals[text] if text.startswith("SIG") else int(text)


def look_up(statistics: Any, path: str) -> Any:
    for key in path.split("."):
        statistics = statistics[int(key)] if isinstance(statistics, list) else statistics[key]
    return statistics


def condition_faults(statistics: Any, condition: str) -> Iterator[str]:
    match = CONDITION.fullmatch(condition)
    if not match:
        yield f"cannot read the condition {condition!r}"
        return
    path, comparison, wanted = match.groups()
    try:
        value = look_up(statistics, path)
    except (LookupError, TypeError, ValueError):
        yield f"the statistics have no {path}"
        return
    if not COMPARISONS[comparison](value, wanted if isinstance(value, str) else json.loads(wanted)):
        yield f"expected {condition}, but {path} is {value}"


def activity_faults(outcome: Outcome, conditions: Sequence[str] = ()) -> Iterator[str]:
    """Say why the statistics do not prove that libulmt ran the program."""
    if not outcome.statistics:
        yield "libulmt wrote no statistics, so it was not active"
    for file in outcome.statistics:
        try:
            statistics = json.loads(file.read_text())
        except ValueError as error:
            yield f"the statistics are not JSON: {error}"
            continue
        for condition in ("format==ulmt-statistics", "version==1", "active==true", *conditions):
            yield from condition_faults(statistics, condition)


def program_faults(outcome: Outcome, args: argparse.Namespace) -> Iterator[str]:
    if outcome.status != args.exit:
        yield f"the program {describe(outcome.status)}"
    for stream, pattern in (("stdout", args.stdout), ("stderr", args.stderr)):
        if pattern and not re.search(pattern, getattr(outcome, stream), re.MULTILINE):
            yield f"{stream} does not match {pattern!r}"
    if args.not_stderr and re.search(args.not_stderr, outcome.stderr, re.MULTILINE):
        yield f"stderr matches {args.not_stderr!r}"


def library_faults(outcome: Outcome, args: argparse.Namespace) -> Iterator[str]:
    if "cannot be preloaded" in outcome.stderr:  # the loader only warns
        yield "the loader refused the library"
    elif args.stands_down:
        if not re.search(r"stand(s|ing) down", outcome.stderr):
            yield "libulmt did not say that it stands down"
        if not any(activity_faults(outcome)):
            yield "libulmt stayed active"
    elif not args.no_stats and outcome.status == args.exit and (args.exit == 0 or args.stats):
        yield from activity_faults(outcome, args.stats)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preload", help="the library; leave out for a program that links it")
    parser.add_argument("--threads", default="2")
    parser.add_argument("--timeout", type=float, default=120, help="seconds")
    parser.add_argument("--env", action="append", default=[], help="NAME=VALUE sets, NAME alone unsets")
    parser.add_argument("--exit", type=expected_status, default=0, help="a status, or a name such as SIGABRT")
    parser.add_argument("--stdout", help="a regular expression to find in the output")
    parser.add_argument("--stderr", help="a regular expression to find in the messages")
    parser.add_argument("--not-stderr", help="a regular expression that no message may match")
    parser.add_argument("--stats", action="append", default=[], help="a condition such as refusals.lock>0")
    parser.add_argument("--no-stats", action="store_true", help="run with statistics off")
    parser.add_argument("--stands-down", action="store_true", help="expect libulmt to stand down")
    parser.add_argument("command", nargs="+")
    return parser.parse_args()


def environment(args: argparse.Namespace, scratch: Path) -> dict[str, str]:
    env = clean_environment() | {"OMP_NUM_THREADS": args.threads, "OMP_MAX_TASK_PRIORITY": "100"}
    if not args.no_stats:
        env |= statistics_setting(scratch)
    for setting in args.env:
        name, equals, value = setting.partition("=")
        if equals:
            env[name] = value
        else:
            env.pop(name, None)
    return env


def judge(args: argparse.Namespace, scratch: Path) -> tuple[Outcome, list[str]]:
    env = environment(args, scratch)
    if patience := os.environ.get("TEST_WITHOUT_LIBULMT"):
        outcome = run(args.command, env, float(patience), scratch)
        return outcome, [] if any(program_faults(outcome, args)) else ["the test passes without libulmt"]
    if args.preload:
        library = os.environ.get("TEST_SUBSTITUTE_LIBRARY", args.preload)
        env["LD_PRELOAD"] = f"{library} {env.get('LD_PRELOAD', '')}".strip()
    outcome = run(args.command, env, args.timeout, scratch)
    faults = [*program_faults(outcome, args), *library_faults(outcome, args)]
    if faults or outcome.status == SKIPPED or not env.pop("ULMT_STATS", None):
        return outcome, faults
    outcome = run(args.command, env, args.timeout, scratch)
    return outcome, [f"with statistics off, {fault}" for fault in program_faults(outcome, args)]


def main() -> int:
    args = parse_arguments()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # unwind, so that the program is killed too
    with tempfile.TemporaryDirectory(prefix="ulmt-test-") as scratch:
        outcome, faults = judge(args, Path(scratch))
    print(outcome.stdout + outcome.stderr, end="")
    if outcome.status == SKIPPED != args.exit:
        return SKIPPED
    for fault in faults:
        print(f"FAILED: {fault}")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
