"""The runtimes, targets and units in which cases are declared."""

from __future__ import annotations

from dataclasses import replace

from model import Case, Row, Side, Target

LIBGOMP, LIBOMP, LIBULMT = (Side(name, name) for name in ("libgomp", "libomp", "libulmt"))
RUNTIMES = (LIBGOMP, LIBOMP, LIBULMT)
WITH_HOT_TEAMS = (LIBGOMP, replace(LIBOMP, env={"KMP_HOT_TEAMS_MAX_LEVEL": "2"}), LIBULMT)
PEERS = (LIBGOMP.name, LIBOMP.name)
UNITS = {"ms": "ms", "us": "µs", "ns": "ns", "ns_per_task": "ns/task", "median_us": "µs", "cpu_ms": "ms"}
LEVEL_WITH_LIBOMP = Target("faster", 1, (LIBOMP.name,))


def faster(factor: float, *against: str) -> Target:
    return Target("faster", factor, against or PEERS)


def within(percent: float, *against: str) -> Target:
    return Target("within", percent, against or PEERS)


def case(name: str, title: str, command: str, metric: str, target: Target | None, headline: bool = False) -> Case:
    """The usual kind: one figure on all three runtimes."""
    return Case(name, command, RUNTIMES, (Row(title, metric, UNITS[metric], target, headline),))
