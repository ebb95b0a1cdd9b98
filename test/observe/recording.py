"""Compare the statistics, the timeline and the graph with programs whose graphs are known.

Times are compared only with each other, or with lower bounds that the programs enforce, so load changes no verdict.
"""

from __future__ import annotations

import itertools
import os
import re
import select
import shutil
import unittest
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from xml.etree import ElementTree

from sandbox import LIBRARY, PATIENCE, SHAPES, ULMT, Result, Sandbox

ALL_FILES = {"ULMT_STATS": "stats.json", "ULMT_TRACE": "trace.json", "ULMT_GRAPH": "graph.dot"}
FORMATS = {"ULMT_STATS": "ulmt-statistics", "ULMT_TRACE": "ulmt-trace", "ULMT_GRAPH": "ulmt-graph"}
MILLISECOND = 990_000  # nanoseconds, less an allowance for the calibration of the clock
SVG = "{http://www.w3.org/2000/svg}"


def nanoseconds(microseconds: float) -> int:
    return round(microseconds * 1000)


def read_to_end(pipe: int) -> bytes:
    os.set_blocking(pipe, True)
    return b"".join(iter(lambda: os.read(pipe, 1 << 16), b""))


class Recording(Sandbox):
    def preloaded(self, *command: object, status: int = 0, **variables: Any) -> Result:
        return self.execute(*command, status=status, LD_PRELOAD=LIBRARY, OMP_MAX_TASK_PRIORITY=100, **variables)

    def record(self, *command: object, threads: int = 2, **variables: Any) -> Result:
        result = self.preloaded(*command, OMP_NUM_THREADS=threads, **ALL_FILES, **variables)
        self.load()
        return result

    def load(self) -> None:
        self.stats = self.read_json("stats.json")
        self.trace = self.read_json("trace.json")
        self.graph = (self.directory / "graph.dot").read_text(encoding="utf-8")
        self.assertTrue(self.stats["active"])
        self.assertTrue(self.graph.endswith("}\n"))

    def open_pipe(self, name: str) -> int:
        os.mkfifo(self.directory / name)
        reader = os.open(self.directory / name, os.O_RDONLY | os.O_NONBLOCK)
        self.addCleanup(os.close, reader)
        return reader

    def events(self, phase: str, category: str | None = None) -> list[Any]:
        return [e for e in self.trace["traceEvents"] if e["ph"] == phase and category in (None, e.get("cat"))]

    def edges(self, kind: str) -> list[tuple[int, int]]:
        return [(int(a), int(b)) for a, b in re.findall(rf"t(\d+) -> t(\d+) \[class={kind}", self.graph)]

    def assert_named_file(self, line: str, variable: str) -> None:
        """The line ends with the name of a whole file of that variable's format."""
        name = line.split()[-1]
        self.assertRegex(name, r"/ulmt-\w+\.\d+\.(json|dot)$")
        self.assertRegex(self.read(name).decode(), rf'(?s)"{FORMATS[variable]}".*}}\n$')

    def constructs(self) -> dict[str, int]:
        return {row["name"]: row["count"] for row in self.stats["constructs"]}


