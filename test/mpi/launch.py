"""Starts two ranks on this machine, under Open MPI or MPICH."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping, Sequence

# Shared memory only, and as many slots as ranks however few cores there are.
OPEN_MPI = """--host localhost:2 --allow-run-as-root --mca pml ob1 --mca btl self,vader
    --mca oob_tcp_if_include 127.0.0.0/8 --mca plm_rsh_agent false""".split()
MPICH = "-launcher fork -hosts localhost".split()


def is_open_mpi(launcher: str) -> bool:
    version = subprocess.run([launcher, "--version"], capture_output=True, text=True, check=False).stdout
    return "HYDRA" not in version


def rank(settings: Mapping[str, object], *command: str) -> list[str]:
    return ["env", *(f"{name}={value}" for name, value in settings.items()), *command]


def run_ranks(launcher: str, first: Sequence[str], second: Sequence[str] = (), bind: str = "none"):
    env = {name: value for name, value in os.environ.items() if not name.startswith(("OMP_", "GOMP_", "ULMT_"))}
    options = [*OPEN_MPI, "--bind-to", bind] if is_open_mpi(launcher) else MPICH
    line = [
        "timeout",
        "--kill-after=10",
        "60",
        launcher,
        *options,
        "-n",
        "1",
        *first,
        ":",
        "-n",
        "1",
        *(second or first),
    ]
    done = subprocess.run(line, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"status {done.returncode} from {line}\n{done.stdout}{done.stderr}"
    return done
