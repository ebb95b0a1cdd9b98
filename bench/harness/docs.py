"""Rewrites the figures in the manual, and leaves its prose alone.

Each page has one block between marker comments. In docs/performance.md each section of the benchmark also has a heading
with its title, and the first table under that is replaced.
"""

from __future__ import annotations

import re
from pathlib import Path

import chart
import real_cases
from cases import CASES, SECTIONS
from machine import BenchError
from results import Results
from tables import number, real_programs_table, users_table
from terms import LIBGOMP, LIBULMT

BEGIN, END = "<!-- bench:begin -->", "<!-- bench:end -->"
README, MANUAL, CHART = "README.md", "docs/performance.md", "docs/speed.svg"


def with_block(page: str, text: str, block: str) -> str:
    before, _, rest = text.partition(BEGIN)
    _, end, after = rest.partition(END)
    if not end:
        raise BenchError(f"{page} needs the markers {BEGIN} and {END}")
    return f"{before}{BEGIN}\n\n{block}\n\n{END}{after}"


def with_table(text: str, title: str, table: str) -> str:
    found = re.search(rf"^### {re.escape(title)}\n(?:(?![|#]).*\n)*((?:\|.*\n)+)", text, re.MULTILINE)
    if not found:
        raise BenchError(f"{MANUAL} needs a table under the heading '### {title}'")
    return f"{text[: found.start(1)]}{table}\n{text[found.end(1) :]}"


def read(root: Path, page: str) -> str:
    return (root / page).read_text(encoding="utf-8")


def check_pages(root: Path) -> None:
    """Raise before a long run what write() would raise after it."""
    with_block(README, read(root, README), "")
    manual = with_block(MANUAL, read(root, MANUAL), "")
    for section in SECTIONS:
        with_table(manual, section.title, "")


def readme_block(results: Results) -> str:
    def gain(name: str) -> str:
        (line,) = results.lines(case for case in CASES if case.name == name)
        figures = map(line.figure, (LIBULMT.name, LIBGOMP.name))
        unit = line.row.unit.removesuffix("/task")
        return " against ".join(f"{number(figure.median)} {unit}" if figure else "no figure" for figure in figures)

    table = real_programs_table(results.lines(real_cases.ALONE), results.lines(real_cases.IN_PAIRS))
    return (
        f"{table}\n\nIn our own benchmarks an urgent task behind 5 ms tasks starts after {gain('urgent')} on libgomp,\n"
        f"and a task of recursive Fibonacci costs {gain('fib')}."
    )


def manual_text(text: str, results: Results) -> str:
    picture = f"![libulmt's speed-up over libgomp and LLVM's libomp]({Path(CHART).name})"
    text = with_block(MANUAL, text, f"{picture}\n\nMeasured on {results.hardware}.")
    known_titles: set[str] = set()
    for title, cases in SECTIONS:
        lines = results.lines(cases)
        text = with_table(text, title, users_table(lines, known_titles))
        known_titles.update(line.row.title for line in lines)
    return text


def write(root: Path, results: Results) -> None:
    if missing := [case.name for case in CASES if case.name not in results.samples]:
        raise BenchError(f"the docs need every case, and {len(missing)} have no figures, such as {missing[0]}")
    files = {
        README: with_block(README, read(root, README), readme_block(results)),
        MANUAL: manual_text(read(root, MANUAL), results),
        CHART: chart.draw([line for line in results.lines(CASES) if line.row.headline], results.hardware),
    }
    for name, text in files.items():
        (root / name).write_text(text, encoding="utf-8")