class Graphs(Recording):
    def check_timeline_against_statistics(self) -> None:
        slices = sorted(self.events("X"), key=lambda e: (e["tid"], e["ts"], e["dur"]))
        for before, after in zip(slices, slices[1:]):
            if before["tid"] == after["tid"]:
                self.assertLessEqual(nanoseconds(before["ts"]) + nanoseconds(before["dur"]), nanoseconds(after["ts"]))
        endings = Counter(e["args"]["end"] for e in slices)
        self.assertEqual({cause: endings[cause] for cause in self.stats["suspensions"]}, self.stats["suspensions"])
        work = sum(nanoseconds(e["dur"]) for e in slices)
        self.assertAlmostEqual(work, self.stats["work_ns"], delta=len(slices) + len(self.stats["threads"]))
        for thread in self.stats["threads"]:
            accounted = thread["user_ns"] + thread["runtime_ns"] + thread["idle_ns"]
            self.assertLessEqual(accounted, self.stats["elapsed_ns"])

    def test_time_between_regions_is_idle(self) -> None:
        self.record(SHAPES, "serial_gap", 200, threads=4)
        # The sleep lasts at least 200 ms, and the clocks may disagree a little.
        self.assertGreaterEqual(sum(thread["idle_ns"] > 190e6 for thread in self.stats["threads"]), 3)

    def test_tree(self) -> None:
        calls_that_branch = 232  # of fibonacci(12)
        for threads in (1, 2, 8, 64):
            with self.subTest(threads=threads):
                self.assertEqual(self.record(SHAPES, "tree", 12, threads=threads).stdout, "144\n")
                self.assertEqual((self.stats["tasks"], self.stats["regions"]), (2 * calls_that_branch, 1))
                self.assertEqual(list(self.constructs().values()), [calls_that_branch] * 2)
                self.assertTrue(all(name.startswith("fibonacci._omp_fn.") for name in self.constructs()))
                self.assertEqual(sum(thread["tasks"] for thread in self.stats["threads"]), self.stats["tasks"])
                self.assertEqual(len(self.stats["threads"]), threads)
                self.assertEqual([(row["priority"], row["count"]) for row in self.stats["priorities"]], [(0, 464)])
                finished = Counter(e["cat"] for e in self.events("X") if e["args"]["end"] == "finished")
                self.assertEqual(finished, {"task": self.stats["tasks"], "implicit": threads})
                children = Counter(parent for parent, _ in self.edges("parent"))
                self.assertEqual(list(children.values()), [2] * calls_that_branch)
                self.check_timeline_against_statistics()

    def test_wavefront(self) -> None:
        width = 6
        cells = range(width * width)
        expected = sorted([(c - 1, c) for c in cells if c % width] + [(c - width, c) for c in cells if c >= width])
        for threads in (1, 2, 8):
            with self.subTest(threads=threads):
                self.record(SHAPES, "wavefront", width, threads=threads)
                cell = {e["args"]["task"]: e["args"]["priority"] for e in self.events("X", "task")}
                self.assertEqual(sorted((cell[a], cell[b]) for a, b in self.edges("depend")), expected)
                arrows = list(zip(self.events("s"), self.events("f")))
                self.assertEqual(
                    sorted((cell[a["args"]["task"]], cell[b["args"]["task"]]) for a, b in arrows), expected
                )
                self.assertTrue(all(a["id"] == b["id"] and a["ts"] <= b["ts"] for a, b in arrows))
                by_priority = {row["priority"]: row["count"] for row in self.stats["priorities"]}
                self.assertEqual(by_priority, dict.fromkeys(cells, 1))
                self.check_timeline_against_statistics()

    def test_each_edge_appears_once(self) -> None:
        for readers, threads in itertools.product((1, 2, 3, 40), (1, 8)):
            with self.subTest(readers=readers, threads=threads):
                self.record(SHAPES, "fan", readers, threads=threads)
                first, *middle, last = sorted(child for _, child in self.edges("parent"))
                expected = [(first, task) for task in middle] + [(task, last) for task in middle]
                self.assertEqual(sorted(self.edges("depend")), expected)
                self.assertEqual(len(self.events("f")), len(expected))

    def test_nested_teams(self) -> None:
        for kind in ("micro", "threads"):
            with self.subTest(kind=kind):
                self.record(SHAPES, "nested", 3, ULMT_NESTED=kind)
                nested = self.stats["nested_micro"] + self.stats["nested_threads"]
                self.assertEqual((self.stats["regions"], nested, self.stats["tasks"]), (7, 6, 18))
                self.assertEqual(self.stats["nested_micro"] > 0, kind == "micro")
                finished = Counter(e["cat"] for e in self.events("X") if e["args"]["end"] == "finished")
                self.assertEqual(finished, {"task": 18, "implicit": 20})
                children = Counter(parent for parent, _ in self.edges("parent"))
                self.assertEqual(Counter(children.values()), {9: 2, 1: 18})
                self.check_timeline_against_statistics()

    def test_percentiles(self) -> None:
        self.record(SHAPES, "chain", 21)
        runs: Counter[int] = Counter()
        for event in self.events("X", "task"):
            runs[event["args"]["task"]] += nanoseconds(event["dur"])
        times = sorted(runs.values())
        (row,) = self.stats["constructs"]
        self.assertAlmostEqual(row["run_ns"]["median"] / times[10], 1, delta=0.033)
        self.assertAlmostEqual(row["run_ns"]["p99"] / times[20], 1, delta=0.033)
        self.assertGreaterEqual(
            row["response_ns"]["median"], max(row["run_ns"]["median"], row["start_delay_ns"]["median"])
        )

    def test_preemption(self) -> None:
        self.record(SHAPES, "preemption", 0)
        self.assertGreater(self.stats["preemptions"], 0)
        self.assertGreater(self.stats["peak_stacks"], 0)
        self.assertIn(self.stats["source"], ("signal", "kmod"))
        self.assertEqual(len(self.events("i", "preemption")), self.stats["preemptions"])
        victims = [e for e in self.events("X") if e["args"]["end"] == "preempted"]
        self.assertIn(("spin._omp_fn.0", 1), [(e["name"], e["args"]["priority"]) for e in victims])
        self.check_timeline_against_statistics()
        self.assertIn(f"preemption ({len(victims)})", self.execute(ULMT, "report", "trace.json").stdout)

    def test_contended_lock(self) -> None:
        self.record(SHAPES, "contention", 4, ULMT_TIED="relaxed")
        (lock,) = self.stats["locks"]
        self.assertEqual((lock["name"], lock["waits"]), ("busy_lock", 4))
        self.assertTrue(0 < lock["longest_wait_ns"] < lock["total_wait_ns"])
        self.assertGreaterEqual(self.stats["suspensions"]["lock"], 4)
        self.assertGreater(self.stats["steals"], 0)
        self.assertRegex(self.execute(ULMT, "report", "stats.json").stdout, r" 4 .* busy_lock\n")

    def test_short_lived_threads_share_recorders(self) -> None:
        self.record(SHAPES, "short_lived_threads", 200, threads=1)
        self.assertEqual((self.stats["tasks"], len(self.stats["threads"])), (200, 1))


