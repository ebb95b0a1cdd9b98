"""Check that gdb's backtrace of a task ends cleanly at the base of its stack. Usage: backtrace.py PROGRAM."""

import os
import re
import subprocess
import sys

SKIPPED = 77


def main() -> int:
    steps = [
        "set startup-with-shell off",
        f"set environment LD_PRELOAD={os.environ['TEST_LIBRARY']}",
        "break debugger_stops_here",
        "run",
        "backtrace",
    ]
    program = [sys.argv[1], "stop_on_pooled_stack"]
    command = ["gdb", "-nx", "-batch", *(f"-ex={step}" for step in steps), "--args", *program]
    environment = os.environ | {"DEBUGINFOD_URLS": ""}
    result = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    output = result.stdout + result.stderr
    print(output)
    if re.search(r"ptrace: |Could not trace", output):
        return SKIPPED
    frames = re.findall(r"^#\d+ .*", output, re.MULTILINE)
    assert frames and "debugger_stops_here" in frames[0], "gdb did not reach the task"
    assert "fiber" in frames[-1], "the last frame is not the base of a task's stack"
    assert not re.search(r"\?\? \(\)|Backtrace stopped|corrupt", output), "gdb ran past the base"
    return 0


if __name__ == "__main__":
    sys.exit(main())
