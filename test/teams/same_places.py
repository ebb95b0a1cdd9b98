"""The members of kept teams get the places that libgomp gives."""

import difflib
import os
import subprocess
import sys

CPUS = sorted(os.sched_getaffinity(0))


def run(program: str, settings: dict[str, str]) -> list[str]:
    clean = {name: value for name, value in os.environ.items() if not name.startswith(("OMP_", "GOMP_", "ULMT_"))}
    environment = clean | {"OMP_WAIT_POLICY": "passive", "ULMT_NESTED": "threads"} | settings
    result = subprocess.run([program], env=environment, capture_output=True, text=True, check=True, timeout=100)
    assert all(line.startswith("libgomp:") for line in result.stderr.splitlines() if line), result.stderr
    return result.stdout.splitlines()


def compare(program: str, settings: dict[str, str]) -> None:
    actual, expected = run(program, settings | {"LD_PRELOAD": os.environ["TEST_LIBRARY"]}), run(program, settings)
    assert actual == expected, "\n".join([str(settings), *difflib.unified_diff(expected, actual, lineterm="")])


for program in sys.argv[1:]:
    compare(program, {"OMP_MAX_ACTIVE_LEVELS": "2"})
    for policy in ("true", "close", "spread", "spread,close", "close,spread"):
        # Where /sys is hidden, libgomp then has a policy but no places.
        for nested in ("threads", "micro"):
            compare(program, {"OMP_PROC_BIND": policy, "OMP_MAX_ACTIVE_LEVELS": "2", "ULMT_NESTED": nested})
        for count in (2, 4, 7):
            places = ",".join(f"{{{CPUS[i % len(CPUS)]}}}" for i in range(count))
            compare(program, {"OMP_PROC_BIND": policy, "OMP_PLACES": places})
