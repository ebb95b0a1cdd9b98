"""Whether the timeline of `ulmt report` can be read."""

from __future__ import annotations

import itertools
import json
import math
import re
import unittest
from typing import Any
from xml.etree import ElementTree

from command import Command

Event = dict[str, Any]

# What each eye makes of linear RGB, by the model of Machado, Oliveira and Fernandes (2009).
EYES = {
    "normal": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "protanopia": ((0.152, 1.053, -0.205), (0.115, 0.786, 0.099), (-0.004, -0.048, 1.052)),
    "deuteranopia": ((0.367, 0.861, -0.228), (0.280, 0.673, 0.047), (-0.012, 0.043, 0.969)),
    "tritanopia": ((1.256, -0.077, -0.179), (-0.078, 0.931, 0.148), (0.005, 0.691, 0.304)),
}
TO_XYZ = ((0.434, 0.376, 0.190), (0.213, 0.715, 0.072), (0.018, 0.109, 0.873))  # white is (1, 1, 1)


def seen(colour: str, eye: str) -> tuple[float, float, float]:
    """In CIELAB, where a distance of 2 can just be seen."""
    values = [byte / 255 for byte in bytes.fromhex(colour[1:])]
    values = [value / 12.92 if value < 0.04 else ((value + 0.055) / 1.055) ** 2.4 for value in values]
    for matrix in EYES[eye], TO_XYZ:
        values = [min(max(sum(a * b for a, b in zip(row, values)), 0), 1) for row in matrix]
    x, y, z = (value ** (1 / 3) if value > 0.009 else 7.787 * value + 0.138 for value in values)
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


def task(number: int, begin: float, length: float, lane: int = 1, name: str = "f", priority: int = 0) -> Event:
    details = {"task": number, "priority": priority, "end": "finished"}
    return {"ph": "X", "tid": lane, "ts": begin, "dur": length, "name": name, "cat": "task", "args": details}


def dependence(first: Event, second: Event) -> list[Event]:
    return [
        {"ph": "s", "tid": first["tid"], "ts": first["ts"] + first["dur"], "args": first["args"]},
        {"ph": "f", "tid": second["tid"], "ts": second["ts"], "args": second["args"]},
    ]


def stages(count: int, width: int) -> list[Event]:
    """Each task depends on all of the stage before, whose last lane ends last."""
    rows = [[task(i * width + j, 100 * i, 50 + j, lane=j + 1) for j in range(width)] for i in range(count)]
    pairs = [pair for before, after in zip(rows, rows[1:]) for pair in itertools.product(before, after)]
    return [event for events in rows + [dependence(*pair) for pair in pairs] for event in events]


class Picture(Command):
    def trace(self, name: str, events: list[Event]) -> str:
        document = {"otherData": {"format": "ulmt-trace", "version": 1}, "traceEvents": events}
        return self.write(name, json.dumps(document).encode())

    def draw(self, events: list[Event], *flags: str) -> str:
        return self.ulmt("report", *flags, self.trace("trace.json", events)).stdout

    def legend(self, events: list[Event]) -> list[tuple[str, str]]:
        return re.findall(r'height="12" fill="(#\w+)"/><text[^>]*>([^<]*)', self.draw(events))

    def heights(self, picture: str) -> list[set[int]]:
        """Those that each colour's bins reach, from the last colour of the legend."""
        paths = re.findall(r'class="bins".* d="M\d+ (\d+)(.*)"', picture)
        return [{int(base) - int(y) for y in re.findall(r"V(\d+)", steps)} - {0} for base, steps in paths]

    def test_arrows_are_few(self) -> None:
        self.assertEqual(self.draw(stages(3, 3)).count("marker-end"), 18)
        picture = self.draw(stages(14, 4))
        self.assertEqual(picture.count("marker-end"), 13)
        self.assertIn("(13 of 208)", picture)
        starts = re.findall(r'd="M[\d.]+ (\d+)[^"]*" [^>]*marker-end', picture)
        last_lane = max(map(int, re.findall(r' y="(\d+)"[^>]*><title', picture)))
        self.assertGreater(min(map(int, starts)), last_lane)
        picture = self.draw(stages(200, 2))
        self.assertNotIn("marker-end", picture)
        self.assertIn("796 dependences not drawn", picture)
        self.assertEqual(self.draw(stages(200, 2), "--from=1000", "--to=1290").count("marker-end"), 8)

    def test_thin_slices_show_how_busy_a_thread_is(self) -> None:
        events = [task(i, i, length, lane) for lane, length in ((1, 1), (2, 0.25)) for i in range(5440)]
        self.assertEqual(self.heights(self.draw(events)), [{28}, {7}])

    def test_one_urgent_task_among_thousands_shows(self) -> None:
        events = [task(i, i, 0.01 if i == 999 else 1, priority=int(i == 999)) for i in range(3000)]
        self.assertEqual(self.heights(self.draw(events))[1], {3})

    def test_marks_of_preemptions_stay_apart(self) -> None:
        events = [task(i, i, 1) for i in range(3000)]
        for event in events:
            event["args"]["end"] = "preempted"
        self.assertIn(self.draw(events).count("l-4 -8h8z"), range(10, 80))

    def test_64_threads_fit_a_screen(self) -> None:
        picture = ElementTree.fromstring(self.draw([task(i, 0, 1, lane=i) for i in range(64)]))
        self.assertLess(int(picture.attrib["height"]), 1000)

    def test_colours_are_apart_for_every_eye(self) -> None:
        implicit = [task(99, 0, 1) | {"cat": "implicit"}]
        constructs = self.legend(implicit + [task(i, i, 1 / i, name=f"f{i}") for i in range(1, 21)])
        priorities = self.legend(implicit + [task(i, i, 1, priority=i) for i in range(1, 21)])
        self.assertRegex(constructs[-2][1], "^f6 and 14 more")
        self.assertRegex(priorities[0][1], "^priority 17 to 20: f, 4.00 us in 4 slices")
        for eye, legend in itertools.product(EYES, (constructs, priorities)):
            for one, other in itertools.combinations(["#ffffff"] + [colour for colour, _ in legend], 2):
                self.assertGreater(math.dist(seen(one, eye), seen(other, eye)), 15, (eye, one, other))
        lightness = [seen(colour, "normal")[0] for colour, _ in priorities[:-1]]
        self.assertEqual(lightness, sorted(lightness))

    def test_ranks_have_lanes_of_their_own(self) -> None:
        names = [self.trace(f"r{rank}", [task(rank, 0, 5, lane=2), task(rank, 0, 5)]) for rank in (10, 9)]
        picture = ElementTree.fromstring(self.ulmt("report", *names).stdout)
        rows = [(int(bar.attrib["y"]), "bar") for bar in picture.findall("{*}rect[{*}title]")]
        rows += [(int(text.attrib["y"]), text.text) for text in picture.findall("{*}text") if text.text in names]
        self.assertEqual([what for _, what in sorted(set(rows))], ["r9", "bar", "bar", "r10", "bar", "bar"])


if __name__ == "__main__":
    unittest.main()