class Span(Recording):
    def test_serial_shapes(self) -> None:
        shapes = ("chain", "taskwaits", "batches", "groups", "undeferred", "barriers", "regions")
        for shape, threads in itertools.product(shapes, (1, 2, 8)):
            with self.subTest(shape=shape, threads=threads):
                self.record(SHAPES, shape, 10, threads=threads)
                self.assertGreaterEqual(self.stats["span_ns"], 10 * MILLISECOND)
                self.assertLessEqual(self.stats["span_ns"], min(self.stats["work_ns"], self.stats["elapsed_ns"]))

    def test_parallel_shapes(self) -> None:
        """Of several pieces of at least a millisecond, only one can lie on the longest path."""
        for shape, size, threads, pieces in (
            ("independent", 20, 1, 20),
            ("independent", 20, 8, 20),
            ("side_by_side", 1, 16, 16),
        ):
            with self.subTest(shape=shape, threads=threads):
                self.record(SHAPES, shape, size, threads=threads)
                work, span = self.stats["work_ns"], self.stats["span_ns"]
                self.assertTrue(MILLISECOND <= span <= work - (pieces - 1) * MILLISECOND, (work, span))
                self.assertAlmostEqual(self.stats["parallelism"], work / span, delta=0.002)


class Files(Recording):
    def test_summary(self) -> None:
        result = self.preloaded(SHAPES, "tree", 5, ULMT_STATS=1)
        self.assertRegex(result.stderr, r"^libulmt: tasks 14, parallel regions 1, threads 2, elapsed")
        self.assertEqual(os.listdir(self.directory), [])

    def test_words_for_yes_and_no_are_not_names(self) -> None:
        for no in ("off", "False", " 0\r"):
            self.assertEqual(self.preloaded(SHAPES, "tree", 5, **dict.fromkeys(ALL_FILES, no)).stderr, "")
        self.assertRegex(self.preloaded(SHAPES, "tree", 5, ULMT_STATS="TRUE\r").stderr, "^libulmt: tasks 14")
        self.assertEqual(os.listdir(self.directory), [])
        for variable, yes in itertools.product(("ULMT_TRACE", "ULMT_GRAPH"), ("1", "Yes ")):
            result = self.preloaded(SHAPES, "tree", 5, **{variable: yes})
            self.assert_one_line(result.stderr, "^libulmt: the (timeline|task graph) is in ")
            self.assert_named_file(result.stderr, variable)
        self.assertEqual(len(os.listdir(self.directory)), 4)

    def test_no_turns_preemption_off(self) -> None:
        self.assertEqual(self.record(SHAPES, "wavefront", 3, ULMT_PREEMPT=0).stderr, "")
        self.assertEqual(self.stats["source"], "off")

    def test_process_without_openmp_writes_nothing(self) -> None:
        self.assertEqual(self.preloaded(SHAPES, "no such shape", 0, status=2, **ALL_FILES).stderr, "")
        self.assertEqual(os.listdir(self.directory), [])

    def test_bad_settings(self) -> None:
        result = self.record(SHAPES, "tree", 5, ULMT_TICK_US="soon\n")
        self.assert_one_line(result.stderr, r"ULMT_TICK_US=soon\? .* from 25 to 1000; using 100")
        result = self.record(SHAPES, "tree", 5, ULMT_TRUST="yes")
        self.assert_one_line(result.stderr, "ULMT_TRUST=yes is not valid: expected file names .* all; leaving it unset")
        self.assert_one_line(self.record(SHAPES, "tree", 5, ULMT_STAT=1).stderr, "ULMT_STAT is not a setting")

    def test_recording_is_bounded(self) -> None:
        result = self.record(SHAPES, "tree", 21, threads=8, ULMT_RECORD_MB=1)
        self.assert_one_line(result.stderr, "stopped at ULMT_RECORD_MB=1")
        self.assertEqual(self.stats["tasks"], 35420)
        self.assertTrue(self.trace["otherData"]["truncated"])
        self.assertTrue(0 < len(self.events("X")) < 2**20 / 24)
        self.assertIn("truncated=true", self.graph)
        nodes = {int(node) for node in re.findall(r"^  t(\d+) \[", self.graph, re.MULTILINE)}
        self.assertLessEqual(set(itertools.chain(*self.edges("parent"))), nodes)

    def test_unwritable_files(self) -> None:
        os.mkfifo(self.directory / "unread")
        causes = {"missing/file": "No such file", ".": "Is a directory", "/dev/full": "No space", "unread": "No such"}
        for variable, (path, cause) in itertools.product(ALL_FILES, causes.items()):
            with self.subTest(variable=variable, path=path):
                result = self.preloaded(SHAPES, "tree", 10, **{variable: path})  # type: ignore[arg-type]
                self.assertEqual(result.stdout, "55\n")
                self.assert_one_line(result.stderr, f"cannot write {variable}={path}: {cause}")

    def test_file_size_limit(self) -> None:
        script = 'ulimit -f 1; LD_PRELOAD="$0" exec "$1" tree 10'
        result = self.execute("sh", "-c", script, LIBRARY, SHAPES, ULMT_TRACE="trace.json")
        self.assert_one_line(result.stderr, "File too large")
        self.assertEqual((self.directory / "trace.json").read_text(), "")

    def test_standard_output_keeps_the_programs_text(self) -> None:
        script = '{ echo before; LD_PRELOAD="$0" "$1" tree 10; } >both'
        self.execute("sh", "-c", script, LIBRARY, SHAPES, ULMT_GRAPH="/dev/stdout")
        self.assertRegex((self.directory / "both").read_text(), r"(?s)^before\ndigraph.*}\n55\n$")

    def test_names_of_files(self) -> None:
        (self.directory / "elsewhere").mkdir()
        self.preloaded(SHAPES, "change_directory", 1, "elsewhere", ULMT_STATS="%r.%p.%%p.%s", PMI_RANK=3)
        (file,) = self.directory.glob("3.*")
        self.assertEqual(file.name, f"3.{self.read_json(file.name)['pid']}.%p.%s")

    def test_fork(self) -> None:
        self.preloaded(SHAPES, "forks", 3, OMP_NUM_THREADS=1, ULMT_STATS="%p.json", ULMT_GRAPH="%p.dot")
        self.assertEqual(sorted(self.read_json(file.name)["tasks"] for file in self.directory.glob("*.json")), [1, 3])
        self.assertEqual(sorted(file.read_text().count("->") for file in self.directory.glob("*.dot")), [1, 3])

    def test_exit_while_other_threads_record(self) -> None:
        self.record(SHAPES, "exit_amid_work", 8, threads=4, status=7, ULMT_RECORD_MB=1)
        self.assertGreater(self.stats["tasks"], 1)


