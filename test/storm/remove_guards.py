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
from pathlib import Path

from guards import GUARDS, Guard, check_table

ROOT = Path(__file__).resolve().parents[2]
CONTROL = "storm.bound.every_lock.t2"
PATIENCE_FOR_HANGS = 2  # seconds; a busy machine can only make such a test fail, which is the verdict we want


def output(*command: str | Path) -> str:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        sys.exit(f"{result.stdout}{result.stderr}failed: {' '.join(map(str, command))}")
    return result.stdout


def build(directory: Path, *targets: str) -> None:
    output("cmake", "--build", directory, "--parallel", str(os.cpu_count() or 1), "--target", *targets)


def test_commands(directory: Path, tests: set[str]) -> dict[str, list[str]]:
    """Build the programs that these tests run."""
    listing = json.loads(output("ctest", "--test-dir", directory / "test", "--show-only=json-v1"))
    commands = {test["name"]: test["command"] for test in listing["tests"] if test["name"] in tests}
    if unknown := tests - commands.keys():
        sys.exit(f"no such test: {', '.join(sorted(unknown))}")
    build(directory, *{Path(command[command.index("--") + 1]).name for command in commands.values()})
    return commands


def copy_tree(copy: Path) -> None:
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "build", "build-*", "test"), dirs_exist_ok=True)
    output("cmake", "-S", copy, "-B", copy / "build", "-DCMAKE_C_FLAGS=-O1 -w", "-DCMAKE_BUILD_TYPE=None")


def passes(command: list[str], copy: Path, hangs: bool = False) -> bool:
    build(copy / "build", "ulmt")
    if hangs:
        command = [f"--timeout={PATIENCE_FOR_HANGS}" if word.startswith("--timeout=") else word for word in command]
    environment = os.environ | {
        "TEST_SUBSTITUTE_LIBRARY": str(copy / "build/libulmt.so"),
        "LD_LIBRARY_PATH": str(copy / "build"),  # for the programs that link it
    }
    return subprocess.run(command, env=environment, capture_output=True, check=False).returncode == 0


def fault_of(guard: Guard, command: list[str], copy: Path) -> str | None:
    file = copy / "src" / guard.file
    whole = file.read_text()
    file.write_text(re.sub(guard.pattern, guard.replacement, whole))
    try:
        return f"{guard.test_name} passes without it" if passes(command, copy, guard.hangs) else None
    finally:
        file.write_text(whole)


def main(directory: Path, names: list[str]) -> int:
    if unknown := set(names) - {guard.name for guard in GUARDS}:
        sys.exit(f"no such guard: {', '.join(sorted(unknown))}")
    check_table()
    guards = [guard for guard in GUARDS if guard.name in names or not names]
    commands = test_commands(directory, {CONTROL, *(guard.test_name for guard in guards)})
    failures = 0
    with tempfile.TemporaryDirectory(prefix="ulmt-guards-") as scratch:
        copy = Path(scratch)
        copy_tree(copy)
        if not passes(commands[CONTROL], copy):
            sys.exit("the copy fails a test with all its guards in place")
        for guard in guards:
            fault = fault_of(guard, commands[guard.test_name], copy)
            print(f"{guard.name}: {'FAILED: ' + fault if fault else 'its test fails without it'}", flush=True)
            failures += fault is not None
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), sys.argv[2:]))
