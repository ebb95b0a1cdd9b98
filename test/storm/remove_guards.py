"""Build the library without each guard in turn, and check that the guard's test fails.

Usage: remove_guards.py BUILD_DIRECTORY [GUARD]...
"""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

from guards import GUARDS, Guard, check_table

ROOT = Path(__file__).resolve().parents[2]
CONTROL = "storm.bound.every_lock.t2"
SONAME = "libulmt.so.1"
MOST_LANES = 4  # each has a copy of the tree to build
HANGS_AT_ONCE = 3
PATIENCE_FOR_HANGS = 2  # seconds; a busy machine can only make such a test fail, which is the verdict we want


def output(*command: str | Path) -> str:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        sys.exit(f"{result.stdout}{result.stderr}failed: {' '.join(map(str, command))}")
    return result.stdout


def build(directory: Path, *targets: str) -> None:
    output("cmake", "--build", directory, "--parallel", str(os.cpu_count() or 1), "--target", *targets)


def program_of(command: list[str]) -> str:
    """A launcher, such as setarch, is named without a directory."""
    return next(Path(word).name for word in command[command.index("--") + 1 :] if "/" in word)


def test_commands(directory: Path, tests: set[str]) -> dict[str, list[str]]:
    """Build the programs that these tests run."""
    listing = json.loads(output("ctest", "--test-dir", directory / "test", "--show-only=json-v1"))
    commands = {test["name"]: test["command"] for test in listing["tests"] if test["name"] in tests}
    if unknown := tests - commands.keys():
        sys.exit(f"no such test: {', '.join(sorted(unknown))}")
    build(directory, *map(program_of, commands.values()))
    return commands


def build_libraries(guards: list[Guard | None], scratch: Path) -> None:
    """Put the library without each guard, or with all for None, where library_directory says."""
    copy = Path(tempfile.mkdtemp(dir=scratch))
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "build", "build-*", "test"), dirs_exist_ok=True)
    options = ["-DULMT_LIBRARY_ONLY=ON", "-DCMAKE_C_FLAGS=-O1 -w", "-DCMAKE_BUILD_TYPE=None"]
    output("cmake", "-S", copy, "-B", copy / "build", *options)
    for guard in guards:
        if guard:
            whole = (copy / "src" / guard.file).read_text()
            (copy / "src" / guard.file).write_text(re.sub(guard.pattern, guard.replacement, whole))
        build(copy / "build", "ulmt")
        library_directory(guard, scratch).mkdir()
        shutil.copy(copy / "build" / SONAME, library_directory(guard, scratch))
        if guard:
            (copy / "src" / guard.file).write_text(whole)


def library_directory(guard: Guard | None, scratch: Path) -> Path:
    return scratch / (str(GUARDS.index(guard)) if guard else "whole")


def passes(command: list[str], directory: Path, hangs: bool = False) -> bool:
    if hangs:
        command = [f"--timeout={PATIENCE_FOR_HANGS}" if word.startswith("--timeout=") else word for word in command]
    environment = os.environ | {
        "TEST_SUBSTITUTE_LIBRARY": str(directory / SONAME),
        "LD_LIBRARY_PATH": str(directory),  # for the programs that link it
    }
    return subprocess.run(command, env=environment, capture_output=True, check=False).returncode == 0


def main(directory: Path, names: list[str]) -> int:
    if unknown := set(names) - {guard.name for guard in GUARDS}:
        sys.exit(f"no such guard: {', '.join(sorted(unknown))}")
    check_table()
    guards = [guard for guard in GUARDS if guard.name in names or not names]
    commands = test_commands(directory, {CONTROL, *(guard.test_name for guard in guards)})
    failures = 0
    with tempfile.TemporaryDirectory(prefix="ulmt-guards-") as name, ThreadPoolExecutor() as pool:
        # The builds come first, since a test may need the whole machine to meet its race.
        scratch, wanted, lanes = Path(name), [None, *guards], min(os.cpu_count() or 1, MOST_LANES)
        list(pool.map(lambda lane: build_libraries(wanted[lane::lanes], scratch), range(lanes)))
        if not passes(commands[CONTROL], library_directory(None, scratch)):
            sys.exit("the copy fails a test with all its guards in place")

        def passes_without(guard: Guard) -> bool:
            return passes(commands[guard.test_name], library_directory(guard, scratch), guard.hangs)

        # A test that hangs mostly sleeps, so these share the machine.
        hanging, others = [guard for guard in guards if guard.hangs], [guard for guard in guards if not guard.hangs]
        with ThreadPoolExecutor(HANGS_AT_ONCE) as waiting:
            results = list(waiting.map(passes_without, hanging))
        for guard, is_needless in zip(hanging + others, chain(results, map(passes_without, others))):
            verdict = f"FAILED: {guard.test_name} passes" if is_needless else "its test fails"
            print(f"{guard.name}: {verdict} without it", flush=True)
            failures += is_needless
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), sys.argv[2:]))