class Replacing(Recording):
    def test_other_files_are_left_alone(self) -> None:
        self.record(SHAPES, "tree", 5)
        program = shutil.copy(SHAPES, self.directory)
        others = [program, self.write("script", b"#!/bin/sh\n"), self.write("input.json", b'{\n  "format": "mine"}')]
        others += [self.write("zeros", bytes(100)), "link"]
        (self.directory / "link").symlink_to("script")
        for variable, own in ALL_FILES.items():
            for name in others + [name for name in ALL_FILES.values() if name != own]:
                with self.subTest(variable=variable, name=name):
                    before = self.read(name)
                    result = self.preloaded(program, "tree", 10, **{variable: name})
                    self.assertEqual((result.stdout, self.read(name)), ("55\n", before))
                    self.assert_one_line(result.stderr, f"{variable}={name} is not an earlier .* left alone")
                    self.assert_named_file(result.stderr, variable)

    def test_file_that_the_program_writes(self) -> None:
        result = self.preloaded(SHAPES, "write_result", 42, "result", ULMT_TRACE="result")
        self.assertEqual(self.read("result"), b"42\n")
        self.assert_one_line(result.stderr, "ULMT_TRACE=result is not an earlier timeline")
        self.assert_named_file(result.stderr, "ULMT_TRACE")

    def test_empty_earlier_and_unfinished_files_are_replaced(self) -> None:
        for keep in (0, None, 60):
            for name in ALL_FILES.values():
                self.write(name, b"" if keep == 0 else self.read(name)[:keep])
                (self.directory / name).chmod(0o755)  # as on a file system that has no modes
            self.assertEqual(self.record(SHAPES, "tree", 5).stderr, "")
        self.assertCountEqual(os.listdir(self.directory), ALL_FILES.values())

    def test_one_file_for_two_outputs(self) -> None:
        (self.directory / "here").symlink_to(".")
        (self.directory / "dangling").symlink_to("target")
        os.link(self.directory / self.write("empty", b""), self.directory / "twin")
        names = (("new", "new"), ("out0", "here/out%r"), ("target", "dangling"), ("empty", "twin"))
        for (first, second), (name, alias) in itertools.product(itertools.combinations(ALL_FILES, 2), names):
            with self.subTest(first=first, second=second, alias=alias):
                result = self.preloaded(SHAPES, "tree", 5, **{first: name, second: alias})
                self.assertIn(FORMATS[first], self.read(name).decode())
                self.assert_one_line(result.stderr, f"{second}={alias} is also the file of {first}")
                self.assert_named_file(result.stderr, second)
            if name == "empty":
                self.write(name, b"")
            else:
                (self.directory / name).unlink()

    def test_one_stream_for_every_output(self) -> None:
        script = 'LD_PRELOAD="$0" "$1" tree 3 >all'
        for name in ("/dev/null", "/dev/stdout"):
            self.assertEqual(
                self.execute("sh", "-c", script, LIBRARY, SHAPES, **dict.fromkeys(ALL_FILES, name)).stderr, ""
            )
        self.assertEqual(re.findall(r"ulmt-\w+", self.read("all").decode()), list(FORMATS.values()))

    def test_shared_pipe_does_not_end_between_outputs(self) -> None:
        """The timeline comes between the two, and is too long for its own pipe, so the program waits there."""
        shared, between = self.open_pipe("shared"), self.open_pipe("between")
        files = {"ULMT_STATS": "shared", "ULMT_TRACE": "between", "ULMT_GRAPH": "shared"}
        with ThreadPoolExecutor() as pool:
            run = pool.submit(self.preloaded, SHAPES, "tree", 16, **files)
            select.select([between], [], [], PATIENCE)
            first = os.read(shared, 1 << 16)
            has_ended = bool(select.select([shared], [], [], 0)[0])
            read_to_end(between)
            second = read_to_end(shared)
        self.assertFalse(has_ended)
        self.assertEqual(run.result().stderr, "")
        self.assertRegex(first + second, b"(?s)^{.*ulmt-statistics.*}\ndigraph.*}\n$")

    def test_pipe(self) -> None:
        reader = self.open_pipe("pipe")
        self.assertEqual(self.preloaded(SHAPES, "tree", 3, ULMT_GRAPH="pipe").stderr, "")
        self.assertRegex(os.read(reader, 1 << 16), b"(?s)^digraph.*}\n$")


