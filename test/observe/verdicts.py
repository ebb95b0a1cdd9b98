"""What `ulmt compare` and `ulmt check` say must be true of the run."""

from __future__ import annotations

import os
import unittest

from sandbox import ULMT, Sandbox


class Verdicts(Sandbox):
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
