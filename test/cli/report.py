"""`ulmt report`: its files, and its tables."""

from __future__ import annotations

import gzip
import json
import os
import re
import unittest
from typing import Any
from xml.etree import ElementTree

from command import TROUBLE, Command
from sandbox import SHAPES, SOURCE, ULMT


def trace_of(slices: int) -> bytes:
    """Two lanes of adjacent 10 us slices; every hundredth is preempted."""
    events = [
        {"ph": "X", "tid": 1 + i % 2, "ts": i // 2 * 10, "dur": 10, "name": f"f{i % 3}", "cat": "task"}
        | {"args": {"task": i, "priority": i % 3, "end": "finished" if i % 100 else "preempted"}}
        for i in range(slices)
    ]
    return json.dumps({"traceEvents": events, "otherData": {"format": "ulmt-trace", "version": 1}}).encode()


def titles(svg: str) -> list[str]:
    return [title.text or "" for title in ElementTree.fromstring(svg).findall(".//{*}title")]


class Report(Command):
    def record(self) -> dict[str, bytes]:
        self.ulmt("run", "--stats=stats.json", "--trace=trace.json", SHAPES, "wavefront", 3)
        return {name: (self.directory / name).read_bytes() for name in ("stats.json", "trace.json")}

    def test_real_files(self) -> None:
        self.record()
        tables = self.ulmt("report", "stats.json").stdout
        self.assertRegex(tables, r"(?s) 9  tasks .*construct\n.* 8 [^\n]* wavefront\._omp_fn.*priority\n.*thread\n")
        self.ulmt("report", "trace.json", "-o", "picture.html")
        page = (self.directory / "picture.html").read_text()
        self.assertTrue(page.startswith("<!DOCTYPE html>"))
        self.assertEqual(page.count("marker-end"), 12)
        self.assertNotRegex(page, "<script|href=|src=")

    def test_times_on_the_axis_are_centred(self) -> None:
        picture = self.ulmt("report", self.write("trace.json", trace_of(40))).stdout
        texts = ElementTree.fromstring(picture).findall(".//{*}text")
        times = [text for text in texts if re.fullmatch(r"[\d.]+ [µm]?s", text.text or "")]
        self.assertEqual({time.get("text-anchor") for time in times}, {"middle"})

    def test_window(self) -> None:
        trace = self.write("trace.json", trace_of(40))
        self.assertEqual(len(titles(self.ulmt("report", trace).stdout)), 40)
        shown = titles(self.ulmt("report", "--from=51", "--to=69", trace).stdout)
        self.assertEqual(re.findall(r"task (\d+)", "".join(shown)), ["10", "11", "12", "13"])
        self.assert_refused("report", "--from=1000", trace, saying="no task running between")
        for flag in "--from=5ms", "--to=-1", "--to=nan", "--from=":
            self.assert_refused("report", flag, trace, saying=f"{flag} is not valid: .*microseconds")

    def test_bad_files(self) -> None:
        self.assert_refused("report", "absent", saying="No such file")
        self.assert_refused("report", ".", saying="Is a directory")
        self.assert_refused("report", self.write("empty", b""), saying="is empty")
        self.assert_refused("report", self.write("deep", b'{"a":' + b"[" * 100_000), saying="not valid JSON")
        for foreign in ("/dev/zero", ULMT, self.write("a", b"{}"), self.write("b", b'{"traceEvents":[1]}')):
            self.assert_refused("report", foreign, saying="neither statistics nor a trace")
        for whole in self.record().values():
            for length in (1, 30, len(whole) // 2, len(whole) - 2):
                self.assert_refused("report", self.write("part", whole[:length]), saying="cut short")
            newer = re.sub(rb'("version": ?)1', rb"\g<1>2", whole)
            self.assert_refused("report", self.write("newer", newer), saying="version 2")
        self.assert_refused("report", self.write("odd", trace_of(2).replace(b"10", b"-1")), saying="damaged")
        self.assert_survives_damage("report", trace_of(3), 400)

    def test_standard_input_and_gzip(self) -> None:
        for name, plain in self.record().items():
            expected, packed = self.ulmt("report", name).stdout, gzip.compress(plain)
            self.assertEqual(self.ulmt("report", "-", "-o", "-", stdin=plain.decode()).stdout, expected)
            self.assertEqual(self.ulmt("report", self.write("packed", packed)).stdout, expected)
            self.assertEqual(self.execute("sh", "-c", 'cat packed | "$0" report -', ULMT).stdout, expected)
            edited = b"\xef\xbb\xbf" + plain.replace(b"\n", b"\r\n")
            self.assertEqual(self.ulmt("report", "--", self.write("-edited", edited)).stdout, expected)
            self.assert_refused("report", self.write("part.gz", packed[:-4]), saying="cut short: its gzip")
            self.assert_refused("report", self.write("bad.gz", packed[:-8] + bytes(8)), saying="damaged gzip")
        self.assert_refused("report", "-", saying="standard input is empty")
        large = trace_of(2000)
        self.assertIn("preemption (20)", self.ulmt("report", self.write("large.gz", gzip.compress(large))).stdout)

    def test_graph(self) -> None:
        self.ulmt("run", "--graph=tasks.dot", SHAPES, "tree", 3)
        self.assert_refused("report", "tasks.dot", saying="task graph.*: dot -Tsvg tasks.dot")
        packed = self.write("tasks.gz", gzip.compress(self.read("tasks.dot")))
        self.assert_refused("report", packed, saying="task graph.*uncompressed")

    def test_name_that_promises_another_format(self) -> None:
        self.record()
        for source, *names in (
            ["trace.json", "x.png", "x.PDF", "x.svg.gz", "x.txt", "x.jpeg"],
            ["stats.json", "x.png", "x.svg", "x.html", "x.csv", "x.json"],
        ):
            for name in names:
                self.assert_refused("report", source, "-o", name, saying=f"{name} promises another format")
        self.assert_refused("report", "trace.json", "--html", "-o", "x.svg", saying="name it .html")
        self.assertEqual(sorted(os.listdir(self.directory)), ["stats.json", "trace.json"])
        (self.directory / "a.png").mkdir()
        for name, opening in ("x.SVG", b"<svg"), ("x.HTM", b"<!DOC"), ("run.12", b"<svg"), ("a.png/x", b"<svg"):
            self.ulmt("report", "trace.json", "-o", name)
            self.assertTrue(self.read(name).startswith(opening), name)
        self.ulmt("report", "stats.json", "-o", "x.txt")

    def test_errors_cost_no_file(self) -> None:
        trace = self.write("trace.json", trace_of(2))
        self.assert_refused("report", trace, "-o", trace, saying="is the input")
        self.assert_refused("report", self.write("empty", b""), "-o", trace, saying="is empty")
        self.assert_refused("report", trace, "-o", "/dev/full", saying="No space")
        self.assertEqual((self.directory / trace).read_bytes(), trace_of(2))

    def test_replaces_only_an_earlier_report_of_its_kind(self) -> None:
        self.record()
        for _ in range(2):
            self.ulmt("report", "stats.json", "-o", "tables")
            self.ulmt("report", "trace.json", "-o", "picture")
            self.ulmt("report", "trace.json", "-o", "picture", "--html")
        self.ulmt("report", "trace.json", "-o", self.write("empty", b""))
        self.write("notes", b"Yesterday:\n" + self.read("tables"))
        self.write("logo.svg", b'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9">\n<rect />\n</svg>')
        self.write("index.html", b'<!DOCTYPE html>\n<html lang="en"><head><title>Home</title>\n')
        for source, *victims in ("stats.json", "trace.json", "picture", "notes"), ("trace.json", "tables", "logo.svg"):
            for victim in victims:
                before = self.read(victim)
                self.assert_refused("report", source, "-o", victim, saying=f"{victim} is not an earlier")
                self.assertEqual(self.read(victim), before)
        self.assert_refused("report", "trace.json", "-o", "index.html", saying="not an earlier picture")

    def test_standard_streams_are_not_truncated(self) -> None:
        trace = self.write("trace.json", trace_of(2))
        script = 'echo before >log; "$0" report "$1" -o /dev/stdout >>log; "$0" report "$1" -o /dev/stderr 2>>log'
        self.execute("sh", "-c", script, ULMT, trace)
        self.assertEqual(self.read("log").decode(), "before\n" + 2 * self.ulmt("report", trace).stdout)


def statistics_of(scale: int, **more: object) -> dict[str, Any]:
    """Of a process with `scale` times 10 tasks and 1 ms of work."""
    work = scale * 1_000_000
    percentiles = {"median": scale * 1000, "p99": scale * 2000}
    timings = {"count": 10 * scale, "total_run_ns": work}
    timings |= dict.fromkeys(("start_delay_ns", "run_ns", "response_ns"), percentiles)
    return {
        "format": "ulmt-statistics",
        "version": 1,
        "program": "app",
        "pid": 7,
        "active": True,
        "source": "signal",
        "elapsed_ns": 9_000_000,
        "work_ns": work,
        "span_ns": work // 2,
        "parallelism": 2.0,
        "peak_stacks": 0,
        "tasks": 10 * scale,
        "preemptions": scale,
        "refusals": {"lock": scale},
        "constructs": [{"name": "solve"} | timings],
        "priorities": [{"priority": 3} | timings],
        "locks": [{"name": "mutex", "waits": scale, "total_wait_ns": work, "longest_wait_ns": scale * 100}],
        "threads": [{"thread": 0, "tasks": 10 * scale, "user_ns": work, "runtime_ns": 0, "idle_ns": 4_000_000 - work}],
    } | more


def cause(what: str, name: str, count: int) -> dict[str, object]:
    return {"what": what, "reason": "tls", "text": "it uses thread-local storage", "name": name, "count": count}


class Tables(Command):
    def tables(self, *documents: dict[str, Any]) -> str:
        """With single spaces. The files are named for ranks 9, 10 and on, in a shell's order."""
        names = [self.write(f"r{9 + i}", json.dumps(each).encode()) for i, each in enumerate(documents)]
        return re.sub(" +", " ", self.ulmt("report", *sorted(names)).stdout)

    def test_null_is_no_number(self) -> None:
        nulls = json.loads(re.sub(r'(?<!"version")(?<!"tasks"): [\d.]+', ": null", json.dumps(statistics_of(1))))
        self.assertIn("Work -, span -, parallelism -, peak stacks -\n", self.tables(nulls))
        for text in self.tables(nulls), self.tables(nulls, nulls):
            self.assertNotRegex(text, r"\b0\b|nan")
        self.assertIn("parallelism -,", self.tables(statistics_of(1, span_ns=0, parallelism=0.0)))

    def test_every_counter(self) -> None:
        keys = re.findall(r'^COUNTER\(\w+, "(\w+)"', (SOURCE / "src/trace/counters.def").read_text(), re.MULTILINE)
        text = self.tables(statistics_of(1, **dict.fromkeys(keys, 77)))
        self.assertEqual(re.findall(r"^ 77 (\w+) \w", text, re.MULTILINE), keys)

    def test_causes_and_signal(self) -> None:
        self.assertNotRegex(self.tables(statistics_of(1)), "Causes|ended by")
        causes = [cause("bound", "libx.so", 2), cause("nested_threads", "evil\x1b[2J", 5)]
        text = self.tables(statistics_of(1, causes=causes, signal="SIGTERM"))
        self.assertIn("ended by SIGTERM\n", text)
        self.assertRegex(text, r" 5 nested_threads evil\?\[2J: .*\n 2 bound libx.so: it uses thread-local storage\n")

    def test_no_interrupt_source(self) -> None:
        self.assertIn("interrupt source signal", self.tables(statistics_of(1)))
        self.assertNotIn("interrupt source", self.tables(statistics_of(1, source="none")))

    def test_threads_by_name(self) -> None:
        names = ["thread 2", "thread 10", "nested thread", "spare"]
        threads = [{"thread": i, "name": names[place]} for i, place in enumerate((3, 1, 2, 0))]
        self.assertIn("".join(f" - - - - {name}\n" for name in names), self.tables(statistics_of(1, threads=threads)))
        unnamed = [{"thread": 0}, {"thread": 1}]
        self.assertIn(" - 0\n - - - - 1\n", self.tables(statistics_of(1, threads=unnamed)))

    def test_readable_names(self) -> None:
        for name, expected in {
            "_ZN3app6SolverIdE3runERSt6vectorIdSaIdEE._omp_fn.1": "app::Solver::run._omp_fn.1",
            "app::S<a<b> >::run(void (*)(int), c<d>&) const & [clone ._omp_fn.1]": "app::S::run._omp_fn.1",
            "unsigned long f<((1)>(2)), (1)<(2)>(int) [clone ._omp_fn.0] [clone .cold]": "f._omp_fn.0.cold",
            "(anonymous namespace)::g[abi:cxx11]() [clone ._omp_fn.0]": "g._omp_fn.0",
            "main::{lambda(int)#1}::operator()(int) const": "main::{lambda#1}::operator()",
            "bool a::operator< <int>(b<&c::operator> >)": "a::operator< ",
            "a::operator[](int)": "a::operator[]",
            "a::operator->()": "a::operator->",
            "a::my_operator<int>::f()": "a::my_operator::f",
            "a::cut(std::map<int, std::vec": "a::cut",
            "_ZN4bank5locksE+0x8": "bank::locks+0x8",
            "__work_MOD_step._omp_fn.0": "work::step._omp_fn.0",
            ".gomp_critical_user_update": "critical(update)",
            "my app (1)+0x1a40": "my app (1)+0x1a40",
            "_Zzz": "_Zzz",
        }.items():
            rows = [cause("bound", name, 1)]
            text = self.tables(statistics_of(1, constructs=rows, locks=rows, causes=rows))
            self.assertEqual(len(re.findall(f" {re.escape(expected)}(\n|: it)", text)), 3, text)

    def test_words_are_explained(self) -> None:
        for word in "Work", "Span", "Parallelism", "Start delay", "Response time", "Idle":
            self.assertIn(f"{word}: ", self.tables(statistics_of(1)))

    def test_ranks(self) -> None:
        first = statistics_of(1, causes=[cause("bound", "libx.so", 2), cause("refusal", "libx.so", 1)])
        second = statistics_of(3, causes=[cause("bound", "libx.so", 4)], signal="SIGINT")
        second["constructs"] += 2 * [first["constructs"][0] | {"name": "twin"}]
        text = self.tables(first, second)
        for expected in (
            "app, 2 processes\nWork 4.00 ms in all, imbalance 1.50, most in r10\n",
            " 10 9.00 ms 1.00 ms 500 us 2.00 1 75 1 r9\n 30 9.00 ms 3.00 ms 1.50 ms 2.00 1 25 3 r10, ended by SIGINT\n",
            " 40 tasks ",
            " 4 lock ",
            " 6 bound libx.so",
            " 1 refusal libx.so",
            " 40 4.00 ms 1.50" + 3 * " 3.00 us 6.00 us" + " solve\n",
            " 20 2.00 ms 2.00" + 3 * " 1.00 us 2.00 us" + " twin\n",
            " 6.00 us 3\n",
            " 4 4.00 ms 300 ns mutex\n",
        ):
            self.assertIn(expected, text)
        self.assertIn("r10: libulmt stood down: why", self.tables(first, statistics_of(0, active=False, reason="why")))

    def test_real_ranks(self) -> None:
        for rank, size in enumerate((5, 4)):
            self.ulmt("run", "--stats=stats.%r.json", SHAPES, "tree", size, PMI_RANK=rank)
        for _ in range(2):
            self.ulmt("report", "stats.0.json", "stats.1.json", "-o", "both.txt")
        self.assertRegex(self.read("both.txt").decode(), r"(?s) 14 .*stats.0.json\n +8 .*stats.1.json\n.* 22  tasks")
        joined = self.execute("sh", "-c", 'cat stats.*.json | "$0" report -', ULMT).stdout
        self.assertRegex(joined, r"(?s)standard input \(2\)\n.* 22  tasks")
        self.assert_refused("report", "stats.0.json", "stats.1.json", "-o", "stats.1.json", saying="is the input")
        self.assert_refused("report", "stats.0.json", "stats.0.json", saying="named twice")
        self.assert_refused("report", "stats.0.json", self.write("t", trace_of(2)), saying="each kind by itself")


class Scale(Command):
    def test_lack_of_memory_is_named(self) -> None:
        """The first runs out in the reader's buffer, and the second in the parser."""
        for text in b"{" + b" " * 40_000_000, b'{"a":[' + b"{}," * 1_000_000 + b"0]}":
            script = f'ulimit -v 30000; exec "$0" report {self.write("big", gzip.compress(text, 1))}'
            result = self.execute("sh", "-c", script, ULMT, status=TROUBLE)
            self.assertEqual(result.stderr, "ulmt: out of memory while reading big\n")

    def test_large_trace_takes_little_memory_and_gives_a_small_picture(self) -> None:
        trace = trace_of(200_000)
        kilobytes = 3 * len(trace) // 1024  # as one JSON tree it would need over ten times its size
        script = f'ulimit -v {kilobytes}; exec "$0" report {self.write("trace.json", trace)}'
        picture = self.execute("sh", "-c", script, ULMT).stdout
        self.assertIn("preemption (2000)", picture)
        self.assertLess(len(picture), 200_000)


if __name__ == "__main__":
    unittest.main()
