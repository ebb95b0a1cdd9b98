"""What `ulmt compare` and `ulmt check` say must be true of the run."""

from __future__ import annotations

import os
import unittest

from sandbox import LIBRARY, ULMT, Sandbox

GCC = os.environ.get("TEST_GCC", "gcc")


class Verdicts(Sandbox):
    def build(self, statement: str, *flags: object) -> str:
        """Build a program whose one task holds the statement."""
        source = f'#include <signal.h>\nint main(void) {{ _Pragma("omp task") {{ {statement}; }} }}'
        self.execute(GCC, "-fopenmp", "-o", "app", "-xc", "-", "-xnone", *flags, stdin=source)
        return "./app"

    def assert_finding(self, program: str, pattern: str) -> None:
        output = self.execute(ULMT, "check", program).stdout
        self.assertRegex(output, pattern)
        self.assertNotIn("nothing found", output)

    def test_signal_mask(self) -> None:
        self.assert_finding(self.build("sigprocmask(SIG_BLOCK, &(sigset_t){0}, 0)"), "app calls sigprocmask")

    def test_random_number(self) -> None:
        for routine in "_gfortran_random_r4", "_gfortran_arandom_r8":
            stub = f"void {routine}(void) {{}}"
            self.execute(GCC, "-shared", "-fPIC", "-o", "libstub.so", "-xc", "-", stdin=stub)
            program = self.build(f"void {routine}(void); {routine}()", self.directory / "libstub.so")
            self.assert_finding(program, "app calls random_number.*ULMT_TRUST=libgfortran")
        self.assertIn("random_number", self.execute(ULMT, "check", "--trust=app", program).stdout)
        self.assertIn("nothing found", self.execute(ULMT, "check", "--trust=libgfortran", program).stdout)

    def test_unwind_information(self) -> None:
        for flag in "-fno-asynchronous-unwind-tables", "-Wl,--no-eh-frame-hdr":
            self.assert_finding(self.build("raise(0)", flag), "app has OpenMP code without unwind information")
        for flag in "-O2", "-no-pie", "-s":
            self.assertIn("nothing found", self.execute(ULMT, "check", self.build("raise(0)", flag)).stdout)

    def test_linked_program(self) -> None:
        linking = LIBRARY, f"-Wl,-rpath,{LIBRARY.parent},--as-needed"
        output = self.execute(ULMT, "check", self.build("raise(0)", *linking)).stdout
        self.assertIn("libulmt will load libgomp.so.1", output)
        self.assert_finding(self.build("raise(0)", "-lc", *linking), "names libc before libulmt.*or use `ulmt run`")

    def test_linked_program_has_no_stock_run(self) -> None:
        program = self.build("raise(0)", LIBRARY, f"-Wl,-rpath,{LIBRARY.parent}")
        result = self.execute(ULMT, "compare", program, status=2)
        self.assert_one_line(result.stderr, "loads libulmt by itself")
        self.assertNotIn("Speed-up", result.stdout)

    def test_timeout_ends_what_a_script_started(self) -> None:
        os.mkfifo(self.directory / "never")
        writer = os.open(self.directory / "never", os.O_RDWR)  # its readers wait until this is closed
        self.addCleanup(os.close, writer)
        # A survivor holds standard error open, and execute() waits for its end.
        script = "sh -c 'cat never; true'; true"
        result = self.execute(ULMT, "compare", "--runs=1", "--timeout=0.5", "sh", "-c", script, status=1)
        self.assertIn("No run ended in time", result.stdout)


if __name__ == "__main__":
    unittest.main()
