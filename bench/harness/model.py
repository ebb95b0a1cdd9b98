"""What a benchmark case is, and how its figures are judged."""

from __future__ import annotations

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Values = dict[str, float]  # what one run printed


@dataclass(frozen=True)
class Side:
    """One way to run a case: a column of its table."""

    name: str
    runtime: str = "libulmt"
    env: Mapping[str, str] = field(default_factory=dict)
    arguments: str = ""  # added to the case's command


@dataclass(frozen=True)
class Target:
    """A bound on the last side's figure, alone or against the best of the sides named in `against`."""

    kind: Literal["faster", "within", "adds", "at most", "at least"]
    bound: float  # a factor for "faster", a percentage for "within", else in the row's unit
    against: tuple[str, ...] = ()

    def limit(self, reference: float) -> float:
        limits = {
            "faster": reference / self.bound,
            "within": reference * (1 + self.bound / 100),
            "adds": reference + self.bound,
        }
        return limits.get(self.kind, self.bound)


@dataclass(frozen=True)
class Row:
    title: str
    metric: str  # the name under which the program prints the figure
    unit: str
    target: Target | None = None
    headline: bool = False  # goes into the manual's chart


@dataclass(frozen=True)
class Case:
    name: str
    command: str  # a program under the build directory, or a driver, and its arguments, with calibrated {placeholders}
    sides: tuple[Side, ...]
    rows: tuple[Row, ...]
    run_share: float = 1  # times --runs, and at least once
    threads_per_core: int = 1
    ranks: int = 0  # for a program that mpiexec starts
    beside_busy_process: bool = False
    baseline: int = 0  # to count instructions: the first of a side's arguments in the run that is subtracted
    needs: tuple[str, ...] = ()  # programs that must be on the PATH


class Section(NamedTuple):
    title: str
    cases: Sequence[Case]


@dataclass
class Sample:
    """The runs of one side of one case."""

    runs: list[Values] = field(default_factory=list)
    failure: str = ""


class Figure(NamedTuple):
    median: float
    low: float = 0  # the quartiles
    high: float = 0

    @property
    def spread(self) -> float:
        return (self.high - self.low) / 2


def summarise(sample: Sample | None, metric: str) -> Figure | None:
    """Give no figure for a side that was left out or that failed even once."""
    if not sample or sample.failure or not sample.runs:
        return None
    values = [run[metric] for run in sample.runs]
    low, median, high = statistics.quantiles(values, method="inclusive") if len(values) > 1 else values * 3
    return Figure(median, low, high)


class Line(NamedTuple):
    """A row with its figures."""

    case: Case
    row: Row
    samples: Mapping[str, Sample]

    def figure(self, side: str) -> Figure | None:
        return summarise(self.samples.get(side), self.row.metric)

    @property
    def subject(self) -> Figure | None:
        return self.figure(self.case.sides[-1].name)

    def reference(self, names: Sequence[str] = ()) -> Figure | None:
        """The best of the named sides, or of all but the last."""
        figures = map(self.figure, names or [side.name for side in self.case.sides[:-1]])
        return min(filter(None, figures), default=None)

    def speed_up(self, names: Sequence[str] = ()) -> float | None:
        reference, subject = self.reference(names), self.subject
        return reference.median / subject.median if reference and subject and subject.median > 0 else None

    def verdict(self) -> str:
        target, subject = self.row.target, self.subject
        if not target:
            return ""
        reference = self.reference(target.against) if target.against else Figure(math.nan)
        if not subject or not reference:
            return "not measured"
        limit = target.limit(reference.median)
        excess = limit - subject.median if target.kind == "at least" else subject.median - limit
        if excess <= 0:
            return "met"
        noise = subject.spread + (target.limit(reference.median + reference.spread) - limit if target.against else 0)
        return "missed, within the spread" if excess <= noise else "missed"
