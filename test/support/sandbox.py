"""A base for unittest cases that run programs in a directory of their own."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

from run_preloaded import clean_environment

BUILD = Path(os.environ.get("TEST_BUILD_DIR", "build")).resolve()
SOURCE = Path(os.environ.get("TEST_SOURCE_DIR", ".")).resolve()
LIBRARY = Path(os.environ.get("TEST_LIBRARY", BUILD / "libulmt.so")).resolve()
ULMT = BUILD / "ulmt"
SHAPES = BUILD / "test/observe/observe_shapes"
PATIENCE = 120  # seconds; only a hang takes this long

Result = subprocess.CompletedProcess[str]


class Sandbox(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory(prefix="ulmt-test-")
        self.addCleanup(scratch.cleanup)
        self.directory = Path(scratch.name)

    def execute(self, *command: object, status: int | None = 0, stdin: str = "", **variables: object) -> Result:
        """Run a command, with two threads unless told otherwise, and check its exit status."""
        settings = {name: str(value) for name, value in variables.items()}
        result = subprocess.run(
            [str(word) for word in command],
            env=clean_environment() | {"OMP_NUM_THREADS": "2", "LC_ALL": "C"} | settings,
            cwd=self.directory,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=PATIENCE,
            check=False,
        )
        if status is not None:
            self.assertEqual(result.returncode, status, f"{command}\n{result.stdout[-2000:]}{result.stderr}")
        return result

    def write(self, name: str, contents: bytes) -> str:
        (self.directory / name).write_bytes(contents)
        return name

    def read(self, name: str) -> bytes:
        return (self.directory / name).read_bytes()

    def read_json(self, name: str) -> Any:
        return json.loads((self.directory / name).read_text(encoding="utf-8"))

    def assert_one_line(self, text: str, pattern: str) -> None:
        self.assertEqual(len(text.splitlines()), 1, text)
        self.assertRegex(text, pattern)
