"""Runs the programs on each runtime, and collects what they print."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from machine import BenchError, downloads
from model import Case, Sample, Side, Values
from terms import LIBGOMP, LIBOMP, LIBULMT

ROOT = Path(__file__).resolve().parents[2]
TIMEOUT_SECONDS = 60
FOREIGN_SETTINGS = ("OMP_", "GOMP_", "KMP_", "ULMT_", "LD_PRELOAD")
# Valgrind runs one thread at a time, so a spinning thread would count the others' turns as its own instructions.
COUNTING_SETTINGS = {"OMP_WAIT_POLICY": "passive"}
COUNTER = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--fair-sched=yes", "--cachegrind-out-file=counts"]
# Open MPI's, which other launchers ignore.
MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
}


class RunError(BenchError):
    """One run gave no figures."""


def parse_values(output: str) -> Values:
    return {name: float(value) for name, value in re.findall(r"^(\w+) (\S+)$", output, re.MULTILINE)}


def is_driver(command: str) -> bool:
    """A driver is a script that runs a real program. It stays in the source tree."""
    return command.startswith("bench/real/")


@contextlib.contextmanager
def busy_process() -> Iterator[None]:
    """Keep one core busy. The loop also ends by itself should we be killed."""
    with subprocess.Popen(["sh", "-c", f"while kill -0 {os.getpid()} 2>/dev/null; do :; done"]) as process:
        try:
            yield
        finally:
            process.kill()


class Runner:
    def __init__(self, build: Path, scratch: Path, cores: int, libomp: Path | None) -> None:
        self.build, self.scratch, self.cores = build, scratch, cores
        self.messages: dict[str, str] = {}  # each distinct line that libulmt printed, and the first program it ran
        self.drivers_environment = downloads() / "real"  # made by bench/real/install.sh
        # The loader splits its variables at spaces and colons, which the build directory's name may have.
        for library in ("libulmt.so", "libulmt-mpi.so"):
            (scratch / library).symlink_to(build / library)
        self.runtimes: dict[str, Mapping[str, str]] = {
            "libgomp": {},
            "libulmt": {"LD_PRELOAD": f"{scratch}/libulmt.so"},
        }
        if libomp:
            (scratch / "libomp").mkdir()
            (scratch / "libomp/libgomp.so.1").symlink_to(libomp)
            self.runtimes["libomp"] = {"LD_LIBRARY_PATH": f"{scratch}/libomp"}

    def launcher(self, program: str) -> list[str]:
        if is_driver(program):
            return [str(self.drivers_environment / "bin/python"), "-B", str(ROOT / program)]
        return [str(self.build / program)]

    def execute(
        self, command: str, side: Side, threads: int, tool: Sequence[str] = (), ranks: int = 0
    ) -> subprocess.CompletedProcess[str]:
        program, *arguments = f"{command} {side.arguments}".split()
        env = {name: value for name, value in os.environ.items() if not name.startswith(FOREIGN_SETTINGS)}
        settings = {
            "OMP_NUM_THREADS": threads,
            "OMP_MAX_TASK_PRIORITY": 1000,
            **self.runtimes[side.runtime],
            **side.env,
        }
        # Set by env, so that timeout itself runs without the preload.
        wrapper = ["timeout", "--foreground", "--kill-after=5", str(TIMEOUT_SECONDS)]
        if ranks:
            env.update(MPI_SETTINGS)
            wrapper += ["mpiexec", "--bind-to", "none", "-n", str(ranks)]
        wrapper += ["env", *(f"{name}={value}" for name, value in settings.items())]
        line = [*wrapper, *tool, *self.launcher(program), *arguments]
        done = subprocess.run(line, cwd=self.scratch, env=env, capture_output=True, text=True, check=False)
        if done.returncode == 124:
            raise RunError(f"{program} took over {TIMEOUT_SECONDS} s")
        if done.returncode != 0:
            last_words = done.stderr.strip().rpartition("\n")[2]
            raise RunError(f"{program} ended with status {done.returncode} {last_words}".strip())
        for message in re.findall(r"^(?:lib)?ulmt\b.*", done.stderr, re.MULTILINE):
            self.messages.setdefault(message, program)
        if re.search(r"stand(s|ing) down", done.stderr):
            raise RunError(f"libulmt stood down in {program}")
        return done

    def check_runtime(self, command: str, side: Side, counter: str) -> None:
        """A preload or a search path that has no effect would compare libgomp with itself."""
        if side.runtime == "libulmt":
            with tempfile.TemporaryDirectory(dir=self.scratch) as directory:
                self.execute(command, replace(side, env={"ULMT_STATS": f"{Path(directory).name}/%p.json"}), self.cores)
                if not any(json.loads(file.read_text()).get(counter) for file in Path(directory).iterdir()):
                    raise RunError(f"{self.build}/libulmt.so ran no {counter} when preloaded")
        elif side.runtime == "libomp":
            banner = self.execute(command, replace(side, env={"KMP_VERSION": "1"}), self.cores).stderr
            if "OMP version" not in banner:
                raise RunError("LLVM's libomp was not loaded in place of libgomp")

    def check_runtimes(self) -> None:
        for side in (LIBULMT, LIBOMP):
            if side.runtime in self.runtimes:
                self.check_runtime("bench/fib 10 1", side, "tasks")

    @cached_property
    def steps_per_us(self) -> float:
        return parse_values(self.execute("bench/calibrate", LIBGOMP, 1).stdout)["steps_per_us"]

    def hashtag_rate(self, command: str) -> float:
        """The rate for the command's --load. A single estimate, taken in a fast moment, would overload the service."""
        command = command.replace("--rate {rate}", "--find-rate")
        rates = [parse_values(self.execute(command, LIBGOMP, self.cores).stdout)["rate"] for _ in range(5)]
        return statistics.median(rates)

    def calibrated(self, command: str) -> str:
        command = re.sub(r"\{steps\[(\d+)]}", lambda ns: str(round(int(ns[1]) * self.steps_per_us / 1000)), command)
        return re.sub(r"\{rate}", lambda _: str(self.hashtag_rate(command)), command)

    def count_instructions(self, command: str, side: Side, baseline: int) -> Values:
        """Count a small run too, and subtract it: that leaves out the start of the process and the team."""
        size, _, rest = side.arguments.partition(" ")
        counts, operations = [], []
        for first in (baseline, size):
            sized = replace(side, arguments=f"{first} {rest}", env={**side.env, **COUNTING_SETTINGS})
            operations.append(parse_values(self.execute(command, sized, self.cores, COUNTER).stdout)["operations"])
            counts.append(int((self.scratch / "counts").read_text().rpartition("summary:")[2].split()[0]))
        return {"instructions": (counts[1] - counts[0]) / (operations[1] - operations[0])}

    def obstacle(self, case: Case) -> str:
        """Why the case cannot run here, if it cannot."""
        program = case.command.split()[0]
        if is_driver(program):
            if not (self.drivers_environment / "requirements").exists():
                return "bench/real/install.sh has not installed the real programs"
        elif not (self.build / program).exists():
            return f"{program} is not built"
        return next((f"{need} is not installed" for need in case.needs if not shutil.which(need, os.F_OK)), "")

    def run_once(self, case: Case, command: str, side: Side) -> Values:
        if case.baseline:
            return self.count_instructions(command, side, case.baseline)
        return parse_values(self.execute(command, side, self.cores * case.threads_per_core, ranks=case.ranks).stdout)

    def measure(self, case: Case, runs: int, progress: Callable[[], None]) -> dict[str, Sample]:
        """The sides take turns, and a different one goes first in each round, so that drift hits all alike."""
        command = self.calibrated(case.command)
        sides = [side for side in case.sides if side.runtime in self.runtimes]
        samples = {side.name: Sample() for side in sides}
        with busy_process() if case.beside_busy_process else contextlib.nullcontext():
            for _ in range(max(1, round(runs * case.run_share))):
                for side in [side for side in sides if not samples[side.name].failure]:
                    try:
                        # A real program may bring its own libgomp, under a name that the search path misses.
                        if is_driver(command) and not samples[side.name].runs:
                            self.check_runtime(command, side, "regions")
                        samples[side.name].runs.append(self.run_once(case, command, side))
                    except RunError as error:
                        samples[side.name].failure = str(error)
                sides = sides[1:] + sides[:1]
                progress()
        return samples
