"""Figures as Markdown tables, padded so that they read as well in a terminal."""

from __future__ import annotations

import math
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace

from model import Line, Section
from results import Results
from terms import LIBGOMP, LIBULMT, PEERS

LEAST_SPREAD_SHOWN = 0.025  # in the manual: what rounds to 3% or more


def number(value: float) -> str:
    """Three significant digits, without an exponent."""
    if value == 0:
        return "0"
    decimals = 2 - math.floor(math.log10(abs(float(f"{value:.3g}"))))
    return f"{round(value, decimals):,.{max(decimals, 0)}f}"


def times(ratio: float | None) -> str:
    return "" if ratio is None else f"{number(ratio)}x"


def figure_cell(line: Line, side: str, least_spread: float = 0) -> str:
    figure = line.figure(side)
    if not figure:
        return "failed" if side in line.samples else "not run"
    if len(line.samples[side].runs) == 1 or figure.median == 0 or figure.spread < least_spread * figure.median:
        return number(figure.median)
    if figure.spread > figure.median / 2:  # the runs are far from symmetric
        return f"{number(figure.median)} ({number(figure.low)} to {number(figure.high)})"
    return f"{number(figure.median)} ±{figure.spread / figure.median:.0%}"


def result_cell(line: Line) -> str:
    """The comparison in the terms of the target; without a relative one, the speed-up over the best peer."""
    target = line.row.target
    against = target.against if target else ()
    reference, subject = line.reference(against), line.subject
    if not reference or not subject or (target and target.kind == "at least"):
        return ""
    if target and target.kind == "within":
        return f"{subject.median / reference.median - 1:+.1%}"
    if target and target.kind == "adds":
        return f"{subject.median - reference.median:+.2f} {line.row.unit}"
    return times(line.speed_up(against))


def users_result_cell(line: Line) -> str:
    """Wherever libulmt meets other runtimes, its speed-up over the faster one. Elsewhere a row without a target is put
    in the terms of its case's first row, so that percentages and ratios do not mix."""
    more_is_better = line.row.target and line.row.target.kind == "at least"
    if line.case.sides[0].name == LIBGOMP.name and not more_is_better:
        return times(line.speed_up())
    return result_cell(line._replace(row=replace(line.row, target=line.row.target or line.case.rows[0].target)))


def target_cell(line: Line) -> str:
    target, unit = line.row.target, line.row.unit
    if not target:
        return ""
    rival = "best peer" if len(target.against) > 1 else "".join(target.against)
    wordings = {
        "faster": f"{target.bound:g}x {rival}",
        "within": f"at most +{target.bound:g}%" + (f" on {rival}" if line.case.sides[-1] == LIBULMT else ""),
        "adds": f"at most +{target.bound:g} {unit}",
    }
    return wordings.get(target.kind, f"{target.kind} {target.bound:,g} {unit}")


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]], numeric: range) -> str:
    cells = [header, *rows]
    widths = [max(3, *map(len, column)) for column in zip(*cells)]
    cells.insert(1, ["-" * (width - 1) + (":" if i in numeric else "-") for i, width in enumerate(widths)])
    padded = ([c.rjust(w) if i in numeric else c.ljust(w) for i, (c, w) in enumerate(zip(r, widths))] for r in cells)
    return "\n".join(f"| {' | '.join(row)} |" for row in padded)


def scorecard_table(lines: Sequence[Line]) -> str:
    sides = [side.name for side in lines[0].case.sides]
    rows = [
        [line.row.title, f"`{line.case.name}`", line.row.unit]
        + [figure_cell(line, side) for side in sides]
        + [result_cell(line), target_cell(line), line.verdict()]
        for line in lines
    ]
    return markdown(["Work", "Case", "Unit", *sides, "Result", "Target", "Verdict"], rows, range(3, 4 + len(sides)))


def scorecard(results: Results, sections: Sequence[Section]) -> str:
    """For those who work on libulmt."""
    filled = [(title, lines) for title, cases in sections if (lines := results.lines(cases))]
    verdicts = [line.verdict() for _, lines in filled for line in lines if line.row.target]
    opening = f"Measured on {results.hardware}. Targets met: {verdicts.count('met')} of {len(verdicts)}."
    return "\n\n".join([opening, *(f"### {title}\n\n{scorecard_table(lines)}" for title, lines in filled)])


def users_table(lines: Sequence[Line], known_titles: Container[str]) -> str:
    """Leave out what an earlier table or the header says, and columns that are empty."""
    units = {line.row.unit for line in lines}
    unit_in_header = f" ({units.pop()})" if len(units) == 1 else ""
    is_repeat = all(line.row.title in known_titles for line in lines)
    labels = {
        "Case": [f"`{line.case.name}`" if line.row == line.case.rows[0] else "" for line in lines],
        "Work": [] if is_repeat else [line.row.title for line in lines],
        "Unit": [] if unit_in_header else [line.row.unit for line in lines],
    }
    figures = {
        side.name + unit_in_header: [figure_cell(line, side.name, LEAST_SPREAD_SHOWN) for line in lines]
        for side in lines[0].case.sides
    }
    everything = {**labels, **figures, "Result": [users_result_cell(line) for line in lines]}
    columns = {heading: cells for heading, cells in everything.items() if any(cells)}
    return markdown(list(columns), zip(*columns.values()), range(len(labels.keys() & columns), len(columns)))


def real_programs_table(alone: Sequence[Line], in_pairs: Sequence[Line]) -> str:
    header = [f"{how}, over {peer}" for how in ("Alone", "Two at once") for peer in PEERS]
    rows = [
        [lines[0].row.title, *(times(line.speed_up([peer])) for line in lines for peer in PEERS)]
        for lines in zip(alone, in_pairs)
    ]
    return markdown(["libulmt's speed-up", *header], rows, range(1, 1 + len(header)))
