"""Every run's figures, kept in the build directory so that single cases can be measured again."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from machine import BenchError
from model import Case, Line, Sample

FORMAT = {"format": "ulmt-bench", "version": 1}


@dataclass
class Results:
    hardware: str
    samples: dict[str, dict[str, Sample]] = field(default_factory=dict)  # by case and side
    libraries: dict[str, str] = field(default_factory=dict)  # by case: a digest of the libulmt.so that it measured

    def lines(self, cases: Iterable[Case]) -> list[Line]:
        return [Line(c, row, self.samples[c.name]) for c in cases if c.name in self.samples for row in c.rows]

    def save(self, path: Path) -> None:
        draft = path.with_suffix(".new")
        draft.write_text(json.dumps({**FORMAT, **asdict(self)}, indent=1) + "\n")
        draft.replace(path)


def load(path: Path) -> Results:
    try:
        stored = json.loads(path.read_text())
        if any(stored[key] != value for key, value in FORMAT.items()):
            raise ValueError("another format or version")
        samples = {case: {side: Sample(**s) for side, s in sides.items()} for case, sides in stored["samples"].items()}
        return Results(stored["hardware"], samples, stored["libraries"])
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise BenchError(f"{path} does not hold results that can be used ({error}); remove it") from error
