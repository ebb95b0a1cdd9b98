"""MPI's blocking calls in tasks, for one MPI.

usage: test_calls.py LAUNCHER LIBRARY PREFIX [OTHER]
The programs are PREFIX_c and its kin. OTHER is a libulmt-mpi.so that was built for another MPI.
"""

from __future__ import annotations

import os
import subprocess
import sys
import unittest
from pathlib import Path

from launch import rank, run_ranks

LAUNCHER, LIBRARY, PREFIX, *OTHER = sys.argv[1:]
BUILD = Path(os.environ["TEST_BUILD_DIR"])
ONE_THREAD = {"LD_PRELOAD": LIBRARY, "OMP_NUM_THREADS": 1}
NONBLOCKING = {**ONE_THREAD, "ULMT_MPI_COLLECTIVES": " NonBlocking"}
ON_LIBGOMP = {"OMP_NUM_THREADS": 32, "OMP_WAIT_POLICY": "passive"}


def messages(*ranks: list[str]) -> list[str]:
    return [line for line in run_ranks(LAUNCHER, *ranks).stderr.splitlines() if line.startswith("libulmt")]


def in_c(settings: dict[str, object], scenario: str) -> list[str]:
    return rank(settings, f"{PREFIX}_c", scenario)


class Calls(unittest.TestCase):
    def test_the_steps_are_right_on_libgomp(self) -> None:
        self.assertEqual(messages(in_c(ON_LIBGOMP, "steps")), [])

    def test_every_call_frees_its_thread(self) -> None:
        for settings in (ONE_THREAD, NONBLOCKING, {**ONE_THREAD, "OMP_NUM_THREADS": 8}):
            self.assertEqual(messages(in_c(settings, "steps")), [])

    def test_fortran(self) -> None:
        for module in ("f90", "f08"):
            for settings in (ONE_THREAD, NONBLOCKING):
                self.assertEqual(messages(rank(settings, f"{PREFIX}_{module}")), [])

    def test_collectives_match_those_of_a_rank_without_libulmt(self) -> None:
        self.assertEqual(messages(in_c(ONE_THREAD, "mixed"), in_c({}, "mixed")), [])

    def test_nonblocking_collectives_match_outside_tasks(self) -> None:
        self.assertEqual(messages(in_c(NONBLOCKING, "mixed")), [])

    def test_statuses_and_errors_in_corners(self) -> None:
        self.assertEqual(messages(in_c(ONE_THREAD, "corners")), [])

    def test_a_thousand_receives(self) -> None:
        self.assertEqual(messages(in_c({**ONE_THREAD, "OMP_NUM_THREADS": 2}, "crowd")), [])

    def test_mpi_that_came_with_a_plugin(self) -> None:
        host = str(Path(PREFIX).with_name("mpi_host"))
        self.assertEqual(messages(rank(ONE_THREAD, host, f"{PREFIX}_plugin.so", "steps")), [])

    def test_below_thread_multiple(self) -> None:
        lines = messages(in_c(ONE_THREAD, "serialized"))
        self.assertEqual(len(lines), 2)
        self.assertIn("below MPI_THREAD_MULTIPLE", lines[0])
        self.assertEqual(messages(in_c({**ONE_THREAD, "ULMT_QUIET": "yes"}, "serialized")), [])

    @unittest.skipUnless(OTHER, "there is only one MPI")
    def test_library_for_another_mpi(self) -> None:
        lines = messages(in_c({**ON_LIBGOMP, "LD_PRELOAD": OTHER[0]}, "steps"))
        self.assertEqual(len(lines), 2)
        self.assertRegex(lines[0], r"built for libmpi\S+, and the program's MPI is \S*/libmpi")

    def test_ulmt_run_adds_it_only_for_its_own_mpi(self) -> None:
        command = [str(BUILD / "ulmt"), "run", "--", f"{PREFIX}_c"]
        if Path(LIBRARY).parent == BUILD:
            self.assertEqual(messages(rank({"OMP_NUM_THREADS": 1}, *command, "steps")), [])
        else:
            self.assertEqual(messages(rank({}, *command, "serialized")), [])
        shown = subprocess.run([*command[:3], "printenv", "LD_PRELOAD"], capture_output=True, text=True, check=True)
        self.assertNotIn("libulmt-mpi", shown.stdout)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
