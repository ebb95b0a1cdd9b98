"""A run that SIGTERM or SIGINT ends leaves its outputs, and otherwise behaves as it would without libulmt."""

from __future__ import annotations

import fcntl
import json
import os
import select
import subprocess
import time
import unittest
from pathlib import Path
from signal import SIGINT, SIGTERM, Signals
from typing import Any

from recording import ALL_FILES, Recording, read_to_end
from run_preloaded import clean_environment
from sandbox import LIBRARY, PATIENCE, SHAPES

ENDINGS = SHAPES.with_name("observe_endings")
TASKS = 2000


class Ended(Recording):
    def start(self, scenario: str, signal: Signals, stderr: int = subprocess.PIPE, **variables: str) -> Any:
        child = subprocess.Popen(
            [ENDINGS, scenario, str(int(signal))],
            env=clean_environment() | {"LD_PRELOAD": str(LIBRARY), "OMP_NUM_THREADS": "2"} | variables,
            cwd=self.directory,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            bufsize=0,
        )
        self.addCleanup(child.communicate)
        self.addCleanup(child.kill)
        if scenario == "spin":
            self.assertEqual(child.stdout and child.stdout.read(6), b"ready\n")
        return child

    def await_output(self, pipe: int) -> None:
        self.assertTrue(select.select([pipe], [], [], PATIENCE)[0])


class Signalled(Ended):
    def test_outputs_are_whole(self) -> None:
        for signal in SIGTERM, SIGINT:
            child = self.start("spin", signal, **ALL_FILES)
            child.send_signal(signal)
            self.assertEqual((child.wait(PATIENCE), child.stderr.read()), (-signal, b""))
            self.load()
            self.assertEqual((self.stats["signal"], self.stats["tasks"]), (signal.name, TASKS + 2))
            self.assertEqual(self.graph.count("class=parent"), TASKS + 2)
            running = [event for event in self.events("X") if event["args"]["end"] == "unfinished"]
            self.assertEqual([event["name"] for event in running], ["spin._omp_fn.1"] * 2)
            self.assertGreaterEqual(self.stats["span_ns"] + 2, max(event["dur"] for event in running) * 1000)

    def test_summary(self) -> None:
        result = self.preloaded(ENDINGS, "small_stack", int(SIGINT), status=-SIGINT, ULMT_STATS=1)
        self.assertRegex(result.stderr, rf"^libulmt: tasks {TASKS}, .*, ended by SIGINT\n")

    def test_small_stack(self) -> None:
        self.record(ENDINGS, "small_stack", int(SIGTERM), status=-SIGTERM)

    def test_handlers_that_raise_it_again(self) -> None:
        for scenario in "handler_before", "handler_after", "one_shot", "kill_then_exit":
            for signal in SIGTERM, SIGINT:
                with self.subTest(scenario=scenario, signal=signal):
                    result = self.record(ENDINGS, scenario, int(signal), status=-signal)
                    self.assertEqual((result.stdout, self.stats["signal"]), ("ready\n", signal.name))

    def test_ignored_also_across_exec(self) -> None:
        for scenario in "ignored_before", "ignored_after":
            self.preloaded(ENDINGS, scenario, int(SIGTERM), **ALL_FILES)
        self.assertEqual(os.listdir(self.directory), [])

    def test_sigwait(self) -> None:
        self.record(ENDINGS, "waits_for_it", int(SIGTERM))
        self.assertNotIn("signal", self.stats)

    def test_dispositions_are_the_programs(self) -> None:
        for scenario in "child_in_sigsuspend", "old_installers":
            self.record(ENDINGS, scenario, int(SIGTERM))

    def test_forked_children(self) -> None:
        self.preloaded(ENDINGS, "children", int(SIGTERM), ULMT_STATS="%p.json")
        runs = [self.read_json(name) for name in os.listdir(self.directory)]
        self.assertCountEqual([(r["tasks"], r.get("signal")) for r in runs], [(TASKS, None), (2 * TASKS, "SIGTERM")])

    def test_signals_and_input_during_the_writing(self) -> None:
        """The program waits in the timeline, which is too long for its pipe."""
        for scenario in "spin", "buffered_result", "exit_elsewhere":
            with self.subTest(scenario=scenario):
                pipe = self.open_pipe(scenario)
                child = self.start(scenario, SIGTERM, ULMT_TRACE=scenario, ULMT_GRAPH=f"{scenario}.dot")
                if scenario == "spin":
                    child.send_signal(SIGTERM)
                self.await_output(pipe)
                child.stdin.write(b"x")
                for _ in range(3):
                    child.send_signal(SIGTERM)
                while not Path(f"/proc/{child.pid}/timers").read_text():  # the handler's, so it has run
                    self.assertIsNone(child.poll())
                    time.sleep(0.001)
                self.assertGreater(len(json.loads(read_to_end(pipe))["traceEvents"]), TASKS)
                if scenario == "spin":
                    self.assertEqual(child.wait(PATIENCE), -SIGTERM)
                else:  # without the timeline it would have ended before the signal
                    self.assertEqual((child.wait(PATIENCE), child.stdout.read()), (0, b"result"))
                self.assertTrue(self.read(f"{scenario}.dot").endswith(b"}\n"))

    def test_stuck_outputs(self) -> None:
        """Side by side, since each takes seconds to give up. The graph comes after what is stuck."""
        self.open_pipe("unread")
        at_exit = self.open_pipe("at_exit")
        full = self.open_pipe("full") and os.open(self.directory / "full", os.O_WRONLY)
        self.addCleanup(os.close, full)
        os.write(full, bytes(fcntl.fcntl(full, fcntl.F_GETPIPE_SZ)))
        with (self.directory / "locked").open("w") as locked:
            fcntl.flock(locked, fcntl.LOCK_EX)
            children = [
                self.start("run_tasks", SIGINT, ULMT_TRACE="at_exit", ULMT_GRAPH="0.dot"),
                self.start("small_stack", SIGINT, ULMT_TRACE="unread", ULMT_GRAPH="1.dot"),
                self.start("small_stack", SIGINT, ULMT_STATS="locked", ULMT_GRAPH="2.dot"),
                self.start("small_stack", SIGINT, stderr=full, ULMT_STATS="1", ULMT_GRAPH="3.dot"),
            ]
            self.await_output(at_exit)
            children[0].send_signal(SIGINT)
            self.assertEqual([child.wait(PATIENCE) for child in children], [-SIGINT] * 4)
        for child in children[:3]:
            self.assert_one_line(child.stderr.read().decode(), "cannot write .*: it is stuck")
        for index in range(4):
            self.assertTrue(self.read(f"{index}.dot").endswith(b"}\n"))
        self.assertEqual(self.read("locked"), b"")


class Locked(Ended):
    def test_signal_inside_malloc(self) -> None:
        program = SHAPES.with_name("observe_locked")
        self.record(program, status=-SIGTERM)
        self.assertEqual(self.constructs(), {"_Z8run_taskPi._omp_fn.0": 1})
        self.assertEqual([cause["name"] for cause in self.stats["causes"]], ["observe_locked"])
        result = self.preloaded(program, status=-SIGTERM, ULMT_STATS=1, ULMT_TRACE="/dev/full")
        self.assertRegex(result.stderr, "(?s)ended by SIGTERM.*No space left")


if __name__ == "__main__":
    unittest.main()
