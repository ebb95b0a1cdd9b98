"""The benchmark harness's verdicts, tables, chart and command line, on made-up figures."""

from __future__ import annotations

import subprocess
import sys
import tempfile
import unittest
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "bench/harness"))

import results  # noqa: E402
from cases import CASES, SECTIONS  # noqa: E402
from machine import BenchError  # noqa: E402
from model import Case, Line, Row, Sample, Target  # noqa: E402
from runner import Runner  # noqa: E402
from tables import figure_cell, number, result_cell, users_table  # noqa: E402
from terms import RUNTIMES, faster, within  # noqa: E402

import docs  # noqa: E402


def line(target: Target, **times: list[float]) -> Line:
    row = Row("Work", "ms", "ms", target)
    samples = {side: Sample([{"ms": value} for value in values]) for side, values in times.items()}
    return Line(Case("case", "program", RUNTIMES, (row,)), row, samples)


def complete_results() -> results.Results:
    made_up = results.Results("a <made-up> & odd machine")
    for case in CASES:
        made_up.samples[case.name] = {
            side.name: Sample([{row.metric: 30 / (1 + position) for row in case.rows}])
            for position, side in enumerate(case.sides)
        }
    return made_up


class Verdicts(unittest.TestCase):
    def test_each_kind_of_target_on_both_sides_of_its_bound(self) -> None:
        for target, good, bad in [
            (faster(4), 20, 21),
            (faster(4, "libgomp"), 25, 26),
            (within(10), 87, 89),
            (Target("adds", 1, ("libgomp",)), 101, 102),
            (Target("at most", 64), 64, 65),
            (Target("at least", 90), 90, 89),
        ]:
            with self.subTest(target):
                self.assertEqual(line(target, libgomp=[100], libomp=[80], libulmt=[good]).verdict(), "met")
                self.assertEqual(line(target, libgomp=[100], libomp=[80], libulmt=[bad]).verdict(), "missed")

    def test_the_median_decides_and_a_narrow_miss_is_still_a_miss(self) -> None:
        narrow = line(within(2), libgomp=[100, 100, 100], libulmt=[95, 103, 115])
        self.assertEqual(figure_cell(narrow, "libulmt"), "103 ±5%")
        self.assertEqual((result_cell(narrow), narrow.verdict()), ("+3.0%", "missed, within the spread"))

    def test_one_failure_voids_a_side(self) -> None:
        failed = line(faster(2), libgomp=[100], libulmt=[1, 1])
        failed.samples["libulmt"].failure = "wrong result"
        cells = [figure_cell(failed, "libomp"), figure_cell(failed, "libulmt"), failed.verdict()]
        self.assertEqual(cells, ["not run", "failed", "not measured"])

    def test_a_wide_spread_shows_as_the_quartiles(self) -> None:
        self.assertEqual(figure_cell(line(faster(1), libulmt=[1, 2, 3000]), "libulmt"), "2.00 (1.50 to 1,500)")

    def test_the_manual_leaves_out_small_spreads_and_known_titles(self) -> None:
        lines = [line(faster(1), libgomp=[96, 100, 104], libomp=[94, 100, 106], libulmt=[50])]
        for known, title in (([], ["Work"]), (["Work"], [])):
            cells = [cell.strip() for cell in users_table(lines, known).splitlines()[-1].split("|")[1:-1]]
            self.assertEqual(cells, ["`case`", *title, "100", "100 ±3%", "50.0", "2.00x"])

    def test_the_manual_shows_every_growth_of_a_case_as_a_percentage(self) -> None:
        lines = complete_results().lines(case for case in CASES if case.name == "waiters")
        cells = [row.split("|")[-2].strip() for row in users_table(lines, []).splitlines()[2:]]
        self.assertEqual(cells, ["-50.0%"] * 3)

    def test_numbers_keep_three_digits(self) -> None:
        self.assertEqual([number(n) for n in (0, 0.01234, 9.996, 23456)], ["0", "0.0123", "10.0", "23,500"])


