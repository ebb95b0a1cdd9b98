"""A process without OpenMP is the same with libulmt as without, whatever the settings ask for."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path


def observe(program: str, settings: dict[str, str]) -> tuple[bytes, bytes]:
    result = subprocess.run([program], env=settings, capture_output=True, check=True, timeout=120)
    return result.stdout, result.stderr


def main(program: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        settings = {
            "OMP_PROC_BIND": "true",
            "OMP_MAX_TASK_PRIORITY": "9",
            "ULMT_PREEMPT": "timer",
            "ULMT_TICK_US": "not a number",
            "ULMT_STATS": f"{scratch}/statistics",
            "ULMT_TRACE": f"{scratch}/timeline",
        }
        stock = observe(program, settings)
        preloaded = observe(program, settings | {"LD_PRELOAD": os.environ["TEST_LIBRARY"]})
        assert b"Threads:\t1" in stock[0], stock
        assert preloaded == stock, f"without libulmt: {stock}\nwith libulmt: {preloaded}"
        assert not list(Path(scratch).iterdir()), "libulmt wrote a file"


if __name__ == "__main__":
    main(sys.argv[1])
