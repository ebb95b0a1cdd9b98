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
