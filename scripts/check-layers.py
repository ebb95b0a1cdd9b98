#!/usr/bin/env python3
"""Checks that the library's includes point down its layers, and that its time constants stand in one table."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Highest first, as in docs/architecture.md.
LAYERS = [
    "cli",
    "mpi",
    "interpose/omp",
    "interpose/libc",
    "loader",
    "sched",
    "sched/nested",
    "sched/team",
    "sched/blocking",
    "sched/task",
    "sched/spare",
    "sched/core",
    "sched/queue",
    "tool",
    "preempt",
    "trace",
    "ctx",
    "base",
]
TIME_TABLES = {"base/clock.h", "base/timing.h"}
TIME_CONSTANT = re.compile(r"(\b\d+ \* |#define \w+ +)(MICRO|MILLI)?SECOND\b|[+-] (MICRO|MILLI)SECOND\b")


def faults_of(name: str, text: str) -> Iterator[str]:
    layer = str(Path(name).parent)
    if layer not in LAYERS:
        yield f"src/{name}: its folder is in no layer"
        return
    for included in re.findall(r'^#include "(.+)/[^/]+"', text, re.MULTILINE):
        if included not in LAYERS[LAYERS.index(layer) :]:
            yield f"src/{name}: includes from {included}, which is not below {layer}; see sched/core/hooks.h"
    if name not in TIME_TABLES and layer != "cli" and (constant := TIME_CONSTANT.search(text)):
        yield f"src/{name}: '{constant[0]}' belongs in base/timing.h, with its reason"


def main() -> None:
    sources = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parents[1] / "src"
    files = sorted(path for path in sources.rglob("*") if path.suffix in (".c", ".h", ".S", ".def"))
    faults = [fault for path in files for fault in faults_of(str(path.relative_to(sources)), path.read_text())]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
