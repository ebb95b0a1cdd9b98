"""The README shows examples/priority.c, what it prints at a terminal, and a remedy that works."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
README = (ROOT / "README.md").read_text(encoding="utf-8")
ENVIRONMENT = {name: value for name, value in os.environ.items() if not re.match("G?OMP_|ULMT_", name)}


def block(language):
    (text,) = re.findall(rf"^```{language}\n(.*?)^```", README, re.DOTALL | re.MULTILINE)
    return text


class Readme(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.clone = Path(scratch.name)
        (self.clone / "build").symlink_to(os.environ["TEST_BUILD_DIR"])
        (self.clone / "examples").symlink_to(ROOT / "examples")

    def type(self, command, hangs_after=None):
        """Return the lines that the terminal shows. A command that hangs is ended after so many, with "^C"."""
        screen, terminal = os.openpty()
        options = {"cwd": self.clone, "env": ENVIRONMENT, "stdout": terminal, "stderr": terminal}
        process = subprocess.Popen(command, shell=True, start_new_session=True, **options)
        with process, open(screen) as output:
            os.close(terminal)
            lines = [output.readline() for _ in range(hangs_after or 0)]
            try:
                self.assertEqual(process.wait(0.3 if hangs_after else 60), 0, command)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
            with contextlib.suppress(OSError):  # a terminal ends with EIO
                lines.extend(output)
        return [line.rstrip("\n") for line in lines] + ["^C"] * (process.returncode != 0)

    def test_the_program_is_the_example(self):
        self.assertEqual(block("c"), (ROOT / "examples/priority.c").read_text())

    def test_each_command_prints_what_is_shown(self):
        steps = [step.splitlines() for step in block("console").split("$ ")[1:]]
        self.assertEqual(len(steps), 3)
        for command, *shown in steps:
            self.assertEqual(self.type(command, shown.index("^C") if "^C" in shown else None), shown)

    def test_an_unused_thread_local_turns_preemption_off_until_the_program_is_trusted(self):
        (self.clone / "unused.c").write_text("_Thread_local int unused;\n")
        self.type("gcc -fopenmp examples/priority.c unused.c -o app")
        *lines, last = self.type("build/ulmt run -- ./app", hangs_after=2)
        self.assertEqual(last, "^C")
        self.assertIn("ULMT_TRUST=app", lines[1])
        (remedy,) = re.findall(r"`(ULMT_TRUST=app .*?)`", README)
        self.assertEqual(self.type(remedy), block("console").splitlines()[-2:])


if __name__ == "__main__":
    unittest.main()
