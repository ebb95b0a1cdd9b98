"""Two ranks factor a matrix under the preload, each in its own CPU binding and with its own statistics file.

usage: test_cholesky.py MPIRUN PROGRAM
"""

from __future__ import annotations

import json
import os
import re
import sys
import tempfile
import unittest
from pathlib import Path

import launch

MPIRUN, PROGRAM = sys.argv[1:3]
RANKS, TILES, SKIPPED = 2, 8, 77
SHOW_BINDING = """import os
os.write(1, f"{os.environ['OMPI_COMM_WORLD_RANK']} {sorted(os.sched_getaffinity(0))}\\n".encode())"""


def mpirun(*command: str) -> str:
    return launch.run_ranks(MPIRUN, command, bind="hwthread:overload-allowed").stdout


def expected_tasks(rank: int) -> int:
    """A task for each panel, and in the rank's own columns a solve below the diagonal and an update by each panel."""
    return TILES + sum((TILES - column - 1) + column * (TILES - column) for column in range(rank, TILES, RANKS))


class Cholesky(unittest.TestCase):
    bindings: dict[int, list[int]]

    @classmethod
    def setUpClass(cls) -> None:
        lines = re.findall(r"^(\d+) (\[.*])$", mpirun(sys.executable, "-c", SHOW_BINDING), re.MULTILINE)
        cls.bindings = {int(rank): json.loads(cpus) for rank, cpus in lines}

    def factor_on(self, threads: int) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            settings = {
                "LD_PRELOAD": Path(os.environ["TEST_LIBRARY"]).with_name("libulmt-mpi.so"),
                "OMP_NUM_THREADS": threads,
                "OMP_MAX_TASK_PRIORITY": 2,
                "ULMT_STATS": f"{scratch}/rank%r.json",
            }
            output = mpirun(*launch.rank(settings, PROGRAM, "--tiles", str(TILES), "--width", "48"))
            statistics = {path.name: json.loads(path.read_text()) for path in Path(scratch).iterdir()}

        reports = re.findall(
            rf"^rank (\d+) of .* residual (\S+), {threads} threads on CPUs (.*)$", output, re.MULTILINE
        )
        self.assertEqual(len(reports), RANKS, output)
        self.assertEqual(sorted(statistics), [f"rank{rank}.json" for rank in range(RANKS)])
        for rank, residual, cpus in reports:
            self.assertLess(float(residual), 1e-12)
            self.assertEqual([int(cpu) for cpu in cpus.split()], self.bindings[int(rank)])
            self.assertTrue(statistics[f"rank{rank}.json"]["active"])
            self.assertEqual(statistics[f"rank{rank}.json"]["tasks"], expected_tasks(int(rank)))

    def test_one_thread_a_rank(self) -> None:
        self.factor_on(1)

    def test_more_threads_than_the_binding_has_cpus(self) -> None:
        self.factor_on(3)


if __name__ == "__main__":
    if not launch.is_open_mpi(MPIRUN):
        print("this test knows the options of Open MPI's launcher only")
        sys.exit(SKIPPED)
    unittest.main(argv=sys.argv[:1])