class Names(Recording):
    def assert_in_every_format(self, name: str, shortened: str = "") -> None:
        """The files have the whole name, and `ulmt report` may show a shorter one."""
        shown = shortened or name
        self.assertTrue(any(name in construct for construct in self.constructs()), self.constructs())
        self.assertTrue(any(name in event["name"] for event in self.events("X")))
        self.assertIn(shown, self.execute(ULMT, "report", "stats.json").stdout)
        for wanted, *command in (
            (name, "dot", "-Tsvg", "graph.dot"),
            (shown, ULMT, "report", "trace.json"),
            (shown, ULMT, "report", "--html", "trace.json"),
        ):
            picture = ElementTree.fromstring(self.execute(*command).stdout)
            self.assertTrue(any(wanted in (text.text or "") for text in picture.iter(f"{SVG}text")), command)

    def test_cxx(self) -> None:
        self.record(SHAPES.with_name("observe_names"))
        self.assert_in_every_format("extend<int>(std::vector<int, std::allocator<int> >&)", "extend._omp_fn.0")
        self.assert_in_every_format('operator"" _tasks')

    def test_any_bytes(self) -> None:
        self.record(SHAPES, "independent", 1)
        (plain,) = self.constructs()
        odd = os.fsdecode(b"</text><b>&amp;\\N\"'%s\x1b\xff\xc3\xa9\\")
        self.execute("objcopy", f"--redefine-sym={plain}={odd}", SHAPES, 'a"<b>')
        self.record('./a"<b>', "independent", 1)
        self.assertEqual(self.stats["program"], 'a"<b>')
        self.assert_in_every_format("</text><b>&amp;\\N\"'%s??é\\")

    def test_stripped_program(self) -> None:
        self.execute("strip", "-o", "stripped", SHAPES)
        self.record("./stripped", "independent", 1)
        (name,) = self.constructs()
        self.assertRegex(name, r"^stripped\+0x[0-9a-f]+$")
        self.assertRegex(self.execute("addr2line", "-fe", SHAPES, name.split("+")[1]).stdout, "^independent")

    def test_closed_plugin(self) -> None:
        self.record(SHAPES, "closed_plugin", 3, SHAPES.with_name("libobserve_plugin.so"))
        self.assertEqual(self.constructs(), {"plugin_tasks._omp_fn.0": 3})


if __name__ == "__main__":
    unittest.main()
