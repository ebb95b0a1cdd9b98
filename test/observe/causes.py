"""Bound tasks, refusals and nested teams on kernel threads name what caused them."""

from __future__ import annotations

import unittest
from collections import Counter

from recording import Recording
from sandbox import SHAPES

CAUSES = SHAPES.with_name("observe_causes")
WITH_STORAGE = SHAPES.with_name("observe_causes_tls")


class Causes(Recording):
    def causes(self, what: str) -> dict[tuple[str, str], int]:
        sums: Counter[str] = Counter()
        for cause in self.stats["causes"]:
            self.assertIn(" ", cause["text"])
            sums[cause["reason"] if cause["what"] == "refusal" else cause["what"]] += cause["count"]
        counters = {"bound": self.stats["bound_tasks"], "nested_threads": self.stats["nested_threads"]}
        self.assertEqual(sums, +Counter(self.stats["refusals"] | counters))
        return {(c["reason"], c["name"]): c["count"] for c in self.stats["causes"] if c["what"] == what}

    def test_bound_tasks(self) -> None:
        for threads in 1, 8:
            self.record(CAUSES, threads=threads)
            self.assertEqual(
                list(self.causes("bound").items()),
                [
                    (("thread_query", "omp_get_thread_num, called by ask_number"), 50),
                    (("thread_query", "pthread_self, called by ask_identity"), 30),
                    (("tls", "libobserve_storage.so"), 10),
                    (("reduction", "bound._omp_fn.1"), 1),
                ],
            )

    def test_bound_from_the_start(self) -> None:
        self.record(WITH_STORAGE)
        self.assertEqual(self.stats["bound_tasks"], self.stats["tasks"] - 7)
        self.assertGreaterEqual(self.causes("bound")["tls", WITH_STORAGE.name], 13)
        self.record(SHAPES, "independent", 3, ULMT_TIED="strict")
        self.assertEqual(self.causes("bound"), {("strict", "independent._omp_fn.0"): 3})

    def test_threads_have_openmps_numbers(self) -> None:
        self.record(SHAPES.with_name("observe_thread_names"), threads=16)
        tasks = {thread["name"]: thread["tasks"] for thread in self.stats["threads"]}
        self.assertEqual(tasks, {f"thread {n}": n for n in range(16)} | {"thread 0": 2, "spare": 0})
        lanes = [event["args"]["name"] for event in self.trace["traceEvents"] if event["name"] == "thread_name"]
        self.assertCountEqual(lanes, tasks)

    def test_excess_causes_share_a_row(self) -> None:
        self.record(CAUSES, "many", threads=1)
        causes = {name: count for (_, name), count in self.causes("bound").items()}
        self.assertEqual(causes, {"pthread_self, called by places": 256, "(others)": 144})

    def test_refusals(self) -> None:
        for program, action, reason, name in (
            (CAUSES, "after_question", "thread_query", "omp_get_thread_num, called by ask_number"),
            (CAUSES, "with_lock", "lock", "refuse._omp_fn.1"),
            (CAUSES, "in_section", "section", "refuse._omp_fn.1"),
            (CAUSES, "in_library", "library", "libc.so.6"),
            (CAUSES, "in_assembly", "unknown_frame", "without_tables"),
            (WITH_STORAGE, "in_library", "tls", WITH_STORAGE.name),
        ):
            with self.subTest(action=action):
                self.record(program, "refuse", action, ULMT_PREEMPT="signal")
                self.assertIn((reason, name), self.causes("refusal"))

    def test_nested_teams(self) -> None:
        for program, action, settings, reason, detail, count in (
            (CAUSES, "ask_identity", {}, "thread_query", ": pthread_self, called by ask_identity", 3),
            (CAUSES, "touch_storage", {}, "tls", ": libobserve_storage.so", 3),
            (CAUSES, "read_affinity", {}, "thread_state", ": sched_getaffinity, called by read_affinity", 3),
            (CAUSES, "block", {}, "blocking", ": poll, called by block", 3),
            (CAUSES, "create_task", {}, "tasks", "", 3),
            (CAUSES, "do_nothing", {"ULMT_NESTED": "threads"}, "nested_setting", "", 4),
            (WITH_STORAGE, "do_nothing", {}, "tls", f": {WITH_STORAGE.name}", 4),
        ):
            with self.subTest(action=action):
                self.record(program, "nest", action, **settings)
                if self.stats["rescues"] or self.stats["member_slices"]:
                    self.skipTest("a member lacked a processor for so long that the monitor moved it first")
                self.assertEqual(self.causes("nested_threads"), {(reason, f"nest._omp_fn.2{detail}"): count})

    def test_first_member_binds_its_opener(self) -> None:
        self.record(CAUSES, "nest", "ask_identity")
        self.assertEqual(self.causes("bound"), {("thread_query", "pthread_self, called by ask_identity"): 1})

    def test_summary(self) -> None:
        summary = self.preloaded(CAUSES, ULMT_STATS=1).stderr
        self.assertRegex(summary, r"\nlibulmt: work .*: .*\nlibulmt: span .*: .*\nlibulmt: parallelism .*: ")
        self.assertRegex(summary, r"bound tasks 91: .*\n.* 50  omp_get_thread_num, called by ask_number \(it asked")
        self.assertRegex(summary, r" 10  libobserve_storage.so .*\n.* 1  from other causes")
        self.assertNotRegex(summary, "thread_query|inline")


if __name__ == "__main__":
    unittest.main()
