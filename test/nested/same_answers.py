"""Members of nested teams are told the same as on libgomp, and run where they are told they run."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

CPUS = sorted(os.sched_getaffinity(0))


def places(count: int) -> str:
    """Places may repeat, so any machine can have several."""
    return ",".join(f"{{{CPUS[i % len(CPUS)]}}}" for i in range(count))


def describe(settings: dict[str, str], *arguments: str) -> str:
    clean = {name: value for name, value in os.environ.items() if not name.startswith(("OMP_", "GOMP_", "ULMT_"))}
    environment = clean | {"OMP_MAX_ACTIVE_LEVELS": "3", "OMP_WAIT_POLICY": "passive"} | settings
    command = [sys.argv[1], *arguments]
    return subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True, timeout=100).stdout


def describe_preloaded(settings: dict[str, str], *arguments: str) -> str:
    with tempfile.TemporaryDirectory() as directory:
        statistics = Path(directory, "statistics.json")
        preload = {"LD_PRELOAD": os.environ["TEST_LIBRARY"], "ULMT_STATS": str(statistics)}
        output = describe(settings | preload, *arguments)
        assert json.loads(statistics.read_text())["nested_micro"] > 0, settings
    return output


def compare(settings: dict[str, str], *arguments: str) -> None:
    actual, expected = describe_preloaded(settings, *arguments), describe(settings, *arguments)
    assert actual == expected, f"{settings}\n{actual}\nexpected\n{expected}"


def main() -> None:
    for threads in ("2,3,2", "1,4,2", "3,1,2", "2,3"):
        compare({"OMP_NUM_THREADS": threads})
    compare({"OMP_NUM_THREADS": "2,3,2", "OMP_MAX_ACTIVE_LEVELS": "2"})
    for limit in ("3", "5", "7"):
        compare({"OMP_NUM_THREADS": "2,3,4", "OMP_THREAD_LIMIT": limit}, "first")
    for policy in ("true", "spread,close", "close,spread", "spread,spread,master", "master,close,spread"):
        for count, threads in ((2, "2,5,2"), (7, "2,3,2"), (3, "1,8,2")):
            compare({"OMP_NUM_THREADS": threads, "OMP_PROC_BIND": policy, "OMP_PLACES": places(count)})

    bound = {"OMP_NUM_THREADS": "2,2,1", "OMP_PROC_BIND": "spread", "OMP_PLACES": places(2)}
    lines = describe_preloaded(bound | {"ULMT_NESTED_BIND": "unset"}).splitlines()
    assert [" place -1 " in line for line in lines if " level 2 " in line] == [False, True] * 2, lines


if __name__ == "__main__":
    main()