class Files(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.root = Path(scratch.name)
        (self.root / "docs").mkdir()
        self.page = f"before\n{docs.BEGIN}\nstale\n{docs.END}\nafter\n"
        body = "above\n\n| stale |\n| stale |\n\nbelow\n\n| kept |\n"
        self.sections = [f"### {title}\n\n{body}" for title, _ in SECTIONS]
        (self.root / docs.README).write_text(self.page)
        (self.root / docs.MANUAL).write_text(self.page + "".join(self.sections))

    def test_docs_change_only_between_the_markers_and_in_each_sections_first_table(self) -> None:
        docs.write(self.root, complete_results())
        readme, manual = (docs.read(self.root, name) for name in (docs.README, docs.MANUAL))
        row = r"GROMACS, a box of water +\|( +3\.00x \| +1\.50x \|){2}\n.*10.0 ns against 30.0 ns"
        self.assertRegex(readme, rf"(?s)\Abefore\n{docs.BEGIN}\n.*{row}.*{docs.END}\nafter\n\Z")
        self.assertRegex(manual, r"### Small tasks\n\nabove\n\n(\|.*\n){2}\| `fib` .* 1\.50x \|\n")
        self.assertEqual(manual.count("|\n\nbelow\n\n| kept |\n"), len(SECTIONS))
        self.assertNotRegex(readme + manual, "stale|Target|Verdict|missed")
        labels = list(ElementTree.parse(self.root / docs.CHART).getroot().itertext())
        self.assertIn("a <made-up> & odd machine", labels)
        self.assertIn("3.00x", labels)

    def test_the_real_pages_have_a_place_for_every_table(self) -> None:
        docs.check_pages(ROOT)

    def test_docs_stay_untouched_without_every_case_a_marker_or_a_table(self) -> None:
        with self.assertRaisesRegex(BenchError, "every case"):
            docs.write(self.root, results.Results("a machine"))
        (self.root / docs.MANUAL).write_text(docs.BEGIN)
        with self.assertRaisesRegex(BenchError, "markers"):
            docs.write(self.root, complete_results())
        (self.root / docs.MANUAL).write_text(f"{self.page}### {SECTIONS[0].title}\n{''.join(self.sections[1:])}")
        for attempt in (docs.check_pages, lambda root: docs.write(root, complete_results())):
            self.assertRaisesRegex(BenchError, SECTIONS[0].title, attempt, self.root)
        self.assertEqual((self.root / docs.README).read_text(), self.page)

    def test_results_survive_saving_and_foreign_files_are_refused(self) -> None:
        path = self.root / "results.json"
        complete_results().save(path)
        self.assertEqual(results.load(path), complete_results())
        for content in ("", "[]", "{}", path.read_text().replace('"version": 1', '"version": 2')):
            path.write_text(content)
            self.assertRaises(BenchError, results.load, path)

    def test_real_selects_the_packaged_programs(self) -> None:
        listing = subprocess.check_output([ROOT / "scripts/bench.sh", "--real", "--list"], text=True)
        commands = dict(row.split(maxsplit=1) for row in listing.splitlines())
        self.assertTrue(all(command.startswith("bench/real/") for command in commands.values()))
        for name in ("ssids", "lightgbm", "tesseract", "paru", "fftw"):
            self.assertLessEqual({name, f"{name}-pair"}, commands.keys())

    def test_bad_arguments_get_one_line(self) -> None:
        for arguments, cause in [
            (["--only", "("], "no regular expression"),
            (["--only", "nonesuch"], "matches no case"),
            (["--runs", "0"], "--runs"),
            (["--build", "docs"], "docs has no libulmt.so"),
        ]:
            command = [str(ROOT / "scripts/bench.sh"), *arguments]
            done = subprocess.run(command, cwd=self.root, capture_output=True, text=True, check=False)
            self.assertEqual(done.returncode, 1)
            self.assertRegex(done.stderr, rf"\Abench.sh: .*{cause}.*\n\Z")


class RealPrograms(unittest.TestCase):
    """A shell script stands in for the drivers' Python, so that no real program is needed."""

    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        root = Path(scratch.name)
        self.runner = Runner(root / "build", root, 2, root / "libomp.so")
        self.runner.runtimes = {name: {} for name in self.runner.runtimes}
        self.runner.drivers_environment = root / "real"
        self.case = Case("case", "bench/real/driver.py", RUNTIMES, (Row("Work", "ms", "ms"),))

    def install(self, script: str) -> None:
        python = self.runner.drivers_environment / "bin/python"
        python.parent.mkdir(parents=True, exist_ok=True)
        python.write_text(f"#!/bin/sh\n{script}\necho ms 1\n")
        python.chmod(0o755)
        (self.runner.drivers_environment / "requirements").touch()

    def failures(self) -> list[str]:
        return [sample.failure for sample in self.runner.measure(self.case, 1, lambda: None).values()]

    def test_a_missing_program_leaves_the_case_out(self) -> None:
        self.assertIn("install.sh", self.runner.obstacle(self.case))
        self.install("")
        self.assertEqual(self.runner.obstacle(self.case), "")
        self.assertEqual(self.runner.obstacle(replace(self.case, needs=("nonesuch",))), "nonesuch is not installed")

    def test_a_side_counts_only_if_its_runtime_took_over(self) -> None:
        self.install("")
        self.assertRegex("|".join(self.failures()), r"\A\|.*libomp was not loaded.*\|.*ran no regions")
        self.install("""echo OMP version >&2; echo '{"regions": 1}' >"${ULMT_STATS:-/dev/null}" """)
        self.assertEqual(self.failures(), ["", "", ""])


if __name__ == "__main__":
    unittest.main()
